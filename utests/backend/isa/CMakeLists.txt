cruller_gtest(isa LIBRARIES cruller_isa)
