// Splits vectors, arrays and structs into their scalars: a SIMD lane holds one work-item, so the
// hardware has no use for a work-item's own vectors.
//
//   %s = fadd <2 x float> %a, %b   =>   %s0 = fadd float %a0, %b0
//                                       %s1 = fadd float %a1, %b1
//
// A variable index becomes a chain of selects. Loads and stores of vectors stay whole, since one
// message can move several dwords.

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "backend/middle/passes.h"
#include "backend/middle/rewriting.h"

namespace cruller::middle {
namespace {

using namespace llvm;

bool is_compound(const Type* type) { return type->isVectorTy() || type->isAggregateType(); }

unsigned member_count(Type* type) {
  if (const auto* vector = dyn_cast<FixedVectorType>(type)) return vector->getNumElements();
  return type->isArrayTy() ? type->getArrayNumElements() : type->getStructNumElements();
}

Type* member_type(Type* type, unsigned index) { return GetElementPtrInst::getTypeAtIndex(type, uint64_t{index}); }

SmallVector<Type*, 4> scalar_types(Type* type) {
  if (!is_compound(type)) return {type};
  SmallVector<Type*, 4> types;
  for (unsigned i = 0; i < member_count(type); ++i) types.append(scalar_types(member_type(type, i)));
  return types;
}

unsigned first_scalar(Type* type, ArrayRef<unsigned> path) {
  unsigned position = 0;
  for (const unsigned index : path) {
    for (unsigned i = 0; i < index; ++i) position += scalar_types(member_type(type, i)).size();
    type = member_type(type, index);
  }
  return position;
}

class Scalarizer : Splitter {
 public:
  explicit Scalarizer(Function& function) : Splitter(function), function_(function) {}

  void run() {
    const std::vector<Instruction*> order = instructions_in_order(function_);
    builder.SetInsertPoint(order.front());
    for (Argument& argument : function_.args()) {
      if (is_compound(argument.getType())) remember(argument, split(&argument));
    }
    const auto has_compound_type = [](const Value* value) { return is_compound(value->getType()); };
    for (Instruction* instruction : order) {
      if (!has_compound_type(instruction) && none_of(instruction->operand_values(), has_compound_type)) continue;
      builder.SetInsertPoint(instruction);
      visit(*instruction);
    }
    finish();
  }

 private:
  Parts split(Value* value) override {
    Type* type = value->getType();
    if (!is_compound(type)) return {value};
    Parts scalars;
    for (unsigned i = 0; i < member_count(type); ++i) {
      scalars.append(
          split(type->isVectorTy() ? builder.CreateExtractElement(value, i) : builder.CreateExtractValue(value, i)));
    }
    return scalars;
  }

  // Takes the scalars of one value of `type` off the front of the list.
  Value* join(Type* type, ArrayRef<Value*>& scalars) {
    if (!is_compound(type)) return scalars.consume_front();
    Value* whole = PoisonValue::get(type);
    for (unsigned i = 0; i < member_count(type); ++i) {
      Value* member = join(member_type(type, i), scalars);
      whole = type->isVectorTy() ? builder.CreateInsertElement(whole, member, i)
                                 : builder.CreateInsertValue(whole, member, i);
    }
    return whole;
  }

  void set(Instruction& instruction, Parts scalars) {
    if (is_compound(instruction.getType())) {
      define(instruction, std::move(scalars));
    } else {
      substitute(instruction, scalars.empty() ? nullptr : scalars.front());
    }
  }

  void visit(Instruction& instruction) {
    switch (instruction.getOpcode()) {
      case Instruction::PHI: return define_phi(cast<PHINode>(instruction), scalar_types(instruction.getType()));
      case Instruction::ExtractElement: return set(instruction, {extract_element(instruction)});
      case Instruction::InsertElement: return set(instruction, insert_element(instruction));
      case Instruction::ShuffleVector: return set(instruction, shuffle(cast<ShuffleVectorInst>(instruction)));
      case Instruction::ExtractValue: return set(instruction, extract_value(cast<ExtractValueInst>(instruction)));
      case Instruction::InsertValue: return set(instruction, insert_value(cast<InsertValueInst>(instruction)));
      case Instruction::BitCast: return set(instruction, reinterpret(instruction));
      case Instruction::Load:
      case Instruction::Store: return access(instruction);
      case Instruction::Call: return visit_call(cast<CallInst>(instruction));
      case Instruction::AtomicCmpXchg:
      case Instruction::AtomicRMW:
      case Instruction::Ret: return keep_whole(instruction);
      default: return set(instruction, lane_by_lane(instruction));
    }
  }

  void keep_whole(Instruction& instruction) {
    for (Use& operand : instruction.operands()) {
      if (!isa<Instruction>(operand) || !is_compound(operand->getType())) continue;
      const Parts scalars = parts(operand);
      ArrayRef<Value*> rest = scalars;
      operand.set(join(operand->getType(), rest));
    }
    if (!is_compound(instruction.getType())) return;
    builder.SetInsertPoint(instruction.getNextNode());
    remember(instruction, split(&instruction));
  }

  Parts lane_by_lane(Instruction& instruction) {
    SmallVector<Parts, 3> operands;
    for (Value* operand : instruction.operand_values()) operands.push_back(parts(operand));
    Parts lanes;
    for (Type* type : scalar_types(instruction.getType())) {
      Instruction* lane = instruction.clone();
      lane->mutateType(type);
      for (const auto [index, scalars] : enumerate(operands)) {
        lane->setOperand(index, scalars[scalars.size() == 1 ? 0 : lanes.size()]);
      }
      lanes.push_back(builder.Insert(lane));
    }
    return lanes;
  }

  Value* is_index(Value* index, unsigned lane) {
    return builder.CreateICmpEQ(builder.CreateZExtOrTrunc(index, builder.getInt32Ty()), builder.getInt32(lane));
  }

  Value* choose(Value* condition, Value* yes, Value* no) {
    if (isa<ConstantInt>(condition)) return condition == builder.getTrue() ? yes : no;
    return builder.CreateSelect(condition, yes, no);
  }

  Value* extract_element(Instruction& extract) {
    const Parts lanes = parts(extract.getOperand(0));
    if (const auto* index = dyn_cast<ConstantInt>(extract.getOperand(1))) {
      return lanes[index->getLimitedValue(lanes.size() - 1)];
    }
    Value* result = lanes.front();
    for (unsigned i = 1; i < lanes.size(); ++i) result = choose(is_index(extract.getOperand(1), i), lanes[i], result);
    return result;
  }

  Parts insert_element(Instruction& insert) {
    Parts lanes = parts(insert.getOperand(0));
    for (unsigned i = 0; i < lanes.size(); ++i) {
      lanes[i] = choose(is_index(insert.getOperand(2), i), insert.getOperand(1), lanes[i]);
    }
    return lanes;
  }

  Parts shuffle(ShuffleVectorInst& instruction) {
    Parts sources = parts(instruction.getOperand(0));
    sources.append(parts(instruction.getOperand(1)));
    Parts lanes;
    for (const int index : instruction.getShuffleMask()) {
      lanes.push_back(index < 0 ? UndefValue::get(sources.front()->getType()) : sources[index]);
    }
    return lanes;
  }

  Parts extract_value(ExtractValueInst& extract) {
    const Parts scalars = parts(extract.getAggregateOperand());
    const unsigned first = first_scalar(extract.getAggregateOperand()->getType(), extract.getIndices());
    return Parts(ArrayRef(scalars).slice(first, scalar_types(extract.getType()).size()));
  }

  Parts insert_value(InsertValueInst& insert) {
    Parts scalars = parts(insert.getAggregateOperand());
    copy(parts(insert.getInsertedValueOperand()),
         scalars.begin() + first_scalar(insert.getType(), insert.getIndices()));
    return scalars;
  }

  Parts reinterpret(Instruction& cast) {
    const Parts sources = parts(cast.getOperand(0));
    const unsigned bits = bit_size(&cast);
    Parts lanes;
    for (Type* type : scalar_types(cast.getType())) {
      lanes.push_back(builder.CreateBitCast(extract_bits(builder, sources, lanes.size() * bits, bits), type));
    }
    return lanes;
  }

  static bool moves_whole(Type* type) {
    if (!type->isVectorTy()) return !type->isAggregateType();
    return !type->isPtrOrPtrVectorTy() && member_count(type) > 1;
  }

  void access(Instruction& instruction) {
    Type* type = getLoadStoreType(&instruction);
    if (moves_whole(type)) return keep_whole(instruction);
    const Parts stored = isa<StoreInst>(instruction) ? parts(instruction.getOperand(0)) : Parts();
    ArrayRef<Value*> rest = stored;
    Parts loaded;
    access_members(instruction, type, 0, rest, loaded);
    set(instruction, loaded);
  }

  void access_members(Instruction& original, Type* type, uint64_t offset, ArrayRef<Value*>& stored, Parts& loaded) {
    const DataLayout& layout = function_.getDataLayout();
    if (!moves_whole(type)) {
      for (unsigned i = 0; i < member_count(type); ++i) {
        Type* member = member_type(type, i);
        const uint64_t position = type->isStructTy()
                                      ? layout.getStructLayout(cast<StructType>(type))->getElementOffset(i)
                                      : layout.getTypeAllocSize(member) * i;
        access_members(original, member, offset + position, stored, loaded);
      }
      return;
    }
    Value* pointer = builder.CreateConstGEP1_64(builder.getInt8Ty(), getLoadStorePointerOperand(&original), offset);
    const Align alignment = commonAlignment(getLoadStoreAlignment(&original), offset);
    if (isa<StoreInst>(original)) {
      builder.CreateAlignedStore(join(type, stored), pointer, alignment, original.isVolatile());
    } else {
      loaded.append(split(builder.CreateAlignedLoad(type, pointer, alignment, original.isVolatile())));
    }
  }

  void visit_call(CallInst& site) {
    const llvm::Intrinsic::ID id = site.getIntrinsicID();
    if (!id || (isa<StructType>(site.getType()) && !site.getType()->getContainedType(0)->isVectorTy())) {
      return keep_whole(site);
    }
    if (site.getCalledFunction()->getName().starts_with("llvm.vector.reduce")) return set(site, {reduce(site)});

    auto* results = dyn_cast<StructType>(site.getType());
    auto* vector = dyn_cast<FixedVectorType>(results ? results->getElementType(0) : site.getType());
    if (!vector) refuse(site);
    Type* lane_type = vector->getElementType();
    if (results) lane_type = StructType::get(lane_type, results->getElementType(1)->getScalarType());

    SmallVector<Parts, 3> operands;
    for (Value* operand : site.args()) operands.push_back(parts(operand));
    Parts lanes;
    Parts second_results;
    for (unsigned i = 0; i < vector->getNumElements(); ++i) {
      Parts arguments;
      for (const Parts& scalars : operands) arguments.push_back(scalars[scalars.size() == 1 ? 0 : i]);
      CallInst* lane = builder.CreateIntrinsic(lane_type, id, arguments);
      lane->copyIRFlags(&site);
      lane->copyMetadata(site, {LLVMContext::MD_fpmath});
      const Parts scalars = split(lane);
      lanes.push_back(scalars.front());
      if (results) second_results.push_back(scalars.back());
    }
    lanes.append(second_results);
    set(site, lanes);
  }

  Value* reduce(CallInst& site) {
    Parts terms;
    for (Value* operand : site.args()) terms.append(parts(operand));
    const llvm::Intrinsic::ID id = site.getIntrinsicID();
    const unsigned opcode = getArithmeticReductionInstruction(id);
    Value* total = terms.front();
    for (Value* term : drop_begin(terms)) {
      total = Instruction::isBinaryOp(opcode)
                  ? builder.CreateBinOp(static_cast<Instruction::BinaryOps>(opcode), total, term)
                  : builder.CreateBinaryIntrinsic(getMinMaxReductionIntrinsicOp(id), total, term);
    }
    return total;
  }

  Function& function_;
};

}  // namespace

void scalarize(Function& function) { Scalarizer(function).run(); }

}  // namespace cruller::middle
