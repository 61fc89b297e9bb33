// A GEM context, and the lists of objects that are submitted to it.
#pragma once

#include <i915_drm.h>

#include <cstdint>
#include <span>
#include <vector>

#include "src/i915/buffer_object.h"

namespace cruller::i915 {

// The objects that a batch may touch, each once.
class ObjectList {
 public:
  explicit ObjectList(bool relocates) : relocates_(relocates) {}

  void add(BufferObject& object) {
    if (object.handle() >= is_listed_.size() || !is_listed_[object.handle()]) append(object);
  }
  // Has the kernel patch the addresses at these offsets in the last object. Each points into a listed object.
  void relocate(std::span<const uint32_t> offsets);
  void clear();

 private:
  friend class HardwareContext;
  void append(BufferObject& object);
  void note_true_addresses() const;

  const bool relocates_;
  std::vector<drm_i915_gem_exec_object2> entries_;
  std::vector<BufferObject*> objects_;
  std::vector<drm_i915_gem_relocation_entry> relocations_;
  std::vector<uint8_t> is_listed_;  // By handle: the kernel gives out the lowest that is free.
};

class HardwareContext {
 public:
  // Throws std::system_error.
  explicit HardwareContext(Drm& drm);
  HardwareContext(const HardwareContext&) = delete;
  HardwareContext& operator=(const HardwareContext&) = delete;
  ~HardwareContext();

  // Queues the commands at the start of the list's last object. Returns 0 or an errno; EIO means the context is dead.
  int submit(ObjectList& objects, uint32_t command_bytes);

  // Whether the kernel blames a reset on one of this context's batches.
  bool caused_reset() const;

 private:
  Drm& drm_;
  support::Origin origin_;
  uint32_t id_ = 0;
};

}  // namespace cruller::i915
