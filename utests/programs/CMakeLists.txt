cruller_pytest(programs . GPU skl)

cruller_test(example GPU skl COMMAND $<TARGET_FILE:link_and_printf>)
set_tests_properties(example PROPERTIES PASS_REGULAR_EXPRESSION "27 takes 111 steps.*All 64 results are right")

cruller_test(example_valgrind FULL GPU skl COMMAND valgrind --error-exitcode=1 --leak-check=full
             --errors-for-leak-kinds=definite $<TARGET_FILE:link_and_printf>)
