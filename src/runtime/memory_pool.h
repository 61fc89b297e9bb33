// Recycles GPU memory, so that most allocations make no system call.
//
// Small blocks are cut from slabs, one size to a slab. Larger ones are buffer objects of their own, of which the most
// recently freed are kept.
#pragma once

#include <CL/cl.h>

#include <array>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "src/i915/buffer_object.h"
#include "src/runtime/allocation.h"

namespace cruller::runtime {

// Code has slabs of its own, out of reach of a kernel that runs off the end of a buffer.
enum class Use : uint8_t { Data, Code, WholeObject };

struct Slab {
  std::unique_ptr<i915::BufferObject> object;
  unsigned size_class = 0;
  uint32_t block_bytes = 0;
  uint32_t blocks_in_use = 0;
  uint32_t untouched_offset = 0;  // From here on, the slab is still as the kernel zeroed it.
  std::vector<uint32_t> freed_offsets;
  std::list<Slab>::iterator position;

  bool is_full() const { return freed_offsets.empty() && untouched_offset == object->size(); }
};

class MemoryPool {
 public:
  MemoryPool(i915::Drm& drm, uint64_t limit_bytes);

  // Aligned to the size rounded up to a power of two, from 128 bytes to a page.
  // Throws CL_MEM_OBJECT_ALLOCATION_FAILURE.
  Allocation allocate(size_t bytes, Use use = Use::Data);

  // The application's own memory, if the GPU can use it in place.
  std::optional<Allocation> wrap(std::byte* memory, size_t bytes);

  // Part of a dma-buf. The descriptor stays the caller's. Throws `code` if it is not one, or is too small.
  Allocation import(int dma_buf, size_t offset, size_t bytes, cl_int code);

  // Gives all unused memory back to the kernel.
  void trim();

 private:
  friend class Allocation;
  using ObjectPointer = std::unique_ptr<i915::BufferObject>;

  struct Import {
    ObjectPointer object;
    unsigned users = 0;
  };

  static constexpr unsigned kSmallestBlockBits = 7;
  static constexpr unsigned kLargestBlockBits = 16;
  static constexpr unsigned kSizesForEachUse = kLargestBlockBits - kSmallestBlockBits + 1;

  // Each returns whether the block has been used before.
  bool take_from_slab(size_t bytes, Use use, Block& block);
  bool take_object(size_t bytes, Block& block);

  ObjectPointer create_object(size_t bytes);
  void give_back(const Block& block) noexcept;
  void give_back_to_slab(const Block& block);
  void drop_oldest_spare();
  void drop_unused();
  void set_inheritance_aside();

  i915::Drm& drm_;
  const uint64_t limit_bytes_;
  support::ForkSafeMutex mutex_;
  support::Origin origin_;
  std::list<Slab> inherited_slabs_;
  std::array<std::list<Slab>, 2 * kSizesForEachUse> slabs_;  // In each list, full slabs come last.
  std::vector<ObjectPointer> spares_;                        // Oldest first.
  // By handle: the kernel gives the same one each time that a dma-buf is imported, and does not count them.
  std::map<uint32_t, Import> imports_;
  uint64_t spare_bytes_ = 0;
  uint64_t total_bytes_ = 0;
};

}  // namespace cruller::runtime
