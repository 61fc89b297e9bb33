cruller_gtest(hw LIBRARIES cruller_hw)
