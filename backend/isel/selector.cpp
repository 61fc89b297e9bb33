#include "backend/isel/selector.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Support/raw_ostream.h>

#include "abi/compile_error.h"
#include "base/bits.h"

namespace cruller::isel {

Selector::Selector(const llvm::Function& source, abi::Kernel& kernel, const hw::Platform& platform,
                   mir::Function& function)
    : source_(source), kernel_(kernel), platform_(platform), function_(function), builder_(function, prologue_) {
  // The widest constants go first, so that no two values of the payload overlap.
  for (const llvm::Instruction& instruction : llvm::instructions(source)) {
    if (middle::called_intrinsic(instruction) == middle::Intrinsic::Constant &&
        instruction.getType()->getScalarSizeInBits() == 64) {
      preload(Opcode::Constant, constant_argument(llvm::cast<llvm::CallInst>(instruction), 0), Type::UQ);
    }
  }
}

Operand Selector::operand(const llvm::Value* value) {
  if (const auto found = scalars_.find(value); found != scalars_.end()) return found->second;
  const Type type = type_of(value);
  if (const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(value)) {
    return Operand::immediate(type, integer->getSExtValue());
  }
  if (const auto* real = llvm::dyn_cast<llvm::ConstantFP>(value)) {
    return Operand::immediate(type, real->getValueAPF().bitcastToAPInt().getZExtValue());
  }
  if (llvm::isa<llvm::UndefValue>(value)) return Operand::immediate(type, 0);
  unsupported(*value);
}

Operand Selector::raw(const llvm::Value* value) {
  const Operand typed = operand(value);
  const Type type = mir::integer_type(mir::storage_bytes(typed.type), true);
  return typed.is_immediate() ? Operand::immediate(type, typed.integer()) : typed.as(type);
}

Operand Selector::extended(const llvm::Value* value, bool is_signed, unsigned bytes) {
  const Operand typed = operand(value);
  const Operand view = typed.as(mir::integer_type(isa::size_bytes(typed.type), is_signed));
  if (isa::size_bytes(typed.type) >= bytes) return view;
  const Type wide = mir::integer_type(bytes, is_signed);
  return view.is_immediate() ? Operand::immediate(wide, view.integer()) : builder_.mov(wide, view);
}

std::vector<Operand> Selector::elements(const llvm::Value* value) {
  const auto* vector_type = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  if (vector_type == nullptr) return {operand(value)};
  if (const auto found = vectors_.find(value); found != vectors_.end()) return found->second;
  const auto* constant = llvm::dyn_cast<llvm::Constant>(value);
  if (constant == nullptr) unsupported(*value);
  std::vector<Operand> elements;
  for (unsigned i = 0; i < vector_type->getNumElements(); ++i) {
    elements.push_back(operand(constant->getAggregateElement(i)));
  }
  return elements;
}

void Selector::define(const llvm::Value& value, Operand result) {
  const Type type = type_of(&value);
  if (result.is_value() && function_.values[result.value].bytes > mir::storage_bytes(type)) {
    const Type bits = mir::integer_type(mir::storage_bytes(type), false);
    result = builder_.mov(bits, result.as(bits));
  }
  scalars_[&value] = result.as(type);
}

void Selector::define(const llvm::Value& value, const std::vector<Operand>& results) {
  if (value.getType()->isVectorTy()) {
    vectors_[&value] = results;
  } else {
    define(value, results.front());
  }
}

Operand Selector::preload(Opcode opcode, uint32_t index, Type type) {
  const auto [entry, is_new] = preloaded_.try_emplace({opcode, index});
  if (is_new) {
    mir::Builder builder(function_, preloads_);
    entry->second = builder.emit(opcode, type, {Operand::number(index)}, isa::size_bytes(type));
  }
  return entry->second;
}

Operand Selector::constant(uint32_t offset_bytes, Type type) {
  const auto qword = preloaded_.find({Opcode::Constant, align_down(offset_bytes, 8)});
  const Operand holder = qword != preloaded_.end() && qword->second.type == Type::UQ
                             ? qword->second
                             : preload(Opcode::Constant, align_down(offset_bytes, 4), Type::UD);
  const unsigned bytes = isa::size_bytes(type);
  const Operand view = holder.as(mir::integer_type(bytes, false), offset_bytes % isa::size_bytes(holder.type));
  const unsigned storage = mir::storage_bytes(type);
  return builder_.mov(mir::integer_type(storage, false), view, storage).as(type);
}

Operand Selector::lane() {
  if (!lane_) lane_ = prologue().emit(Opcode::Lane, Type::UW, {}, 2);
  return *lane_;
}

uint32_t Selector::surface(abi::SurfaceKind kind) {
  std::vector<abi::Surface>& surfaces = kernel_.surfaces;
  const size_t index = std::ranges::find(surfaces, kind, &abi::Surface::kind) - surfaces.begin();
  if (index == surfaces.size()) surfaces.push_back({.kind = kind});
  return index;
}

void Selector::finish() {
  if (platform_.has_small_scratch_slots()) function_.scratch_surface = surface(abi::SurfaceKind::Scratch);
  std::vector<mir::Instruction>& entry = function_.blocks.front().instructions;
  std::ranges::move(prologue_, std::back_inserter(preloads_));
  std::ranges::move(entry, std::back_inserter(preloads_));
  entry = std::move(preloads_);
}

Type type_of(const llvm::Value* value) {
  const llvm::Type* type = value->getType()->getScalarType();
  if (type->isHalfTy()) return Type::HF;
  if (type->isFloatTy()) return Type::F;
  if (type->isDoubleTy()) return Type::DF;
  if (type->isIntegerTy(1)) return Type::UD;
  for (const unsigned bytes : {1, 2, 4, 8}) {
    if (type->isIntegerTy(bytes * 8)) return mir::integer_type(bytes, true);
  }
  unsupported(*value);
}

bool is_flag(const llvm::Value* value) { return value->getType()->isIntegerTy(1); }

uint32_t constant_argument(const llvm::CallInst& call, unsigned index) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(call.getArgOperand(index));
  if (constant == nullptr) unsupported(call);
  return constant->getZExtValue();
}

void unsupported(const llvm::Value& value) {
  std::string message = "the code generator does not support this construct:";
  llvm::raw_string_ostream(message) << ' ' << value;
  throw abi::CompileError(message);
}

}  // namespace cruller::isel
