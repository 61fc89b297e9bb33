# libva looks for NAME_drv_video.so.
add_library(test_drv_video MODULE va_driver.cpp)
target_link_libraries(test_drv_video PRIVATE cruller_base PkgConfig::libdrm)
set_target_properties(test_drv_video PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/utests)

cruller_pytest(witness_sharing . GPU skl WITNESS)
foreach(gpu skl hsw glk)
  cruller_pytest(sharing_${gpu} . GPU ${gpu})
endforeach()
