// Rewrites idioms to the forms that the hardware does best. It runs last, since LLVM's passes would undo them.

#include <llvm/IR/PatternMatch.h>

#include "backend/middle/passes.h"
#include "backend/middle/rewriting.h"

namespace cruller::middle {
namespace {

using namespace llvm;
using namespace PatternMatch;

// (zext high << 32) | zext low
Value* as_pack(Builder& builder, Instruction& instruction) {
  Value* low = nullptr;
  Value* high = nullptr;
  if (bit_size(&instruction) != 64 ||
      !match(&instruction, m_c_Or(m_Shl(m_ZExtOrSExt(m_Value(high)), m_SpecificInt(32)), m_ZExt(m_Value(low))))) {
    return nullptr;
  }
  if (bit_size(low) != 32 || bit_size(high) != 32) return nullptr;
  return call(builder, Intrinsic::Pack, instruction.getType(), {low, high});
}

// One half of a Pack or of a product of two extended dwords.
Value* as_half(Builder& builder, Instruction& instruction) {
  Value* whole = nullptr;
  if (bit_size(&instruction) != 32 || !match(&instruction, m_Trunc(m_Value(whole))) || bit_size(whole) != 64)
    return nullptr;
  const bool is_high = match(whole, m_Shr(m_Value(), m_SpecificInt(32)));
  if (is_high) whole = cast<Instruction>(whole)->getOperand(0);
  if (called_intrinsic(*whole) == Intrinsic::Pack) return cast<CallInst>(whole)->getArgOperand(is_high);

  Value* x = nullptr;
  Value* y = nullptr;
  if (!is_high || !whole->hasOneUse()) return nullptr;
  const bool is_signed = match(whole, m_Mul(m_SExt(m_Value(x)), m_SExt(m_Value(y))));
  if (!is_signed && !match(whole, m_Mul(m_ZExt(m_Value(x)), m_ZExt(m_Value(y))))) return nullptr;
  if (bit_size(x) != 32 || bit_size(y) != 32) return nullptr;
  return call(builder, is_signed ? Intrinsic::SignedMulHigh : Intrinsic::UnsignedMulHigh, x->getType(), {x, y});
}

// The lowered form has no poison to stop.
Value* as_unfrozen(Builder& /*builder*/, Instruction& instruction) {
  if (!isa<FreezeInst>(instruction)) return nullptr;
  return isa<UndefValue>(instruction.getOperand(0)) ? Constant::getNullValue(instruction.getType())
                                                    : instruction.getOperand(0);
}

// LLVM writes `a && b` as a select, to keep poison in b from spreading.
Value* as_logic(Builder& builder, Instruction& instruction) {
  Value* a = nullptr;
  Value* b = nullptr;
  if (!isa<SelectInst>(instruction)) return nullptr;
  if (match(&instruction, m_LogicalAnd(m_Value(a), m_Value(b)))) return builder.CreateAnd(a, b);
  return match(&instruction, m_LogicalOr(m_Value(a), m_Value(b))) ? builder.CreateOr(a, b) : nullptr;
}

}  // namespace

void select_idioms(Function& function) {
  Builder builder(function.getContext());
  for (Instruction* instruction : instructions_in_order(function)) {
    builder.SetInsertPoint(instruction);
    for (const auto rewrite : {as_pack, as_half, as_unfrozen, as_logic}) {
      if (Value* better = rewrite(builder, *instruction)) {
        replace(*instruction, better);
        break;
      }
    }
  }
}

}  // namespace cruller::middle
