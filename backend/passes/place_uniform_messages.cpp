// Gives the operands and results of uniform messages whole registers, so that they need no copy.
//
// Needs: uniformity.  Cost: one visit for each instruction.
#include <algorithm>

#include "backend/mir/builder.h"
#include "backend/mir/uses.h"
#include "backend/passes/passes.h"

namespace cruller::passes {
namespace {

using namespace mir;

// A uniform message's operands and results each start a register. One that lives for longer than
// this many instructions moves to a dword, so as not to waste the rest.
constexpr ptrdiff_t kShortLife = 48;

bool is_short_lived(const Uses& uses, Value value) {
  const Uses::Site& definition = uses.definition(value);
  return std::ranges::all_of(uses.of(value), [&](const Uses::Site& use) {
    return use.block == definition.block && use.instruction->opcode != Opcode::Phi &&
           use.instruction - definition.instruction <= kShortLife;
  });
}

}  // namespace

void place_uniform_messages(Function& function) {
  IndexVector<Value, bool> needs_copy(function.values.size());
  std::vector<bool> blocks_with_copies(function.blocks.size());
  const Uses uses(function);
  for_each_instruction(function, [&](const Instruction& send, BlockIndex block) {
    if (send.opcode != Opcode::Send || !function.is_uniform(send) || send.message.uniform_lanes > 1) return;
    for (const Operand& operand : send.operands) {
      if (!operand.is_value()) continue;
      const Instruction& definition = *uses.definition(operand.value).instruction;
      if (!definition.has(kPreloaded) && definition.opcode != Opcode::Phi && is_short_lived(uses, operand.value)) {
        function.values[operand.value].bytes = hw::kRegisterBytes;
      }
    }
    for (const Value result : send.results) {
      if (is_short_lived(uses, result)) {
        function.values[result].bytes = hw::kRegisterBytes;
      } else {
        needs_copy[result] = blocks_with_copies[block] = true;
      }
    }
  });

  for (BlockIndex block = 0; block < function.blocks.size(); ++block) {
    if (!blocks_with_copies[block]) continue;
    rewrite_block(function, function.blocks[block], [&](Builder& builder, Instruction& instruction) {
      std::vector<std::pair<Value, Value>> copies;
      for (Value& result : instruction.results) {
        if (!needs_copy[result]) continue;
        copies.emplace_back(result, function.add_value(hw::kRegisterBytes, true));
        result = copies.back().second;
      }
      builder.add(std::move(instruction));
      for (const auto& [to, from] : copies) {
        const Type type = integer_type(function.values[to].bytes, false);
        builder.define(to, Opcode::Mov, type, {Operand::of(from, type)});
      }
    });
  }
}

}  // namespace cruller::passes
