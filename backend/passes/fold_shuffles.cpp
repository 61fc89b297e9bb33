// Lets arithmetic read one lane of a value in place, since a region can repeat any dword.
//
//   %s:u4 = shuffle %a, 3            =>      %t = mad.f %a[3], %b, %c
//   %t = mad.f %s, %b, %c
//
// It is done only if the shuffle then dies, and within a block, so that the whole value lives no longer than it must.
//
// Needs: uniformity.  Cost: one visit for each instruction.
#include <algorithm>
#include <optional>

#include "backend/mir/uses.h"
#include "backend/passes/passes.h"

namespace cruller::passes {
namespace {

using namespace mir;

bool can_read_lane(const Function& function, const Instruction& user) {
  return (user.opcode == Opcode::Mad || user.opcode == Opcode::Mul || user.opcode == Opcode::Add) &&
         isa::size_bytes(user.type) == 4 && !function.is_uniform(user);
}

}  // namespace

void fold_shuffles(Function& function) {
  std::optional<Uses> uses;
  IndexVector<Value, const Instruction*> folded(function.values.size());
  for_each_instruction(function, [&](Instruction& instruction, BlockIndex block) {
    for (Operand& operand : instruction.operands) {
      const Instruction* shuffle = uses && operand.is_value() ? folded[operand.value] : nullptr;
      if (shuffle == nullptr) continue;
      operand.value = shuffle->operands[0].value;
      operand.lane = shuffle->operands[1].bits;
    }
    if (instruction.opcode != Opcode::Shuffle || isa::size_bytes(instruction.type) != 4 ||
        function.is_uniform(instruction.operands[0]) || !instruction.operands[1].is_immediate()) {
      return;
    }
    if (!uses) uses.emplace(function);
    if (std::ranges::all_of(uses->of(instruction.result()), [&](const Uses::Site& use) {
          return use.block == block && can_read_lane(function, *use.instruction);
        })) {
      folded[instruction.result()] = &instruction;
    }
  });
  if (uses) remove_dead_code(function);
}

}  // namespace cruller::passes
