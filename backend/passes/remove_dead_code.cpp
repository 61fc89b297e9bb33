// Removes what no effect depends on, cycles of phis included.
//
// Needs: SSA.  Keeps: the blocks.  Cost: one visit for each instruction.
#include <algorithm>

#include "backend/mir/uses.h"
#include "backend/passes/passes.h"

namespace cruller::passes {

using namespace mir;

void remove_dead_code(Function& function) {
  IndexVector<Value, const Instruction*> definitions(function.values.size());
  std::vector<const Instruction*> pending;
  for_each_instruction(function, [&](const Instruction& instruction, BlockIndex) {
    for (const Value result : instruction.results) definitions[result] = &instruction;
    if (instruction.has_effect()) pending.push_back(&instruction);
  });

  IndexVector<Value, bool> needed(function.values.size());
  while (!pending.empty()) {
    const Instruction* instruction = pending.back();
    pending.pop_back();
    for (const Operand& operand : instruction->operands) {
      if (!operand.is_value() || needed[operand.value]) continue;
      needed[operand.value] = true;
      pending.push_back(definitions[operand.value]);
    }
  }

  for (Block& block : function.blocks) {
    std::erase_if(block.instructions, [&](const Instruction& instruction) {
      return !instruction.has_effect() &&
             std::ranges::none_of(instruction.results, [&](Value result) -> bool { return needed[result]; });
    });
  }
}

}  // namespace cruller::passes
