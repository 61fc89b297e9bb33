// Leaves only 32-bit divisions by variables, which the maths unit does.
//
// Division by a constant becomes a multiplication (Warren, "Hacker's Delight", chapter 10). A 64-bit
// division uses the maths unit when both operands fit in 32 bits, and shifts and subtracts otherwise.

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/DivisionByConstantInfo.h>
#include <llvm/Support/KnownBits.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/IntegerDivision.h>

#include "backend/middle/passes.h"
#include "backend/middle/rewriting.h"

namespace cruller::middle {
namespace {

using namespace llvm;

class Divider {
 public:
  explicit Divider(Instruction& division)
      : b_(&division),
        is_signed_(division.getOpcode() == Instruction::SDiv || division.getOpcode() == Instruction::SRem),
        is_remainder_(division.getOpcode() == Instruction::URem || division.getOpcode() == Instruction::SRem),
        division_(division) {}

  void expand() {
    if (bit_size(&division_) > 64) refuse(division_);
    const DataLayout& layout = division_.getDataLayout();
    const KnownBits dividend = computeKnownBits(division_.getOperand(0), layout);
    const KnownBits divisor = computeKnownBits(division_.getOperand(1), layout);
    is_signed_ &= !dividend.isNonNegative() || !divisor.isNonNegative();
    dividend_bits_ = dividend.countMaxActiveBits();
    const bool is_narrow = bit_size(&division_) <= 32 || (dividend_bits_ <= 32 && divisor.countMaxActiveBits() <= 32);
    Type* type = b_.getIntNTy(is_narrow ? 32 : 64);
    Value* x = b_.CreateIntCast(division_.getOperand(0), type, is_signed_);
    Value* y = b_.CreateIntCast(division_.getOperand(1), type, is_signed_);

    Value* result = nullptr;
    if (const auto* constant = dyn_cast<ConstantInt>(y)) {
      result = by_constant(x, constant->getValue());
    } else if (is_narrow) {
      result = divide(x, y, is_signed_);
    } else {
      result = wide(x, y);
    }
    replace(division_, b_.CreateIntCast(result, division_.getType(), is_signed_));
    if (auto* slow = dyn_cast_or_null<BinaryOperator>(slow_path_))
      is_remainder_ ? expandRemainder(slow) : expandDivision(slow);
  }

 private:
  Value* divide(Value* x, Value* y, bool is_signed) {
    if (is_remainder_) return is_signed ? b_.CreateSRem(x, y) : b_.CreateURem(x, y);
    return is_signed ? b_.CreateSDiv(x, y) : b_.CreateUDiv(x, y);
  }

  Value* wide(Value* x, Value* y) {
    Instruction* fast_end = nullptr;
    Instruction* slow_end = nullptr;
    SplitBlockAndInsertIfThenElse(b_.CreateIsNull(extract_bits(b_, {b_.CreateOr(x, y)}, 32, 32)), &division_, &fast_end,
                                  &slow_end);
    b_.SetInsertPoint(fast_end);
    Value* low = b_.CreateTrunc(x, b_.getInt32Ty());
    Value* fast = b_.CreateZExt(divide(low, b_.CreateTrunc(y, b_.getInt32Ty()), false), x->getType());
    b_.SetInsertPoint(slow_end);
    slow_path_ = divide(x, y, is_signed_);
    b_.SetInsertPoint(&division_);
    PHINode* result = b_.CreatePHI(x->getType(), 2);
    result->addIncoming(fast, fast_end->getParent());
    result->addIncoming(slow_path_, slow_end->getParent());
    return result;
  }

  Value* by_constant(Value* x, const APInt& divisor) {
    if (divisor.isZero()) return x;  // OpenCL leaves the result unspecified.
    if (!is_signed_ && is_remainder_ && divisor.isPowerOf2()) return b_.CreateAnd(x, divisor - 1);
    Value* quotient = is_signed_ ? signed_quotient(x, divisor) : unsigned_quotient(x, divisor);
    if (!is_remainder_) return quotient;
    return b_.CreateSub(x, divisor.isPowerOf2() ? b_.CreateShl(quotient, divisor.logBase2())
                                                : b_.CreateMul(quotient, b_.getInt(divisor)));
  }

  Value* multiply_high(Value* x, const APInt& factor) {
    if (bit_size(x) == 32) {
      return call(b_, is_signed_ ? Intrinsic::SignedMulHigh : Intrinsic::UnsignedMulHigh, x->getType(),
                  {x, b_.getInt(factor)});
    }
    Value* product = b_.CreateMul(b_.CreateIntCast(x, b_.getInt128Ty(), is_signed_),
                                  b_.CreateIntCast(b_.getInt(factor), b_.getInt128Ty(), is_signed_));
    return extract_bits(b_, {product}, 64, 64);
  }

  Value* unsigned_quotient(Value* x, const APInt& divisor) {
    if (divisor.getActiveBits() > dividend_bits_) return Constant::getNullValue(x->getType());
    if (divisor.isPowerOf2()) return b_.CreateLShr(x, divisor.logBase2());
    // The multiplier has one bit more than the dividend, so for a short one the whole product fits.
    if (dividend_bits_ < 16) {
      const unsigned shift = dividend_bits_ + divisor.ceilLogBase2();
      const uint64_t factor = divideCeil(uint64_t{1} << shift, divisor.getZExtValue());
      return b_.CreateLShr(b_.CreateMul(x, ConstantInt::get(x->getType(), factor)), shift);
    }
    const auto magic = UnsignedDivisionByConstantInfo::get(divisor, bit_size(x) - dividend_bits_);
    Value* quotient = multiply_high(b_.CreateLShr(x, magic.PreShift), magic.Magic);
    if (magic.IsAdd) quotient = b_.CreateAdd(b_.CreateLShr(b_.CreateSub(x, quotient), 1), quotient);
    return b_.CreateLShr(quotient, magic.PostShift);
  }

  Value* signed_quotient(Value* x, const APInt& divisor) {
    const unsigned bits = bit_size(x);
    if (divisor.abs().isPowerOf2()) {
      const unsigned shift = divisor.abs().logBase2();
      Value* quotient = x;
      if (shift) {
        Value* bias = b_.CreateLShr(shift == 1 ? x : b_.CreateAShr(x, bits - 1), bits - shift);
        quotient = b_.CreateAShr(b_.CreateAdd(x, bias), shift);
      }
      return divisor.isNegative() ? b_.CreateNeg(quotient) : quotient;
    }
    const auto magic = SignedDivisionByConstantInfo::get(divisor);
    Value* quotient = multiply_high(x, magic.Magic);
    if (divisor.isNegative() != magic.Magic.isNegative()) {
      quotient = divisor.isNegative() ? b_.CreateSub(quotient, x) : b_.CreateAdd(quotient, x);
    }
    quotient = b_.CreateAShr(quotient, magic.ShiftAmount);
    return b_.CreateAdd(quotient, b_.CreateLShr(quotient, bits - 1));
  }

  Builder b_;
  bool is_signed_;
  const bool is_remainder_;
  Instruction& division_;
  unsigned dividend_bits_ = 0;
  Value* slow_path_ = nullptr;
};

}  // namespace

void expand_divisions(Function& function) {
  // Last first: splitting a block costs in proportion to what follows.
  const std::vector<Instruction*> order = instructions_in_order(function);
  for (Instruction* instruction : reverse(order)) {
    if (instruction->isIntDivRem()) Divider(*instruction).expand();
  }
}

}  // namespace cruller::middle
