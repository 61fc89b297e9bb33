set(suite ${CRULLER_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR})
if(CRULLER_SANITIZE MATCHES address)
  # Python has no sanitizer run-time for the driver to use, and leaks on its own account.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.asan-x86_64.so OUTPUT_VARIABLE run_time
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(PREPEND suite sh -c "LD_PRELOAD=${run_time}:$LD_PRELOAD ASAN_OPTIONS=detect_leaks=0 exec \"$@\"" sh)
endif()

# A case that is idle for --timeout seconds fails, so a loaded machine needs more than the default.
foreach(group printf link chains cfg loops)
  cruller_test(hardening_${group} GPU skl COMMAND ${suite} ${group} --timeout 120)
endforeach()
foreach(seed RANGE 2 10)
  cruller_test(hardening_seed_${seed} FULL GPU skl COMMAND ${suite} --seed ${seed})
endforeach()
cruller_test(hardening_scale_10 FULL GPU skl COMMAND ${suite} chains cfg loops --scale 10 --memory 1024)
