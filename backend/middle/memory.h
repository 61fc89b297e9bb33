// Replaces pointers by numbers, and loads, stores and atomics by the intrinsics that name a surface.
#pragma once

#include <llvm/IR/ValueHandle.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "abi/kernel.h"
#include "backend/middle/program_data.h"

namespace llvm {
class Function;
class Instruction;
}  // namespace llvm

namespace cruller::middle {

class KernelInterface;

// Makes instructions of them, so that no pass after it has to know both forms.
void expand_constant_expressions(llvm::Function& function);

// Where a kernel's allocas lie in private memory and its local variables in local memory.
using StorageOffsets = llvm::DenseMap<const llvm::Value*, uint64_t>;

// Also sets the kernel's `private_bytes` and `local_bytes`. Needs constant expressions to be instructions.
StorageOffsets lay_out_storage(llvm::Function& function, abi::Kernel& kernel);

// Where one load, store or atomic goes.
struct Access {
  llvm::Instruction* instruction;
  llvm::WeakTrackingVH address;  // An i64: the offset in the surface, or the pointer if stateless.
  uint32_t surface;              // If `is_generic`, kStatelessSurface.
  bool is_generic = false;       // Only the address can tell local and private memory from global.
  bool is_read_only = false;
};

// Leaves no use of a pointer but by the accesses that it returns, where it is poison.
std::vector<Access> lower_pointers(llvm::Function& function, KernelInterface& interface,
                                   const VariableOffsets& variables, bool all_stateless);

void lower_accesses(llvm::Function& function, const std::vector<Access>& accesses, abi::Kernel& kernel);

}  // namespace cruller::middle
