set(builtin_tests atomics conversions integer_functions maths sub_groups vector_functions)
foreach(name IN LISTS builtin_tests)
  cruller_pytest(builtin_${name} test_${name}.py GPU skl)
endforeach()
cruller_pytest(every_builtin test_every_builtin.py FULL GPU skl)
# Haswell has float alone, with no denormals and no fused multiply-add.
cruller_test(builtin_maths_hsw GPU hsw COMMAND ${CRULLER_PYTHON} -m pytest ${CMAKE_CURRENT_SOURCE_DIR}/test_maths.py -k
             "(accuracy and float) or fma")
cruller_test(builtin_exponentials_hsw GPU hsw COMMAND ${CMAKE_COMMAND} -E env CRULLER_TEST_SAMPLES=200000
             ${CRULLER_PYTHON} -m pytest ${CMAKE_CURRENT_SOURCE_DIR}/test_maths.py -k "accuracy and float and exp")
cruller_pytest(language test_language.py GPU skl)
foreach(gpu ivb byt hsw bdw chv skl bxt glk icl jsl)
  cruller_pytest(core_${gpu} test_core.py GPU ${gpu})
endforeach()
cruller_pytest(addressing test_addressing.py GPU skl)
