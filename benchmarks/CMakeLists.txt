add_executable(host_cost host_cost.cpp)
target_include_directories(host_cost PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(host_cost PRIVATE OpenCL::OpenCL)
set_target_properties(host_cost PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)

add_executable(build_time build_time.cpp)
target_link_libraries(build_time PRIVATE OpenCL::OpenCL)
set_target_properties(build_time PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)
