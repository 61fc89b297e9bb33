cruller_gtest(stress FULL GPU skl LIBRARIES OpenCL::OpenCL)
cruller_test(stress_threads GPU skl COMMAND $<TARGET_FILE:stress_test> --gtest_filter=Threads.*)
set(faults EIO:GEM_CREATE:7%,ENOMEM:MMAP:11%,EINVAL:GEM_EXECBUFFER2:5%,ENOMEM:GEM_CONTEXT_CREATE:13%,EIO:GEM_WAIT:17%)
cruller_test(stress_faults GPU skl COMMAND ${CMAKE_COMMAND} -E env CRULLER_SELF_TEST=0 CRULLER_SIM_FAIL=${faults}
             $<TARGET_FILE:stress_test> --gtest_filter=Faults.*)
