// Puts operands where the hardware can take them, and replaces multiplications that it lacks.
//
// An instruction has room for one 32-bit immediate, in its last source, and three-source and maths
// instructions have none. Other constants go to uniform registers: once in a block, or once before
// the outermost loop. Source: Mesa 24.3, brw_eu_validate.c and brw_fs_combine_constants.cpp.
//
// Needs: uniformity.  Cost: one visit for each instruction.
#include <algorithm>
#include <map>
#include <utility>

#include "backend/mir/builder.h"
#include "backend/mir/control_flow.h"
#include "backend/passes/passes.h"

namespace cruller::passes {
namespace {

using namespace mir;
using isa::is_float;
using isa::size_bytes;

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
  } else if (info(instruction.opcode).native == isa::Opcode::Cmp) {
    instruction.condition = swapped(instruction.condition);
  } else if (!instruction.has(kCommutes)) {
    return false;
  }
  std::swap(operands[0], operands[1]);
  return true;
}

class Legalizer {
 public:
  Legalizer(Function& function, const hw::Platform& platform) : function_(function), platform_(platform) {}

  void run() {
    for (block_ = 0; block_ < function_.blocks.size(); ++block_) {
      const LoopIndex loop = outermost_loop_between(function_, block_, kNone);
      if (loop == kNone || function_.loops[loop].header == block_) constants_.clear();
      preheader_ =
          loop == kNone ? kNone : std::ranges::min(function_.blocks[function_.loops[loop].header].predecessors);
      rewrite_block(function_, function_.blocks[block_], [&](Builder& builder, Instruction& instruction) {
        if (instruction.opcode == Opcode::MulHigh) return add_mul_high(builder, instruction);
        change_sign_in_bits(instruction);
        place_constants(builder, instruction);
        if (needs_word_multiplies(instruction)) return add_word_multiplies(builder, instruction);
        fit_regions(builder, instruction);
        builder.add(std::move(instruction));
      });
    }
  }

 private:
  // A float `mov` with a modifier flushes denormals and quiets NaNs. LLVM's fabs and fneg change one bit, and it makes
  // them of masks on integers that a program keeps in floats.
  void change_sign_in_bits(Instruction& mov) const {
    if (mov.opcode != Opcode::Mov || mov.type != Type::F || mov.saturate) return;
    const Operand source = mov.operands[0];
    if (source.type != Type::F || !source.has_modifier() || function_.values[mov.result()].bytes != 4) return;
    constexpr uint32_t kSign = 1U << 31;
    mov.opcode = !source.absolute ? Opcode::Xor : source.negate ? Opcode::Or : Opcode::And;
    mov.type = Type::UD;
    mov.operands = {source.as(Type::UD), Operand::number(source.negate ? kSign : ~kSign)};
    mov.operands[0].negate = mov.operands[0].absolute = false;
  }

  void place_constants(Builder& builder, Instruction& instruction) {
    std::vector<Operand>& operands = instruction.operands;
    const bool reads_flag = instruction.opcode == Opcode::Branch || instruction.opcode == Opcode::Select;
    if (reads_flag && operands.back().is_immediate()) {
      operands.back() = builder.emit_flag(Opcode::Mov, Type::UD, {operands.back()});
    }
    if (instruction.opcode == Opcode::Ballot) to_register(builder, operands[0]);
    if (!instruction.is_native()) return;

    for (Operand& operand : operands) {
      if (operand.is_immediate() && size_bytes(operand.type) == 1) shrink(operand, 2);
    }
    if (instruction.opcode == Opcode::Mov) {
      if (operands[0].is_immediate() && operands[0].type == instruction.type && size_bytes(instruction.type) == 8) {
        shrink(operands[0], 4);
      }
    } else if (instruction.has(kThreeSources)) {
      legalize_three_sources(builder, instruction);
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

  bool needs_word_multiplies(const Instruction& instruction) const {
    return !platform_.has_dword_multiply && instruction.opcode == Opcode::Mul && !is_float(instruction.type) &&
           size_bytes(instruction.type) == 4 && size_bytes(instruction.operands[1].type) == 4;
  }

  static void add_word_multiplies(Builder& builder, const Instruction& mul) {
    Operand a = mul.operands[0];
    Operand b = mul.operands[1];
    if (std::exchange(b.negate, false)) a = -a;
    const Operand high = builder.emit(Opcode::Mul, Type::D, {a, b.as(Type::UW, 2)});
    builder.define(mul.result(), Opcode::MulWord, Type::D, {a, b.as(Type::UW), high.as(Type::UW)});
  }

  // The accumulator follows the result's place in its register, so the result starts one. Where the upper
  // lanes must run as lanes 0-7, and so unmasked, they do so in a value that is theirs alone.
  void add_mul_high(Builder& builder, Instruction& mul) {
    for (Operand& operand : mul.operands) to_register(builder, operand);
    const bool uniform = function_.is_uniform(mul);
    if (uniform || platform_.has(hw::kNoSecondQuarterAccumulator)) {
      const Value own = function_.add_value(uniform ? hw::kRegisterBytes : 4, uniform);
      builder.define(own, Opcode::MulHigh, mul.type, mul.operands);
      // The change of sign keeps it from being coalesced as a copy.
      builder.define(mul.result(), Opcode::Mov, Type::D, {Operand::of(own, Type::UD)});
    } else {
      builder.add(std::move(mul));
    }
  }

  void fit_regions(Builder& builder, Instruction& instruction) const {
    if (!instruction.is_native()) return;
    std::vector<Operand>& operands = instruction.operands;
    if (!platform_.has_byte_second_source && operands.size() > 1 && size_bytes(operands[1].type) == 1) {
      operands[1] = builder.mov(integer_type(2, operands[1].type == Type::B), operands[1]);
    }
    const auto is_wide = [](const Operand& operand) { return size_bytes(operand.type) == 8; };
    if (!platform_.restricts_64_bit_regions ||
        (size_bytes(instruction.type) < 8 && std::ranges::none_of(operands, is_wide)))
      return;
    // Every lane's operands must start in its own qword.
    for (Operand& operand : operands) {
      if (function_.is_uniform(operand) || function_.is_flag(operand)) continue;
      if (function_.values[operand.value].bytes == 8 && operand.offset_bytes == 0) continue;
      Operand plain = operand;
      plain.negate = plain.absolute = false;
      const Type type = is_float(operand.type) ? operand.type : integer_type(4, isa::is_signed_integer(operand.type));
      operand.value = builder.mov(type, plain, 8).value;
      operand.type = type;
      operand.offset_bytes = 0;
    }
  }

  // In Align16 only a dword can be replicated, and the write mask selects dwords. In Align1 the destination
  // is aligned to a qword.
  void legalize_three_sources(Builder& builder, Instruction& instruction) {
    const bool uniform = function_.is_uniform(instruction);
    if (uniform && (instruction.type == Type::HF || !platform_.has_align16))
      function_.values[instruction.result()].bytes = 16;
    for (Operand& operand : instruction.operands) {
      if (uniform || instruction.type != Type::DF || !function_.is_uniform(operand)) {
        to_register(builder, operand);
        continue;
      }
      const Value broadcast = function_.add_value(hw::kRegisterBytes, true);
      function_.values[broadcast].all_lanes = true;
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
  const hw::Platform& platform_;
  BlockIndex block_ = 0;
  BlockIndex preheader_ = kNone;
  std::map<std::pair<unsigned, uint64_t>, Value> constants_;
};

}  // namespace

void legalize(Function& function, const hw::Platform& platform) { Legalizer(function, platform).run(); }

}  // namespace cruller::passes
