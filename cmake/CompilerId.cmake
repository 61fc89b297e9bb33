# cmake -DLIST=file -DSALT=text -DOUTPUT=file -P CompilerId.cmake
#
# Defines abi::compiler_id() as a digest of SALT and of the files named in LIST. Taking it from the
# sources lets the driver judge stored machine code without looking at the compiler.
file(READ ${LIST} files)
set(digests ${SALT})
foreach(file IN LISTS files)
  file(SHA1 ${file} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA1 id "${digests}")
file(WRITE ${OUTPUT} "namespace cruller::abi {\nconst char* compiler_id() { return \"${id}\"; }\n}\n")
