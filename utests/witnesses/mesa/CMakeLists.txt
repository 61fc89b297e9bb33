# Mesa's Vulkan driver, hasvk, is the simulator's witness on the GPUs that Intel's driver never had.
find_package(Vulkan REQUIRED)
add_library(vulkan_runner MODULE runner.cpp)
target_compile_options(vulkan_runner PRIVATE -O0)
target_link_libraries(vulkan_runner PRIVATE Vulkan::Vulkan)
set_target_properties(vulkan_runner PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/utests)

add_executable(reencode reencode.cpp)
target_compile_options(reencode PRIVATE -O0)
target_link_libraries(reencode PRIVATE cruller_isa)
set_target_properties(reencode PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/utests)

foreach(gpu ivb byt hsw chv)
  cruller_test(mesa_witness_${gpu} GPU ${gpu} COMMAND ${CRULLER_PYTHON} -m pytest ${CMAKE_CURRENT_SOURCE_DIR}
               --ignore ${CMAKE_CURRENT_SOURCE_DIR}/test_encodings.py)
  set_tests_properties(mesa_witness_${gpu} PROPERTIES LABELS witness)
endforeach()
cruller_pytest(mesa_encodings test_encodings.py)
