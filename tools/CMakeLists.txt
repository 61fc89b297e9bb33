file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(cruller ${sources})
target_link_libraries(cruller PRIVATE cruller_compile cruller_sim_machine cruller_sim_rules CLI11::CLI11)

file(RELATIVE_PATH private_from_bin ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${CRULLER_PRIVATE_BUILD_DIR})
set_source_files_properties(main.cpp PROPERTIES
  COMPILE_DEFINITIONS "CRULLER_VERSION=\"${PROJECT_VERSION}\";CRULLER_PRIVATE_LIBDIR_FROM_BINDIR=\"${private_from_bin}\""
  # Optimising CLI11 takes many times as long as it ever saves.
  COMPILE_OPTIONS -O0)

install(TARGETS cruller)
