cruller_gtest(abi LIBRARIES cruller_abi)
