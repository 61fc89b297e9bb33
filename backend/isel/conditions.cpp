// Comparisons, logic on their results, and selects. Negating a flag costs nothing.
#include <llvm/IR/Instructions.h>

#include "backend/isel/selector.h"

namespace cruller::isel {
namespace {

using llvm::CmpInst;
using mir::Condition;

// Only `ne` holds of a NaN, so each of the other unordered predicates is the negation of an ordered one.
std::optional<Condition> native_condition(CmpInst::Predicate predicate) {
  switch (predicate) {
    case CmpInst::ICMP_EQ:
    case CmpInst::FCMP_OEQ: return Condition::Equal;
    case CmpInst::ICMP_NE:
    case CmpInst::FCMP_UNE: return Condition::NotEqual;
    case CmpInst::ICMP_SGT:
    case CmpInst::ICMP_UGT:
    case CmpInst::FCMP_OGT: return Condition::Greater;
    case CmpInst::ICMP_SGE:
    case CmpInst::ICMP_UGE:
    case CmpInst::FCMP_OGE: return Condition::GreaterEqual;
    case CmpInst::ICMP_SLT:
    case CmpInst::ICMP_ULT:
    case CmpInst::FCMP_OLT: return Condition::Less;
    case CmpInst::ICMP_SLE:
    case CmpInst::ICMP_ULE:
    case CmpInst::FCMP_OLE: return Condition::LessEqual;
    default: return std::nullopt;
  }
}

Operand compared(Selector& selector, const CmpInst& comparison, unsigned index) {
  const llvm::Value* value = comparison.getOperand(index);
  if (comparison.isFPPredicate()) return selector.operand(value);
  if (!is_flag(value)) return selector.extended(value, comparison.isSigned(), 2);
  return selector.builder().flag_to_integer(selector.operand(value)).as(mir::integer_type(4, comparison.isSigned()));
}

Operand compare(mir::Builder& builder, CmpInst::Predicate predicate, Operand a, Operand b) {
  if (const std::optional<Condition> condition = native_condition(predicate)) return builder.compare(*condition, a, b);
  switch (predicate) {
    case CmpInst::FCMP_FALSE: return Operand::number(0);
    case CmpInst::FCMP_ONE:
      return builder.emit_flag(Opcode::CmpOr, a.type, {a, b, builder.compare(Condition::Less, a, b)},
                               Condition::Greater);
    case CmpInst::FCMP_ORD: {
      const Operand a_is_number = builder.compare(Condition::Equal, a, a);
      const Operand largest = Operand::immediate(b.type, UINT64_MAX);
      if (b == a || (b.is_immediate() && (b.bits & (largest.bits >> 1)) == 0)) return a_is_number;
      return builder.emit_flag(Opcode::CmpAnd, a.type, {b, b, a_is_number}, Condition::Equal);
    }
    default: return !compare(builder, CmpInst::getInversePredicate(predicate), a, b);
  }
}

// A comparison predicated on the flag that it writes does the logic for free: lanes that it skips keep their bit.
std::optional<Operand> fuse_comparison(Selector& selector, bool is_and, Operand flag, const llvm::Value* other,
                                       const llvm::Instruction& user) {
  const auto* comparison = llvm::dyn_cast<CmpInst>(other);
  if (comparison == nullptr || !comparison->hasOneUse() || comparison->getParent() != user.getParent() ||
      !flag.is_value()) {
    return std::nullopt;
  }
  // !p && c is !(p || !c).
  const bool negate = flag.negate;
  const std::optional<Condition> condition =
      native_condition(negate ? comparison->getInversePredicate() : comparison->getPredicate());
  if (!condition) return std::nullopt;
  const Operand a = compared(selector, *comparison, 0);
  const Operand b = compared(selector, *comparison, 1);
  const Operand result = selector.builder().emit_flag(is_and != negate ? Opcode::CmpAnd : Opcode::CmpOr, a.type,
                                                      {a, b, negate ? !flag : flag}, *condition);
  return negate ? !result : result;
}

Operand combine(mir::Builder& builder, bool is_and, Operand a, Operand b) {
  if (a.is_immediate()) std::swap(a, b);
  if (b.is_immediate()) return (b.bits != 0) == is_and ? a : b;
  if (a.negate && b.negate) return !builder.emit_flag(is_and ? Opcode::Or : Opcode::And, Type::UD, {!a, !b});
  return builder.emit_flag(is_and ? Opcode::And : Opcode::Or, Type::UD, {a, b});
}

Operand combine(Selector& selector, bool is_and, const llvm::Value* left, const llvm::Value* right,
                const llvm::Instruction& user) {
  const Operand a = selector.operand(left);
  const Operand b = selector.operand(right);
  if (const std::optional<Operand> fused = fuse_comparison(selector, is_and, a, right, user)) return *fused;
  if (const std::optional<Operand> fused = fuse_comparison(selector, is_and, b, left, user)) return *fused;
  return combine(selector.builder(), is_and, a, b);
}

Operand exclusive_or(mir::Builder& builder, Operand a, Operand b) {
  if (a.is_immediate()) std::swap(a, b);
  if (b.is_immediate()) return b.bits != 0 ? !a : a;
  const bool negate = std::exchange(a.negate, false) != std::exchange(b.negate, false);
  const Operand result = builder.emit_flag(Opcode::Xor, Type::UD, {a, b});
  return negate ? !result : result;
}

}  // namespace

Operand select_comparison(Selector& selector, const CmpInst& comparison) {
  const Operand a = compared(selector, comparison, 0);
  const Operand b = compared(selector, comparison, 1);
  return compare(selector.builder(), comparison.getPredicate(), a, b);
}

Operand select_flag_logic(Selector& selector, const llvm::BinaryOperator& operation) {
  const llvm::Value* left = operation.getOperand(0);
  const llvm::Value* right = operation.getOperand(1);
  switch (operation.getOpcode()) {
    case llvm::Instruction::And: return combine(selector, true, left, right, operation);
    case llvm::Instruction::Or: return combine(selector, false, left, right, operation);
    case llvm::Instruction::Xor:
      return exclusive_or(selector.builder(), selector.operand(left), selector.operand(right));
    default: unsupported(operation);
  }
}

Operand select_choice(Selector& selector, const llvm::SelectInst& choice) {
  mir::Builder& builder = selector.builder();
  const Operand condition = selector.operand(choice.getCondition());
  if (condition.is_immediate()) {
    return selector.operand(condition.bits != 0 ? choice.getTrueValue() : choice.getFalseValue());
  }
  if (!is_flag(&choice)) {
    const Operand a = selector.raw(choice.getTrueValue());
    return builder.emit(Opcode::Select, a.type, {a, selector.raw(choice.getFalseValue()), condition},
                        isa::size_bytes(a.type));
  }

  const Operand a = selector.operand(choice.getTrueValue());
  const Operand b = selector.operand(choice.getFalseValue());
  if (b.is_immediate() && b.bits == 0) {
    return combine(selector, true, choice.getCondition(), choice.getTrueValue(), choice);
  }
  if (a.is_immediate() && a.bits != 0) {
    return combine(selector, false, choice.getCondition(), choice.getFalseValue(), choice);
  }
  if (b.is_immediate()) return combine(builder, false, !condition, a);
  const Operand when_true = combine(builder, true, condition, a);
  return combine(builder, false, when_true, combine(builder, true, !condition, b));
}

}  // namespace cruller::isel
