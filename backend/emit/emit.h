#pragma once

#include "abi/kernel.h"
#include "backend/mir/ir.h"
#include "hw/platform.h"

namespace cruller::emit {

// Turns allocated code into machine code. Throws abi::CompileError if it needs more scratch than a thread can have.
abi::Code emit_code(const mir::Function& function, const abi::Kernel& kernel, const hw::Platform& platform);

}  // namespace cruller::emit
