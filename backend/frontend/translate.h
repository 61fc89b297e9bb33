// OpenCL C to unoptimised LLVM IR, through Clang.
#pragma once

#include <memory>

#include "abi/protocol.h"
#include "hw/platform.h"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace cruller::frontend {

// Gives null after an error. Fills in the log and the dependencies of `response`.
// In a whole program, functions that no kernel reaches are checked but not translated.
std::unique_ptr<llvm::Module> translate(llvm::LLVMContext& context, const abi::Source& source,
                                        const hw::Platform& platform, bool is_whole_program, abi::Response& response);

}  // namespace cruller::frontend
