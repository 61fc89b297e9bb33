// Lays out a program's global and constant variables in one buffer.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include "abi/kernel.h"

namespace llvm {
class GlobalVariable;
class Module;
}  // namespace llvm

namespace cruller::middle {

using VariableOffsets = llvm::DenseMap<const llvm::GlobalVariable*, uint64_t>;

struct ProgramLayout {
  abi::ProgramData data;
  VariableOffsets offsets;
};

ProgramLayout lay_out_program_data(llvm::Module& module);

}  // namespace cruller::middle
