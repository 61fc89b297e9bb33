# How tests are declared. Those marked FULL run only under `scripts/test --full`.

find_package(GTest REQUIRED)
find_program(CRULLER_PYTHON python3 HINTS /usr/bin REQUIRED DOC "A Python with pytest, NumPy and PyOpenCL")
set(CRULLER_INTEL_ICD /etc/OpenCL/vendors/intel.icd CACHE FILEPATH "Intel's driver, the simulator's witness")

# cruller_test(NAME [FULL] [GPU gpu] [WITNESS] COMMAND command...)
#
# With GPU the command runs on the simulator: with Cruller, or with Intel's driver for WITNESS.
function(cruller_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "FULL;WITNESS" "GPU" "COMMAND")
  set(prefix)
  if(arg_GPU)
    set(prefix $<TARGET_FILE:cruller> simulate --gpu ${arg_GPU})
    if(arg_WITNESS)
      list(APPEND prefix --icd ${CRULLER_INTEL_ICD})
    endif()
    list(APPEND prefix --)
  endif()
  add_test(NAME ${name} COMMAND ${prefix} ${arg_COMMAND})
  set(environment
      CRULLER_BUILD_DIR=${PROJECT_BINARY_DIR}
      XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/test-cache
      PYTHONDONTWRITEBYTECODE=1
      PYOPENCL_NO_CACHE=1)
  if(CRULLER_ASAN_RUN_TIME)
    # Python leaks on its own account, and so does the compiler, whose jobs end by exiting. Valgrind checks the driver.
    list(APPEND environment LD_PRELOAD=${CRULLER_ASAN_RUN_TIME} ASAN_OPTIONS=detect_leaks=0)
  endif()
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 900)
  if(arg_WITNESS)
    set_property(TEST ${name} APPEND PROPERTY LABELS witness)
  endif()
  if(arg_FULL)
    set_property(TEST ${name} APPEND PROPERTY LABELS full)
    set_tests_properties(${name} PROPERTIES TIMEOUT 14400)
  endif()
endfunction()

# cruller_gtest(NAME [options of cruller_test] LIBRARIES library...): this folder's C++ files as one test.
function(cruller_gtest name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LIBRARIES")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  # Tests take longer to optimise than to run.
  target_compile_options(${name}_test PRIVATE -O0)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name}_test PRIVATE ${arg_LIBRARIES} GTest::gmock_main)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/utests)
  cruller_test(${name} ${arg_UNPARSED_ARGUMENTS} COMMAND $<TARGET_FILE:${name}_test>)
endfunction()

# cruller_pytest(NAME PATH [options of cruller_test]): a file or folder of Python tests.
function(cruller_pytest name path)
  cruller_test(${name} ${ARGN} COMMAND ${CRULLER_PYTHON} -m pytest ${CMAKE_CURRENT_SOURCE_DIR}/${path})
endfunction()
