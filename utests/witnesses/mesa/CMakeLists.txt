# Mesa's Vulkan driver, hasvk, is the simulator's witness on the GPUs that Intel's driver never had.
find_package(Vulkan REQUIRED)
add_library(vulkan_runner MODULE runner.cpp)
target_compile_options(vulkan_runner PRIVATE -O0)
target_link_libraries(vulkan_runner PRIVATE Vulkan::Vulkan)
set_target_properties(vulkan_runner PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/utests)

foreach(gpu ivb byt hsw chv)
  cruller_pytest(mesa_witness_${gpu} . GPU ${gpu})
endforeach()
