// Integer and floating-point arithmetic.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/KnownBits.h>

#include "backend/isel/selector.h"

namespace cruller::isel {
namespace {

using llvm::Instruction;

Type with_sign(Type type, bool is_signed) { return mir::integer_type(isa::size_bytes(type), is_signed); }

bool fits_unsigned(const Selector& selector, const llvm::Value* value, unsigned bits) {
  return llvm::computeKnownBits(value, selector.source().getDataLayout()).countMaxActiveBits() <= bits;
}

bool fits_signed(const Selector& selector, const llvm::Value* value, unsigned bits) {
  return llvm::ComputeMaxSignificantBits(value, selector.source().getDataLayout()) <= bits;
}

// The hardware multiplies 32 bits by 32 at most.
Operand multiply_64(Selector& selector, const llvm::Value* left, const llvm::Value* right) {
  mir::Builder& builder = selector.builder();
  const Operand a = selector.operand(left);
  const Operand b = selector.operand(right);
  if (fits_signed(selector, left, 32) && fits_signed(selector, right, 32)) {
    return builder.emit(Opcode::Mul, Type::Q, {a.as(Type::D), b.as(Type::D)});
  }
  const Operand low_product = builder.emit(Opcode::Mul, Type::UQ, {a.as(Type::UD), b.as(Type::UD)});
  const bool a_is_wide = !fits_unsigned(selector, left, 32);
  const bool b_is_wide = !fits_unsigned(selector, right, 32);
  if (!a_is_wide && !b_is_wide) return low_product;

  Operand high = low_product.as(Type::D, 4);
  const auto add_cross_product = [&](const Operand& wide, const Operand& other) {
    const Operand product = builder.emit(Opcode::Mul, Type::D, {wide.as(Type::D, 4), other.as(Type::D)});
    high = builder.emit(Opcode::Add, Type::D, {high, product});
  };
  if (a_is_wide) add_cross_product(a, b);
  if (b_is_wide) add_cross_product(b, a);
  return builder.emit(Opcode::Pack, Type::UQ, {low_product.as(Type::D), high});
}

Operand multiply(Selector& selector, const llvm::Value* left, const llvm::Value* right) {
  if (type_of(left) == Type::Q) return multiply_64(selector, left, right);
  if (type_of(left) != Type::D)
    return selector.builder().emit(Opcode::Mul, Type::W, {selector.raw(left), selector.raw(right)});
  // A 16-bit factor makes it full rate.
  if (!fits_unsigned(selector, right, 16) && fits_unsigned(selector, left, 16)) std::swap(left, right);
  Operand b = selector.raw(right);
  if (fits_unsigned(selector, right, 16)) {
    b = b.as(Type::UW);
  } else if (fits_signed(selector, right, 16)) {
    b = b.as(Type::W);
  }
  return selector.builder().emit(Opcode::Mul, Type::D, {selector.raw(left), b});
}

// A product that nothing else needs, and that may be fused with the sum that uses it.
const llvm::BinaryOperator* fusable_product(const llvm::Value* value, const Instruction& sum) {
  const auto* product = llvm::dyn_cast<llvm::BinaryOperator>(value);
  const bool fusable = product != nullptr && product->getOpcode() == Instruction::FMul && product->hasOneUse() &&
                       product->getParent() == sum.getParent() && product->hasAllowContract() && sum.hasAllowContract();
  return fusable ? product : nullptr;
}

Operand float_sum(Selector& selector, const llvm::BinaryOperator& sum) {
  const Type type = type_of(&sum);
  const auto term = [&](unsigned index, const llvm::Value* value) {
    const Operand operand = selector.operand(value);
    return index == 1 && sum.getOpcode() == Instruction::FSub ? -operand : operand;
  };
  for (const unsigned i : {1, 0}) {
    if (const llvm::BinaryOperator* product = fusable_product(sum.getOperand(i), sum)) {
      return selector.builder().emit(Opcode::Mad, type,
                                     {term(i, product->getOperand(0)), selector.operand(product->getOperand(1)),
                                      term(1 - i, sum.getOperand(1 - i))});
    }
  }
  return selector.builder().emit(Opcode::Add, type, {term(0, sum.getOperand(0)), term(1, sum.getOperand(1))});
}

// The top of (high:low) << count, or the bottom of (high:low) >> count.
Operand funnel_shift(Selector& selector, const llvm::CallInst& call, bool left) {
  mir::Builder& builder = selector.builder();
  const Operand high = selector.extended(call.getArgOperand(0), false);
  const Operand low = selector.extended(call.getArgOperand(1), false);
  const Operand count = selector.raw(call.getArgOperand(2)).as(Type::UD);
  const Type type = high.type;
  const unsigned bits = isa::size_bytes(type) * 8;
  const auto shift = [&](Opcode opcode, Operand value, Operand by) { return builder.emit(opcode, type, {value, by}); };

  const bool rotates = call.getArgOperand(0) == call.getArgOperand(1);
  if (rotates && bits == 32 && selector.platform().has_rotate) {
    return shift(Opcode::RotateLeft, high, left ? count : builder.mov(Type::D, -count.as(Type::D)).as(Type::UD));
  }
  if (count.is_immediate()) {
    if (count.bits % bits == 0) return left ? high : low;
    const unsigned up = left ? count.bits % bits : bits - count.bits % bits;
    if (bits == 64 && up == 32) return builder.emit(Opcode::Pack, type, {low.as(Type::UD, 4), high.as(Type::UD)});
    const Operand bottom = shift(Opcode::Shr, low, Operand::number(bits - up));
    // A whole number of bytes is read with no shift, which Insert cannot do.
    if (bits == 32 && up != 8 && up != 16 && selector.platform().has_align16) {
      return builder.emit(Opcode::Insert, type, {Operand::number(UINT32_MAX << up), high, bottom});
    }
    return builder.emit(Opcode::Or, type, {shift(Opcode::Shl, high, Operand::number(up)), bottom});
  }
  // Shifts use only the low bits of their count, so -count is bits - count and ~count is one less.
  const Opcode near = left ? Opcode::Shl : Opcode::Shr;
  const Opcode far = left ? Opcode::Shr : Opcode::Shl;
  const Operand kept = shift(near, left ? high : low, count);
  if (rotates) {
    return builder.emit(Opcode::Or, type, {kept, shift(far, high, builder.mov(Type::D, -count.as(Type::D)))});
  }
  const Operand rest = shift(far, left ? low : high, Operand::number(1));
  return builder.emit(Opcode::Or, type, {kept, shift(far, rest, builder.emit(Opcode::Not, Type::UD, {count}))});
}

Operand absolute(Selector& selector, Operand source) {
  if (source.is_immediate()) source = selector.builder().mov(source.type, source);
  source.absolute = true;
  return selector.builder().mov(source.type, source);
}

}  // namespace

Operand select_binary(Selector& selector, const llvm::BinaryOperator& operation) {
  mir::Builder& builder = selector.builder();
  const llvm::Value* left = operation.getOperand(0);
  const llvm::Value* right = operation.getOperand(1);
  const auto on_raw = [&](Opcode opcode, Operand b) {
    const Operand a = selector.raw(left);
    return builder.emit(opcode, a.type, {a, b});
  };
  const auto count = [&] { return selector.raw(right).as(isa::size_bytes(type_of(right)) < 4 ? Type::UW : Type::UD); };
  const auto shift_right = [&](Opcode opcode, bool is_signed) {
    const Operand a = selector.extended(left, is_signed, 2);
    return builder.emit(opcode, a.type, {a, count()});
  };
  const auto divide = [&](Opcode opcode, bool is_signed) {
    if (type_of(left) == Type::Q) unsupported(operation);
    return builder.emit(opcode, with_sign(Type::D, is_signed),
                        {selector.extended(left, is_signed), selector.extended(right, is_signed)});
  };

  switch (operation.getOpcode()) {
    case Instruction::Add: return on_raw(Opcode::Add, selector.raw(right));
    case Instruction::Sub: {
      const Operand a = selector.raw(left);
      const Operand negated = -selector.raw(right);
      return a.is_immediate() && a.bits == 0 ? builder.mov(a.type, negated) : on_raw(Opcode::Add, negated);
    }
    case Instruction::Mul: return multiply(selector, left, right);
    case Instruction::And: return on_raw(Opcode::And, selector.raw(right));
    case Instruction::Or: return on_raw(Opcode::Or, selector.raw(right));
    case Instruction::Xor: {
      const Operand b = selector.raw(right);
      if (b.is_immediate() && b.integer() == -1) return builder.emit(Opcode::Not, b.type, {selector.raw(left)});
      return on_raw(Opcode::Xor, b);
    }
    case Instruction::Shl: return on_raw(Opcode::Shl, count());
    case Instruction::LShr: return shift_right(Opcode::Shr, false);
    case Instruction::AShr: return shift_right(Opcode::Asr, true);
    case Instruction::UDiv: return divide(Opcode::Quotient, false);
    case Instruction::SDiv: return divide(Opcode::Quotient, true);
    case Instruction::URem: return divide(Opcode::Remainder, false);
    case Instruction::SRem: return divide(Opcode::Remainder, true);
    case Instruction::FAdd:
    case Instruction::FSub: return float_sum(selector, operation);
    case Instruction::FMul:
      return builder.emit(Opcode::Mul, type_of(left), {selector.operand(left), selector.operand(right)});
    default: unsupported(operation);
  }
}

Operand select_llvm_intrinsic(Selector& selector, const llvm::IntrinsicInst& call) {
  if (call.getType()->isVoidTy() || is_flag(&call)) unsupported(call);
  mir::Builder& builder = selector.builder();
  const Type type = type_of(&call);
  const auto argument = [&](unsigned index) { return selector.operand(call.getArgOperand(index)); };
  const auto unary = [&](Opcode opcode, Type only) {
    if (isa::size_bytes(type) != isa::size_bytes(only)) unsupported(call);
    return builder.emit(opcode, only, {argument(0).as(only)});
  };
  const auto integer_extreme = [&](Opcode opcode, bool is_signed) {
    const Operand a = selector.extended(call.getArgOperand(0), is_signed, 2);
    return builder.emit(opcode, a.type, {a, selector.extended(call.getArgOperand(1), is_signed, 2)});
  };

  switch (call.getIntrinsicID()) {
    case llvm::Intrinsic::fma:
    case llvm::Intrinsic::fmuladd: return builder.emit(Opcode::Mad, type, {argument(0), argument(1), argument(2)});
    case llvm::Intrinsic::fabs: return absolute(selector, argument(0));
    case llvm::Intrinsic::minnum: return builder.emit(Opcode::Min, type, {argument(0), argument(1)});
    case llvm::Intrinsic::maxnum: return builder.emit(Opcode::Max, type, {argument(0), argument(1)});
    case llvm::Intrinsic::floor: return unary(Opcode::Floor, Type::F);
    case llvm::Intrinsic::ceil: return unary(Opcode::Ceil, Type::F);
    case llvm::Intrinsic::trunc: return unary(Opcode::Trunc, Type::F);
    case llvm::Intrinsic::roundeven: return unary(Opcode::RoundEven, Type::F);
    case llvm::Intrinsic::smin: return integer_extreme(Opcode::Min, true);
    case llvm::Intrinsic::smax: return integer_extreme(Opcode::Max, true);
    case llvm::Intrinsic::umin: return integer_extreme(Opcode::Min, false);
    case llvm::Intrinsic::umax: return integer_extreme(Opcode::Max, false);
    case llvm::Intrinsic::abs: return absolute(selector, selector.extended(call.getArgOperand(0), true, 2));
    case llvm::Intrinsic::fshl:
    case llvm::Intrinsic::fshr:
      if (isa::size_bytes(type) < 4) unsupported(call);
      return funnel_shift(selector, call, call.getIntrinsicID() == llvm::Intrinsic::fshl);
    case llvm::Intrinsic::ctlz: return unary(Opcode::LeadingZeros, Type::UD);
    case llvm::Intrinsic::cttz: {
      const Operand lowest = unary(Opcode::LowestBit, Type::UD);
      const bool zero_is_poison = constant_argument(call, 1) != 0;
      return zero_is_poison ? lowest : builder.emit(Opcode::Min, Type::UD, {lowest, Operand::number(32)});
    }
    case llvm::Intrinsic::ctpop: return unary(Opcode::CountBits, Type::UD);
    case llvm::Intrinsic::bitreverse: return unary(Opcode::ReverseBits, Type::UD);
    case llvm::Intrinsic::fptosi_sat: return float_to_integer(selector, argument(0), type);
    case llvm::Intrinsic::fptoui_sat: return float_to_integer(selector, argument(0), with_sign(type, false));
    default: unsupported(call);
  }
}

}  // namespace cruller::isel
