#include "backend/mir/uses.h"

#include <numeric>

namespace cruller::mir {

Uses::Uses(const Function& function) : definitions_(function.values.size()), starts_(function.values.size() + 2) {
  // A counting sort. Counts go two places up, so that filling leaves each start in its own place.
  for_each_instruction(function, [&](const Instruction& instruction, BlockIndex block) {
    for (const Value result : instruction.results) definitions_[result] = {&instruction, block};
    for (const Operand& operand : instruction.operands) {
      if (operand.is_value()) ++starts_[static_cast<size_t>(operand.value) + 2];
    }
  });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  sites_.resize(starts_.back());
  for_each_instruction(function, [&](const Instruction& instruction, BlockIndex block) {
    for_each_use(function, block, instruction, [&](const Operand& operand, BlockIndex use_block) {
      sites_[starts_[static_cast<size_t>(operand.value) + 1]++] = {&instruction, use_block};
    });
  });
}

}  // namespace cruller::mir
