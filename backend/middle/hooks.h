// The two passes that give OpenCL's built-in functions their meaning.
//
// The first may emit any LLVM IR that the front end could (vectors, pointers in any address space,
// atomics, control flow), calls of an Intrinsic, and calls of the functions in work_items.h.
#pragma once

#include "backend/middle/middle.h"

namespace cruller::middle {

// Once for the module, before any optimisation: expands or defines the built-ins that it declares.
void expand_builtins(llvm::Module& module, const hw::Platform& platform, const Options& options);

// For each kernel, after optimisation, when all arithmetic is scalar: rewrites the floating-point
// operations that the lowered form lacks. It emits scalar code that touches no memory.
void expand_float_operations(llvm::Function& kernel, const hw::Platform& platform);

}  // namespace cruller::middle
