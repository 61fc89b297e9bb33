# Start-up time is part of every first build. So nothing is left to relocate, and few libraries to load.
add_executable(cruller-compiler main.cpp job.cpp)
target_link_libraries(cruller-compiler PRIVATE cruller_frontend)
target_link_options(cruller-compiler PRIVATE -no-pie -Wl,--as-needed -static-libstdc++ -static-libgcc)
set_target_properties(cruller-compiler PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CRULLER_PRIVATE_BUILD_DIR}
                                                  POSITION_INDEPENDENT_CODE OFF)
if(CRULLER_SANITIZE)
  target_compile_definitions(cruller-compiler PRIVATE CRULLER_SANITIZED)
endif()
