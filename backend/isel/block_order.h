#pragma once

#include <vector>

namespace llvm {
class BasicBlock;
class Function;
}  // namespace llvm

namespace cruller::isel {

// Cuts blocks into pieces of at most this many instructions.
void split_long_blocks(llvm::Function& function, unsigned limit);

// Gives each loop one latch and a preheader, and returns the blocks in an order in which loops are
// contiguous and only latches lead backward. Throws abi::CompileError if a loop has two entries.
std::vector<const llvm::BasicBlock*> order_blocks(llvm::Function& function);

}  // namespace cruller::isel
