#pragma once

#include <utility>
#include <vector>

#include "backend/mir/ir.h"

namespace cruller::mir {

struct HeaderField {
  unsigned dword;
  Operand value;
  uint32_t addend = 0;  // Only for a value of one dword.
};

// Appends instructions to a list. A new value is uniform when all that it is made from is.
class Builder {
 public:
  Builder(Function& function, std::vector<Instruction>& output) : function_(&function), output_(&output) {}

  Function& function() const { return *function_; }

  Instruction& add(Instruction instruction) { return output_->emplace_back(std::move(instruction)); }
  Instruction& last() { return output_->back(); }

  // Gives a value that exists already its definition.
  Instruction& define(Value result, Opcode opcode, Type type, std::vector<Operand> operands);

  // Makes a value with room for `bytes`, by default what its type takes.
  Operand emit(Opcode opcode, Type type, std::vector<Operand> operands, unsigned bytes = 0);
  Operand mov(Type type, Operand source, unsigned bytes = 0) { return emit(Opcode::Mov, type, {source}, bytes); }

  Operand emit_flag(Opcode opcode, Type type, std::vector<Operand> operands, Condition condition = Condition::None);
  Operand compare(Condition condition, Operand a, Operand b) {
    return emit_flag(Opcode::Cmp, a.type, {a, b}, condition);
  }

  // A flag as an integer that is all ones or zero, and back.
  Operand flag_to_integer(Operand flag);
  Operand integer_to_flag(Operand integer) {
    return compare(Condition::NotEqual, integer, Operand::immediate(integer.type, 0));
  }

  Operand ballot(Operand flag);
  Operand header(HeaderStart start, std::initializer_list<HeaderField> fields);

  // Returns the response, as `count` values of one type.
  std::vector<Operand> send(const Message& message, std::vector<Operand> payload, unsigned count = 0,
                            Type type = Type::UD);

 private:
  bool all_uniform(const std::vector<Operand>& operands) const;

  Function* function_;
  std::vector<Instruction>* output_;
};

// Rebuilds a block: `rewrite(builder, instruction)` adds whatever is to take each instruction's place.
template <typename Rewrite>
void rewrite_block(Function& function, Block& block, Rewrite&& rewrite) {
  std::vector<Instruction> original = std::exchange(block.instructions, {});
  block.instructions.reserve(original.size());
  Builder builder(function, block.instructions);
  for (Instruction& instruction : original) rewrite(builder, instruction);
}

// Adds instructions to the end of a block, before its terminator.
template <typename Append>
void append_to_block(Function& function, Block& block, Append&& append) {
  Instruction terminator = std::move(block.instructions.back());
  block.instructions.pop_back();
  Builder builder(function, block.instructions);
  append(builder);
  builder.add(std::move(terminator));
}

}  // namespace cruller::mir
