#include "backend/middle/builtins/expression.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

#include "backend/middle/intrinsics.h"

namespace cruller::middle::builtins {
namespace {

using llvm::CmpInst;
using llvm::Instruction;
namespace id = llvm::Intrinsic;

void unify(Expr& a, Expr& b) {
  if (a.value()) {
    b = a.adopt(b);
  } else {
    a = b.adopt(a);
  }
}

template <class T>
T choose(Element element, T for_float, T for_signed, T for_unsigned) {
  if (element.is_float()) return for_float;
  return element.is_signed() ? for_signed : for_unsigned;
}

Expr binary(Expr a, Expr b, Instruction::BinaryOps for_float, Instruction::BinaryOps for_integer) {
  unify(a, b);
  return a.with(a.builder().CreateBinOp(a.element().is_float() ? for_float : for_integer, a.value(), b.value()));
}

Expr binary(Expr a, Expr b, Instruction::BinaryOps opcode) { return binary(a, b, opcode, opcode); }

Expr compare(Expr a, Expr b, CmpInst::Predicate for_float, CmpInst::Predicate for_signed) {
  unify(a, b);
  const auto predicate = choose(a.element(), for_float, for_signed, llvm::ICmpInst::getUnsignedPredicate(for_signed));
  return {a.builder(), a.builder().CreateCmp(predicate, a.value(), b.value()), false};
}

Expr intrinsic(id::ID which, std::initializer_list<Expr> operands) {
  const Expr& model = *llvm::find_if(operands, [](const Expr& operand) { return operand.value() != nullptr; });
  llvm::SmallVector<llvm::Value*, 3> values;
  for (const Expr& operand : operands) values.push_back(model.adopt(operand).value());
  return model.with(model.builder().CreateIntrinsic(which, {model.value()->getType()}, values));
}

// For the intrinsics whose second operand asks for poison in a corner case.
Expr total_intrinsic(id::ID which, const Expr& x) { return intrinsic(which, {x, x.with(x.builder().getFalse())}); }

Expr intrinsic(Expr a, Expr b, id::ID for_float, id::ID for_signed, id::ID for_unsigned) {
  unify(a, b);
  return intrinsic(choose(a.element(), for_float, for_signed, for_unsigned), {a, b});
}

llvm::SmallVector<llvm::Value*, 3> values_of(std::span<const Expr> operands) {
  llvm::SmallVector<llvm::Value*, 3> values;
  for (const Expr& operand : operands) values.push_back(operand.value());
  return values;
}

}  // namespace

Element Expr::element() const {
  const llvm::Type* scalar = value_->getType()->getScalarType();
  const TypeKind integer = is_signed_ ? TypeKind::Signed : TypeKind::Unsigned;
  return {scalar->isFloatingPointTy() ? TypeKind::Float : integer, scalar->getScalarSizeInBits()};
}

unsigned Expr::lanes() const {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value_->getType());
  return vector ? vector->getNumElements() : 1;
}

llvm::Type* Expr::type(Element element, unsigned lanes) const {
  llvm::Type* scalar = builder_->getIntNTy(element.bits);
  if (element == kHalf) scalar = builder_->getHalfTy();
  if (element == kFloat) scalar = builder_->getFloatTy();
  if (element == kDouble) scalar = builder_->getDoubleTy();
  return lanes == 1 ? scalar : llvm::FixedVectorType::get(scalar, lanes);
}

Expr Expr::adopt(const Expr& other) const {
  if (other.value_) return other;
  if (element().is_float()) {
    const double number = std::visit([](auto n) { return static_cast<double>(n); }, other.number_);
    return with(llvm::ConstantFP::get(value_->getType(), number));
  }
  const llvm::APInt number(64, std::get<int64_t>(other.number_), true);
  return with(llvm::ConstantInt::get(value_->getType(), number.sextOrTrunc(element().bits)));
}

bool Expr::is_constant() const { return llvm::isa<llvm::Constant>(value_); }

bool Expr::is_constant(double number) const {
  return llvm::PatternMatch::match(value_, llvm::PatternMatch::m_SpecificFP(number));
}

Expr Expr::to(Element target) const {
  llvm::Type* result = type(target, lanes());
  llvm::Value* converted = nullptr;
  if (element().is_float() && !target.is_float()) {
    converted = builder_->CreateIntrinsic(result, target.is_signed() ? id::fptosi_sat : id::fptoui_sat, {value_});
  } else {
    const auto opcode = llvm::CastInst::getCastOpcode(value_, is_signed_, result, target.is_signed());
    converted = builder_->CreateCast(opcode, value_, result);
  }
  return {*builder_, converted, target.is_signed()};
}

Expr Expr::as(Element target) const {
  const unsigned count = lanes() * element().bits / target.bits;
  return {*builder_, builder_->CreateBitCast(value_, type(target, count)), target.is_signed()};
}

Expr Expr::operator[](const Expr& lane) const {
  if (lanes() == 1) return *this;
  return with(builder_->CreateExtractElement(value_, with(builder_->getInt32(0)).adopt(lane).value()));
}

Expr Expr::splat(unsigned count) const {
  return lanes() == count ? *this : with(builder_->CreateVectorSplat(count, value_));
}

Expr operator+(Expr a, Expr b) { return binary(a, b, Instruction::FAdd, Instruction::Add); }
Expr operator-(Expr a, Expr b) { return binary(a, b, Instruction::FSub, Instruction::Sub); }
Expr operator*(Expr a, Expr b) { return binary(a, b, Instruction::FMul, Instruction::Mul); }
Expr operator/(Expr a, Expr b) { return binary(a, b, Instruction::FDiv); }
Expr operator&(Expr a, Expr b) { return binary(a, b, Instruction::And); }
Expr operator|(Expr a, Expr b) { return binary(a, b, Instruction::Or); }
Expr operator^(Expr a, Expr b) { return binary(a, b, Instruction::Xor); }
Expr operator<<(Expr a, Expr b) { return binary(a, b, Instruction::Shl); }
Expr operator>>(Expr a, Expr b) {
  unify(a, b);
  return binary(a, b, a.element().is_signed() ? Instruction::AShr : Instruction::LShr);
}
Expr operator-(Expr a) { return a.element().is_float() ? a.with(a.builder().CreateFNeg(a.value())) : 0 - a; }
Expr operator~(Expr a) { return a ^ -1; }

Expr operator==(Expr a, Expr b) { return compare(a, b, CmpInst::FCMP_OEQ, CmpInst::ICMP_EQ); }
Expr operator!=(Expr a, Expr b) { return compare(a, b, CmpInst::FCMP_UNE, CmpInst::ICMP_NE); }
Expr operator<(Expr a, Expr b) { return compare(a, b, CmpInst::FCMP_OLT, CmpInst::ICMP_SLT); }
Expr operator<=(Expr a, Expr b) { return compare(a, b, CmpInst::FCMP_OLE, CmpInst::ICMP_SLE); }
Expr operator>(Expr a, Expr b) { return compare(a, b, CmpInst::FCMP_OGT, CmpInst::ICMP_SGT); }
Expr operator>=(Expr a, Expr b) { return compare(a, b, CmpInst::FCMP_OGE, CmpInst::ICMP_SGE); }

Expr select(Expr condition, Expr if_true, Expr if_false) {
  unify(if_true, if_false);
  return if_true.with(condition.builder().CreateSelect(condition.value(), if_true.value(), if_false.value()));
}

Expr branch(Expr condition, const std::function<Expr()>& if_true, const std::function<Expr()>& if_false) {
  llvm::IRBuilderBase& builder = condition.builder();
  Instruction* resume = &*builder.GetInsertPoint();
  llvm::BasicBlock* head = resume->getParent();
  llvm::BasicBlock* tail = head->splitBasicBlock(resume);
  head->getTerminator()->eraseFromParent();

  struct Side {
    llvm::BasicBlock* entry;
    Expr result;
    llvm::BasicBlock* exit;
  };
  const auto emit = [&](const std::function<Expr()>& body) {
    auto* entry = llvm::BasicBlock::Create(builder.getContext(), "", head->getParent(), tail);
    builder.SetInsertPoint(llvm::BranchInst::Create(tail, entry));
    const Expr result = body();
    return Side{entry, result, builder.GetInsertBlock()};
  };
  const Side taken = emit(if_true);
  const Side other = emit(if_false);
  llvm::BranchInst::Create(taken.entry, other.entry, condition.value(), head);

  builder.SetInsertPoint(resume);
  llvm::PHINode* phi = builder.CreatePHI(taken.result.value()->getType(), 2);
  phi->addIncoming(taken.result.value(), taken.exit);
  phi->addIncoming(other.result.value(), other.exit);
  return taken.result.with(phi);
}

Expr min(Expr a, Expr b) { return intrinsic(a, b, id::minnum, id::smin, id::umin); }
Expr max(Expr a, Expr b) { return intrinsic(a, b, id::maxnum, id::smax, id::umax); }
Expr clamp(Expr x, Expr low, Expr high) { return min(max(x, low), high); }

Expr abs(Expr x) {
  if (x.element().is_float()) return intrinsic(id::fabs, {x});
  return x.element().is_signed() ? total_intrinsic(id::abs, x) : x;
}

Expr copysign(Expr magnitude, Expr sign) { return intrinsic(id::copysign, {magnitude, sign}); }
Expr fma(Expr a, Expr b, Expr c) { return intrinsic(id::fma, {a, b, c}); }
Expr mad(Expr a, Expr b, Expr c) { return intrinsic(id::fmuladd, {a, b, c}); }
Expr sqrt(Expr x) { return intrinsic(id::sqrt, {x}); }
Expr floor(Expr x) { return intrinsic(id::floor, {x}); }
Expr ceil(Expr x) { return intrinsic(id::ceil, {x}); }
Expr trunc(Expr x) { return intrinsic(id::trunc, {x}); }
Expr rint(Expr x) { return intrinsic(id::roundeven, {x}); }

Expr fast_divide(Expr a, Expr b) {
  const Expr quotient = a / b;
  if (auto* division = llvm::dyn_cast<Instruction>(quotient.value())) division->setHasAllowReciprocal(true);
  return quotient;
}

Expr add_sat(Expr a, Expr b) { return intrinsic(a, b, id::not_intrinsic, id::sadd_sat, id::uadd_sat); }
Expr sub_sat(Expr a, Expr b) { return intrinsic(a, b, id::not_intrinsic, id::ssub_sat, id::usub_sat); }
Expr rotate(Expr x, Expr count) { return intrinsic(id::fshl, {x, x, count}); }
Expr clz(Expr x) { return total_intrinsic(id::ctlz, x); }
Expr ctz(Expr x) { return total_intrinsic(id::cttz, x); }
Expr popcount(Expr x) { return intrinsic(id::ctpop, {x}); }
Expr bit_reverse(Expr x) { return intrinsic(id::bitreverse, {x}); }

Expr store(Expr pointer, Expr value) {
  pointer.builder().CreateStore(value.value(), pointer.value());
  return value;
}

Expr build_vector(unsigned lanes, const std::function<Expr(unsigned)>& make_lane) {
  const Expr first = make_lane(0);
  if (lanes == 1) return first;
  llvm::Value* vector = llvm::PoisonValue::get(first.type(first.element(), lanes));
  for (unsigned lane = 0; lane < lanes; ++lane) {
    llvm::Value* scalar = (lane == 0 ? first : make_lane(lane)).value();
    vector = first.builder().CreateInsertElement(vector, scalar, lane);
  }
  return first.with(vector);
}

Expr each_lane(std::span<const Expr> operands, const std::function<Expr(std::span<const Expr>)>& function) {
  return build_vector(operands[0].lanes(), [&](unsigned lane) {
    llvm::SmallVector<Expr, 3> scalars;
    for (const Expr& operand : operands) scalars.push_back(operand[lane]);
    return function(scalars);
  });
}

Expr constant(llvm::IRBuilderBase& builder, unsigned number) { return {builder, builder.getInt32(number), false}; }

Expr thread_query(llvm::IRBuilderBase& builder, Intrinsic intrinsic, std::initializer_list<Expr> operands) {
  return {builder, call(builder, intrinsic, builder.getInt32Ty(), values_of(operands)), false};
}

Expr work_item_query(llvm::IRBuilderBase& builder, std::string_view name, std::optional<unsigned> dimension) {
  const Expr operand = constant(builder, dimension.value_or(0));
  const std::string symbol = "_Z" + std::to_string(name.size()).append(name) + (dimension ? "j" : "v");
  return call_function(builder, symbol, builder.getInt64Ty(), std::span(&operand, dimension ? 1 : 0)).to(kUint);
}

Expr hardware(Intrinsic intrinsic, std::initializer_list<Expr> operands) {
  return each_lane(operands, [&](std::span<const Expr> scalars) {
    const Expr& first = scalars[0];
    return first.with(call(first.builder(), intrinsic, first.value()->getType(), values_of(scalars)));
  });
}

Expr library(std::string_view name, std::span<const Expr> operands) {
  std::string symbol = std::string(kLibraryPrefix) + "_Z" + std::to_string(name.size()).append(name);
  for (const Expr& operand : operands) symbol += mangle(operand.element().kind, operand.element().bits);
  return each_lane(operands, [&](std::span<const Expr> scalars) {
    return call_function(scalars[0].builder(), symbol, scalars[0].value()->getType(), scalars);
  });
}

Expr call_function(llvm::IRBuilderBase& builder, std::string_view symbol, llvm::Type* result,
                   std::span<const Expr> operands) {
  llvm::SmallVector<llvm::Type*, 5> types;
  for (const Expr& operand : operands) types.push_back(operand.value()->getType());
  llvm::FunctionCallee callee =
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(symbol, llvm::FunctionType::get(result, types, false));
  auto* function = llvm::cast<llvm::Function>(callee.getCallee());
  if (!symbol.starts_with(kLibraryPrefix)) function->setCallingConv(llvm::CallingConv::SPIR_FUNC);
  llvm::CallInst* site = builder.CreateCall(callee, values_of(operands));
  site->setCallingConv(function->getCallingConv());
  return {builder, site};
}

}  // namespace cruller::middle::builtins
