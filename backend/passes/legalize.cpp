// Puts operands where the hardware can take them.
//
// An instruction has room for one 32-bit immediate, in its last source, and three-source and maths
// instructions have none. Other constants go to uniform registers: once in a block, or once before
// the outermost loop. Source: Mesa 24.3, brw_eu_validate.c and brw_fs_combine_constants.cpp.
//
// Needs: uniformity.  Cost: one visit for each instruction.
#include <algorithm>
#include <map>

#include "backend/mir/builder.h"
#include "backend/mir/control_flow.h"
#include "backend/mir/uses.h"
#include "backend/passes/passes.h"

namespace cruller::passes {
namespace {

using namespace mir;
using isa::is_float;
using isa::size_bytes;

// A uniform message's operands and results each start a register. One that lives for longer than
// this many instructions moves to a dword, so as not to waste the rest.
constexpr ptrdiff_t kShortLife = 48;

// Rewrites an integer immediate with `bytes` bytes, if its value allows.
bool shrink(Operand& immediate, unsigned bytes) {
  if (is_float(immediate.type)) return size_bytes(immediate.type) <= bytes;
  if (immediate.type == Type::UQ && immediate.integer() < 0) return false;
  const bool is_signed = isa::is_signed_integer(immediate.type);
  for (const bool sign : {is_signed, !is_signed}) {
    const Operand narrow = Operand::immediate(integer_type(bytes, sign), immediate.integer());
    if (narrow.integer() != immediate.integer()) continue;
    immediate = narrow;
    return true;
  }
  return false;
}

bool swap_sources(Instruction& instruction) {
  std::vector<Operand>& operands = instruction.operands;
  if (instruction.opcode == Opcode::Select) {
    operands[2] = !operands[2];
  } else if (instruction.condition != Condition::None) {
    instruction.condition = swapped(instruction.condition);
  } else if (!instruction.has(kCommutes)) {
    return false;
  }
  std::swap(operands[0], operands[1]);
  return true;
}

class Legalizer {
 public:
  explicit Legalizer(Function& function) : function_(function) {}

  void run() {
    for (block_ = 0; block_ < function_.blocks.size(); ++block_) {
      const LoopIndex loop = outermost_loop_between(function_, block_, kNone);
      if (loop == kNone || function_.loops[loop].header == block_) constants_.clear();
      preheader_ =
          loop == kNone ? kNone : std::ranges::min(function_.blocks[function_.loops[loop].header].predecessors);
      rewrite_block(function_, function_.blocks[block_], [&](Builder& builder, Instruction& instruction) {
        legalize(builder, instruction);
        builder.add(std::move(instruction));
      });
    }
  }

 private:
  void legalize(Builder& builder, Instruction& instruction) {
    std::vector<Operand>& operands = instruction.operands;
    const bool reads_flag = instruction.opcode == Opcode::Branch || instruction.opcode == Opcode::Select;
    if (reads_flag && operands.back().is_immediate()) {
      operands.back() = builder.emit_flag(Opcode::Mov, Type::UD, {operands.back()});
    }
    if (info(instruction.opcode).native == isa::Opcode::Illegal) return;

    for (Operand& operand : operands) {
      if (operand.is_immediate() && size_bytes(operand.type) == 1) shrink(operand, 2);
    }
    if (instruction.opcode == Opcode::Mov) {
      if (operands[0].is_immediate() && operands[0].type == instruction.type && size_bytes(instruction.type) == 8) {
        shrink(operands[0], 4);
      }
    } else if (instruction.opcode == Opcode::Mad) {
      legalize_mad(builder, instruction);
    } else if (operands.size() == 1 || info(instruction.opcode).native == isa::Opcode::Math) {
      for (Operand& operand : operands) to_register(builder, operand);
    } else {
      legalize_two_sources(builder, instruction);
    }
  }

  void legalize_two_sources(Builder& builder, Instruction& instruction) {
    Operand& a = instruction.operands[0];
    Operand& b = instruction.operands[1];
    if (a.is_immediate() && (b.is_immediate() || !swap_sources(instruction))) to_register(builder, a);
    if (b.is_immediate() && size_bytes(b.type) == 8 && (size_bytes(a.type) < 8 || !shrink(b, 4))) {
      to_register(builder, b);
    }
    if (instruction.opcode != Opcode::Mul || is_float(instruction.type)) return;
    // The narrower factor must come second.
    if (b.is_immediate() && size_bytes(instruction.type) == 4) shrink(b, 2);
    if (size_bytes(a.type) < size_bytes(b.type)) {
      to_register(builder, b);
      std::swap(a, b);
    }
  }

  // In Align16 only a dword can be replicated, and the write mask selects dwords.
  void legalize_mad(Builder& builder, Instruction& mad) {
    const bool uniform = function_.is_uniform(mad);
    if (uniform && mad.type == Type::HF) function_.values[mad.result()].bytes = 16;
    for (Operand& operand : mad.operands) {
      if (uniform || mad.type != Type::DF || !function_.is_uniform(operand)) {
        to_register(builder, operand);
        continue;
      }
      const Value broadcast = function_.add_value(8);
      builder.define(broadcast, Opcode::Mov, Type::DF, {operand});
      operand = Operand::of(broadcast, Type::DF);
    }
  }

  void to_register(Builder& builder, Operand& operand) {
    if (!operand.is_immediate()) return;
    const unsigned bytes = size_bytes(operand.type);
    const auto [entry, is_new] = constants_.try_emplace({bytes, operand.bits});
    const auto load = [&, &value = entry->second](Builder& where) {
      const Type type = integer_type(bytes, true);
      value = where.mov(type, operand.as(type), bytes).value;
    };
    if (is_new && preheader_ == kNone) load(builder);
    if (is_new && preheader_ != kNone) append_to_block(function_, function_.blocks[preheader_], load);
    operand = Operand::of(entry->second, operand.type);
  }

  Function& function_;
  BlockIndex block_ = 0;
  BlockIndex preheader_ = kNone;
  std::map<std::pair<unsigned, uint64_t>, Value> constants_;
};

bool is_short_lived(const Uses& uses, Value value) {
  const Uses::Site& definition = uses.definition(value);
  return std::ranges::all_of(uses.of(value), [&](const Uses::Site& use) {
    return use.block == definition.block && use.instruction->opcode != Opcode::Phi &&
           use.instruction - definition.instruction <= kShortLife;
  });
}

// Gives the operands and results of uniform messages whole registers, so that they need no copy.
void place_uniform_messages(Function& function) {
  IndexVector<Value, bool> needs_copy(function.values.size());
  std::vector<bool> blocks_with_copies(function.blocks.size());
  const Uses uses(function);
  for_each_instruction(function, [&](const Instruction& send, BlockIndex block) {
    if (send.opcode != Opcode::Send || !function.is_uniform(send)) return;
    for (const Operand& operand : send.operands) {
      if (!operand.is_value()) continue;
      const Instruction& definition = *uses.definition(operand.value).instruction;
      if (!definition.has(kPreloaded) && definition.opcode != Opcode::Phi && is_short_lived(uses, operand.value)) {
        function.values[operand.value].bytes = hw::kRegisterBytes;
      }
    }
    for (const Value result : send.results) {
      if (is_short_lived(uses, result)) {
        function.values[result].bytes = hw::kRegisterBytes;
      } else {
        needs_copy[result] = blocks_with_copies[block] = true;
      }
    }
  });

  for (BlockIndex block = 0; block < function.blocks.size(); ++block) {
    if (!blocks_with_copies[block]) continue;
    rewrite_block(function, function.blocks[block], [&](Builder& builder, Instruction& instruction) {
      std::vector<std::pair<Value, Value>> copies;
      for (Value& result : instruction.results) {
        if (!needs_copy[result]) continue;
        copies.emplace_back(result, function.add_value(hw::kRegisterBytes, true));
        result = copies.back().second;
      }
      builder.add(std::move(instruction));
      for (const auto& [to, from] : copies) {
        const Type type = integer_type(function.values[to].bytes, false);
        builder.define(to, Opcode::Mov, type, {Operand::of(from, type)});
      }
    });
  }
}

}  // namespace

void legalize(Function& function) {
  Legalizer(function).run();
  place_uniform_messages(function);
}

}  // namespace cruller::passes
