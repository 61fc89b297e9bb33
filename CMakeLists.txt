cmake_minimum_required(VERSION 3.25)
project(cruller VERSION 0.1.0 LANGUAGES C CXX)

option(CRULLER_BUILD_TESTS "Build the tests and benchmarks" ON)
option(CRULLER_WERROR "Treat compiler warnings as errors" OFF)
set(CRULLER_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(GNUInstallDirs)
include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Component.cmake)

add_subdirectory(include)
add_subdirectory(kernels)
add_subdirectory(backend)
add_subdirectory(src)
add_subdirectory(sim)
add_subdirectory(tools)
add_subdirectory(examples)

if(CRULLER_BUILD_TESTS)
  enable_testing()
  add_subdirectory(utests)
  add_subdirectory(benchmarks)
endif()

include(cmake/Install.cmake)
include(cmake/Packages.cmake)
