// Finds the values that are the same in every lane, and the blocks at which lanes wait.
//
// The two depend on each other. The thread always runs the earliest block at which it has a lane,
// so a sweep in block order, with the set of blocks at which lanes may be waiting, mirrors the
// hardware exactly. A phi is varying where lanes that took different ways meet, which is at a join.
// A value is varying if an operand is, or if it reads the result of a loop that lanes leave at
// different times.
//
// Sets: ValueInfo::uniform, Block::is_join, Block::next_join and Loop::divergent.
// Cost: one visit for each use; a loop's blocks are swept again whenever a branch in it turns divergent.
#include <algorithm>
#include <set>
#include <utility>

#include "backend/mir/control_flow.h"
#include "backend/mir/uses.h"
#include "backend/passes/passes.h"

namespace cruller::passes {
namespace {

using namespace mir;

bool varies_with(const Instruction& user, Value operand) {
  if (!user.has(kAcrossLanes)) return true;
  return user.opcode == Opcode::Shuffle && user.operands[1].is_value() && user.operands[1].value == operand;
}

class Analysis {
 public:
  explicit Analysis(Function& function)
      : function_(function),
        uses_(function),
        divergent_branches_(function.blocks.size()),
        loop_exits_(function.loops.size()) {}

  void run() {
    for (ValueInfo& value : function_.values) value.uniform = true;
    for_each_instruction(function_, [&](const Instruction& instruction, BlockIndex block) {
      if (instruction.has(kAlwaysVarying) || instruction.message.per_lane) make_varying({&instruction, block});
    });
    for (BlockIndex block = 0; block < function_.blocks.size();) {
      enter(block);
      visited_ = block + 1;
      leave(block);
      const LoopIndex loop = function_.blocks[block].loop;
      if (loop != kNone && function_.loops[loop].latch == block && function_.loops[loop].contains(first_stale_)) {
        visited_ = function_.loops[loop].header;
        first_stale_ = kNone;
      }
      block = visited_;
    }
  }

 private:
  void enter(BlockIndex index) {
    Block& block = function_.blocks[index];
    if (waiting_.erase(index) != 0 && !block.is_join) {
      block.is_join = true;
      for (const Instruction& instruction : block.instructions) {
        if (instruction.opcode == Opcode::Phi) make_varying({&instruction, index});
      }
    }
    // Lanes that left in earlier iterations wait outside.
    if (block.loop != kNone && function_.loops[block.loop].header == index) {
      waiting_.insert(loop_exits_[block.loop].begin(), loop_exits_[block.loop].end());
    }
    block.next_join = waiting_.empty() ? kNone : *waiting_.begin();
  }

  void leave(BlockIndex index) {
    const Block& block = function_.blocks[index];
    const bool divergent = divergent_branches_[index];
    for (const BlockIndex successor : block.successors) {
      if (lanes_wait(function_, index, successor, divergent)) waiting_.insert(successor);
      for (LoopIndex each = block.loop; each != kNone && !function_.loops[each].contains(successor);
           each = function_.loops[each].parent) {
        const Loop& loop = function_.loops[each];
        const bool others_stay =
            loop.contains(block.next_join) || (divergent && loop.contains(std::ranges::min(block.successors)));
        if (others_stay && !loop.divergent) make_divergent(each);
      }
    }
  }

  void make_divergent(LoopIndex index) {
    Loop& loop = function_.loops[index];
    loop.divergent = true;
    mark_stale(loop.header);
    for (BlockIndex block = loop.header; block <= loop.latch; ++block) {
      for (const BlockIndex successor : function_.blocks[block].successors) {
        if (successor > loop.latch) loop_exits_[index].push_back(successor);
      }
      for (const Instruction& instruction : function_.blocks[block].instructions) {
        for (const Value result : instruction.results) {
          for (const Uses::Site& use : uses_.of(result)) {
            if (!loop.contains(use.block) && varies_with(*use.instruction, result)) make_varying(use);
          }
        }
      }
    }
  }

  void make_varying(Uses::Site first) {
    pending_.push_back(first);
    while (!pending_.empty()) {
      const auto [instruction, block] = pending_.back();
      pending_.pop_back();
      if (instruction->opcode == Opcode::Branch && !divergent_branches_[block]) {
        divergent_branches_[block] = true;
        mark_stale(block);
      }
      for (const Value result : instruction->results) {
        if (!std::exchange(function_.values[result].uniform, false)) continue;
        for (const Uses::Site& use : uses_.of(result)) {
          if (varies_with(*use.instruction, result)) pending_.push_back(use);
        }
      }
    }
  }

  void mark_stale(BlockIndex block) {
    if (block < visited_) first_stale_ = std::min(first_stale_, block);
  }

  Function& function_;
  const Uses uses_;
  std::vector<bool> divergent_branches_;
  std::vector<std::vector<BlockIndex>> loop_exits_;  // Of the divergent loops.
  std::set<BlockIndex> waiting_;
  std::vector<Uses::Site> pending_;
  BlockIndex visited_ = 0;          // The sweep has dealt with the branches before this block.
  BlockIndex first_stale_ = kNone;  // The first of those that has changed since.
};

}  // namespace

void analyze_uniformity(Function& function) { Analysis(function).run(); }

}  // namespace cruller::passes
