// The hardware runs no calls: each kernel ends up holding all the code that it reaches.
#pragma once

#include <cstddef>
#include <vector>

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace cruller::middle {

inline constexpr size_t kMaxInlinedInstructions = 1'000'000;

// Returns the module's kernels, none of which is called any more: a caller gets a copy.
std::vector<llvm::Function*> separate_kernels(llvm::Module& module);

// The functions that the kernels reach, callees first. Erases the others, and refuses recursion.
std::vector<llvm::Function*> reachable_functions(llvm::Module& module, const std::vector<llvm::Function*>& kernels);

// Inlines until only declarations are called. A callee that loses its last caller loses its body.
void inline_calls(llvm::Function& function);

// Refuses a call of anything but an intrinsic or the printf buffer.
void refuse_undefined_calls(const llvm::Function& function);

}  // namespace cruller::middle
