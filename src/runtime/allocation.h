// Memory that the CPU and the GPU both see, coherently, on every part.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace cruller::i915 {
class BufferObject;
}

namespace cruller::runtime {

class MemoryPool;
struct Slab;

// A piece of a buffer object.
struct Block {
  i915::BufferObject* object = nullptr;
  std::byte* data = nullptr;
  uint64_t address = 0;  // On the GPU.
  Slab* slab = nullptr;  // Null if the block is the object's only one.
};

// Owns a block, and returns it to the pool. It must outlive the GPU's use of it. MemoryPool makes these.
//
// New memory reads as zero. A recycled block is cleared at its first use, unless that use overwrites all of it.
class Allocation {
 public:
  Allocation() = default;
  Allocation(Allocation&& other) noexcept { *this = static_cast<Allocation&&>(other); }
  Allocation& operator=(Allocation&& other) noexcept;
  ~Allocation();

  explicit operator bool() const { return pool_ != nullptr; }
  size_t size() const { return size_; }

  const Block& block() const {
    if (is_stale_.load(std::memory_order_acquire)) clear(0);
    return block_;
  }
  std::byte* data() const { return block().data; }
  uint64_t address() const { return block_.address; }
  const std::byte* location() const { return block_.data; }  // To compare, not to read.

  // For a caller that is about to write all of the first `bytes` bytes.
  std::byte* data_to_overwrite(size_t bytes) const {
    if (is_stale_.load(std::memory_order_acquire)) clear(bytes);
    return block_.data;
  }

 private:
  friend class MemoryPool;
  void clear(size_t from) const;

  MemoryPool* pool_ = nullptr;
  Block block_;
  size_t size_ = 0;
  mutable std::atomic<bool> is_stale_ = false;
};

}  // namespace cruller::runtime
