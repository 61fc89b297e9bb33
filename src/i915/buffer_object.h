#pragma once

#include <i915_drm.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "src/support/fork.h"

namespace cruller::i915 {

class Drm;

inline constexpr size_t kPageBytes = 4096;

// A GEM object with a fixed GPU address and a coherent CPU mapping. Failures throw std::system_error.
class BufferObject {
 public:
  // Zeroed pages. Where the GPU's address space allows, the two addresses are equal.
  static std::unique_ptr<BufferObject> create(Drm& drm, size_t size);
  // Whole pages of the application's memory.
  static std::unique_ptr<BufferObject> wrap(Drm& drm, std::byte* pages, size_t size);
  // Takes over `handle`, which is the dma-buf's.
  static std::unique_ptr<BufferObject> import(Drm& drm, uint32_t handle, int dma_buf);

  BufferObject(Drm& drm, size_t size) : drm_(drm), size_(size) {}
  BufferObject(const BufferObject&) = delete;
  BufferObject& operator=(const BufferObject&) = delete;
  ~BufferObject();

  uint32_t handle() const { return handle_; }
  size_t size() const { return size_; }
  std::byte* data() const { return data_; }
  uint64_t address() const { return address_; }
  bool is_inherited() const { return origin_.is_inherited(); }
  bool is_wrapped() const { return is_wrapped_; }
  // Differs from address() only where the kernel relocates.
  uint64_t last_true_address() const { return last_true_address_.load(std::memory_order_relaxed); }

  // Where the kernel relocates, it keeps the pointers at these offsets pointing into the object as that moves.
  void set_self_pointers(std::span<const uint64_t> offsets);
  bool is_imported() const { return is_imported_; }

  // Sleeps until the GPU is done with the object. Returns 0, ETIME or another errno. A negative timeout is none.
  int wait(int64_t timeout_ns) const;

 private:
  friend class ObjectList;

  void map(bool write_combined = false);
  void map_file(int descriptor, uint64_t offset);
  void place(bool at_cpu_address);
  // For the 32-bit address at `offset` in this object, which points into `target`.
  drm_i915_gem_relocation_entry relocation(const BufferObject& target, uint64_t offset) const;
  uint32_t address_at(uint64_t offset) const;

  Drm& drm_;
  support::Origin origin_;
  size_t size_;
  uint32_t handle_ = 0;
  std::byte* data_ = nullptr;
  uint64_t address_ = 0;
  bool is_wrapped_ = false;
  std::atomic<uint64_t> last_true_address_ = 0;
  std::vector<drm_i915_gem_relocation_entry> self_pointers_;
  bool is_imported_ = false;
};

}  // namespace cruller::i915
