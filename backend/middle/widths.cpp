// Rewrites integers of widths that the hardware lacks, which LLVM makes of small structs, masks
// and overflow checks, and arithmetic on i1.
//
// Such a value becomes its limbs, low first: one i32 if that is enough, otherwise i64s. The bits
// above its width are always zero.

#include <llvm/ADT/SmallVectorExtras.h>

#include "backend/middle/passes.h"
#include "backend/middle/rewriting.h"

namespace cruller::middle {
namespace {

using namespace llvm;

bool is_odd(const Value* value) {
  return value->getType()->isIntegerTy() && !is_contained({1U, 8U, 16U, 32U, 64U}, bit_size(value));
}

bool is_zero(const Value* value) { return isa<ConstantInt>(value) && cast<ConstantInt>(value)->isZero(); }

unsigned limb_bits(unsigned bits) { return bits <= 32 ? 32 : 64; }
unsigned limb_count(unsigned bits) { return divideCeil(bits, 64); }

bool is_boolean_arithmetic(const Instruction& instruction) {
  return (isa<ICmpInst>(instruction) || (instruction.isBinaryOp() && !instruction.isBitwiseLogicOp())) &&
         instruction.getOperand(0)->getType()->isIntegerTy(1);
}

class WidthLegalizer : Splitter {
 public:
  using Splitter::Splitter;

  void run(Function& function) {
    for (Instruction* instruction : instructions_in_order(function)) {
      if (!is_odd(instruction) && none_of(instruction->operand_values(), is_odd) &&
          !is_boolean_arithmetic(*instruction))
        continue;
      builder.SetInsertPoint(instruction);
      const unsigned bits = bit_size(instruction);
      if (auto* phi = dyn_cast<PHINode>(instruction)) {
        define_phi(*phi, SmallVector<Type*, 2>(limb_count(bits), builder.getIntNTy(limb_bits(bits))));
      } else if (is_odd(instruction)) {
        define(*instruction, resize(compute(*instruction), bits));
      } else if (instruction->getType()->isIntegerTy()) {
        substitute(*instruction, builder.CreateZExtOrTrunc(compute(*instruction).front(), instruction->getType()));
      } else {
        substitute(*instruction, compute(*instruction).front());
      }
    }
    finish();
  }

 private:
  Parts split(Value* value) override {
    const unsigned bits = bit_size(value);
    Parts limbs;
    for (unsigned i = 0; i < limb_count(bits); ++i)
      limbs.push_back(extract_bits(builder, {value}, 64 * i, limb_bits(bits)));
    return limbs;
  }

  // Truncates or zero-extends.
  Parts resize(Parts limbs, unsigned bits) {
    Type* type = builder.getIntNTy(limb_bits(bits));
    limbs.front() = builder.CreateZExtOrTrunc(limbs.front(), type);
    limbs.resize(limb_count(bits), Constant::getNullValue(type));
    if (const unsigned used = bits % limb_bits(bits))
      limbs.back() = builder.CreateAnd(limbs.back(), maskTrailingOnes<uint64_t>(used));
    return limbs;
  }

  // The limbs of a number of `width` bits with the same signed value, sign bits above it included.
  Parts sign_extend(Value* value, unsigned width) {
    Parts limbs = parts(value);
    const unsigned spare = alignTo(bit_size(value), bit_size(limbs.back())) - bit_size(value);
    if (spare) limbs.back() = builder.CreateAShr(builder.CreateShl(limbs.back(), spare), spare);
    limbs.back() = builder.CreateSExt(limbs.back(), builder.getIntNTy(limb_bits(width)));
    if (limbs.size() < limb_count(width)) limbs.resize(limb_count(width), builder.CreateAShr(limbs.back(), 63));
    return limbs;
  }

  // The result may have stray bits above its width.
  Parts compute(Instruction& instruction) {
    Value* first = instruction.getOperand(0);
    switch (instruction.getOpcode()) {
      case Instruction::Trunc:
      case Instruction::ZExt: return parts(first);
      case Instruction::SExt: return sign_extend(first, bit_size(&instruction));
      case Instruction::Freeze:
        return map_to_vector<4>(parts(first), [&](Value* limb) { return builder.CreateFreeze(limb); });
      case Instruction::ICmp: return {compare(cast<ICmpInst>(instruction))};
      case Instruction::Add:
      case Instruction::Sub:
        return add(parts(first), parts(instruction.getOperand(1)), instruction.getOpcode() == Instruction::Sub);
      case Instruction::Mul: return multiply(parts(first), parts(instruction.getOperand(1)));
      case Instruction::Shl:
      case Instruction::LShr:
      case Instruction::AShr: return shift(cast<BinaryOperator>(instruction));
      case Instruction::And:
      case Instruction::Or:
      case Instruction::Xor:
      case Instruction::Select: return limb_by_limb(instruction);
      case Instruction::SIToFP:
      case Instruction::UIToFP: {
        if (bit_size(first) > 64) refuse(instruction);
        const Parts limbs = isa<SIToFPInst>(instruction) ? sign_extend(first, bit_size(first)) : parts(first);
        return {builder.CreateCast(cast<CastInst>(instruction).getOpcode(), limbs.front(), instruction.getType())};
      }
      default: refuse(instruction);
    }
  }

  Parts limb_by_limb(Instruction& instruction) {
    const bool is_select = isa<SelectInst>(instruction);
    Parts limbs = parts(instruction.getOperand(is_select ? 1 : 0));
    const Parts others = parts(instruction.getOperand(is_select ? 2 : 1));
    for (auto [limb, other] : zip(limbs, others)) {
      limb = is_select ? builder.CreateSelect(instruction.getOperand(0), limb, other)
                       : builder.CreateBinOp(cast<BinaryOperator>(instruction).getOpcode(), limb, other);
    }
    return limbs;
  }

  Value* compare(ICmpInst& comparison) {
    const auto operand = [&](unsigned index) {
      Value* value = comparison.getOperand(index);
      return comparison.isSigned() ? sign_extend(value, bit_size(value)) : parts(value);
    };
    const Parts x = operand(0);
    const Parts y = operand(1);
    Value* result = nullptr;
    for (unsigned i = 0; i < x.size(); ++i) {
      Value* here = builder.CreateICmp(
          i + 1 == x.size() ? comparison.getPredicate() : comparison.getUnsignedPredicate(), x[i], y[i]);
      result = result ? builder.CreateSelect(builder.CreateICmpEQ(x[i], y[i]), result, here) : here;
    }
    return result;
  }

  Parts add(Parts x, const Parts& y, bool subtract = false) {
    const auto step = [&](Value*& limb, Value* term, bool needs_carry) -> Value* {
      if (!term || is_zero(term)) return nullptr;
      Value* before = std::exchange(limb, subtract ? builder.CreateSub(limb, term) : builder.CreateAdd(limb, term));
      if (!needs_carry) return nullptr;
      return builder.CreateZExt(builder.CreateICmpULT(subtract ? before : limb, term), limb->getType());
    };
    Value* carry = nullptr;
    for (unsigned i = 0; i < x.size(); ++i) {
      Value* first = step(x[i], y[i], i + 1 < x.size());
      Value* second = step(x[i], carry, i + 1 < x.size());
      carry = first && second ? builder.CreateOr(first, second) : first ? first : second;
    }
    return x;
  }

  Value* multiply_high(Value* x, Value* y) {
    const auto half = [&](Value* limb, unsigned index) {
      return builder.CreateZExt(extract_bits(builder, {limb}, 32 * index, 32), limb->getType());
    };
    const Parts a{half(x, 0), half(x, 1)};
    const Parts b{half(y, 0), half(y, 1)};
    const auto multiply_add = [&](Value* p, Value* q, Value* addend) {
      return builder.CreateAdd(builder.CreateMul(p, q), addend);
    };
    Value* middle = multiply_add(a[1], b[0], half(builder.CreateMul(a[0], b[0]), 1));
    Value* other_middle = multiply_add(a[0], b[1], half(middle, 0));
    Value* high = multiply_add(a[1], b[1], half(middle, 1));
    return builder.CreateAdd(high, half(other_middle, 1));
  }

  Parts multiply(const Parts& x, const Parts& y) {
    const Parts zero(x.size(), Constant::getNullValue(x.front()->getType()));
    std::optional<Parts> total;
    for (unsigned i = 0; i < x.size(); ++i) {
      for (unsigned j = 0; i + j < x.size(); ++j) {
        if (is_zero(x[i]) || is_zero(y[j])) continue;
        Parts product = zero;
        product[i + j] = builder.CreateMul(x[i], y[j]);
        if (i + j + 1 < x.size()) product[i + j + 1] = multiply_high(x[i], y[j]);
        total = total ? add(*total, product) : product;
      }
    }
    return total.value_or(zero);
  }

  Parts shift(BinaryOperator& instruction) {
    const Instruction::BinaryOps kind = instruction.getOpcode();
    const unsigned bits = bit_size(&instruction);
    Parts limbs =
        kind == Instruction::AShr ? sign_extend(instruction.getOperand(0), bits) : parts(instruction.getOperand(0));
    Value* amount = parts(instruction.getOperand(1)).front();
    if (limbs.size() == 1) return {builder.CreateBinOp(kind, limbs.front(), amount)};
    if (const auto* known = dyn_cast<ConstantInt>(amount))
      return shift_by(kind, limbs, known->getLimitedValue(bits - 1));
    for (unsigned step = 1; step < bits; step *= 2) {
      Value* applies = builder.CreateIsNotNull(builder.CreateAnd(amount, step));
      const Parts shifted = shift_by(kind, limbs, step);
      for (auto [limb, moved] : zip(limbs, shifted)) limb = builder.CreateSelect(applies, moved, limb);
    }
    return limbs;
  }

  Parts shift_by(Instruction::BinaryOps kind, const Parts& limbs, unsigned amount) {
    Parts padded(limbs.size(), kind == Instruction::AShr ? builder.CreateAShr(limbs.back(), 63) : builder.getInt64(0));
    padded.insert(kind == Instruction::Shl ? padded.end() : padded.begin(), limbs.begin(), limbs.end());
    const unsigned start = kind == Instruction::Shl ? 64 * limbs.size() - amount : amount;
    Parts result;
    for (unsigned i = 0; i < limbs.size(); ++i) result.push_back(extract_bits(builder, padded, start + 64 * i, 64));
    return result;
  }
};

}  // namespace

void legalize_widths(Function& function) { WidthLegalizer(function).run(function); }

}  // namespace cruller::middle
