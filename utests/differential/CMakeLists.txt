# differential_test(NAME FIRST COUNT FULL_COUNT OPTIONS [SETTING...]): the long run continues where the short one stops.
function(differential_test name first count full_count options)
  set(command ${CMAKE_COMMAND} -E env CRULLER_VERIFY=1 CRULLER_CACHE=0 ${ARGN}
      ${CRULLER_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/differential.py --options=${options})
  math(EXPR next "${first} + ${count}")
  cruller_test(differential_${name} GPU skl COMMAND ${command} --first ${first} --count ${count})
  cruller_test(differential_${name}_full FULL GPU skl COMMAND ${command} --first ${next} --count ${full_count})
endfunction()

differential_test(default 0 80 3000 "")
differential_test(simd8 10000 40 1500 "" CRULLER_SIMD=8)
differential_test(simd16 20000 40 1500 "" CRULLER_SIMD=16)
differential_test(simd32 30000 40 1500 "" CRULLER_SIMD=32)
differential_test(unoptimised 40000 30 1000 -cl-opt-disable)
differential_test(spills 50000 40 1500 "" CRULLER_FORCE_SPILLS=1)

# The other families lower what Skylake has in hardware.
set(first 60000)
foreach(gpu ivb byt hsw bdw chv bxt glk icl jsl)
  foreach(spills 0 1)
    cruller_test(differential_${gpu}_spills_${spills} GPU ${gpu}
      COMMAND ${CMAKE_COMMAND} -E env CRULLER_VERIFY=1 CRULLER_CACHE=0 CRULLER_FORCE_SPILLS=${spills}
              ${CRULLER_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/differential.py --first ${first} --count 10)
    math(EXPR first "${first} + 10")
  endforeach()
endforeach()
