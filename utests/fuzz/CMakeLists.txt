# libFuzzer targets for the parsers that Cruller has of its own. They always run under AddressSanitizer and UBSan.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang OR CRULLER_SANITIZE)
  return()
endif()

set(parsers include/abi/binary include/abi/envelope include/abi/printf include/abi/printf_fields
    include/abi/printf_format include/abi/protocol include/abi/serialize include/base/descriptor src/compile/options
    src/compile/spirv)
list(TRANSFORM parsers REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0.cpp")
add_library(fuzzed_parsers STATIC ${parsers} fuzz.cpp)
target_include_directories(fuzzed_parsers PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
target_link_libraries(fuzzed_parsers PUBLIC fmt::fmt)
target_compile_options(fuzzed_parsers PUBLIC -O1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
target_link_options(fuzzed_parsers PUBLIC -fsanitize=fuzzer,address,undefined)
# The build's own entry for each of these files is enough for the linter.
set_target_properties(fuzzed_parsers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

foreach(name machine_code binary options printf_format printf_records protocol spirv)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE fuzzed_parsers)
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/utests)
  cruller_test(fuzz_${name} COMMAND $<TARGET_FILE:fuzz_${name}> -seed=1 -runs=10000)
  cruller_test(fuzz_${name}_long FULL COMMAND $<TARGET_FILE:fuzz_${name}> -max_total_time=600)
endforeach()

file(GLOB code_readers ${PROJECT_SOURCE_DIR}/backend/isa/*.cpp)
set(checkers include/hw/platform sim/rules/control_rules sim/rules/instruction_facts sim/rules/instruction_rules
    sim/rules/opcode_rules sim/rules/region_rules sim/timing/cost)
list(TRANSFORM checkers REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0.cpp")
add_library(fuzzed_code_readers STATIC ${code_readers} ${checkers})
target_link_libraries(fuzzed_code_readers PUBLIC fuzzed_parsers)
target_compile_options(fuzzed_code_readers PRIVATE -O0)
set_target_properties(fuzzed_code_readers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(fuzz_machine_code PRIVATE fuzzed_code_readers)
