cruller_pytest(spirv . GPU skl)
foreach(gpu hsw icl)
  cruller_pytest(spirv_refusals_${gpu} test_refusals.py GPU ${gpu})
  cruller_pytest(spirv_${gpu} . FULL GPU ${gpu})
endforeach()

# kernel_tests(NAME PRODUCER SELECTION [options of cruller_test]): tests of ../kernels, built through SPIR-V.
function(kernel_tests name producer selection)
  cruller_test(${name} ${ARGN} COMMAND ${CMAKE_COMMAND} -E env CRULLER_TEST_SPIRV=${producer} ${CRULLER_PYTHON} -m pytest
               ${PROJECT_SOURCE_DIR}/utests/kernels -k "${selection}")
endfunction()

# What is left out, Clang miscompiles (docs/compiling.md) or does not declare.
set(clang_gets_right "not queries and not exchanges_lose_nothing and not asynchronous and not sub_group_blocks")
foreach(gpu skl hsw icl)
  kernel_tests(spirv_core_${gpu} clang test_core.py GPU ${gpu})
  kernel_tests(spirv_ocloc_${gpu} ocloc "test_images.py or test_sub_groups.py" FULL GPU ${gpu})
endforeach()
kernel_tests(spirv_builtins clang "(test_atomics.py or test_images.py or test_sub_groups.py) and ${clang_gets_right}"
             GPU skl)
