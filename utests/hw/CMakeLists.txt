cruller_gtest(hw LIBRARIES cruller_hw)
foreach(gpu hsw skl glk)
  cruller_pytest(hardware_info_${gpu} test_hardware_info.py GPU ${gpu})
endforeach()
