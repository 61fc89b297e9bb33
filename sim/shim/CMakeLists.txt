# The library that `cruller simulate` preloads, and the /dev and /sys that it shows.
add_library(cruller-simulator MODULE node.cpp paths.cpp)
target_link_libraries(cruller-simulator PRIVATE cruller_sim_i915 ${CMAKE_DL_LIBS})
target_link_options(cruller-simulator PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# On a 64-bit system the large-file names are the same functions.
foreach(function mmap open openat fopen scandir stat lstat fstat fstatat)
  target_link_options(cruller-simulator PRIVATE -Wl,--defsym,${function}64=${function})
endforeach()
target_link_options(cruller-simulator PRIVATE -Wl,--defsym,__open64_2=__open_2,--defsym,__openat64_2=__openat_2)

include(sysroot.cmake)
