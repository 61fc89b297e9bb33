#include "backend/mir/builder.h"

#include <algorithm>

namespace cruller::mir {

bool Builder::all_uniform(const std::vector<Operand>& operands) const {
  return std::ranges::all_of(operands, [&](const Operand& operand) { return function_->is_uniform(operand); });
}

Instruction& Builder::define(Value result, Opcode opcode, Type type, std::vector<Operand> operands) {
  return add({.opcode = opcode, .type = type, .results = {result}, .operands = std::move(operands)});
}

Operand Builder::emit(Opcode opcode, Type type, std::vector<Operand> operands, unsigned bytes) {
  // A phi may not have all its operands yet.
  const bool uniform = opcode != Opcode::Phi && (info(opcode).traits & kAlwaysVarying) == 0 && all_uniform(operands);
  const Value result = function_->add_value(bytes != 0 ? bytes : storage_bytes(type), uniform);
  define(result, opcode, type, std::move(operands));
  return Operand::of(result, type);
}

Operand Builder::emit_flag(Opcode opcode, Type type, std::vector<Operand> operands, Condition condition) {
  const Value result = function_->add_value(0, all_uniform(operands));
  define(result, opcode, type, std::move(operands)).condition = condition;
  return Operand::of(result, Type::UD);
}

Operand Builder::flag_to_integer(Operand flag) {
  if (!flag.is_value()) return flag.as(Type::D);
  return emit(Opcode::Select, Type::D, {Operand::immediate(Type::D, UINT32_MAX), Operand::immediate(Type::D, 0), flag});
}

Operand Builder::ballot(Operand flag) {
  const Operand lanes = emit(Opcode::Ballot, Type::UD, {flag_to_integer(flag)});
  last().results.insert(last().results.begin(), function_->add_value(0, function_->is_uniform(lanes)));
  return lanes;
}

Operand Builder::header(HeaderStart start, std::initializer_list<HeaderField> fields) {
  std::vector<Operand> operands = {Operand::number(static_cast<uint32_t>(start))};
  for (const auto& [dword, value, addend] : fields) {
    operands.insert(operands.end(), {Operand::number(dword), value, Operand::number(addend)});
  }
  return emit(Opcode::Header, Type::UD, std::move(operands), hw::kRegisterBytes);
}

std::vector<Operand> Builder::send(const Message& message, std::vector<Operand> payload, unsigned count, Type type) {
  const bool uniform = !message.per_lane && all_uniform(payload);
  Instruction& send = add({.opcode = Opcode::Send, .type = type, .operands = std::move(payload), .message = message});
  std::vector<Operand> response;
  for (unsigned i = 0; i < count; ++i) {
    send.results.push_back(function_->add_value(std::max(4U, isa::size_bytes(type)), uniform));
    response.push_back(Operand::of(send.results.back(), type));
  }
  return response;
}

}  // namespace cruller::mir
