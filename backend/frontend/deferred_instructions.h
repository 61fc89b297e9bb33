#pragma once

#include "backend/spirv/prepare.h"

namespace llvm {
class Module;
}

namespace cruller::frontend {

// Replaces the calls that stand for SPIR-V instructions (spirv::Deferred). Throws abi::CompileError.
void expand_deferred_instructions(llvm::Module& module, const spirv::Notes& notes);

}  // namespace cruller::frontend
