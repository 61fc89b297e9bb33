cruller_component(support support cruller_base)
cruller_component(compile compile cruller_abi cruller_support ${CMAKE_DL_LIBS})
cruller_component(i915 i915 cruller_hw cruller_support PkgConfig::libdrm)
cruller_component(gen gen cruller_hw)
cruller_component(runtime runtime cruller_compile cruller_gen cruller_i915 cruller_runtime_kernels Threads::Threads)
cruller_component(api api cruller_runtime)
target_compile_definitions(cruller_api PRIVATE CRULLER_VERSION="${PROJECT_VERSION}")
# The driver defines the deprecated entry points too.
foreach(version 1_0 1_1 1_2 2_0 2_1 2_2)
  target_compile_definitions(cruller_api PRIVATE CL_USE_DEPRECATED_OPENCL_${version}_APIS)
endforeach()

add_library(cruller-driver MODULE icd.cpp)
set_target_properties(cruller-driver PROPERTIES OUTPUT_NAME cruller LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(cruller-driver PRIVATE cruller_api)
target_compile_definitions(cruller-driver PRIVATE $<TARGET_PROPERTY:cruller_api,COMPILE_DEFINITIONS>)
# Symbolic, or the loader's functions of the same names would replace ours. Never unloaded, since threads may run on.
target_link_options(cruller-driver PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,-Bsymbolic
                    LINKER:-z,nodelete)
# A sanitizer's run-time comes from the application.
if(NOT CRULLER_SANITIZE)
  target_link_options(cruller-driver PRIVATE LINKER:-z,defs)
endif()
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/cruller.icd CONTENT "$<TARGET_FILE:cruller-driver>\n")
