# cmake -DFAMILIES=list -DOUTPUT=file -P embed.cmake
#
# Defines kernels::runtime_binary() from FAMILY.bin in the working directory.
set(cases)
foreach(family IN LISTS FAMILIES)
  file(READ ${family}.bin bytes HEX)
  string(REGEX REPLACE ".." "\\\\x\\0" bytes ${bytes})
  string(APPEND cases "  if (family == \"${family}\") return \"${bytes}\"sv;\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"kernels/runtime/binaries.h\"
using namespace std::literals;
std::string_view cruller::kernels::runtime_binary(std::string_view family) {
${cases}  return {};
}
")
