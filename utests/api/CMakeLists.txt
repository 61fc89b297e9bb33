foreach(topic errors events faults field_cases launches memory)
  cruller_pytest(api_${topic} test_${topic}.py GPU skl)
endforeach()

# Where the kernel relocates, the simulator moves every object on every submission.
foreach(gpu ivb byt hsw bdw chv bxt glk icl jsl)
  cruller_test(api_${gpu} COMMAND ${CMAKE_COMMAND} -E env CRULLER_SIM_MOVE=1 $<TARGET_FILE:cruller> simulate --gpu ${gpu} --
               ${CRULLER_PYTHON} -m pytest ${CMAKE_CURRENT_SOURCE_DIR}/test_memory.py
               ${CMAKE_CURRENT_SOURCE_DIR}/test_launches.py)
endforeach()
