// The code generator: from selected instructions to machine code. It uses no LLVM and no shared state.
#pragma once

#include "abi/kernel.h"
#include "backend/mir/ir.h"
#include "backend/passes/options.h"
#include "hw/platform.h"

namespace cruller::passes {

// Leaves the function as it was emitted, with its registers, for mir::to_string. Throws abi::CompileError.
abi::Code generate_code(mir::Function& function, const abi::Kernel& kernel, const hw::Platform& platform,
                        const Options& options);

}  // namespace cruller::passes
