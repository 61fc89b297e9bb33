// Rewrites the floating-point operations that the lowered form lacks. This comes after optimisation,
// which understands a division or a floor better than the code that stands for it.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ValueMap.h>

#include "backend/middle/builtins/floating_point.h"
#include "backend/middle/hooks.h"
#include "backend/middle/intrinsics.h"

namespace cruller::middle::builtins {
namespace {

namespace id = llvm::Intrinsic;
using llvm::Instruction;

Expr copy_sign_bit(Expr magnitude, Expr sign) {
  const Element type = magnitude.element();
  const uint64_t mask = type.as_signed().max();
  const Expr kept = magnitude.bits() & mask;
  return (kept | (sign.bits() & ~mask)).as(type);
}

// Adds back what the product lost (Dekker's method). Where the sum cancels, that is as good as fma,
// which is all that the library asks of it.
Expr compensated_mad(Expr a, Expr b, Expr c) {
  const auto head = [](Expr x) { return (x.bits() & -4096).as(kFloat); };
  const Expr product = a * b;
  const Expr a_head = head(a);
  const Expr b_head = head(b);
  const Expr a_tail = a - a_head;
  const Expr b_tail = b - b_head;
  const Expr lost = mad(a_tail, b_tail, mad(a_tail, b_head, mad(a_head, b_tail, mad(a_head, b_head, -product))));
  const Expr sum = product + c;
  return select(is_finite(lost), sum + lost, sum);
}

Expr is_in_classes(Expr x, unsigned classes) {
  using namespace llvm;
  const Element type = x.element();
  const Expr bits = x.as(type.as_unsigned());
  const uint64_t sign = uint64_t{1} << (type.bits - 1);
  const uint64_t normal = uint64_t{1} << type.fraction_bits();
  const uint64_t infinity = sign - normal;
  const uint64_t quiet = infinity + normal / 2;
  const struct {
    FPClassTest positive, negative;
    uint64_t first, last;
  } ranges[] = {{fcPosZero, fcNegZero, 0, 0},
                {fcPosSubnormal, fcNegSubnormal, 1, normal - 1},
                {fcPosNormal, fcNegNormal, normal, infinity - 1},
                {fcPosInf, fcNegInf, infinity, infinity},
                {fcSNan, fcSNan, infinity + 1, quiet - 1},
                {fcQNan, fcQNan, quiet, sign - 1}};

  std::optional<Expr> result;
  for (const auto& range : ranges) {
    const bool positive = (classes & range.positive) != 0;
    const bool negative = (classes & range.negative) != 0;
    if (!positive && !negative) continue;
    const Expr tested = positive && negative ? bits & (sign - 1) : negative ? bits ^ sign : bits;
    const Expr within =
        range.first == range.last ? tested == range.first : tested - range.first <= range.last - range.first;
    result = result ? *result | within : within;
  }
  return result.value_or(x.with(x.builder().getFalse()));
}

bool computes_with_halves(const Instruction& instruction) {
  if (llvm::isa<llvm::FPExtInst, llvm::FPTruncInst, llvm::BitCastInst>(instruction)) return false;
  const auto is_half = [](const llvm::Value* value) { return value->getType()->isHalfTy(); };
  return is_half(&instruction) || llvm::any_of(instruction.operand_values(), is_half);
}

class Expander {
 public:
  Expander(llvm::Function& function, const hw::Platform& platform)
      : function_(function), platform_(platform), builder_(function.getContext()) {}

  // Returns whether anything changed. An expansion may itself need expanding.
  bool sweep() {
    bool changed = false;
    // Backwards, so that splitting a block moves only the instructions since the last split.
    const llvm::SmallVector<Instruction*, 0> all(llvm::make_pointer_range(llvm::instructions(function_)));
    for (Instruction* instruction : llvm::reverse(all)) {
      if (!llvm::isa<llvm::IntrinsicInst, llvm::CastInst, llvm::BinaryOperator, llvm::UnaryOperator, llvm::FCmpInst>(
              instruction))
        continue;
      builder_.SetInsertPoint(instruction);
      if (const std::optional<Expr> result = expand(*instruction)) {
        instruction->replaceAllUsesWith(result->value());
        instruction->eraseFromParent();
        changed = true;
      }
    }
    return changed;
  }

 private:
  Expr operand(const Instruction& instruction, unsigned index) { return {builder_, instruction.getOperand(index)}; }

  std::optional<Expr> expand(Instruction& instruction) {
    if (!platform_.has_fp16 && computes_with_halves(instruction)) return in_floats(instruction);
    if (instruction.getOpcode() == Instruction::FDiv) return divide(instruction);
    if (const auto* cast = llvm::dyn_cast<llvm::CastInst>(&instruction)) return convert_half(*cast);
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (!call || !call->getOperand(0)->getType()->isFloatingPointTy()) return {};
    return expand_intrinsic(*call);
  }

  // Where half is only a format for storage, LLVM may still have narrowed an operation to it.
  Expr in_floats(const Instruction& instruction) {
    const auto widened = [&](llvm::Type* type) { return type->isHalfTy() ? builder_.getFloatTy() : type; };
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    llvm::SmallVector<llvm::Value*> operands;
    for (llvm::Value* value : call ? call->args() : instruction.operands()) {
      operands.push_back(value->getType()->isHalfTy() ? builder_.CreateFPExt(value, builder_.getFloatTy()) : value);
    }
    llvm::Type* type = widened(instruction.getType());
    llvm::Value* result = nullptr;
    if (call) {
      result = builder_.CreateIntrinsic(type, call->getIntrinsicID(), operands);
    } else {
      Instruction* copy = instruction.clone();
      copy->mutateType(type);
      llvm::copy(operands, copy->op_begin());
      result = builder_.Insert(copy);
    }
    return {builder_, type == instruction.getType() ? result : builder_.CreateFPTrunc(result, instruction.getType())};
  }

  Expr divide(Instruction& division) {
    const Expr a = operand(division, 0);
    const Expr b = operand(division, 1);
    if (a.element() == kDouble) return exact_divide(a, b, platform_);
    const Expr wide = a.to(kFloat);
    return divide_floats(wide, b.to(kFloat), division).to(a.element());
  }

  // Within 2.5 ulp. The hardware's division takes twice as long as its reciprocal.
  Expr divide_floats(Expr a, Expr b, const Instruction& division) {
    if (llvm::isa<llvm::ConstantFP>(b.value())) {
      const Expr inverse = 1 / b;
      if (llvm::cast<llvm::Constant>(inverse.value())->isNormalFP()) return a * inverse;
    }
    if (a.is_constant(1)) return hardware(Intrinsic::Reciprocal, {b});
    if (division.hasAllowReciprocal() && is_worth_sharing(b.value(), division)) return a * shared_reciprocal(b);
    return hardware(Intrinsic::Divide, {a, b});
  }

  bool is_worth_sharing(llvm::Value* divisor, const Instruction& division) const {
    const auto* definition = llvm::dyn_cast<Instruction>(divisor);
    if (!definition) return false;
    if (reciprocals_.count(divisor) != 0 || definition->getParent() != division.getParent()) return true;
    return llvm::any_of(divisor->uses(), [&](const llvm::Use& use) {
      const auto* user = llvm::cast<Instruction>(use.getUser());
      return user != &division && user->getOpcode() == Instruction::FDiv && use.getOperandNo() == 1;
    });
  }

  // Computed once, where the divisor is, which may be outside a loop.
  Expr shared_reciprocal(Expr b) {
    llvm::WeakTrackingVH& reciprocal = reciprocals_[b.value()];
    if (!reciprocal) {
      const llvm::IRBuilderBase::InsertPointGuard guard(builder_);
      builder_.SetInsertPoint(*llvm::cast<Instruction>(b.value())->getInsertionPointAfterDef());
      reciprocal = hardware(Intrinsic::Reciprocal, {b}).value();
    }
    return b.with(reciprocal);
  }

  // The hardware does not convert between half and 64-bit types.
  std::optional<Expr> convert_half(const llvm::CastInst& cast) {
    llvm::Type* from = cast.getSrcTy();
    llvm::Type* to = cast.getDestTy();
    const Expr x = operand(cast, 0);
    if (from->isDoubleTy() && to->isHalfTy()) return double_to_half(x);
    if (from->isHalfTy() && to->getScalarSizeInBits() == 64) {
      return x.with(builder_.CreateCast(cast.getOpcode(), x.to(kFloat).value(), to));
    }
    if (from->isIntegerTy(64) && to->isHalfTy()) {
      return x.with(builder_.CreateCast(cast.getOpcode(), x.value(), builder_.getFloatTy())).to(kHalf);
    }
    return {};
  }

  std::optional<Expr> round_with(const llvm::IntrinsicInst& call, id::ID lowered, Rounding rounding) {
    const Expr x = operand(call, 0);
    if (x.element() == kDouble) return round_to_integer(x, rounding);
    if (x.element() == kFloat && call.getIntrinsicID() == lowered) return {};
    return x.with(builder_.CreateUnaryIntrinsic(lowered, x.to(kFloat).value())).to(x.element());
  }

  // llvm.minimum and llvm.maximum let a NaN win, and order the zeros.
  Expr strict_extreme(Expr x, Expr y, Expr extreme, Expr if_equal) {
    return select(is_nan(x) | is_nan(y), kNaN, select(x == y, if_equal.as(x.element()), extreme));
  }

  std::optional<Expr> expand_intrinsic(const llvm::IntrinsicInst& call) {
    const Expr x = operand(call, 0);
    const Expr y = operand(call, call.arg_size() > 1 ? 1 : 0);
    const Element type = x.element();
    switch (call.getIntrinsicID()) {
      case id::sqrt: return type == kDouble ? exact_sqrt(x) : hardware(Intrinsic::Sqrt, {x.to(kFloat)}).to(type);
      case id::fma:
        if (platform_.has_fused_mad) return {};
        return compensated_mad(x, y, operand(call, 2));
      case id::copysign: return copy_sign_bit(x, y);
      case id::floor: return round_with(call, id::floor, Rounding::Down);
      case id::ceil: return round_with(call, id::ceil, Rounding::Up);
      case id::trunc: return round_with(call, id::trunc, Rounding::TowardZero);
      case id::rint:
      case id::nearbyint:
      case id::roundeven: return round_with(call, id::roundeven, Rounding::NearestEven);
      case id::round: return round(x);
      case id::minimumnum: return min(x, y);
      case id::maximumnum: return max(x, y);
      case id::minimum: return strict_extreme(x, y, min(x, y), x.bits() | y.bits());
      case id::maximum: return strict_extreme(x, y, max(x, y), x.bits() & y.bits());
      case id::canonicalize:
      case id::arithmetic_fence: return x;
      case id::is_fpclass: return is_in_classes(x, llvm::cast<llvm::ConstantInt>(y.value())->getZExtValue());
      case id::fptosi_sat:
      case id::fptoui_sat:
        if (type != kHalf || !call.getType()->isIntegerTy(64)) return {};
        return x.with(builder_.CreateIntrinsic(call.getType(), call.getIntrinsicID(), {x.to(kFloat).value()}));
      default: return {};
    }
  }

  llvm::Function& function_;
  const hw::Platform& platform_;
  llvm::IRBuilder<> builder_;
  llvm::ValueMap<llvm::Value*, llvm::WeakTrackingVH> reciprocals_;
};

}  // namespace
}  // namespace cruller::middle::builtins

void cruller::middle::expand_float_operations(llvm::Function& kernel, const hw::Platform& platform) {
  builtins::Expander expander(kernel, platform);
  while (expander.sweep()) {
  }
}
