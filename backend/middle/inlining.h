// The hardware runs no calls: each kernel ends up holding all the code that it reaches.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace cruller::middle {

inline constexpr size_t kMaxInlinedInstructions = 2'000'000;

// Clang moves a kernel's body into a twin with this prefix, which is what other code calls.
inline constexpr std::string_view kKernelBodyPrefix = "__clang_ocl_kern_imp_";

// A symbol as its author wrote it, in quotes.
std::string quoted_name(std::string_view symbol);

// Returns the module's kernels, none of which is called any more: a caller gets a copy.
std::vector<llvm::Function*> separate_kernels(llvm::Module& module);

// The functions that the kernels reach, callees first. Erases the others, and refuses recursion.
std::vector<llvm::Function*> reachable_functions(llvm::Module& module, const std::vector<llvm::Function*>& kernels);

// Inlines until only declarations are called. A callee that loses its last caller loses its body.
void inline_calls(llvm::Function& function);

// Refuses a call of anything but an intrinsic or the printf buffer.
void refuse_undefined_calls(const llvm::Function& function);

}  // namespace cruller::middle
