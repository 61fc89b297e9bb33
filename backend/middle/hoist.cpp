// Moves loop-invariant work to the loop's preheader, innermost loops first.
//
// A hoisted value holds a register for the whole loop. Where registers are short, a value that is
// one instruction away from another stays inside: typically each `base + constant` address of an
// unrolled body. Comparisons stay beside their users, since flags are scarcer still.

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopIterator.h>

#include "backend/middle/loops.h"
#include "backend/middle/messages.h"
#include "backend/middle/passes.h"

namespace cruller::middle {
namespace {

using namespace llvm;

// Varying dwords that may live through a loop, leaving room for its own work at sixteen lanes.
constexpr unsigned kDwordBudget = 28;
constexpr unsigned kUniformBudget = 48;

class Hoister {
 public:
  Hoister(Loop& loop, LoopForest& forest, const Variance& variance)
      : loop_(loop), forest_(forest), variance_(variance) {}

  void run() {
    find_writes();
    find_invariants();
    const bool is_crowded = live_dwords() > kDwordBudget;
    const DenseSet<const Instruction*> excess = excess_uniform_values();
    DenseSet<const Instruction*> staying;
    for (Instruction* instruction : reverse(invariants_)) {
      const bool only_used_inside = none_of(instruction->users(), [&](User* user) {
        return invariants_.contains(cast<Instruction>(user)) && !staying.contains(cast<Instruction>(user));
      });
      if (only_used_inside && (excess.contains(instruction) || should_stay(*instruction, is_crowded))) {
        staying.insert(instruction);
      }
    }
    Instruction* end = loop_.getLoopPreheader()->getTerminator();
    for (Instruction* instruction : invariants_) {
      if (!staying.contains(instruction)) instruction->moveBefore(end->getIterator());
    }
  }

 private:
  void find_writes() {
    for (BasicBlock* block : loop_.blocks()) {
      for (Instruction& instruction : *block) {
        if (!instruction.mayWriteToMemory()) continue;
        if (called_intrinsic(instruction) == Intrinsic::Store) {
          is_written_[static_cast<unsigned>(memory_of(cast<CallInst>(instruction)))] = true;
        } else {
          is_written_.fill(true);
        }
      }
    }
  }

  bool can_move(const Instruction& instruction) const {
    if (isa<PHINode, InsertElementInst>(instruction) || instruction.isTerminator()) return false;
    const auto* site = dyn_cast<CallInst>(&instruction);
    if (!site || site->hasFnAttr(Attribute::Speculatable)) return true;
    const std::optional<Intrinsic> kind = called_intrinsic(*site);
    // The header runs whenever the preheader does, so nothing is read that would not have been.
    return site->getParent() == loop_.getHeader() &&
           (kind == Intrinsic::LoadReadOnly ||
            (kind == Intrinsic::Load && !is_written_[static_cast<unsigned>(memory_of(*site))]));
  }

  bool is_invariant(Value* value) const {
    return loop_.isLoopInvariant(value) || invariants_.contains(cast<Instruction>(value));
  }

  void find_invariants() {
    LoopBlocksRPO blocks(&loop_);
    blocks.perform(&forest_.loops);
    for (BasicBlock* block : blocks) {
      if (forest_.loops.getLoopFor(block) != &loop_) continue;
      for (Instruction& instruction : *block) {
        if (all_of(instruction.operand_values(), [&](Value* operand) { return is_invariant(operand); }) &&
            can_move(instruction)) {
          invariants_.insert(&instruction);
        }
      }
    }
  }

  // What would live through the loop if all invariants were hoisted.
  unsigned live_dwords() const {
    DenseSet<const Value*> live;
    for (const PHINode& phi : loop_.getHeader()->phis()) live.insert(&phi);
    for (BasicBlock* block : loop_.blocks()) {
      for (Instruction& user : *block) {
        if (invariants_.contains(&user) || isa<PHINode>(user)) continue;
        for (Value* operand : user.operand_values()) {
          if (variance_.is_varying(operand) && is_invariant(operand)) live.insert(operand);
        }
      }
    }
    unsigned dwords = 0;
    for (const Value* value : live) dwords += variance_.is_varying(value) ? divideCeil(bit_size(value), 32) : 0;
    return dwords;
  }

  DenseSet<const Instruction*> excess_uniform_values() const {
    DenseSet<const Instruction*> excess;
    unsigned live = 0;
    for (Instruction* instruction : invariants_) {
      if (variance_.is_varying(instruction) || !instruction->isBinaryOp() || instruction->isIntDivRem()) continue;
      if (live == kUniformBudget) {
        excess.insert(instruction);
      } else if (any_of(instruction->users(),
                        [&](User* user) { return !invariants_.contains(cast<Instruction>(user)); })) {
        ++live;
      }
    }
    return excess;
  }

  bool should_stay(const Instruction& instruction, bool is_crowded) const {
    if (isa<CmpInst, BitCastInst, UnaryOperator>(instruction)) return true;  // The last two cost nothing.
    if (!is_crowded || !variance_.is_varying(&instruction) || !instruction.isBinaryOp()) return false;
    // Keeping it inside saves a register only if its operand is wanted there anyway.
    return all_of(instruction.operand_values(),
                  [&](const Value* operand) { return !variance_.is_varying(operand) || !operand->hasOneUse(); });
  }

  Loop& loop_;
  LoopForest& forest_;
  const Variance& variance_;
  std::array<bool, kMemoryCount> is_written_{};
  SetVector<Instruction*> invariants_;
};

// A counter can step in place only after the last use of its old value.
void step_counters_last(const Loop& loop) {
  BasicBlock* latch = loop.getLoopLatch();
  for (PHINode& counter : loop.getHeader()->phis()) {
    auto* step = dyn_cast<BinaryOperator>(counter.getIncomingValueForBlock(latch));
    if (step && step->getParent() == latch && step->hasOneUse() && step->getOperand(0) == &counter &&
        loop.isLoopInvariant(step->getOperand(1))) {
      step->moveBefore(latch->getTerminator()->getIterator());
    }
  }
}

}  // namespace

void hoist_invariants(Function& function, LoopForest& forest) {
  if (forest.loops.empty()) return;
  const Variance variance(function, forest);
  const auto outermost_first = forest.loops.getLoopsInPreorder();
  for (Loop* loop : reverse(outermost_first)) {
    if (!loop->isLoopSimplifyForm()) continue;
    Hoister(*loop, forest, variance).run();
    step_counters_last(*loop);
  }
}

}  // namespace cruller::middle
