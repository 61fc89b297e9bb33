// Expands the integer intrinsics that the lowered form lacks, and drops those that are only hints.
// The expansions work at any width; legalize_widths() follows.

#include <llvm/IR/IntrinsicInst.h>

#include "backend/middle/passes.h"
#include "backend/middle/rewriting.h"

namespace cruller::middle {
namespace {

using namespace llvm;
namespace ids = llvm::Intrinsic;

class Expander {
 public:
  explicit Expander(Builder& builder) : b_(builder) {}

  // The elements of the result; nothing for an intrinsic that is not an integer one.
  Parts expand(const IntrinsicInst& site) {
    const ids::ID id = site.getIntrinsicID();
    Value* x = site.getOperand(0);
    Value* y = site.arg_size() > 1 ? site.getOperand(1) : nullptr;
    switch (id) {
      case ids::smin:
      case ids::smax:
      case ids::umin:
      case ids::umax: return {extreme(id, x, y)};
      case ids::abs: return {b_.CreateSelect(b_.CreateIsNeg(x), b_.CreateNeg(x), x)};
      case ids::fshl:
      case ids::fshr: return {funnel_shift(id == ids::fshl, x, y, site.getOperand(2))};
      case ids::ctlz:
      case ids::cttz:
      case ids::ctpop: return {b_.CreateZExtOrTrunc(count_bits(id, x), x->getType())};
      case ids::bitreverse: return {reverse(x, 32)};
      case ids::bswap: return {reverse(x, 8)};
      case ids::uadd_sat: return {b_.CreateAdd(extreme(ids::umin, x, b_.CreateNot(y)), y)};
      case ids::usub_sat: return {b_.CreateSub(extreme(ids::umax, x, y), y)};
      case ids::sadd_sat: return {saturate_signed(Instruction::Add, x, y)};
      case ids::ssub_sat: return {saturate_signed(Instruction::Sub, x, y)};
      case ids::uadd_with_overflow:
      case ids::usub_with_overflow:
      case ids::umul_with_overflow:
      case ids::sadd_with_overflow:
      case ids::ssub_with_overflow:
      case ids::smul_with_overflow: {
        const auto& checked = cast<WithOverflowInst>(site);
        return with_overflow(checked.getBinaryOp(), checked.isSigned(), x, y);
      }
      case ids::scmp:
      case ids::ucmp: {
        const auto& order = cast<CmpIntrinsic>(site);
        Value* above = b_.CreateZExt(b_.CreateICmp(order.getGTPredicate(), x, y), site.getType());
        return {b_.CreateSelect(b_.CreateICmp(order.getLTPredicate(), x, y), Constant::getAllOnesValue(site.getType()),
                                above)};
      }
      case ids::expect:
      case ids::expect_with_probability:
      case ids::arithmetic_fence: return {x};
      case ids::is_constant: return {b_.getInt1(isa<Constant>(x))};
      default: return {};
    }
  }

  static bool is_native(ids::ID id, unsigned bits) {
    switch (id) {
      case ids::smin:
      case ids::smax:
      case ids::umin:
      case ids::umax:
      case ids::abs: return bits == 8 || bits == 16 || bits == 32 || bits == 64;
      case ids::fshl:
      case ids::fshr: return bits == 32 || bits == 64;
      case ids::ctlz:
      case ids::cttz:
      case ids::ctpop:
      case ids::bitreverse: return bits == 32;
      default: return false;
    }
  }

 private:
  static Constant* number(const Value* like, uint64_t value) { return ConstantInt::get(like->getType(), value); }

  Value* extreme(ids::ID id, Value* x, Value* y) {
    if (is_native(id, bit_size(x))) return b_.CreateBinaryIntrinsic(id, x, y);
    return b_.CreateSelect(b_.CreateICmp(MinMaxIntrinsic::getPredicate(id), x, y), x, y);
  }

  Value* funnel_shift(bool is_left, Value* high, Value* low, Value* amount) {
    const unsigned bits = bit_size(high);
    amount = isPowerOf2_32(bits) ? b_.CreateAnd(amount, bits - 1) : b_.CreateURem(amount, number(high, bits));
    Type* wide = b_.getIntNTy(std::max(2 * bits, 32U));
    Value* both = extract_bits(b_, {low, high}, 0, wide->getIntegerBitWidth());
    amount = b_.CreateZExt(amount, wide);
    if (is_left) amount = b_.CreateSub(number(amount, bits), amount);
    return b_.CreateTrunc(b_.CreateLShr(both, amount), high->getType());
  }

  // Sums over dwords. Returns an i32.
  Value* count_bits(ids::ID id, Value* x) {
    const unsigned bits = bit_size(x);
    const unsigned padding = alignTo(bits, 32) - bits;
    Value* total = nullptr;
    for (unsigned i = 0; i < bits; i += 32) {
      // Counting zeros, the dword at which the count starts comes last, and decides unless it is zero.
      Value* word = extract_bits(b_, {x}, id == ids::cttz ? bits + padding - 32 - i : i, 32);
      if (id == ids::cttz && i == 0 && padding) word = b_.CreateOr(word, uint64_t{1} << (32 - padding));
      Value* count =
          id == ids::ctpop ? b_.CreateUnaryIntrinsic(id, word) : b_.CreateBinaryIntrinsic(id, word, b_.getFalse());
      if (total) {
        Value* sum = b_.CreateAdd(count, total);
        count = id == ids::ctpop ? sum : b_.CreateSelect(b_.CreateIsNull(word), sum, count);
      }
      total = count;
    }
    return id == ids::ctlz && padding ? b_.CreateSub(total, b_.getInt32(padding)) : total;
  }

  // Reverses the order of bytes for a `unit` of 8, and of bits for 32.
  Value* reverse(Value* x, unsigned unit) {
    const unsigned bits = bit_size(x);
    Parts pieces;
    for (unsigned end = alignTo(bits, unit); end > 0; end -= unit) {
      Value* piece = extract_bits(b_, {x}, end - unit, unit);
      pieces.push_back(unit == 32 ? b_.CreateUnaryIntrinsic(ids::bitreverse, piece) : piece);
    }
    return extract_bits(b_, pieces, alignTo(bits, unit) - bits, bits);
  }

  Value* saturate_signed(Instruction::BinaryOps operation, Value* x, Value* y) {
    const unsigned bits = bit_size(x);
    if (bits < 32) {
      Value* left = b_.CreateSExt(x, b_.getInt32Ty());
      Value* exact = b_.CreateBinOp(operation, left, b_.CreateSExt(y, b_.getInt32Ty()));
      exact = extreme(ids::smin, exact, b_.getInt(APInt::getSignedMaxValue(bits).sext(32)));
      return b_.CreateTrunc(extreme(ids::smax, exact, b_.getInt(APInt::getSignedMinValue(bits).sext(32))),
                            x->getType());
    }
    const Parts checked = with_overflow(operation, true, x, y);
    Value* limit = b_.CreateXor(b_.CreateAShr(x, bits - 1), APInt::getSignedMaxValue(bits));
    return b_.CreateSelect(checked[1], limit, checked[0]);
  }

  Parts with_overflow(Instruction::BinaryOps operation, bool is_signed, Value* x, Value* y) {
    Value* result = b_.CreateBinOp(operation, x, y);
    if (operation == Instruction::Mul) {
      Type* wide = b_.getIntNTy(2 * bit_size(x));
      Value* left = b_.CreateIntCast(x, wide, is_signed);
      Value* exact = b_.CreateMul(left, b_.CreateIntCast(y, wide, is_signed));
      return {result, b_.CreateICmpNE(exact, b_.CreateIntCast(result, wide, is_signed))};
    }
    if (!is_signed)
      return {result, operation == Instruction::Add ? b_.CreateICmpULT(result, x) : b_.CreateICmpULT(x, y)};
    Value* sign_changed = b_.CreateXor(result, x);
    Value* could_overflow = b_.CreateXor(y, operation == Instruction::Add ? result : x);
    return {result, b_.CreateIsNeg(b_.CreateAnd(sign_changed, could_overflow))};
  }

  Builder& b_;
};

bool is_hint(const IntrinsicInst& site) {
  const ids::ID id = site.getIntrinsicID();
  return site.use_empty() && (site.isAssumeLikeIntrinsic() || id == ids::prefetch || id == ids::trap ||
                              id == ids::debugtrap || id == ids::donothing);
}

}  // namespace

bool is_native_integer_intrinsic(const IntrinsicInst& site) {
  return Expander::is_native(site.getIntrinsicID(), bit_size(&site));
}

void expand_integer_intrinsics(Function& function) {
  Builder builder(function.getContext());
  std::vector<IntrinsicInst*> sites;
  for (Instruction* instruction : instructions_in_order(function)) {
    auto* site = dyn_cast<IntrinsicInst>(instruction);
    if (site && !is_native_integer_intrinsic(*site)) sites.push_back(site);
  }
  for (IntrinsicInst* site : sites) {
    if (!is_hint(*site)) {
      builder.SetInsertPoint(site);
      const Parts results = Expander(builder).expand(*site);
      if (results.empty()) continue;
      forward_elements(builder, *site, results);
    }
    site->eraseFromParent();
  }
}

}  // namespace cruller::middle
