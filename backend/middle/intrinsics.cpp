#include "backend/middle/intrinsics.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace cruller::middle {
namespace {

enum class Effect : uint8_t {
  None,         // May be moved anywhere, even to where it was not going to run.
  Guarded,      // Depends only on its operands, but may fault, so it stays under its condition.
  Reads,        // Reads memory.
  Writes,       // Reads and writes memory.
  Collective,   // Depends only on its operands and on which work-items run it together.
  ReadsBlock,   // Reads memory, and depends on which work-items run it together.
  Synchronises  // Reads and writes memory, and depends on which work-items run it together.
};

struct Description {
  const char* name;
  Effect effect;
};

Description describe(Intrinsic intrinsic) {
  switch (intrinsic) {
    case Intrinsic::Constant: return {"constant", Effect::None};
    case Intrinsic::GroupId: return {"group_id", Effect::None};
    case Intrinsic::LocalId: return {"local_id", Effect::None};
    case Intrinsic::Lane: return {"lane", Effect::None};
    case Intrinsic::SimdWidth: return {"simd_width", Effect::None};
    case Intrinsic::Load: return {"load", Effect::Reads};
    case Intrinsic::LoadReadOnly: return {"load_read_only", Effect::Guarded};
    case Intrinsic::LoadVolatile: return {"load_volatile", Effect::Writes};
    case Intrinsic::Store: return {"store", Effect::Writes};
    case Intrinsic::Atomic: return {"atomic", Effect::Writes};
    case Intrinsic::Fence: return {"fence", Effect::Synchronises};
    case Intrinsic::Barrier: return {"barrier", Effect::Synchronises};
    case Intrinsic::ImageSample: return {"image_sample", Effect::Guarded};
    case Intrinsic::ImageLoad: return {"image_load", Effect::Reads};
    case Intrinsic::ImageLoadReadOnly: return {"image_load_read_only", Effect::Guarded};
    case Intrinsic::ImageStore: return {"image_store", Effect::Writes};
    case Intrinsic::BlockLoad: return {"block_load", Effect::ReadsBlock};
    case Intrinsic::BlockStore: return {"block_store", Effect::Synchronises};
    case Intrinsic::ImageBlockLoad: return {"image_block_load", Effect::ReadsBlock};
    case Intrinsic::ImageBlockStore: return {"image_block_store", Effect::Synchronises};
    case Intrinsic::Shuffle: return {"shuffle", Effect::Collective};
    case Intrinsic::Scan: return {"scan", Effect::Collective};
    case Intrinsic::Reduce: return {"reduce", Effect::Collective};
    case Intrinsic::Ballot: return {"ballot", Effect::Collective};
    case Intrinsic::Pack: return {"pack", Effect::None};
    case Intrinsic::SignedMulHigh: return {"signed_mul_high", Effect::None};
    case Intrinsic::UnsignedMulHigh: return {"unsigned_mul_high", Effect::None};
    case Intrinsic::Reciprocal: return {"reciprocal", Effect::None};
    case Intrinsic::Sqrt: return {"sqrt", Effect::None};
    case Intrinsic::ReciprocalSqrt: return {"reciprocal_sqrt", Effect::None};
    case Intrinsic::Exp2: return {"exp2", Effect::None};
    case Intrinsic::Log2: return {"log2", Effect::None};
    case Intrinsic::Sin: return {"sin", Effect::None};
    case Intrinsic::Cos: return {"cos", Effect::None};
    case Intrinsic::Pow: return {"pow", Effect::None};
    case Intrinsic::Divide: return {"divide", Effect::None};
    case Intrinsic::Fraction: return {"fraction", Effect::None};
  }
  return {"unknown", Effect::Synchronises};
}

// A declaration is named "gen.NUMBER.NAME.TYPES". No OpenCL C identifier has a dot.
constexpr llvm::StringLiteral kPrefix = "gen.";

void append_type(llvm::raw_ostream& name, const llvm::Type* type) {
  name << '.';
  if (const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type)) name << 'v' << vector->getNumElements();
  name << (type->isFPOrFPVectorTy() ? 'f' : 'i') << type->getScalarSizeInBits();
}

void set_attributes(llvm::Function& function, Effect effect) {
  function.setDoesNotThrow();
  function.setWillReturn();
  if (effect == Effect::None) function.setSpeculatable();
  if (effect == Effect::None || effect == Effect::Guarded || effect == Effect::Collective) {
    function.setDoesNotAccessMemory();
  }
  if (effect == Effect::Reads || effect == Effect::ReadsBlock) function.setOnlyReadsMemory();
  if (effect >= Effect::Collective) function.setConvergent();
}

}  // namespace

llvm::CallInst* call(llvm::IRBuilderBase& builder, Intrinsic intrinsic, llvm::Type* result,
                     llvm::ArrayRef<llvm::Value*> operands) {
  const Description description = describe(intrinsic);
  llvm::SmallString<64> name;
  llvm::raw_svector_ostream stream(name);
  stream << kPrefix << static_cast<unsigned>(intrinsic) << '.' << description.name;
  append_type(stream, result);
  llvm::SmallVector<llvm::Type*, 8> types;
  for (const llvm::Value* operand : operands) {
    types.push_back(operand->getType());
    append_type(stream, operand->getType());
  }

  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  llvm::Function* function = module.getFunction(name);
  if (!function) {
    function = llvm::Function::Create(llvm::FunctionType::get(result, types, false), llvm::Function::ExternalLinkage,
                                      name, module);
    set_attributes(*function, description.effect);
  }
  return builder.CreateCall(function, operands);
}

std::optional<Intrinsic> called_intrinsic(const llvm::Value& value) {
  const auto* site = llvm::dyn_cast<llvm::CallInst>(&value);
  const llvm::Function* callee = site ? site->getCalledFunction() : nullptr;
  if (!callee || callee->isIntrinsic()) return std::nullopt;
  llvm::StringRef name = callee->getName();
  unsigned number = 0;
  if (!name.consume_front(kPrefix) || name.consumeInteger(10, number)) return std::nullopt;
  return static_cast<Intrinsic>(number);
}

}  // namespace cruller::middle
