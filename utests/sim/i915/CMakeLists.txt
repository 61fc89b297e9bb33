cruller_gtest(i915 GPU skl LIBRARIES cruller_hw PkgConfig::libdrm)
