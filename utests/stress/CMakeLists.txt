cruller_gtest(stress FULL GPU skl LIBRARIES OpenCL::OpenCL)
cruller_test(stress_threads GPU skl COMMAND $<TARGET_FILE:stress_test> --gtest_filter=Threads.*)
