#include "backend/regalloc/pressure.h"

#include <algorithm>
#include <numeric>

#include "backend/mir/uses.h"

namespace cruller::regalloc {

using namespace mir;

uint32_t working_bytes(const Function& function, const Instruction& instruction, const hw::Platform& platform,
                       unsigned simd_width) {
  if (instruction.opcode != Opcode::Send) return 0;
  const SendLayout layout(function, instruction, platform, simd_width);
  uint32_t registers = 0;
  for (const SendLayout::Slot& slot : layout.slots) {
    if (slot.may_be_in_place) continue;
    registers += slot.registers * (layout.areas[slot.area].uniform ? 1 : layout.pieces) * bank_count(simd_width);
  }
  return registers * hw::kRegisterBytes;
}

std::vector<uint32_t> pressure(const Function& function, const Occupancy& occupancy, const hw::Platform& platform,
                               unsigned simd_width) {
  // Differences first. A result that takes over an operand's register counts once.
  std::vector<uint32_t> at_position(before(occupancy.instruction_count()) + 1);
  // With two banks, what lies below them is set aside for the whole kernel.
  std::vector<uint32_t> set_aside(at_position.size());
  for (const Value web : function.values.indices()) {
    const uint32_t bytes = total_bytes(function.values[web], simd_width);
    const bool is_set_aside = bank_count(simd_width) > 1 && bytes < hw::kRegisterBytes;
    std::vector<uint32_t>& total = is_set_aside ? set_aside : at_position;
    for (const Segment& segment : occupancy.of(web)) {
      total[segment.start] += bytes;
      total[segment.end] -= bytes;
    }
  }
  std::partial_sum(set_aside.begin(), set_aside.end(), set_aside.begin());
  at_position[0] += std::ranges::max(set_aside) +
                    (bank_count(simd_width) - 1) * 2 * local_id_dimensions(function) * hw::kRegisterBytes;
  std::partial_sum(at_position.begin(), at_position.end(), at_position.begin());

  std::vector<uint32_t> bytes;
  bytes.reserve(occupancy.instruction_count());
  for_each_instruction(function, [&](const Instruction& instruction, BlockIndex) {
    const uint32_t position = before(bytes.size());
    bytes.push_back(std::max(at_position[position], at_position[position + 1]) +
                    working_bytes(function, instruction, platform, simd_width));
  });
  return bytes;
}

}  // namespace cruller::regalloc
