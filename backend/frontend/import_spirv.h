// SPIR-V to the LLVM IR that Clang would have made of the same program.
#pragma once

#include <memory>
#include <string>

#include "abi/protocol.h"
#include "hw/platform.h"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace cruller::frontend {

// Appends warnings to `log`. In a whole program, only what kernels reach is translated. Throws abi::CompileError.
std::unique_ptr<llvm::Module> import_spirv(llvm::LLVMContext& context, const abi::Source& source,
                                           const hw::Platform& platform, bool is_whole_program, std::string& log);

}  // namespace cruller::frontend
