// Control flow with `goto` and `join`, and `jmpi` where the whole thread moves.
//
// A forward goto parks some lanes at its UIP, where a join wakes them. Either instruction skips to
// its JIP, the nearest join, when no lane is left, so every block runs with at least one lane.
// A forward goto keeps the lanes whose predicate is true; a backward one takes them.
// Source: IGC, FlowGraph::processGoto() and its output.
#include "backend/emit/branches.h"

#include <algorithm>

#include "backend/mir/control_flow.h"

namespace cruller::emit {

using mir::BlockIndex;
using mir::kNone;

isa::Instruction& Branches::add(isa::Opcode opcode, Lanes lanes, BlockIndex jip, BlockIndex uip) {
  references_.push_back({assembler_.program.size(), jip, uip});
  return assembler_.add(opcode, lanes);
}

void Branches::enter(BlockIndex index) {
  labels_[index] = assembler_.program.size();
  const mir::Block& block = assembler_.function.blocks[index];
  if (block.is_join) add(isa::Opcode::Join, assembler_.all_lanes(), block.next_join);
}

void Branches::leave(BlockIndex index) {
  const mir::Block& block = assembler_.function.blocks[index];
  if (block.successors.size() == 1) return take_edge(index, block.successors[0]);
  const auto [near, far] = std::ranges::minmax(block.successors);
  const BlockIndex conditional = near <= index ? near : far;
  const mir::Operand& flag = block.terminator().operands[0];
  take_edge_if(conditional == block.successors[0] ? flag : !flag, index, conditional);
  if (conditional == far) take_edge(index, near);
}

void Branches::take_edge(BlockIndex from, BlockIndex to) {
  const BlockIndex next_join = assembler_.function.blocks[from].next_join;
  if (next_join >= to) {
    if (to != from + 1) add(isa::Opcode::Jmpi, kOneLane, to);
    return;
  }
  // No flag is live here.
  assembler_.mov(kOneLane, isa::reg(isa::File::Flag, 0, 0, isa::Type::UD, isa::stride(1)),
                 isa::immediate(isa::Type::UD, 0));
  add(isa::Opcode::Goto, assembler_.all_lanes(), next_join, to).predicate = isa::Predicate::Normal;
}

void Branches::take_edge_if(const mir::Operand& flag, BlockIndex from, BlockIndex to) {
  const mir::Function& function = assembler_.function;
  if (mir::lanes_wait(function, from, to)) {
    const BlockIndex next_join = std::min(function.blocks[from].next_join, to);
    assembler_.predicate(add(isa::Opcode::Goto, assembler_.all_lanes(), next_join, to), !flag);
  } else if (function.is_uniform(flag)) {
    assembler_.predicate(add(isa::Opcode::Jmpi, kOneLane, to), flag);
  } else {
    isa::Instruction& repeat = add(isa::Opcode::Goto, assembler_.all_lanes(), from + 1, to);
    repeat.branch_control = true;
    assembler_.predicate(repeat, flag);
  }
}

void Branches::resolve() {
  for (const Reference& reference : references_) {
    const auto offset = [&](BlockIndex block) {
      const size_t target = block == kNone ? reference.instruction + 1 : labels_[block];
      return static_cast<int32_t>((target - reference.instruction) * isa::kInstructionBytes);
    };
    isa::Instruction& instruction = assembler_.program[reference.instruction];
    instruction.jip = offset(reference.jip);
    if (instruction.is(isa::kHasUip)) instruction.uip = offset(reference.uip);
  }
}

}  // namespace cruller::emit
