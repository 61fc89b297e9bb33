// Runs Khronos's SPIR-V translator, which is built on an older LLVM and so is a process of its own.
#pragma once

#include <string>
#include <string_view>

namespace cruller::spirv {

// Gives bitcode in which instructions are calls of OpenCL C 2.0's built-ins. Throws abi::CompileError.
std::string run_translator(std::string_view module);

}  // namespace cruller::spirv
