cruller_component(base base fmt::fmt)

cruller_component(hw hw cruller_base)

cruller_component(abi abi cruller_hw)

# Lists each file on which generated code depends, so that a change to any of them gives a new compiler id.
file(GLOB_RECURSE compiler_inputs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/backend/* ${PROJECT_SOURCE_DIR}/include/*
     ${PROJECT_SOURCE_DIR}/kernels/builtins/*)
file(CONFIGURE OUTPUT compiler_inputs.txt CONTENT "${compiler_inputs}")
add_custom_command(
  OUTPUT compiler_id.cpp
  COMMAND ${CMAKE_COMMAND} -DLIST=compiler_inputs.txt -DSALT=${LLVM_PACKAGE_VERSION} -DOUTPUT=compiler_id.cpp -P
          ${PROJECT_SOURCE_DIR}/cmake/CompilerId.cmake
  DEPENDS ${compiler_inputs} ${CMAKE_CURRENT_BINARY_DIR}/compiler_inputs.txt ${PROJECT_SOURCE_DIR}/cmake/CompilerId.cmake)
target_sources(cruller_abi PRIVATE compiler_id.cpp)
