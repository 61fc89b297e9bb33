find_program(CRULLER_PYTHON python3 HINTS /usr/bin REQUIRED)
find_file(CRULLER_LIBCLC nvptx64--.bc PATHS /usr/lib/clc /usr/lib64/clc /usr/share/clc REQUIRED
          DOC "libclc's library for NVPTX, whose scalar maths uses no target's intrinsics")

file(GLOB sources CONFIGURE_DEPENDS *.cl *.h)
add_custom_command(
  OUTPUT library_generated.cpp
  COMMAND ${CRULLER_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/build_library.py --tools ${LLVM_TOOLS_BINARY_DIR} --libclc
          ${CRULLER_LIBCLC} --output library_generated.cpp
  DEPENDS build_library.py ${sources} ${CRULLER_LIBCLC}
  COMMENT "Building the library of built-ins")
add_library(cruller_builtin_library STATIC library_generated.cpp)
target_include_directories(cruller_builtin_library PRIVATE ${PROJECT_SOURCE_DIR})
