# The driver's own kernels, as one program binary for each family. They go into the library, and so need no compiler.
set(families ivb byt hsw bdw chv skl bxt kbl glk cfl icl jsl)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cl)
set(binaries)
foreach(family IN LISTS families)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${family})
  # Relative names keep the build's path out of the binary.
  add_custom_command(
    OUTPUT ${stem}.bin
    COMMAND cruller compile ${sources} --gpu ${family} --options=-cl-std=CL3.0 -o ${stem}.bin > ${stem}.txt
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${sources} cruller cruller-compiler
    COMMENT "Compiling the driver's kernels for ${family}")
  list(APPEND binaries ${stem}.bin)
endforeach()

add_custom_command(
  OUTPUT binaries_generated.cpp
  COMMAND ${CMAKE_COMMAND} "-DFAMILIES=${families}" -DOUTPUT=binaries_generated.cpp -P
          ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake ${binaries}
  VERBATIM)
add_library(cruller_runtime_kernels STATIC binaries_generated.cpp)
target_include_directories(cruller_runtime_kernels PRIVATE ${PROJECT_SOURCE_DIR})
