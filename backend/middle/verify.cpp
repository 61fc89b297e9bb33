// Checks the contract of intrinsics.h, so that whatever the passes missed is a build failure, never wrong code.

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "backend/middle/passes.h"
#include "backend/middle/rewriting.h"

namespace cruller::middle {
namespace {

using namespace llvm;

bool is_scalar(const Type* type) {
  if (type->isIntegerTy()) return is_contained({1U, 8U, 16U, 32U, 64U}, type->getIntegerBitWidth());
  return type->isHalfTy() || type->isFloatTy() || type->isDoubleTy();
}

bool is_legal_operand(const Use& use) {
  const Value* value = use.get();
  if (isa<BasicBlock, Function>(value)) return isa<BranchInst, CallInst>(use.getUser());
  if (!is_scalar(value->getType()->getScalarType())) return false;
  if (!value->getType()->isVectorTy()) return isa<Instruction, ConstantInt, ConstantFP, UndefValue>(value);
  if (isa<ExtractElementInst>(use.getUser())) return called_intrinsic(*value).has_value();
  return (isa<InsertElementInst>(use.getUser()) || called_intrinsic(*use.getUser())) &&
         isa<InsertElementInst, Constant>(value);
}

bool is_legal_conversion(const Instruction& conversion) {
  const Value* source = conversion.getOperand(0);
  return !(source->getType()->isHalfTy() && bit_size(&conversion) == 64) &&
         !(conversion.getType()->isHalfTy() && bit_size(source) == 64);
}

bool is_legal_llvm_intrinsic(const IntrinsicInst& site) {
  switch (site.getIntrinsicID()) {
    case llvm::Intrinsic::fma:
    case llvm::Intrinsic::fmuladd:
    case llvm::Intrinsic::fabs:
    case llvm::Intrinsic::minnum:
    case llvm::Intrinsic::maxnum: return true;
    case llvm::Intrinsic::floor:
    case llvm::Intrinsic::ceil:
    case llvm::Intrinsic::trunc:
    case llvm::Intrinsic::roundeven: return site.getType()->isFloatTy();
    case llvm::Intrinsic::fptosi_sat:
    case llvm::Intrinsic::fptoui_sat: return is_legal_conversion(site);
    default: return is_native_integer_intrinsic(site);
  }
}

bool is_legal(const Instruction& instruction) {
  if (!all_of(instruction.operands(), is_legal_operand)) return false;
  if (called_intrinsic(instruction) || isa<BranchInst, ReturnInst, UnreachableInst>(instruction)) return true;
  if (isa<InsertElementInst>(instruction)) return isa<ConstantInt>(instruction.getOperand(2));
  if (!is_scalar(instruction.getType())) return false;
  if (const auto* site = dyn_cast<IntrinsicInst>(&instruction)) return is_legal_llvm_intrinsic(*site);
  if (isa<ExtractElementInst>(instruction)) return isa<ConstantInt>(instruction.getOperand(1));
  if (instruction.isCast()) return is_legal_conversion(instruction);
  if (instruction.isIntDivRem()) return bit_size(&instruction) == 32;
  if (instruction.isBinaryOp())
    return !instruction.isFPDivRem() && (bit_size(&instruction) > 1 || instruction.isBitwiseLogicOp());
  return isa<PHINode, SelectInst, FreezeInst, CmpInst, UnaryOperator>(instruction);
}

}  // namespace

void verify_lowered_form(const Function& function) {
  for (const Instruction& instruction : instructions(function)) {
    if (!is_legal(instruction)) refuse(instruction);
  }
}

}  // namespace cruller::middle
