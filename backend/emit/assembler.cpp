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

void Assembler::copy_bits(Lanes lanes, isa::Operand destination, isa::Operand source) {
  if (isa::size_bytes(destination.type) < 8 || platform.has_int64) {
    mov(lanes, destination, source);
    return;
  }
  if (!lanes.masked && !source.is_immediate() && !source.is_scalar()) {
    const Lanes dwords = Lanes::unmasked(2 * lanes.count);
    mov(dwords, destination.with_type(isa::Type::UD),
        source.with_type(isa::Type::UD).with_region(region_of(1, isa::Type::UD, dwords.count)));
    return;
  }
  for (const unsigned offset : {0, 4}) {
    isa::Operand half = source.with_type(isa::Type::UD).advanced(offset);
    if (!source.is_scalar()) half.region = {2, 1, 0};
    mov(lanes, destination.with_type(isa::Type::UD).advanced(offset).with_region(isa::stride(2)),
        source.is_immediate() ? isa::immediate(isa::Type::UD, source.immediate >> (8 * offset)) : half);
  }
}

void Assembler::compare(Lanes lanes, isa::Condition condition, unsigned flag, isa::Operand a, isa::Operand b) {
  isa::Instruction& cmp = add(isa::Opcode::Cmp, lanes, isa::null_destination(a.type), a, b);
  cmp.condition = condition;
  cmp.flag = flag;
}

isa::Operand Assembler::flag_register(unsigned flag) const {
  return isa::reg(isa::File::Flag, flag / 2, flag % 2,
                  function.simd_width > kBankLanes ? isa::Type::UD : isa::Type::UW);
}

void Assembler::clear_flag(unsigned flag) {
  mov(kOneLane, flag_register(flag).with_region(isa::stride(1)), isa::immediate(flag_register(flag).type, 0));
}

Label Assembler::new_label() {
  labels_.emplace_back();
  return labels_.size() - 1;
}

isa::Instruction& Assembler::branch(isa::Opcode opcode, Lanes lanes, Label jip, Label uip) {
  references_.push_back({program.size(), jip, uip});
  return add(opcode, lanes);
}

void Assembler::remove_last_branch() {
  references_.pop_back();
  program.pop_back();
}

void Assembler::resolve_labels() {
  for (const Reference& reference : references_) {
    const auto offset = [&](Label label) {
      return static_cast<int32_t>((labels_[label] - reference.instruction) * isa::kInstructionBytes);
    };
    program[reference.instruction].jip = offset(reference.jip);
    if (reference.uip != mir::kNone) program[reference.instruction].uip = offset(reference.uip);
  }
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
  if (operand.lane) lanes = {1, *operand.lane % function.simd_width};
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
