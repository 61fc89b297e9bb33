// Every path through the new header continues as some old path did, so definitions still dominate
// their uses, and only the entries' phis move. A lane is bound for one entry at a time, so the
// entries can share the header's phis.
#include "backend/middle/irreducible.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/CycleInfo.h>
#include <llvm/IR/IRBuilder.h>

#include <vector>

namespace cruller::middle {
namespace {

using namespace llvm;

using Entries = SmallVector<BasicBlock*>;

// The entries of each irreducible cycle that is inside no other.
std::vector<Entries> outermost_irreducible_cycles(Function& function) {
  CycleInfo cycles;
  cycles.compute(function);
  std::vector<Entries> found;
  SmallVector<const Cycle*> pending(cycles.toplevel_cycles());
  while (!pending.empty()) {
    const Cycle* cycle = pending.pop_back_val();
    if (cycle->isReducible()) {
      append_range(pending, cycle->children());
    } else {
      found.emplace_back(cycle->entries());
    }
  }
  return found;
}

// Returns the block from which `from` now reaches `header`, in place of `entry`.
BasicBlock* redirect(BasicBlock* from, BasicBlock* entry, BasicBlock* header) {
  BasicBlock* edge = BasicBlock::Create(from->getContext(), "edge", from->getParent(), header);
  IRBuilder<>(edge).CreateBr(header);
  from->getTerminator()->replaceSuccessorWith(entry, edge);
  return edge;
}

void add_header(const Entries& entries) {
  Function& function = *entries[0]->getParent();
  BasicBlock* header = BasicBlock::Create(function.getContext(), "dispatch", &function, entries[0]);
  IRBuilder<> builder(header);
  PHINode* target = builder.CreatePHI(builder.getInt32Ty(), 0);

  DenseMap<std::pair<Type*, unsigned>, PHINode*> shared;
  std::vector<std::pair<PHINode*, PHINode*>> moves;
  DenseMap<std::pair<PHINode*, BasicBlock*>, Value*> incoming;
  for (const auto& [index, entry] : enumerate(entries)) {
    SmallDenseMap<BasicBlock*, BasicBlock*> edges;
    for (BasicBlock* from : SmallSetVector<BasicBlock*, 4>(pred_begin(entry), pred_end(entry))) {
      edges[from] = redirect(from, entry, header);
      target->addIncoming(builder.getInt32(index), edges[from]);
    }
    SmallDenseMap<Type*, unsigned> taken;
    for (PHINode& phi : entry->phis()) {
      PHINode*& slot = shared[{phi.getType(), taken[phi.getType()]++}];
      if (!slot) slot = builder.CreatePHI(phi.getType(), 0);
      for (const Use& use : phi.incoming_values()) incoming[{slot, edges[phi.getIncomingBlock(use)]}] = use;
      moves.emplace_back(&phi, slot);
    }
  }

  for (PHINode& slot : drop_begin(header->phis())) {
    for (BasicBlock* edge : target->blocks()) {
      Value* value = incoming.lookup({&slot, edge});
      slot.addIncoming(value ? value : PoisonValue::get(slot.getType()), edge);
    }
  }
  for (const auto& [phi, slot] : moves) {
    phi->replaceAllUsesWith(slot);
    phi->eraseFromParent();
  }
  SwitchInst* dispatch = builder.CreateSwitch(target, entries.back());
  for (const auto& [index, entry] : enumerate(drop_end(entries))) dispatch->addCase(builder.getInt32(index), entry);
}

}  // namespace

bool make_reducible(Function& function) {
  for (bool changed = false;; changed = true) {
    const std::vector<Entries> cycles = outermost_irreducible_cycles(function);
    if (cycles.empty()) return changed;
    for_each(cycles, add_header);
  }
}

}  // namespace cruller::middle
