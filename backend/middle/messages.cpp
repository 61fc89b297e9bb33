#include "backend/middle/messages.h"

namespace cruller::middle {
namespace {

using namespace llvm;

constexpr StringLiteral kVolatileMark = "cruller.volatile";

unsigned message_bytes(Align alignment, unsigned remaining) {
  if (remaining < 4) return remaining == 1 ? 1 : 2;
  return alignment < 4 ? 4 : std::min(remaining / 4 * 4, 16U);
}

Parts leading_operands(Builder& builder, const Location& location, unsigned offset) {
  Value* address = location.address;
  if (offset) address = builder.CreateAdd(address, ConstantInt::get(address->getType(), offset));
  const uint64_t alignment = std::min<uint64_t>(commonAlignment(location.alignment, offset).value(), 16);
  return {builder.getInt32(location.surface), address, builder.getInt32(alignment)};
}

}  // namespace

Parts load_bytes(Builder& builder, Intrinsic kind, const Location& location, unsigned size) {
  Parts words;
  for (unsigned offset = 0, bytes = 0; offset < size; offset += bytes) {
    bytes = message_bytes(location.alignment, size - offset);
    Type* type = builder.getIntNTy(8 * std::min(bytes, 4U));
    if (bytes > 4) type = FixedVectorType::get(type, bytes / 4);
    words.append(elements_of(builder, call(builder, kind, type, leading_operands(builder, location, offset))));
  }
  return words;
}

void store_bytes(Builder& builder, const Location& location, ArrayRef<Value*> scalars, unsigned size,
                 bool is_volatile) {
  // Padding, such as the fourth element of a float3, need not be written.
  while (scalars.size() > 1 && isa<UndefValue>(scalars.back()) && bit_size(scalars.back()) % 32 == 0) {
    size -= bit_size(scalars.consume_back()) / 8;
  }
  for (unsigned offset = 0, bytes = 0; offset < size; offset += bytes) {
    bytes = message_bytes(location.alignment, size - offset);
    Parts words;
    for (unsigned i = 0; i < bytes; i += 4) {
      words.push_back(extract_bits(builder, scalars, 8 * (offset + i), 8 * std::min(bytes, 4U)));
    }
    Parts operands = leading_operands(builder, location, offset);
    operands.push_back(from_elements(builder, words));
    CallInst* store = call(builder, Intrinsic::Store, builder.getVoidTy(), operands);
    if (is_volatile) store->setMetadata(kVolatileMark, MDNode::get(builder.getContext(), {}));
  }
}

bool is_addressed(std::optional<Intrinsic> intrinsic) {
  return intrinsic == Intrinsic::Load || intrinsic == Intrinsic::LoadReadOnly || intrinsic == Intrinsic::LoadVolatile ||
         intrinsic == Intrinsic::Store || intrinsic == Intrinsic::Atomic || is_buffer_block(intrinsic);
}

bool is_buffer_block(std::optional<Intrinsic> intrinsic) {
  return intrinsic == Intrinsic::BlockLoad || intrinsic == Intrinsic::BlockStore;
}

bool is_block(std::optional<Intrinsic> intrinsic) {
  return is_buffer_block(intrinsic) || intrinsic == Intrinsic::ImageBlockLoad ||
         intrinsic == Intrinsic::ImageBlockStore;
}

bool is_volatile_store(const CallInst& store) { return store.hasMetadata(kVolatileMark); }

Memory memory_of(const CallInst& access) {
  const uint64_t surface = constant_operand(access, kSurfaceOperand);
  return surface == kLocalSurface ? Memory::Local : surface == kPrivateSurface ? Memory::Private : Memory::Global;
}

}  // namespace cruller::middle
