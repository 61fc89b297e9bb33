#include "backend/frontend/deferred_instructions.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "abi/compile_error.h"
#include "backend/middle/builtins/mangling.h"

namespace cruller::frontend {
namespace {

using namespace llvm;

// LLVM's builder trusts its caller, and the module has not been validated.
void expect(bool types_fit) {
  if (!types_fit) throw abi::CompileError("an instruction of the SPIR-V module has operands of the wrong types");
}

unsigned lanes_of(const Type* type) { return type->isVectorTy() ? cast<FixedVectorType>(type)->getNumElements() : 1; }

// Takes one set of memory operands from the front of `literals`.
struct MemoryOperands {
  explicit MemoryOperands(ArrayRef<uint32_t>& literals) {
    const uint32_t mask = literals.empty() ? 0 : literals.consume_front();
    is_volatile = mask & spv::MemoryAccessVolatileMask;
    if (!(mask & spv::MemoryAccessAlignedMask)) return;
    expect(!literals.empty() && isPowerOf2_32(literals.front()));
    alignment = Align(literals.consume_front());
  }

  bool is_volatile;
  MaybeAlign alignment;
};

class Expansion {
 public:
  Expansion(CallInst& site, const spirv::Deferred& deferred)
      : builder_(&site),
        x_(site.args()),
        type_(site.getType()),
        opcode_(deferred.opcode),
        literals_(deferred.literals),
        layout_(site.getDataLayout()) {}

  Value* run() {
    switch (opcode_) {
      case spv::OpCopyObject: return x_[0];
      case spv::OpCopyLogical: return copy_as(x_[0], type_);
      case spv::OpCompositeConstruct: return type_->isVectorTy() ? vector_of(elements()) : aggregate_of(x_, type_);
      case spv::OpCompositeExtract: return extract(x_[0], literals_);
      case spv::OpCompositeInsert: return insert(x_[1], literals_, x_[0]);
      case spv::OpVectorShuffle: return shuffle();
      case spv::OpCopyMemory: return copy_memory(builder_.getInt64(pointee_size()));
      case spv::OpCopyMemorySized: return copy_memory(resized(x_[2], builder_.getInt64Ty()));
      case spv::OpBitcast: return cast_address();
      case spv::OpSizeOf: return resized(builder_.getInt64(pointee_size()), type_);
      case spv::OpPtrEqual: return builder_.CreateICmpEQ(address(0), address(1));
      case spv::OpPtrNotEqual: return builder_.CreateICmpNE(address(0), address(1));
      case spv::OpPtrDiff: return pointer_difference();
      case spv::OpShiftLeftLogical: return shift(Instruction::Shl);
      case spv::OpShiftRightLogical: return shift(Instruction::LShr);
      case spv::OpShiftRightArithmetic: return shift(Instruction::AShr);
      case spv::OpBitCount: return resized(builder_.CreateUnaryIntrinsic(Intrinsic::ctpop, integer(x_[0])), type_);
      case spv::OpIAddCarry:
      case spv::OpISubBorrow:
      case spv::OpSMulExtended:
      case spv::OpUMulExtended: return aggregate_of(extended_arithmetic(), type_);
      default: return dot_product();
    }
  }

 private:
  static Value* integer(Value* value) {
    expect(value->getType()->isIntOrIntVectorTy());
    return value;
  }

  Value* resized(Value* value, Type* type, bool is_signed = false) {
    expect(type->isIntOrIntVectorTy() && lanes_of(type) == lanes_of(value->getType()));
    return builder_.CreateIntCast(integer(value), type, is_signed);
  }

  Value* pointer(size_t index) {
    expect(x_[index]->getType()->isPointerTy());
    return x_[index];
  }

  Value* address(size_t index) { return builder_.CreatePtrToInt(pointer(index), builder_.getInt64Ty()); }

  uint64_t pointee_size() {
    expect(x_.back()->getType()->isSized());
    return layout_.getTypeAllocSize(x_.back()->getType());
  }

  // Between a pointer and 64 bits of integers.
  Value* cast_address() {
    expect((type_->isPointerTy() ? x_[0]->getType() : type_)->getPrimitiveSizeInBits() == 64);
    if (!type_->isPointerTy()) return builder_.CreateBitCast(address(0), type_);
    return builder_.CreateIntToPtr(builder_.CreateBitCast(x_[0], builder_.getInt64Ty()), type_);
  }

  Value* pointer_difference() {
    Value* bytes = builder_.CreateSub(address(0), address(1));
    return resized(builder_.CreateExactSDiv(bytes, builder_.getInt64(pointee_size())), type_, true);
  }

  Value* shift(Instruction::BinaryOps operation) {
    return builder_.CreateBinOp(operation, x_[0], resized(x_[1], x_[0]->getType()));
  }

  Value* extract(Value* whole, ArrayRef<uint32_t> path) {
    for (const uint32_t index : path) {
      const bool is_vector = whole->getType()->isVectorTy();
      expect(is_vector || ExtractValueInst::getIndexedType(whole->getType(), index));
      whole = is_vector ? builder_.CreateExtractElement(whole, index) : builder_.CreateExtractValue(whole, index);
    }
    return whole;
  }

  Value* insert(Value* whole, ArrayRef<uint32_t> path, Value* part) {
    if (path.empty()) {
      expect(part->getType() == whole->getType());
      return part;
    }
    Value* member = insert(extract(whole, path[0]), path.drop_front(), part);
    return whole->getType()->isVectorTy() ? builder_.CreateInsertElement(whole, member, path[0])
                                          : builder_.CreateInsertValue(whole, member, path[0]);
  }

  // The lanes of all the operands.
  SmallVector<Value*> elements() {
    SmallVector<Value*> all;
    for (Value* part : x_) {
      for (unsigned i = 0; i < lanes_of(part->getType()); ++i) {
        all.push_back(part->getType()->isVectorTy() ? builder_.CreateExtractElement(part, i) : part);
      }
    }
    return all;
  }

  Value* vector_of(ArrayRef<Value*> lanes) {
    expect(type_->isVectorTy() && lanes.size() == lanes_of(type_));
    Value* vector = PoisonValue::get(type_);
    for (const auto [index, lane] : enumerate(lanes)) {
      expect(lane->getType() == type_->getScalarType());
      vector = builder_.CreateInsertElement(vector, lane, index);
    }
    return vector;
  }

  Value* shuffle() {
    const SmallVector<Value*> all = elements();
    Value* undefined = UndefValue::get(type_->getScalarType());
    return vector_of(map_to_vector(literals_, [&](uint32_t i) { return i < all.size() ? all[i] : undefined; }));
  }

  Value* aggregate_of(ArrayRef<Value*> members, Type* type) {
    Value* aggregate = PoisonValue::get(type);
    for (unsigned i = 0; i < members.size(); ++i) {
      expect(ExtractValueInst::getIndexedType(type, i) == members[i]->getType());
      aggregate = builder_.CreateInsertValue(aggregate, members[i], i);
    }
    return aggregate;
  }

  // Between types that differ only in the names and the packing of their structures.
  Value* copy_as(Value* value, Type* type) {
    if (value->getType() == type) return value;
    SmallVector<Value*> members;
    for (unsigned i = 0; Type* member = ExtractValueInst::getIndexedType(type, i); ++i) {
      members.push_back(copy_as(extract(value, i), member));
    }
    return aggregate_of(members, type);
  }

  Value* copy_memory(Value* size) {
    const MemoryOperands target(literals_);
    const MemoryOperands source = literals_.empty() ? target : MemoryOperands(literals_);
    const MaybeAlign natural =
        opcode_ == spv::OpCopyMemory ? layout_.getABITypeAlign(x_.back()->getType()) : MaybeAlign();
    const auto alignment = [&](const MemoryOperands& side) { return side.alignment ? side.alignment : natural; };
    const bool is_volatile = target.is_volatile || source.is_volatile;
    // SPIR-V has no memset, so compilers copy from a constant.
    auto* constant = dyn_cast<GlobalVariable>(pointer(1)->stripPointerCasts());
    if (constant && constant->isConstant() && constant->hasDefinitiveInitializer()) {
      if (Value* byte = isBytewiseValue(constant->getInitializer(), layout_)) {
        return builder_.CreateMemSet(pointer(0), byte, size, alignment(target), is_volatile);
      }
    }
    return builder_.CreateMemCpy(pointer(0), alignment(target), pointer(1), alignment(source), size, is_volatile);
  }

  SmallVector<Value*> extended_arithmetic() {
    Value* a = integer(x_[0]);
    Value* b = x_[1];
    Type* type = a->getType();
    expect(b->getType() == type);
    if (opcode_ == spv::OpISubBorrow) return {builder_.CreateSub(a, b), resized(builder_.CreateICmpULT(a, b), type)};
    if (opcode_ == spv::OpIAddCarry) {
      Value* sum = builder_.CreateAdd(a, b);
      return {sum, resized(builder_.CreateICmpULT(sum, a), type)};
    }
    using middle::builtins::TypeKind;
    std::string code = type->isVectorTy() ? "Dv" + std::to_string(lanes_of(type)) + "_" : "";
    code += mangle(opcode_ == spv::OpSMulExtended ? TypeKind::Signed : TypeKind::Unsigned, type->getScalarSizeInBits());
    const std::string name = "_Z6mul_hi" + code + (type->isVectorTy() ? "S_" : code);
    const FunctionCallee high = builder_.GetInsertBlock()->getModule()->getOrInsertFunction(name, type, type, type);
    return {builder_.CreateMul(a, b), builder_.CreateCall(high, {a, b})};
  }

  Value* dot_product() {
    const bool is_unsigned = opcode_ == spv::OpUDot || opcode_ == spv::OpUDotAccSat;
    const bool is_signed = opcode_ == spv::OpSDot || opcode_ == spv::OpSDotAccSat;
    auto* bytes = FixedVectorType::get(builder_.getInt8Ty(), 4);
    expect(x_[0]->getType() == x_[1]->getType() && (x_[0]->getType() == bytes || x_[0]->getType()->isIntegerTy(32)));
    const auto lane = [&](Value* packed, unsigned index, bool has_sign) {
      return resized(builder_.CreateExtractElement(builder_.CreateBitCast(packed, bytes), index), type_, has_sign);
    };
    Value* sum = resized(builder_.getInt32(0), type_);
    for (unsigned i = 0; i < 4; ++i) {
      Value* first = lane(x_[0], i, !is_unsigned);
      sum = builder_.CreateAdd(builder_.CreateMul(first, lane(x_[1], i, is_signed)), sum);
    }
    if (x_.size() == 2) return sum;
    expect(x_[2]->getType() == type_);
    return builder_.CreateBinaryIntrinsic(is_unsigned ? Intrinsic::uadd_sat : Intrinsic::sadd_sat, sum, x_[2]);
  }

  IRBuilder<> builder_;
  const SmallVector<Value*> x_;  // The operands.
  Type* type_;
  spv::Op opcode_;
  ArrayRef<uint32_t> literals_;
  const DataLayout& layout_;
};

}  // namespace

void expand_deferred_instructions(Module& module, const spirv::Notes& notes) {
  for (const auto& [name, deferred] : notes.deferred) {
    Function* function = module.getFunction(name);
    if (!function) continue;
    for (User* user : make_early_inc_range(function->users())) {
      auto* site = dyn_cast<CallInst>(user);
      expect(site && site->getCalledFunction() == function);
      Value* result = Expansion(*site, deferred).run();
      if (!site->getType()->isVoidTy()) {
        expect(result != site && result->getType() == site->getType());
        site->replaceAllUsesWith(result);
      }
      site->eraseFromParent();
    }
    function->eraseFromParent();
  }
}

}  // namespace cruller::frontend
