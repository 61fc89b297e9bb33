// Collects what one kernel needs from its launch. Asking twice for the same thing costs nothing.
#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "abi/kernel.h"

namespace llvm {
class Function;
class IRBuilderBase;
class Type;
class Value;
}  // namespace llvm

namespace cruller::middle {

class KernelInterface {
 public:
  // Describes the kernel and its arguments from the front end's metadata.
  explicit KernelInterface(const llvm::Function& function);

  abi::Kernel& kernel() { return kernel_; }

  // Reads a scalar of the launch's constants. One that ends up unused takes no room.
  llvm::Value* constant(llvm::IRBuilderBase& builder, llvm::Type* type, abi::ConstantKind kind, uint32_t index = 0,
                        uint32_t source_offset = 0);

  // Indices in the binding table and the sampler table.
  bool has_room_for(const abi::Surface& surface) const;
  uint32_t surface(abi::SurfaceKind kind, uint32_t argument = 0);
  uint32_t sampler(const abi::Sampler& sampler);

  // Gives the constants that `function` still reads their final offsets.
  abi::Kernel finish(llvm::Function& function);

 private:
  using ConstantKey = std::tuple<abi::ConstantKind, uint32_t, uint32_t, uint32_t>;

  abi::Kernel kernel_;
  std::vector<abi::Constant> requested_;  // Until finish(), Intrinsic::Constant holds an index in this.
  std::map<ConstantKey, uint32_t> request_indices_;
};

bool has_local_memory(const abi::Kernel& kernel);

// Whether a value is the call through which lowered printf calls get a global pointer to their buffer.
bool is_printf_buffer(const llvm::Value& value);

}  // namespace cruller::middle
