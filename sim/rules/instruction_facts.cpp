#include "sim/rules/instruction_facts.h"

#include "backend/isa/regions.h"

namespace cruller::sim {

using isa::Operand;
using isa::Type;

InstructionFacts::InstructionFacts(const hw::Platform& gpu, const isa::Instruction& instruction)
    : platform(gpu),
      encoded(instruction),
      in(isa::as_align1(instruction).value_or(instruction)),
      // The immediate of `smov` is a lane mask, and no value.
      sources(in.src.data(), in.opcode == isa::Opcode::Smov ? 1 : in.source_count()) {}

bool InstructionFacts::converts_between(bool (*one)(Type), bool (*other)(Type)) const {
  return any_source([&](const Operand& source) {
    return (one(source.type) && other(dst.type)) || (other(source.type) && one(dst.type));
  });
}

unsigned InstructionFacts::execution_bytes() const {
  unsigned bytes = 2;
  for (const Operand& source : sources) bytes = std::max(bytes, size_bytes(source.type));
  return mixes_floats() ? 4 : bytes;
}

unsigned InstructionFacts::element_bytes(const Operand& operand) const {
  return operand.type == Type::DF && platform.has(hw::kDoubleRegionsCountFloats) ? 4 : size_bytes(operand.type);
}

unsigned InstructionFacts::offset_of(const Operand& operand, unsigned lane) const {
  const Operand sized = element_bytes(operand) == 4 ? operand.with_type(Type::UD) : operand;
  return &operand == &dst ? destination_offset(sized, lane) : source_offset(sized, lane);
}

unsigned InstructionFacts::registers_of(const Operand& operand) const {
  if (operand.is_null() || operand.is_immediate() || operand.indirect) return 0;
  return (offset_of(operand, in.exec_size - 1) + element_bytes(operand) - 1) / hw::kRegisterBytes + 1;
}

bool InstructionFacts::is_raw_move() const {
  const Operand& source = in.src[0];
  return is(isa::Opcode::Mov) && !in.saturate && !has_modifier(source) && !is_packed_vector(source.type) &&
         size_bytes(source.type) == size_bytes(dst.type) && is_float(source.type) == is_float(dst.type);
}

bool InstructionFacts::mixes_floats() const {
  return any_operand([](const Operand& o) { return o.type == Type::F; }) &&
         any_operand([](const Operand& o) { return o.type == Type::HF; });
}

bool InstructionFacts::multiplies_dwords() const {
  return is(isa::Opcode::Mul) && is_dword_integer(in.src[0].type) && is_dword_integer(in.src[1].type);
}

bool InstructionFacts::divides_integers() const {
  return in.math >= isa::MathFunction::IntDivide && in.math <= isa::MathFunction::IntRemainder;
}

}  // namespace cruller::sim
