// Turns memcpy, memmove and memset into loads and stores of up to 16 bytes: in a row when short,
// otherwise in a loop.

#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LowerMemIntrinsics.h>

#include "backend/middle/address_spaces.h"
#include "backend/middle/passes.h"
#include "backend/middle/rewriting.h"

namespace cruller::middle {
namespace {

using namespace llvm;

constexpr uint64_t kStepBytes = 16;
constexpr uint64_t kMaxStraightBytes = 256;

// Moves `bytes` bytes at an offset that is a multiple of kStepBytes.
void emit_step(Builder& builder, MemIntrinsic& operation, Value* offset, unsigned bytes) {
  const unsigned element_bytes = bytes % 4 == 0 ? 4 : 1;
  Type* element = builder.getIntNTy(8 * element_bytes);
  const unsigned count = bytes / element_bytes;
  Value* value = nullptr;
  if (auto* transfer = dyn_cast<MemTransferInst>(&operation)) {
    value = builder.CreateAlignedLoad(count == 1 ? element : FixedVectorType::get(element, count),
                                      builder.CreatePtrAdd(transfer->getRawSource(), offset),
                                      commonAlignment(transfer->getSourceAlign().valueOrOne(), kStepBytes),
                                      operation.isVolatile());
  } else {
    Value* filler =
        extract_bits(builder, Parts(element_bytes, cast<MemSetInst>(operation).getValue()), 0, 8 * element_bytes);
    value = from_elements(builder, Parts(count, filler));
  }
  builder.CreateAlignedStore(value, builder.CreatePtrAdd(operation.getRawDest(), offset),
                             commonAlignment(operation.getDestAlign().valueOrOne(), kStepBytes),
                             operation.isVolatile());
}

void expand_known_size(MemIntrinsic& operation, uint64_t size) {
  Builder builder(&operation);
  uint64_t offset = 0;
  if (size > kMaxStraightBytes) {
    const auto [body, step] =
        SplitBlockAndInsertSimpleForLoop(builder.getInt32(size / kStepBytes), operation.getIterator());
    builder.SetInsertPoint(body);
    emit_step(builder, operation,
              builder.CreateMul(builder.CreateZExt(step, builder.getInt64Ty()), builder.getInt64(kStepBytes)),
              kStepBytes);
    builder.SetInsertPoint(&operation);
    offset = size - size % kStepBytes;
  }
  for (; offset < size; offset += kStepBytes) {
    emit_step(builder, operation, builder.getInt64(offset), std::min(kStepBytes, size - offset));
  }
}

}  // namespace

void expand_block_copies(Function& function) {
  const std::vector<Instruction*> order = instructions_in_order(function);
  for (Instruction* instruction : reverse(order)) {
    auto* operation = dyn_cast<MemIntrinsic>(instruction);
    if (!operation) continue;
    const auto* size = dyn_cast<ConstantInt>(operation->getLength());
    if (auto* move = dyn_cast<MemMoveInst>(operation)) {
      // Overlap is judged by comparing the two pointers, so they need one type.
      Builder builder(move);
      Type* generic = builder.getPtrTy(kGenericSpace);
      auto* comparable = cast<MemMoveInst>(builder.CreateMemMove(
          builder.CreateAddrSpaceCast(move->getRawDest(), generic), move->getDestAlign(),
          builder.CreateAddrSpaceCast(move->getRawSource(), generic), move->getSourceAlign(), move->getLength()));
      expandMemMoveAsLoop(comparable, TargetTransformInfo(function.getDataLayout()));
      comparable->eraseFromParent();
    } else if (size) {
      expand_known_size(*operation, size->getZExtValue());
    } else if (auto* copy = dyn_cast<MemCpyInst>(operation)) {
      expandMemCpyAsLoop(copy, TargetTransformInfo(function.getDataLayout()));
    } else {
      expandMemSetAsLoop(cast<MemSetInst>(operation));
    }
    operation->eraseFromParent();
  }
}

}  // namespace cruller::middle
