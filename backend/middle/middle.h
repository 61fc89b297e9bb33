// The middle end: from a linked spir64 module to kernels in the lowered form of intrinsics.h.
#pragma once

#include <cstddef>
#include <memory>

#include "abi/kernel.h"
#include "hw/platform.h"

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace cruller::middle {

struct Options {
  bool optimize = true;        // False for -cl-opt-disable.
  bool all_stateless = false;  // For any launch: buffers are reached by address, and global ids have 64 bits.
  bool verify = false;         // Check the IR after each pass.
  // The other floating-point options arrive as flags on the instructions.
  bool denormals_are_zero = false;        // -cl-denorms-are-zero
  bool correctly_rounded_divide = false;  // -cl-fp32-correctly-rounded-divide-sqrt
};

struct LoweredKernel {
  llvm::Function* function;  // Owned by the module.
  abi::Kernel kernel;        // All but `code`.
};

// Rewrites a module in place. Both stages throw abi::CompileError.
class Program {
 public:
  // Does the work that kernels share. `data()` does not depend on `options.all_stateless`.
  Program(llvm::Module& module, const hw::Platform& platform, const Options& options);
  ~Program();

  const abi::ProgramData& data() const;
  size_t kernel_count() const;

  // Call at most once for each kernel, in any order.
  LoweredKernel lower_kernel(size_t index);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cruller::middle
