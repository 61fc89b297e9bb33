// What the passes that work on loops need to know.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

namespace cruller::middle {

// Gives each loop a preheader, a single latch and exit blocks of its own.
struct LoopForest {
  explicit LoopForest(llvm::Function& function);

  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
};

// A quick estimate of which values differ between lanes. It guides choices between equivalent
// forms; the code generator does the exact analysis.
class Variance {
 public:
  Variance(llvm::Function& function, const LoopForest& forest);

  bool is_varying(const llvm::Value* value) const { return varying_.contains(value); }
  void set_varying(const llvm::Value* value, bool is_varying);

 private:
  llvm::DenseSet<const llvm::Value*> varying_;
};

// Unrolls short loops whose count is known only at run time. Returns whether `forest` is now stale.
bool widen_loops(llvm::Function& function, const LoopForest& forest);

}  // namespace cruller::middle
