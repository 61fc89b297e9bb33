# Debian's CMake targets for Clang bring in the shared LLVM, so the archives are named directly.
set(clang_archives CodeGen Frontend Options Driver Parse Sema Serialization APINotes Analysis AnalysisLifetimeSafety
    ASTMatchers AST Edit Lex Support Basic)
list(TRANSFORM clang_archives REPLACE ".+" "${LLVM_LIBRARY_DIR}/libclang\\0.a")

cruller_component(frontend . cruller_abi cruller_isel cruller_passes cruller_spirv ${clang_archives} LLVMBitReader
                  LLVMBitWriter LLVMCoverage LLVMFrontendDriver LLVMFrontendHLSL LLVMFrontendOpenMP LLVMLinker
                  LLVMOption LLVMPlugins LLVMWindowsDriver)

# Clang's base header goes into the compiler, so that an installed Cruller needs no LLVM.
set(base_header ${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/include/opencl-c-base.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${base_header})
file(READ ${base_header} base_header_text)
file(CONFIGURE OUTPUT opencl-c-base.inc CONTENT "R\"header(#pragma clang system_header\n@base_header_text@)header\"\n" @ONLY)
target_include_directories(cruller_frontend PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
