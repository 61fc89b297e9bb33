// Does 64-bit integer arithmetic in pairs of dwords, for GPUs that have no 64-bit types.
//
//   %s:v8 = and.q %a, %b      =>      %l = and %a, %b        %s:v8 = pack %l, %h
//                                     %h = and %a+4, %b+4
//
// Each instruction is rewritten alone. Propagation then reads the halves through the packs, which
// survive only as the addresses of messages.
//
// Needs: SSA, straight from selection.  Cost: one visit for each instruction.

#include <bit>

#include "backend/mir/builder.h"
#include "backend/passes/passes.h"

namespace cruller::passes {
namespace {

using namespace mir;

bool is_int64(Type type) { return type == Type::Q || type == Type::UQ; }

Operand number(uint32_t value) { return Operand::number(value); }
Operand real(float value) { return Operand::immediate(Type::F, std::bit_cast<uint32_t>(value)); }

struct Pair {
  Operand low;
  Operand high;
};

Pair halves(Operand operand) {
  if (operand.kind == Operand::Kind::Undefined) return {};
  operand.negate = operand.absolute = false;
  return {operand.as(Type::UD), operand.as(Type::UD, 4)};
}

class Lowering {
 public:
  explicit Lowering(Builder& builder) : builder_(builder) {}

  void lower(const Instruction& instruction) {
    const Value result = instruction.result();
    if (instruction.condition != Condition::None) {
      compare(instruction);
    } else if (instruction.type == Type::F) {
      builder_.function().values[result].bytes = 4;
      builder_.mov(Type::F, to_float(instruction.operands[0]));
    } else {
      const Pair pair = compute(instruction);
      builder_.emit(Opcode::Pack, Type::UQ, {pair.low, pair.high});
    }
    builder_.last().results = {result};
  }

 private:
  Operand op(Opcode opcode, Operand a, Operand b, Type type = Type::UD) {
    return builder_.emit(opcode, type, {a.has_modifier() ? a : a.as(type), b.has_modifier() ? b : b.as(type)});
  }
  Operand add(Operand a, Operand b) { return op(Opcode::Add, a, b, Type::D); }
  Operand subtract(Operand a, Operand b) { return add(a, -b.as(Type::D)); }
  Operand sign_of(Operand dword) { return op(Opcode::Asr, dword, number(31), Type::D).as(Type::UD); }
  Operand select(Operand flag, Operand a, Operand b) {
    return builder_.emit(Opcode::Select, Type::UD, {a.as(Type::UD), b.as(Type::UD), flag});
  }
  Pair select(Operand flag, Pair a, Pair b) { return {select(flag, a.low, b.low), select(flag, a.high, b.high)}; }
  Pair each(Opcode opcode, Pair a, Pair b) { return {op(opcode, a.low, b.low), op(opcode, a.high, b.high)}; }
  // All ones if a < b.
  Operand below(Operand a, Operand b) {
    return builder_.flag_to_integer(builder_.compare(Condition::Less, a.as(Type::UD), b.as(Type::UD)));
  }

  Pair add(Pair a, Pair b) {
    const Operand low = add(a.low, b.low);
    const Operand carry = below(low, b.low);
    return {low, subtract(add(a.high, b.high), carry)};
  }

  Pair subtract(Pair a, Pair b) {
    const Operand borrow = below(a.low, b.low);
    const Operand high = add(subtract(a.high, b.high), borrow);
    return {subtract(a.low, b.low), high};
  }

  // Negates where `sign` is all ones.
  Pair apply_sign(Pair value, Operand sign) { return subtract(each(Opcode::Xor, value, {sign, sign}), {sign, sign}); }

  Operand compare(Condition condition, Pair a, Pair b, bool is_signed) {
    const Operand low = builder_.compare(condition, a.low, b.low);
    const auto then = [&](Opcode opcode, Condition high_condition, Operand flag) {
      const Type type = integer_type(4, is_signed);
      return builder_.emit_flag(opcode, type, {a.high.as(type), b.high.as(type), flag}, high_condition);
    };
    if (condition == Condition::NotEqual) return then(Opcode::CmpOr, condition, low);
    const Operand tied = then(Opcode::CmpAnd, Condition::Equal, low);
    if (condition == Condition::Equal) return tied;
    const bool less = condition == Condition::Less || condition == Condition::LessEqual;
    return then(Opcode::CmpOr, less ? Condition::Less : Condition::Greater, tied);
  }

  void compare(const Instruction& comparison) {
    const std::vector<Operand>& operands = comparison.operands;
    const Operand flag =
        compare(comparison.condition, halves(operands[0]), halves(operands[1]), comparison.type == Type::Q);
    if (comparison.opcode == Opcode::Cmp) return;
    builder_.emit_flag(comparison.opcode == Opcode::CmpAnd ? Opcode::And : Opcode::Or, Type::UD, {flag, operands[2]});
  }

  // `near` is the half that bits leave, and `far` the half that they enter.
  Pair shift(Opcode opcode, Pair value, Operand count) {
    const bool left = opcode == Opcode::Shl;
    const Operand near = left ? value.low : value.high;
    const Operand far = left ? value.high : value.low;
    const Opcode forward = left ? Opcode::Shl : Opcode::Shr;
    const Opcode backward = left ? Opcode::Shr : Opcode::Shl;
    const auto ordered = [&](Operand new_near, Operand new_far) {
      return left ? Pair{new_near, new_far} : Pair{new_far, new_near};
    };
    const auto shifted_near = [&](Operand by) {
      return op(opcode, near, by, opcode == Opcode::Asr ? Type::D : Type::UD);
    };
    const auto filler = [&] { return opcode == Opcode::Asr ? sign_of(near) : number(0); };

    if (count.is_immediate()) {
      const uint32_t bits = count.bits % 64;
      if (bits == 0) return value;
      const Operand shifted = shifted_near(number(bits % 32));
      if (bits >= 32) return ordered(filler(), shifted);
      const Operand crossing = op(backward, near, number(32 - bits));
      return ordered(shifted, op(Opcode::Or, op(forward, far, count), crossing));
    }
    // A shift uses the low five bits of its count, so ~count is 31 - count.
    const Operand shifted = shifted_near(count);
    const Operand rest = builder_.emit(Opcode::Not, Type::UD, {count});
    const Operand crossing = op(backward, op(backward, near, number(1)), rest);
    const Pair small = ordered(shifted, op(Opcode::Or, op(forward, far, count), crossing));
    const Pair large = ordered(filler(), shifted);
    return select(builder_.integer_to_flag(op(Opcode::And, count, number(32))), large, small);
  }

  // Converts the top 32 significant bits, with a sticky bit for the rest, and scales.
  Operand to_float(Operand source) {
    const bool is_signed = source.type == Type::Q;
    Pair value = halves(source);
    const Operand sign = is_signed ? sign_of(value.high) : number(0);
    if (is_signed) value = apply_sign(value, sign);
    const Operand zeros = builder_.emit(Opcode::LeadingZeros, Type::UD, {value.high.as(Type::UD)});
    const Pair top = shift(Opcode::Shl, value, zeros);
    const Operand rounded = builder_.mov(Type::F, op(Opcode::Or, top.high, op(Opcode::Min, top.low, number(1))));
    const Operand exponent = op(Opcode::Shl, subtract(number(127 + 32), zeros), number(23));
    const Operand scale = op(Opcode::Or, exponent, op(Opcode::And, sign, number(1U << 31)));
    return op(Opcode::Mul, rounded, scale, Type::F);
  }

  // Saturates, as the hardware's conversions do.
  Pair from_float(Operand source, bool is_signed) {
    const Operand number_or_zero =
        select(builder_.compare(Condition::Equal, source, source), source, number(0)).as(Type::F);
    Operand magnitude = number_or_zero;
    if (is_signed) {
      magnitude.absolute = true;
    } else {
      magnitude = op(Opcode::Max, magnitude, real(0), Type::F);
    }
    const Operand high = builder_.emit(Opcode::Trunc, Type::F, {op(Opcode::Mul, magnitude, real(0x1p-32F), Type::F)});
    const Operand low = builder_.emit(Opcode::Mad, Type::F, {high, real(-0x1p32F), magnitude});
    Pair value = {builder_.mov(Type::UD, low), builder_.mov(Type::UD, high)};
    Pair limit = {number(UINT32_MAX), number(UINT32_MAX)};
    if (is_signed) {
      const Operand sign = sign_of(number_or_zero);
      value = apply_sign(value, sign);
      limit = each(Opcode::Xor, {sign, sign}, {number(UINT32_MAX), number(INT32_MAX)});
    }
    return select(builder_.compare(Condition::Less, magnitude, real(is_signed ? 0x1p63F : 0x1p64F)), value, limit);
  }

  Pair move(const Instruction& mov) {
    const Operand& source = mov.operands[0];
    if (source.type == Type::F) return from_float(source, mov.type == Type::Q);
    if (!is_int64(source.type)) return {source, isa::is_signed_integer(source.type) ? sign_of(source) : number(0)};
    Pair value = halves(source);
    if (source.absolute) value = apply_sign(value, sign_of(value.high));
    return source.negate ? subtract({number(0), number(0)}, value) : value;
  }

  Pair compute(const Instruction& instruction) {
    const std::vector<Operand>& operands = instruction.operands;
    const auto pair = [&](size_t index) { return halves(operands[index]); };
    const bool is_signed = instruction.type == Type::Q;
    switch (instruction.opcode) {
      case Opcode::Mov: return move(instruction);
      case Opcode::Select: return select(operands[2], pair(0), pair(1));
      case Opcode::Min: return select(compare(Condition::Less, pair(0), pair(1), is_signed), pair(0), pair(1));
      case Opcode::Max: return select(compare(Condition::Less, pair(0), pair(1), is_signed), pair(1), pair(0));
      case Opcode::Not:
        return {builder_.emit(Opcode::Not, Type::UD, {pair(0).low}),
                builder_.emit(Opcode::Not, Type::UD, {pair(0).high})};
      case Opcode::Add: return operands[1].negate ? subtract(pair(0), pair(1)) : add(pair(0), pair(1));
      case Opcode::Mul:
        return {op(Opcode::Mul, operands[0], operands[1], Type::D),
                op(Opcode::MulHigh, operands[0], operands[1], integer_type(4, is_signed))};
      case Opcode::Shl:
      case Opcode::Shr:
      case Opcode::Asr: return shift(instruction.opcode, pair(0), operands[1]);
      default: return each(instruction.opcode, pair(0), pair(1));
    }
  }

  Builder& builder_;
};

}  // namespace

void lower_int64(Function& function) {
  for (Block& block : function.blocks) {
    std::vector<std::pair<Value, Pair>> split_phis;
    rewrite_block(function, block, [&](Builder& builder, Instruction& instruction) {
      if (instruction.opcode == Opcode::Phi && is_int64(instruction.type)) {
        std::vector<Operand> lows;
        std::vector<Operand> highs;
        for (const Operand& operand : instruction.operands) {
          lows.push_back(halves(operand).low);
          highs.push_back(halves(operand).high);
        }
        split_phis.emplace_back(instruction.result(), Pair{builder.emit(Opcode::Phi, Type::UD, lows),
                                                           builder.emit(Opcode::Phi, Type::UD, highs)});
        return;
      }
      if (instruction.opcode != Opcode::Phi) {
        for (const auto& [whole, pair] : split_phis)
          builder.define(whole, Opcode::Pack, Type::UQ, {pair.low, pair.high});
        split_phis.clear();
      }
      if (instruction.is_native() && (is_int64(instruction.type) || is_int64(instruction.operands[0].type))) {
        Lowering(builder).lower(instruction);
      } else {
        builder.add(std::move(instruction));
      }
    });
  }
}

}  // namespace cruller::passes
