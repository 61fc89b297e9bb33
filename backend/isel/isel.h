#pragma once

#include "abi/kernel.h"
#include "backend/mir/ir.h"
#include "hw/platform.h"

namespace llvm {
class Function;
}

namespace cruller::isel {

// Translates a kernel in the lowered form of backend/middle/intrinsics.h. It tidies the function's
// loops on the way, and may add surfaces to the kernel. Throws abi::CompileError for anything outside that form.
mir::Function select_instructions(llvm::Function& function, abi::Kernel& kernel, const hw::Platform& platform);

}  // namespace cruller::isel
