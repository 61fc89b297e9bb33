// Control flow with `goto` and `join`, and `jmpi` where the whole thread moves.
//
// A forward goto parks some lanes at its UIP, where a join wakes them. Either instruction skips to
// its JIP, the nearest join, when no lane is left, so every block runs with at least one lane.
// A backward goto takes the lanes whose predicate is true, and the others wait right after it.
// Source: IGC, FlowGraph::processGoto() and its output.
#include <algorithm>

#include "backend/emit/branches.h"
#include "backend/mir/control_flow.h"

namespace cruller::emit {
namespace {

using mir::BlockIndex;

class GotoBranches final : public Branches {
 public:
  explicit GotoBranches(Assembler& assembler) : assembler_(assembler), function_(assembler.function) {}

  void enter(BlockIndex index) override {
    const mir::Block& block = function_.blocks[index];
    // Joins with no code between them are one.
    if (block.is_join && end_of_last_join_ == assembler_.program.size()) assembler_.remove_last_branch();
    assembler_.place(index);
    if (!block.is_join) return;
    const Label next = assembler_.new_label();
    assembler_.branch(isa::Opcode::Join, assembler_.all_lanes(),
                      block.next_join == mir::kNone ? next : block.next_join);
    assembler_.place(next);
    const bool falls_through = block.successors == std::vector{index + 1};
    end_of_last_join_ = falls_through && function_.blocks[index + 1].is_join ? assembler_.program.size() : SIZE_MAX;
  }

  void leave(BlockIndex index) override {
    const mir::Block& block = function_.blocks[index];
    if (block.successors.empty()) return;
    const auto [near, far] = std::ranges::minmax(block.successors);
    if (near == far) return take_edge(index, near);
    const BlockIndex conditional = near <= index ? near : far;
    take_edge_if(block.condition_of_edge(conditional), index, conditional);
    if (conditional == far) take_edge(index, near);
  }

 private:
  isa::Instruction& add_goto(BlockIndex jip, BlockIndex uip) {
    return assembler_.branch(isa::Opcode::Goto, assembler_.all_lanes(), jip, uip);
  }

  void take_edge(BlockIndex from, BlockIndex to) {
    const BlockIndex next_join = function_.blocks[from].next_join;
    if (next_join >= to) {
      if (to != from + 1) assembler_.branch(isa::Opcode::Jmpi, kOneLane, to);
    } else if (assembler_.platform.goto_takes_true_lanes) {
      add_goto(next_join, to);
    } else {
      assembler_.clear_flag(0);  // No flag is live here.
      add_goto(next_join, to).predicate = isa::Predicate::Normal;
    }
  }

  void take_edge_if(const mir::Operand& flag, BlockIndex from, BlockIndex to) {
    if (mir::lanes_wait(function_, from, to)) {
      assembler_.predicate(add_goto(std::min(function_.blocks[from].next_join, to), to),
                           assembler_.platform.goto_takes_true_lanes ? flag : !flag);
    } else if (function_.is_uniform(flag)) {
      assembler_.predicate(assembler_.branch(isa::Opcode::Jmpi, kOneLane, to), flag);
    } else {
      isa::Instruction& repeat = add_goto(from + 1, to);
      repeat.branch_control = true;
      assembler_.predicate(repeat, flag);
    }
  }

  Assembler& assembler_;
  const mir::Function& function_;
  size_t end_of_last_join_ = SIZE_MAX;  // If the next block is a join too.
};

}  // namespace

std::unique_ptr<Branches> make_goto_branches(Assembler& assembler) { return std::make_unique<GotoBranches>(assembler); }

}  // namespace cruller::emit
