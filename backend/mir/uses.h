#pragma once

#include <span>

#include "backend/mir/ir.h"

namespace cruller::mir {

// Where each value is defined and used. Adding or removing an instruction invalidates it.
class Uses {
 public:
  struct Site {
    const Instruction* instruction = nullptr;
    BlockIndex block = kNone;  // A phi uses each operand at the end of the matching predecessor.
  };

  explicit Uses(const Function& function);

  const Site& definition(Value value) const { return definitions_[value]; }
  std::span<const Site> of(Value value) const {
    const auto index = static_cast<size_t>(value);
    return std::span(sites_).subspan(starts_[index], starts_[index + 1] - starts_[index]);
  }

 private:
  IndexVector<Value, Site> definitions_;
  std::vector<uint32_t> starts_;
  std::vector<Site> sites_;
};

// Calls visit(operand, block in which it is read) for each operand of the instruction that is a value.
template <typename AnyInstruction, typename Visit>
void for_each_use(const Function& function, BlockIndex block, AnyInstruction& instruction, Visit&& visit) {
  for (size_t i = 0; i < instruction.operands.size(); ++i) {
    auto& operand = instruction.operands[i];
    if (operand.is_value()) {
      visit(operand, instruction.opcode == Opcode::Phi ? function.blocks[block].predecessors[i] : block);
    }
  }
}

// Calls visit(instruction, block) for each instruction, in order.
template <typename AnyFunction, typename Visit>
void for_each_instruction(AnyFunction& function, Visit&& visit) {
  for (BlockIndex block = 0; block < function.blocks.size(); ++block) {
    for (auto& instruction : function.blocks[block].instructions) visit(instruction, block);
  }
}

}  // namespace cruller::mir
