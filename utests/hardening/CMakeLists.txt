set(suite ${CRULLER_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR})

# A case that is idle for --timeout seconds fails, so a loaded machine needs more than the default.
foreach(group printf link chains cfg loops)
  cruller_test(hardening_${group} GPU skl COMMAND ${suite} ${group} --timeout 120)
endforeach()
foreach(seed RANGE 2 10)
  cruller_test(hardening_seed_${seed} FULL GPU skl COMMAND ${suite} --seed ${seed})
endforeach()
cruller_test(hardening_scale_10 FULL GPU skl COMMAND ${suite} chains cfg loops --scale 10 --memory 1024)
