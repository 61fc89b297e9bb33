#include "backend/mir/ir.h"

#include <algorithm>

#include "base/bits.h"

namespace cruller::mir {

int64_t Operand::integer() const {
  return isa::is_signed_integer(type) ? sign_extend(bits, isa::size_bytes(type) * 8) : static_cast<int64_t>(bits);
}

Operand Operand::as(Type new_type, unsigned offset) const {
  if (is_immediate()) return immediate(new_type, bits >> (offset * 8));
  Operand view = *this;
  view.type = new_type;
  view.offset_bytes += offset;
  return view;
}

Operand Operand::operator-() const {
  if (is_immediate()) {
    const uint64_t sign = uint64_t{1} << (isa::size_bytes(type) * 8 - 1);
    return immediate(type, isa::is_float(type) ? bits ^ sign : 0 - bits);
  }
  Operand negated = *this;
  negated.negate = !negate;
  return negated;
}

Operand Operand::operator!() const { return is_immediate() ? immediate(type, ~bits) : -*this; }

Value Function::add_value(unsigned bytes, bool uniform) {
  return values.add({.bytes = static_cast<uint8_t>(bytes), .uniform = uniform, .web = Value(values.size())});
}

Value Function::add_value_like(Value model) {
  const Value value = add_value(values[model].bytes, values[model].uniform);
  values[value].all_lanes = values[model].all_lanes;
  return value;
}

void Function::add_edge(BlockIndex from, BlockIndex to) {
  blocks[from].successors.push_back(to);
  blocks[to].predecessors.push_back(from);
}

bool Function::is_uniform(const Instruction& instruction) const {
  if (!instruction.results.empty()) return values[instruction.result()].uniform;
  return !instruction.message.per_lane &&
         std::ranges::all_of(instruction.operands, [&](const Operand& operand) { return is_uniform(operand); });
}

bool Function::is_copy(const Instruction& instruction) const {
  if (instruction.opcode != Opcode::Mov || instruction.saturate) return false;
  const Operand& source = instruction.operands[0];
  if (!source.is_value() || source.has_modifier() || source.offset_bytes != 0) return false;
  const ValueInfo& from = values[source.value];
  const ValueInfo& to = values[instruction.result()];
  return source.type == instruction.type && isa::size_bytes(source.type) == to.bytes && from.bytes == to.bytes &&
         from.uniform == to.uniform;
}

Condition swapped(Condition condition) {
  switch (condition) {
    case Condition::Greater: return Condition::Less;
    case Condition::GreaterEqual: return Condition::LessEqual;
    case Condition::Less: return Condition::Greater;
    case Condition::LessEqual: return Condition::GreaterEqual;
    default: return condition;
  }
}

Condition inverted(Condition condition) {
  switch (condition) {
    case Condition::Equal: return Condition::NotEqual;
    case Condition::NotEqual: return Condition::Equal;
    case Condition::Greater: return Condition::LessEqual;
    case Condition::GreaterEqual: return Condition::Less;
    case Condition::Less: return Condition::GreaterEqual;
    case Condition::LessEqual: return Condition::Greater;
    default: return condition;
  }
}

}  // namespace cruller::mir
