# The Clang and lld that match the LLVM we link, under their Debian names.
file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/llvm-version version)
set(CMAKE_C_COMPILER clang-${version})
set(CMAKE_CXX_COMPILER clang++-${version})
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT -fuse-ld=lld)
endforeach()
