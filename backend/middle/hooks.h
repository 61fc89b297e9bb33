// The passes that give OpenCL's library its meaning, in the order in which they run.
//
// Each may emit any LLVM IR that the front end could (vectors, pointers in any address space,
// atomics, control flow), calls of an Intrinsic, and calls of the functions in work_items.h.
#pragma once

#include "backend/middle/middle.h"

namespace cruller::middle {

class KernelInterface;

// Once for the module, before any optimisation: expands or defines the built-ins that it declares.
void expand_builtins(llvm::Module& module, const hw::Platform& platform, const Options& options);

// For each kernel, once everything is inlined and its variables are values, even with
// -cl-opt-disable. The function still has the kernel's parameters.
void lower_printf(llvm::Function& kernel, KernelInterface& interface);
void lower_images(llvm::Function& kernel, KernelInterface& interface, const hw::Platform& platform);

// For each kernel, after optimisation, when all arithmetic is scalar: rewrites the floating-point
// operations that the lowered form lacks. It emits scalar code that touches no memory.
void expand_float_operations(llvm::Function& kernel, const hw::Platform& platform, const Options& options);

}  // namespace cruller::middle
