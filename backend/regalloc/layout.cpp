#include "backend/regalloc/layout.h"

namespace cruller::regalloc {

using namespace mir;

unsigned local_id_dimensions(const Function& function) {
  unsigned dimensions = 0;
  for (const Instruction& instruction : function.blocks.front().instructions) {
    if (instruction.opcode == Opcode::LocalId)
      dimensions = std::max<unsigned>(dimensions, instruction.operands[0].bits + 1);
  }
  return dimensions;
}

SendLayout::SendLayout(const Function& function, const Instruction& send, const hw::Platform& platform,
                       unsigned simd_width) {
  const Message& message = send.message;
  const bool uniform = function.is_uniform(send);
  const unsigned bank_lanes = std::min(simd_width, kBankLanes);
  lanes = uniform ? 8 : std::min<unsigned>(bank_lanes, message.max_lanes);
  pieces = uniform ? 1 : bank_lanes / lanes;

  const size_t split = platform.has_split_send && message.first_payload != 0
                           ? std::min<size_t>(message.first_payload, send.operands.size())
                           : send.operands.size();
  const std::array<size_t, kAreas> counts = {split, send.operands.size() - split, send.results.size()};
  for (Area& area : areas) area.uniform = uniform;
  if (message.has_header && split == 1) areas[0].uniform = true;

  slots.reserve(send.operands.size() + send.results.size());
  const auto add = [&](unsigned index, const Operand& operand, bool is_header) {
    Area& area = areas[index];
    const unsigned element_bytes = std::max(message.is_block ? 2U : 4U, isa::size_bytes(operand.type));
    const unsigned registers = is_header ? 1 : element_bytes * lanes / hw::kRegisterBytes;
    bool fits = operand.is_value() && operand.offset_bytes == 0 && !operand.has_modifier();
    if (fits) {
      const ValueInfo& value = function.values[operand.value];
      fits = area.uniform ? value.uniform && value.bytes == hw::kRegisterBytes
                          : !value.uniform && value.bytes == element_bytes && (pieces == 1 || counts[index] == 1);
    }
    slots.push_back({index, area.piece_registers, registers, operand, is_header, fits});
    area.piece_registers += registers;
    area.registers = area.piece_registers * (area.uniform ? 1 : pieces);
  };
  for (size_t i = 0; i < send.operands.size(); ++i)
    add(i < split ? 0 : 1, send.operands[i], i == 0 && message.has_header);
  for (const Value result : send.results) add(kResponse, Operand::of(result, send.type), false);
}

}  // namespace cruller::regalloc
