# Every library that the product uses. scripts/packages names their Debian packages.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(OpenCL REQUIRED)
find_package(SPIRV-Headers REQUIRED)
find_package(SPIRV-Tools REQUIRED)
pkg_check_modules(libdrm REQUIRED IMPORTED_TARGET libdrm>=2.4.108)
pkg_check_modules(libva REQUIRED libva)  # Its headers only: the library is opened at run time.
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
add_compile_definitions(CL_TARGET_OPENCL_VERSION=300)

file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/llvm-version CRULLER_LLVM_VERSION)
find_package(LLVM REQUIRED CONFIG HINTS /usr/lib/llvm-${CRULLER_LLVM_VERSION})
if(NOT LLVM_VERSION_MAJOR EQUAL CRULLER_LLVM_VERSION)
  message(FATAL_ERROR "Cruller needs LLVM ${CRULLER_LLVM_VERSION}, but ${LLVM_DIR} holds ${LLVM_VERSION}. Set LLVM_DIR.")
endif()

# Linking this target is what lets a component include LLVM.
add_library(cruller_llvm INTERFACE)
target_include_directories(cruller_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(cruller_llvm INTERFACE LLVMCore LLVMAnalysis LLVMTransformUtils LLVMSupport)
