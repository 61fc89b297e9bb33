#include "backend/spirv/prune.h"

#include <algorithm>
#include <unordered_map>

namespace cruller::spirv {
namespace {

std::vector<bool> reached_functions(const Module& module) {
  Words pending;
  std::unordered_map<Id, Words> callees;
  Id function = 0;
  for (const Instruction& instruction : module.instructions) {
    if (instruction.opcode == spv::OpEntryPoint) pending.push_back(instruction.operands[1]);
    if (instruction.opcode == spv::OpFunction) function = instruction.result;
    if (instruction.opcode == spv::OpFunctionCall) callees[function].push_back(instruction.operands[0]);
  }
  std::vector<bool> is_reached(module.bound);
  while (!pending.empty()) {
    function = pending.back();
    pending.pop_back();
    if (is_reached[function]) continue;
    is_reached[function] = true;
    std::ranges::copy(callees[function], std::back_inserter(pending));
  }
  return is_reached;
}

}  // namespace

void prune_functions(Module& module) {
  const std::vector<bool> is_reached = reached_functions(module);
  std::vector<bool> is_dropped(module.bound);
  bool is_in_dead_function = false;
  for (Instruction& instruction : module.instructions) {
    if (instruction.opcode == spv::OpFunction) is_in_dead_function = !is_reached[instruction.result];
    if (!is_in_dead_function) continue;
    is_dropped[instruction.result] = true;
    instruction = {};
  }
  for (Instruction& instruction : module.instructions) {
    Words& operands = instruction.operands;
    if (instruction.opcode == spv::OpGroupDecorate) {
      operands.erase(std::remove_if(operands.begin() + 1, operands.end(), [&](Id id) { return is_dropped[id]; }),
                     operands.end());
    }
    const bool has_target = instruction.opcode == spv::OpName || instruction.opcode == spv::OpDecorate ||
                            instruction.opcode == spv::OpDecorateId;
    if (has_target && is_dropped[operands[0]]) instruction = {};
  }
  std::erase_if(module.instructions, [](const Instruction& instruction) { return instruction.opcode == spv::OpNop; });
}

}  // namespace cruller::spirv
