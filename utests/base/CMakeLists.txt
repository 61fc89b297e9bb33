cruller_gtest(base LIBRARIES cruller_base)
