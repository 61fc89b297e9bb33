# piglit_test(NAME KNOWN_FILE [options of cruller_test] ARGUMENTS argument...)
function(piglit_test name known)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "ARGUMENTS")
  # Intel's driver spins while it waits, unless batches end inside the ioctl.
  cruller_test(${name} ${arg_UNPARSED_ARGUMENTS}
    COMMAND env CRULLER_SIM_SYNC=1 ${CRULLER_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/run.py
            --known ${CMAKE_CURRENT_SOURCE_DIR}/${known} ${arg_ARGUMENTS})
endfunction()

piglit_test(piglit_intel_sample known_intel.txt GPU skl WITNESS ARGUMENTS ^program@execute --every 25)
piglit_test(piglit_intel known_intel.txt GPU skl WITNESS FULL ARGUMENTS ^program@execute)
foreach(gpu bdw bxt glk icl jsl)
  piglit_test(piglit_intel_${gpu} known_intel.txt GPU ${gpu} WITNESS FULL ARGUMENTS ^program@execute --sample 100)
endforeach()

piglit_test(piglit_execute_sample known_cruller.txt GPU skl ARGUMENTS ^program@execute --every 16)
piglit_test(piglit_execute known_cruller.txt GPU skl FULL ARGUMENTS ^program@execute)
piglit_test(piglit_api known_cruller.txt GPU skl ARGUMENTS "^(?!program@execute)")
foreach(gpu hsw icl)
  piglit_test(piglit_${gpu} known_cruller.txt GPU ${gpu} FULL ARGUMENTS)
endforeach()
foreach(gpu ivb byt bdw chv bxt glk jsl)
  piglit_test(piglit_${gpu} known_cruller.txt GPU ${gpu} FULL ARGUMENTS --every 5)
endforeach()
