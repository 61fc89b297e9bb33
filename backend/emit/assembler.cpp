#include "backend/emit/assembler.h"

#include <algorithm>

#include "backend/regalloc/layout.h"

namespace cruller::emit {
namespace {

using regalloc::kBankLanes;

// A row may not cross a register. The forms are those that compact best.
isa::Region region_of(unsigned stride, isa::Type type, unsigned lanes) {
  if (lanes == 1) return isa::kScalar;
  if (stride != 1) return {static_cast<uint8_t>(stride), 1, 0};
  const auto width = static_cast<uint8_t>(std::min({lanes, 8U, hw::kRegisterBytes / isa::size_bytes(type)}));
  return {width, width, 1};
}

}  // namespace

isa::Operand packed(unsigned first_register, isa::Type type, unsigned lanes) {
  return isa::source(first_register, 0, type, region_of(1, type, lanes));
}

isa::Instruction& Assembler::add(isa::Opcode opcode, Lanes lanes, isa::Operand destination, isa::Operand source0,
                                 isa::Operand source1, isa::Operand source2) {
  return program.emplace_back(isa::Instruction{.opcode = opcode,
                                               .exec_size = static_cast<uint8_t>(lanes.count),
                                               .first_lane = static_cast<uint8_t>(lanes.first),
                                               .no_mask = !lanes.masked,
                                               .dst = destination,
                                               .src = {source0, source1, source2}});
}

isa::Instruction& Assembler::send(Lanes lanes, hw::SharedFunction target, uint32_t descriptor,
                                  unsigned payload_register, isa::Operand response) {
  isa::Instruction& send = add(isa::Opcode::Send, lanes, response, isa::source(payload_register, 0, isa::Type::UD));
  send.message = {.function = target, .descriptor = descriptor};
  return send;
}

void Assembler::add_second_payload(isa::Instruction& send, unsigned first_register, unsigned registers) {
  send.opcode = isa::Opcode::Sends;
  send.src[1] = isa::source(first_register, 0, isa::Type::UD);
  send.message.second_payload_registers = registers;
}

void Assembler::predicate(isa::Instruction& instruction, const mir::Operand& flag) const {
  instruction.predicate = isa::Predicate::Normal;
  instruction.invert_predicate = flag.negate;
  instruction.flag = function.values[flag.value].location;
}

isa::Operand Assembler::first_element(const mir::Operand& operand, Lanes lanes) const {
  const mir::ValueInfo& value = function.values[operand.value];
  if (value.is_flag()) return isa::reg(isa::File::Flag, value.location / 2, value.location % 2, operand.type);
  unsigned address = value.location + operand.offset_bytes;
  if (!value.uniform) address += lanes.first % kBankLanes * value.bytes + lanes.first / kBankLanes * value.upper_offset;
  return isa::scalar(0, 0, operand.type).advanced(address);
}

isa::Operand Assembler::source(const mir::Operand& operand, Lanes lanes) const {
  if (!operand.is_value()) return isa::immediate(operand.type, operand.bits);
  isa::Operand source = first_element(operand, lanes);
  const mir::ValueInfo& value = function.values[operand.value];
  if (!value.uniform && !value.is_flag()) {
    source.region = region_of(value.bytes / isa::size_bytes(operand.type), operand.type, lanes.count);
  }
  source.negate = operand.negate;
  source.absolute = operand.absolute;
  return source;
}

isa::Operand Assembler::destination(const mir::Operand& operand, Lanes lanes) const {
  const mir::ValueInfo& value = function.values[operand.value];
  const unsigned stride = value.is_flag() || value.uniform ? 1 : value.bytes / isa::size_bytes(operand.type);
  return first_element(operand, lanes).with_region(isa::stride(stride));
}

unsigned Assembler::lane_limit(unsigned element_bytes) const {
  return std::min(kBankLanes, 2 * hw::kRegisterBytes / element_bytes);
}

}  // namespace cruller::emit
