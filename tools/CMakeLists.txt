cruller_component(console console cruller_base)
cruller_component(doctor doctor cruller_console cruller_compile cruller_i915)
target_compile_definitions(cruller_doctor PRIVATE CRULLER_SPIRV_TRANSLATOR="${CRULLER_SPIRV_TRANSLATOR}")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(cruller ${sources})
target_link_libraries(cruller PRIVATE cruller_doctor cruller_sim_machine cruller_sim_rules CLI11::CLI11)
# Optimising CLI11 takes many times as long as it ever saves.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)

file(RELATIVE_PATH private_from_bin ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${CRULLER_PRIVATE_BUILD_DIR})
set_property(SOURCE product.cpp PROPERTY COMPILE_DEFINITIONS CRULLER_VERSION="${PROJECT_VERSION}"
             CRULLER_LLVM_VERSION="${LLVM_PACKAGE_VERSION}" CRULLER_PRIVATE_LIBDIR_FROM_BINDIR="${private_from_bin}")

file(GLOB sources CONFIGURE_DEPENDS probe/*.cpp)
add_executable(cruller-probe ${sources})
target_link_libraries(cruller-probe PRIVATE cruller_base OpenCL::OpenCL ${CMAKE_DL_LIBS})
set_target_properties(cruller-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CRULLER_PRIVATE_BUILD_DIR})
add_dependencies(cruller cruller-probe)

configure_file(manual/cruller.1.in cruller.1 @ONLY)
