// Translates the instructions that compute. Source: Ivy Bridge PRM vol4 part3, sections 2.4, 3.6 and 6.
//
// Sources are converted to one working type, wide enough that the result is what the hardware's 33 or more bits give.
// The result is saturated and converted to the destination's type, and the flags compare that with zero.
#include <algorithm>
#include <bit>

#include "base/bits.h"
#include "sim/eu/builder.h"
#include "sim/eu/rules.h"
#include "sim/eu/thread.h"

namespace cruller::sim::eu {
namespace {

using isa::Condition;
using isa::Instruction;
using isa::MathFunction;
using isa::Opcode;
using isa::Operand;
using isa::Type;
using Integer = IntegerOperation;
using Float = FloatOperation;

bool has_modifier(const Operand& operand) { return operand.negate || operand.absolute; }

Type unsigned_type(unsigned bytes) { return bytes == 8 ? Type::UQ : Type::UD; }

Value float_constant(Type type, double value) {
  return Value::immediate(
      type, type == Type::DF ? std::bit_cast<uint64_t>(value) : std::bit_cast<uint32_t>(static_cast<float>(value)));
}

class Translator {
 public:
  explicit Translator(Builder& builder)
      : builder_(builder),
        instruction_(builder.instruction()),
        sources_(instruction_.src.data(), instruction_.source_count()) {}

  void translate() {
    switch (instruction_.opcode) {
      case Opcode::Mov:
      case Opcode::Dim:
      case Opcode::Smov: return move();
      case Opcode::F32to16: return finish(builder_.convert(source(0, Type::F), Type::HF).as(Type::UW));
      case Opcode::F16to32: return finish(builder_.read(sources_[0]).as(Type::HF));
      case Opcode::Sel: return select();
      case Opcode::Csel: return select_by_third();
      case Opcode::Cmp:
      case Opcode::Cmpn: return compare();
      case Opcode::Addc:
      case Opcode::Subb: return add_with_carry();
      case Opcode::Mach: return multiply_high();
      case Opcode::Math: return math();
      default: return finish(on_floats() ? compute_float() : compute_integer());
    }
  }

 private:
  template <typename Test>
  bool any_source(Test test) const {
    return std::ranges::any_of(sources_, test);
  }
  bool has_source_of(Type type) const {
    return any_source([&](const Operand& operand) { return operand.type == type; });
  }
  bool on_floats() const {
    return any_source([](const Operand& operand) { return isa::is_float(operand.type); });
  }
  Type float_type() const { return has_source_of(Type::DF) ? Type::DF : Type::F; }

  // For operations whose low bits do not depend on the high ones.
  Type wrapping_type() const {
    const Operand& dst = instruction_.dst;
    const bool needs_high_bits = instruction_.saturate || instruction_.write_accumulator || isa::is_float(dst.type) ||
                                 dst.file == isa::File::Accumulator || instruction_.condition == Condition::Overflow;
    if (has_source_of(Type::UQ)) return Type::UQ;
    return has_source_of(Type::Q) || isa::size_bytes(dst.type) == 8 || needs_high_bits ? Type::Q : Type::D;
  }

  // Holds the value of every source.
  Type exact_type() const {
    if (on_floats()) return float_type();
    if (has_source_of(Type::UQ)) return Type::UQ;
    const bool may_be_negative = any_source([](const Operand& operand) {
      if (!isa::is_signed_integer(operand.type)) return false;
      return !operand.is_immediate() || operand.type == Type::V ||
             sign_extend(operand.immediate, isa::size_bytes(operand.type) * 8) < 0;
    });
    const bool may_be_large = any_source([](const Operand& operand) {
      return operand.type == Type::UD && (!operand.is_immediate() || operand.immediate >> 31 != 0);
    });
    if (has_source_of(Type::Q) || any_source(has_modifier) || (may_be_negative && may_be_large)) return Type::Q;
    return may_be_large ? Type::UD : Type::D;
  }

  Value modified(const Operand& operand, Type type) {
    Value value = builder_.convert(builder_.read(operand), type);
    if (isa::is_float(type)) {
      const Type bits = unsigned_type(value.bytes());
      const uint64_t sign = uint64_t{1} << (value.bytes() * 8 - 1);
      if (operand.absolute) value = builder_.apply(Integer::And, {value.as(bits), Value::immediate(bits, ~sign)});
      if (operand.negate) value = builder_.apply(Integer::Xor, {value.as(bits), Value::immediate(bits, sign)});
      return value.as(type);
    }
    const Type signed_type = value.bytes() == 8 ? Type::Q : Type::D;
    const auto negated = [&] { return builder_.apply(Integer::Subtract, {Value::immediate(signed_type, 0), value}); };
    if (operand.absolute && isa::is_signed_integer(operand.type))
      value = builder_.apply(Integer::Max, {negated(), value});
    if (operand.negate) {
      const bool inverts = instruction_.is(isa::kLogic) && builder_.platform().isa >= hw::Isa::Gen8;
      value = inverts ? inverted(value) : negated();
    }
    return value.as(type);
  }

  Value source(unsigned index, Type type) { return modified(sources_[index], type); }
  Value inverted(Value value) { return builder_.apply(Integer::Xor, {value, Value::immediate(value.type, ~0ULL)}); }

  template <typename Operation>
  Value binary(Operation operation, Type type) {
    return builder_.apply(operation, {source(0, type), source(1, type)});
  }

  // Negating a source is how subtraction is written, so it is worth a step less.
  template <typename Operation>
  Value sum(Type type) {
    for (const unsigned index : {1, 0}) {
      if (!sources_[index].negate) continue;
      return builder_.apply(Operation::Subtract, {source(1 - index, type), modified(-sources_[index], type)});
    }
    return binary(Operation::Add, type);
  }

  Value product(const Operand& a, Operand b, Type type) {
    // Gen7 multiplies by the low word alone.
    const bool by_low_word = builder_.platform().isa < hw::Isa::Gen8 && isa::size_bytes(b.type) == 4;
    Value factor = modified(b, type);
    if (by_low_word) factor = builder_.apply(Integer::And, {factor, Value::immediate(type, 0xffff)});
    return builder_.apply(Integer::Multiply, {modified(a, type), factor});
  }

  Value shift() {
    const Operand& operand = sources_[0];
    const bool is_qword = isa::size_bytes(operand.type) == 8 || isa::size_bytes(instruction_.dst.type) == 8;
    if (instruction_.opcode == Opcode::Shl) {
      const Type type = wrapping_type();
      Value count = source(1, type);
      if (!is_qword && type != Type::D) count = builder_.apply(Integer::And, {count, Value::immediate(type, 31)});
      return builder_.apply(Integer::ShiftLeft, {source(0, type), count});
    }
    const bool is_signed = instruction_.opcode == Opcode::Asr && isa::is_signed_integer(operand.type);
    const auto type_of = [&](bool wide) {
      return is_signed ? (wide ? Type::Q : Type::D) : unsigned_type(wide ? 8 : 4);
    };
    const Value value = builder_.convert(source(0, type_of(isa::size_bytes(operand.type) == 8)), type_of(is_qword));
    return builder_.apply(Integer::ShiftRight, {value, source(1, value.type)});
  }

  Value rotate() {
    Value value = source(0, Type::UD);
    if (isa::size_bytes(sources_[0].type) == 2) {
      value = builder_.apply(Integer::And, {value, Value::immediate(Type::UD, 0xffff)});
      value = builder_.apply(Integer::Multiply, {value, Value::immediate(Type::UD, 0x10001)});
    }
    const Integer operation = instruction_.opcode == Opcode::Rol ? Integer::RotateLeft : Integer::RotateRight;
    return builder_.apply(operation, {value, source(1, Type::UD)});
  }

  Value compute_integer() {
    const Type type = wrapping_type();
    const auto dword = [&](unsigned index) {
      return isa::is_signed_integer(sources_[index].type) ? Type::D : Type::UD;
    };
    const auto unary = [&](Integer operation) { return builder_.apply(operation, {source(0, dword(0))}).as(Type::UD); };
    const auto ternary = [&](Integer operation) {
      return builder_.apply(operation, {source(0, dword(2)), source(1, dword(2)), source(2, dword(2))});
    };
    switch (instruction_.opcode) {
      case Opcode::Not: return inverted(source(0, type));
      case Opcode::And: return binary(Integer::And, type);
      case Opcode::Or: return binary(Integer::Or, type);
      case Opcode::Xor: return binary(Integer::Xor, type);
      case Opcode::Shl:
      case Opcode::Shr:
      case Opcode::Asr: return shift();
      case Opcode::Rol:
      case Opcode::Ror: return rotate();
      case Opcode::Add:
        if (instruction_.saturate && (has_source_of(Type::Q) || type == Type::UQ)) return saturated_qword_sum(type);
        return sum<Integer>(type);
      case Opcode::Avg: {
        const Value total = builder_.apply(Integer::Add, {sum<Integer>(Type::Q), Value::immediate(Type::Q, 1)});
        return builder_.apply(Integer::ShiftRight, {total, Value::immediate(Type::Q, 1)});
      }
      case Opcode::Mul: return product(sources_[0], sources_[1], type);
      case Opcode::Mad: return builder_.apply(Integer::Add, {product(sources_[1], sources_[2], type), source(0, type)});
      case Opcode::Mac:
        return builder_.apply(Integer::Add, {product(sources_[0], sources_[1], Type::Q), wide_accumulator()});
      case Opcode::Lzd: return unary(Integer::CountLeadingZeros);
      case Opcode::Fbh: return unary(Integer::FindHighBit);
      case Opcode::Fbl: return unary(Integer::FindLowBit);
      case Opcode::Cbit: return unary(Integer::CountBits);
      case Opcode::Bfrev: return unary(Integer::ReverseBits);
      case Opcode::Bfi1: return binary(Integer::FieldMask, Type::UD);
      case Opcode::Bfi2: return ternary(Integer::InsertField);
      case Opcode::Bfe: return ternary(Integer::ExtractField);
      default: throw Violation(kUnsupported, "this opcode on integers");
    }
  }

  Value saturated_qword_sum(Type type) {
    if (type == Type::UQ && sources_[0].negate != sources_[1].negate) {
      const unsigned taken = sources_[0].negate ? 0 : 1;
      const Value b = modified(-sources_[taken], type);
      return builder_.apply(Integer::Subtract, {builder_.apply(Integer::Max, {source(1 - taken, type), b}), b});
    }
    return binary(Integer::AddSaturated, type);
  }

  // Gen7's manual does not promise that the product stays unrounded.
  Value multiply_add(Value a, Value b, Value c) {
    if (builder_.platform().isa >= hw::Isa::Gen8) return builder_.apply(Float::MultiplyAdd, {a, b, c});
    return builder_.apply(Float::Add, {builder_.apply(Float::Multiply, {a, b}), c});
  }

  Value compute_float() {
    builder_.set_arithmetic(true);
    const Type type = float_type();
    // A float would round the sum twice on its way to a half.
    const Type fused = instruction_.dst.type == Type::HF ? Type::DF : type;
    const auto unary = [&](Float operation) { return builder_.apply(operation, {source(0, type)}); };
    switch (instruction_.opcode) {
      case Opcode::Add: return sum<Float>(type);
      case Opcode::Mul: return binary(Float::Multiply, type);
      case Opcode::Mad:
      case Opcode::Madm: return multiply_add(source(1, fused), source(2, fused), source(0, fused));
      case Opcode::Mac: {
        const Operand accumulator = builder_.implicit_accumulator(instruction_.dst.type);
        return multiply_add(source(0, fused), source(1, fused), modified(accumulator, fused));
      }
      case Opcode::Lrp: {
        const Value weight = source(0, type);
        const Value rest = builder_.apply(Float::Subtract, {float_constant(type, 1), weight});
        return multiply_add(weight, source(1, type), builder_.apply(Float::Multiply, {rest, source(2, type)}));
      }
      case Opcode::Rndd: return unary(Float::Floor);
      case Opcode::Rndu: return unary(Float::Ceiling);
      case Opcode::Rndz: return unary(Float::Truncate);
      case Opcode::Rnde: return unary(Float::RoundEven);
      case Opcode::Frc: return builder_.apply(Float::Subtract, {source(0, type), unary(Float::Floor)});
      default: throw Violation(kUnsupported, "this opcode on floats");
    }
  }

  void move() {
    const Operand& operand = sources_[0];
    // smov's immediate is a predicate.
    if (instruction_.opcode == Opcode::Smov) builder_.restrict_lanes(static_cast<uint32_t>(sources_[1].immediate));
    if (!has_modifier(operand)) return finish(builder_.read(operand));
    if (!isa::is_float(operand.type)) return finish(source(0, wrapping_type()));
    const bool converts = operand.type != instruction_.dst.type;
    builder_.set_arithmetic(!converts);
    const Value value = source(0, float_type());
    finish(converts ? value : builder_.apply(Float::Flush, {value}));
  }

  void select() {
    const Condition condition = instruction_.condition;
    const bool is_raw =
        condition == Condition::None && sources_[0].type == sources_[1].type && !any_source(has_modifier);
    if (is_raw) return finish(builder_.select(builder_.read(sources_[0]), builder_.read(sources_[1])), false);
    builder_.set_arithmetic(condition != Condition::None);
    const bool wraps = condition == Condition::None && !on_floats();
    const Type type = wraps ? wrapping_type() : exact_type();
    const Value a = source(0, type);
    const Value b = source(1, type);
    if (condition == Condition::Less || condition == Condition::GreaterEqual) {
      const bool is_min = condition == Condition::Less;
      return finish(on_floats() ? builder_.apply(is_min ? Float::Min : Float::Max, {a, b})
                                : builder_.apply(is_min ? Integer::Min : Integer::Max, {a, b}),
                    false);
    }
    if (condition != Condition::None) builder_.compare(condition, a, b, false);
    finish(builder_.select(a, b), false);
  }

  void select_by_third() {
    const Type type = exact_type();
    builder_.compare(instruction_.condition, source(2, type), Value::immediate(type, 0), false);
    finish(builder_.select(source(0, type), source(1, type)), false);
  }

  void compare() {
    builder_.set_arithmetic(true);
    const Type type = exact_type();
    Value a = source(0, type);
    Value b = source(1, type);
    Condition condition = instruction_.condition;
    if (condition == Condition::Unordered || (instruction_.opcode == Opcode::Cmpn && on_floats())) {
      // Both are an OR of two tests. cmpn holds if the second source is a NaN, except that .ne then does not.
      const bool is_unordered = condition == Condition::Unordered;
      const bool inverts = condition == Condition::NotEqual;
      const Value first =
          is_unordered ? truth(Condition::NotEqual, a, a) : truth(inverts ? Condition::Equal : condition, a, b);
      a = builder_.apply(Integer::Or, {first, truth(Condition::NotEqual, b, b)});
      b = Value::immediate(Type::D, 0);
      condition = inverts ? Condition::Equal : Condition::NotEqual;
    }
    builder_.compare(condition, a, b, true);
    if (!instruction_.dst.is_null()) builder_.write(instruction_.dst, chosen_bits(instruction_.dst.type));
  }

  Value chosen_bits(Type type) { return builder_.select(Value::immediate(type, ~0ULL), Value::immediate(type, 0)); }

  Value truth(Condition condition, Value a, Value b) {
    builder_.compare(condition, a, b, false);
    return chosen_bits(Type::D);
  }

  Operand accumulator() const { return builder_.implicit_accumulator(instruction_.dst.type); }
  Value wide_accumulator() const { return builder_.read_wide_accumulator(accumulator()); }

  void add_with_carry() {
    const bool adds = instruction_.opcode == Opcode::Addc;
    const auto operand = [&](unsigned index) { return builder_.convert(source(index, Type::UD), Type::UQ); };
    const Value total = builder_.apply(adds ? Integer::Add : Integer::Subtract, {operand(0), operand(1)});
    builder_.write(accumulator(),
                   builder_.apply(Integer::ShiftRight, {total, Value::immediate(Type::UQ, adds ? 32 : 63)}));
    write_result(total, true);
  }

  // Completes the product that `mul` began with the low word of the second source (Mesa 24.3, lower_mulh_inst).
  void multiply_high() {
    const Value high_word = builder_.apply(Integer::And, {source(1, Type::Q), Value::immediate(Type::Q, ~0xffffULL)});
    const Value rest = builder_.apply(Integer::Multiply, {source(0, Type::Q), high_word});
    Value total = builder_.apply(Integer::Add, {rest, wide_accumulator()});
    // Without {AccWrEn} it is Gen11's `macl`, which gives the low half.
    if (!instruction_.write_accumulator) return write_result(total, true);
    total = builder_.write(accumulator(), total);
    write_result(builder_.apply(Integer::ShiftRight, {total.as(Type::UQ), Value::immediate(Type::UQ, 32)}), true);
  }

  void divide_integers() {
    const Type type = isa::is_signed_integer(sources_[0].type) ? Type::D : Type::UD;
    if (instruction_.math != MathFunction::IntDivide) {
      return finish(
          binary(instruction_.math == MathFunction::IntQuotient ? Integer::Quotient : Integer::Remainder, type));
    }
    const Value remainder = binary(Integer::Remainder, type);
    finish(binary(Integer::Quotient, type));
    builder_.write(instruction_.dst.advanced(align_up(instruction_.exec_size * 4U, hw::kRegisterBytes)), remainder);
  }

  void math() {
    if (!on_floats()) return divide_integers();
    builder_.set_arithmetic(true);
    const Type type = float_type();
    const Value a = source(0, type);
    const Value b = sources_.size() > 1 ? source(1, type) : a;
    if (instruction_.is_macro()) {
      const Type bits = unsigned_type(a.bytes());
      const Value early = builder_.apply(early_out_handlers(instruction_.math, type), bits, {a, b});
      builder_.compare(Condition::NotEqual, early, Value::immediate(bits, 0), true);
    }
    finish(builder_.apply(math_handlers(instruction_.math, type, builder_.platform().isa), type, {a, b}), false);
  }

  Value plus_one(Value value) {
    if (isa::is_float(value.type)) {
      return builder_.apply(Float::Add, {builder_.convert(value, Type::DF), float_constant(Type::DF, 1)});
    }
    return builder_.apply(Integer::Add, {builder_.convert(value, Type::Q), Value::immediate(Type::Q, 1)});
  }

  void finish(Value result, bool sets_flags = true) {
    if (builder_.must_be_wrong()) result = plus_one(result);
    if (instruction_.write_accumulator) {
      const bool is_float = isa::is_float(instruction_.dst.type);
      result = builder_.write(accumulator(), builder_.convert(result, is_float ? instruction_.dst.type : Type::Q));
    }
    write_result(result, sets_flags);
  }

  void write_result(Value result, bool sets_flags) {
    const Operand& dst = instruction_.dst;
    const Condition condition = sets_flags ? instruction_.condition : Condition::None;
    if (dst.is_null() && condition == Condition::None) return;
    const bool stays_wide = dst.file == isa::File::Accumulator && !isa::is_float(dst.type) &&
                            !isa::is_float(result.type) && !instruction_.saturate;
    Value converted = stays_wide ? result : builder_.convert(result, dst.type, instruction_.saturate);
    if (condition == Condition::Overflow) {
      if (isa::is_float(result.type) || isa::is_float(dst.type)) throw Violation(kUnsupported, "overflow of a float");
      builder_.compare(Condition::NotEqual, builder_.convert(converted, result.type), result, true);
    }
    converted = builder_.write(dst, converted);
    if (condition == Condition::None || condition == Condition::Overflow) return;
    if (converted.bytes() < 4) converted = builder_.convert(converted, converted.type == Type::HF ? Type::F : Type::D);
    if (condition == Condition::Unordered) return builder_.compare(Condition::NotEqual, converted, converted, true);
    builder_.compare(condition, converted, Value::immediate(converted.type, 0), true);
  }

  Builder& builder_;
  const Instruction& instruction_;
  std::span<const Operand> sources_;
};

}  // namespace

void translate_arithmetic(Program& program, const Instruction& instruction) {
  const Mask mask = add_predicate(program, instruction);
  for (unsigned first_lane = 0; first_lane < instruction.exec_size; first_lane += kStepLanes) {
    Builder builder(program, instruction, first_lane, mask);
    Translator(builder).translate();
  }
}

}  // namespace cruller::sim::eu
