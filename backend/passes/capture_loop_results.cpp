// Gives each lane its own copy of a uniform value or flag that escapes a divergent loop.
//
// Both are written whichever lanes run. Lanes that leave early would otherwise see the value from the
// last iteration of the slowest lane.
//
//   loop: %i:uniform = ...            loop: %i:uniform = ...
//                              =>           %kept:varying = mov %i
//   exit: store %p, %i                exit: store %p, %kept
//
// Needs: uniformity, which has made the users varying already.  Cost: one visit for each use.
#include <algorithm>
#include <optional>

#include "backend/mir/builder.h"
#include "backend/mir/control_flow.h"
#include "backend/mir/uses.h"
#include "backend/passes/passes.h"

namespace cruller::passes {
namespace {

using namespace mir;
using Copies = IndexVector<Value, std::optional<Value>>;

void redirect_uses(Function& function, Copies& copies) {
  IndexVector<Value, BlockIndex> home(function.values.size());
  for_each_instruction(function, [&](const Instruction& instruction, BlockIndex block) {
    for (const Value result : instruction.results) home[result] = block;
  });
  for (BlockIndex block = 0; block < function.blocks.size(); ++block) {
    rewrite_block(function, function.blocks[block], [&](Builder& builder, Instruction& instruction) {
      for_each_use(function, block, instruction, [&](Operand& operand, BlockIndex use_block) {
        const ValueInfo value = function.values[operand.value];
        if (!(value.uniform || value.is_flag()) ||
            outermost_divergent_loop_between(function, home[operand.value], use_block) == kNone) {
          return;
        }
        std::optional<Value>& copy = copies[operand.value];
        if (!copy) copy = function.add_value(value.is_flag() ? 4 : value.bytes);
        operand.value = value.is_flag() ? builder.integer_to_flag(Operand::of(*copy, Type::D)).value : *copy;
      });
      builder.add(std::move(instruction));
    });
  }
}

void define_copy(Builder& builder, Value original, Value copy) {
  const ValueInfo& value = builder.function().values[original];
  if (value.is_flag()) {
    builder.flag_to_integer(Operand::of(original, Type::UD));
    builder.last().results = {copy};
  } else {
    const Type type = integer_type(value.bytes, false);
    builder.define(copy, Opcode::Mov, type, {Operand::of(original, type)});
  }
}

}  // namespace

void capture_loop_results(Function& function) {
  if (std::ranges::none_of(function.loops, &Loop::divergent)) return;
  Copies copies(function.values.size());
  redirect_uses(function, copies);
  copies.resize(function.values.size());
  for (Block& block : function.blocks) {
    std::vector<Value> to_copy;
    rewrite_block(function, block, [&](Builder& builder, Instruction& instruction) {
      if (instruction.opcode != Opcode::Phi) {
        for (const Value value : to_copy) define_copy(builder, value, *copies[value]);
        to_copy.clear();
      }
      for (const Value result : instruction.results) {
        if (copies[result]) to_copy.push_back(result);
      }
      builder.add(std::move(instruction));
    });
  }
}

}  // namespace cruller::passes
