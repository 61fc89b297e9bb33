# cruller_component(NAME DIRECTORY [DEPENDENCY...])
#
# A component is one directory, built as the static library cruller_NAME. It can call only into
# the dependencies that it names.
function(cruller_component name directory)
  file(GLOB sources CONFIGURE_DEPENDS ${directory}/*.cpp)
  if(sources)
    add_library(cruller_${name} STATIC ${sources})
    set(scope PUBLIC)
  else()
    add_library(cruller_${name} INTERFACE)
    set(scope INTERFACE)
  endif()
  target_include_directories(cruller_${name} ${scope} ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
  target_link_libraries(cruller_${name} ${scope} ${ARGN})
endfunction()
