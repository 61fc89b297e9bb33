cruller_gtest(codegen LIBRARIES cruller_passes)
