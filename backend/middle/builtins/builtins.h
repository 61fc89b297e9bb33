// OpenCL C's built-in functions, other than work-item queries, barriers, fences, address-space
// casts, printf and images.
#pragma once

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace cruller::hw {
struct Platform;
}  // namespace cruller::hw

namespace cruller::middle::builtins {

// Replaces each call of a built-in with its code, or with a call of an internal function that is
// added to the module. Other declarations are left alone. Run it once, after linking and before
// anything else: accuracy follows each call's fast-math flags and each division's !fpmath, and the
// new code may call work-item functions and barrier(), and use new constant and local variables.
void define_builtins(llvm::Module& module, const hw::Platform& platform);

// Rewrites the floating-point operations that the lowered form lacks (see intrinsics.h). Needs
// scalar code, and keeps the CFG. The new code may need integer legalisation. Returns whether
// anything changed.
bool expand_float_operations(llvm::Function& function, const hw::Platform& platform);

}  // namespace cruller::middle::builtins
