// A topological sort that holds back a loop's exits until the loop is complete. It takes the block
// that became ready last, which keeps each arm of a branch in one piece.
#include "backend/isel/block_order.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "abi/compile_error.h"

namespace cruller::isel {
namespace {

using llvm::BasicBlock;

// Returns whether it added a block.
bool give_one_entry_and_latch(const llvm::Loop& loop) {
  BasicBlock* header = loop.getHeader();
  llvm::SmallSetVector<BasicBlock*, 4> entries;
  llvm::SmallSetVector<BasicBlock*, 4> latches;
  for (BasicBlock* predecessor : llvm::predecessors(header)) {
    (loop.contains(predecessor) ? latches : entries).insert(predecessor);
  }
  const bool needs_preheader = entries.size() > 1 || entries[0]->getUniqueSuccessor() == nullptr;
  if (needs_preheader) llvm::SplitBlockPredecessors(header, entries.getArrayRef(), ".preheader");
  if (latches.size() > 1) llvm::SplitBlockPredecessors(header, latches.getArrayRef(), ".latch");
  return needs_preheader || latches.size() > 1;
}

bool is_back_edge(const llvm::LoopInfo& loops, const BasicBlock* from, const BasicBlock* to) {
  return loops.isLoopHeader(to) && loops.getLoopFor(to)->contains(from);
}

}  // namespace

void split_long_blocks(llvm::Function& function, unsigned limit) {
  std::vector<llvm::Instruction*> cuts;
  for (BasicBlock& block : function) {
    unsigned count = 0;
    for (llvm::Instruction& instruction : llvm::make_range(block.getFirstNonPHIIt(), block.end())) {
      if (++count % limit == 0) cuts.push_back(&instruction);
    }
  }
  // From the end, so that each instruction moves once.
  for (llvm::Instruction* cut : llvm::reverse(cuts)) cut->getParent()->splitBasicBlock(cut);
}

std::vector<const BasicBlock*> order_blocks(llvm::Function& function) {
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  bool changed = false;
  for (const llvm::Loop* loop : loops.getLoopsInPreorder()) changed |= give_one_entry_and_latch(*loop);
  if (changed) {
    dominators.recalculate(function);
    loops = llvm::LoopInfo(dominators);
  }

  llvm::DenseMap<const BasicBlock*, unsigned> edges_to_come;
  for (const BasicBlock& block : function) {
    for (const BasicBlock* successor : llvm::successors(&block)) {
      if (!is_back_edge(loops, &block, successor)) ++edges_to_come[successor];
    }
  }

  // A header is ready in the loop around its own.
  llvm::DenseMap<const llvm::Loop*, std::vector<const BasicBlock*>> ready;
  ready[nullptr].push_back(&function.getEntryBlock());
  std::vector<const BasicBlock*> order;
  for (const llvm::Loop* loop = nullptr; loop != nullptr || !ready[nullptr].empty();) {
    if (ready[loop].empty()) {
      loop = loop->getParentLoop();
      continue;
    }
    const BasicBlock* block = ready[loop].back();
    ready[loop].pop_back();
    order.push_back(block);
    loop = loops.getLoopFor(block);
    const llvm::Instruction* terminator = block->getTerminator();
    for (unsigned i = terminator->getNumSuccessors(); i-- > 0;) {
      const BasicBlock* successor = terminator->getSuccessor(i);
      if (is_back_edge(loops, block, successor) || --edges_to_come[successor] != 0) continue;
      const llvm::Loop* home = loops.getLoopFor(successor);
      ready[loops.isLoopHeader(successor) ? home->getParentLoop() : home].push_back(successor);
    }
  }
  if (order.size() != function.size()) throw abi::CompileError("internal error: the control flow is irreducible");
  return order;
}

}  // namespace cruller::isel
