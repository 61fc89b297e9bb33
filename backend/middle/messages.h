// Builds and reads the intrinsics that move data to and from memory.
#pragma once

#include "backend/middle/rewriting.h"

namespace cruller::middle {

struct Location {
  uint32_t surface;
  llvm::Value* address;
  llvm::Align alignment{4};
};

// Emit as few messages as the alignment allows. A load gives dwords, then any shorter rest.
Parts load_bytes(Builder& builder, Intrinsic kind, const Location& location, unsigned size);
void store_bytes(Builder& builder, const Location& location, llvm::ArrayRef<llvm::Value*> scalars, unsigned size,
                 bool is_volatile = false);

// Whether an intrinsic's first two operands are a surface and an address.
bool is_addressed(std::optional<Intrinsic> intrinsic);
bool is_buffer_block(std::optional<Intrinsic> intrinsic);
bool is_block(std::optional<Intrinsic> intrinsic);  // Of a buffer or an image.
bool is_volatile_store(const llvm::CallInst& store);

inline constexpr unsigned kSurfaceOperand = 0;
inline constexpr unsigned kAddressOperand = 1;
inline constexpr unsigned kAlignmentOperand = 2;
inline constexpr unsigned kStoredOperand = 3;

// Memories that cannot overlap. Two buffers can.
enum class Memory : uint8_t { Global, Local, Private };
inline constexpr unsigned kMemoryCount = 3;

Memory memory_of(const llvm::CallInst& access);

}  // namespace cruller::middle
