#include "src/i915/hardware_context.h"

#include <algorithm>
#include <bit>

#include "src/i915/drm.h"

namespace cruller::i915 {

void ObjectList::append(BufferObject& object) {
  if (object.handle() >= is_listed_.size()) is_listed_.resize(2 * size_t{object.handle()} + 1);
  objects_.reserve(std::bit_ceil(objects_.size() + 1));
  // Nothing is marked as written: the driver orders its own work, and contexts that share a slab must not wait for
  // each other.
  entries_.push_back({.handle = object.handle(),
                      .relocation_count = static_cast<uint32_t>(object.self_pointers_.size()),
                      .relocs_ptr = reinterpret_cast<uintptr_t>(object.self_pointers_.data()),
                      .offset = object.last_true_address(),
                      .flags = relocates_ ? 0U : EXEC_OBJECT_PINNED | EXEC_OBJECT_SUPPORTS_48B_ADDRESS});
  objects_.push_back(&object);
  is_listed_[object.handle()] = 1;
}

void ObjectList::relocate(std::span<const uint32_t> offsets) {
  if (offsets.empty()) return;
  const BufferObject& source = *objects_.back();
  std::vector<BufferObject*> sorted = objects_;
  std::ranges::sort(sorted, {}, &BufferObject::address);
  for (const uint32_t offset : offsets) {
    const auto after = std::ranges::upper_bound(sorted, source.address_at(offset), {}, &BufferObject::address);
    relocations_.push_back(source.relocation(**std::prev(after), offset));
  }
  entries_.back().relocation_count = relocations_.size();
  entries_.back().relocs_ptr = reinterpret_cast<uintptr_t>(relocations_.data());
}

void ObjectList::note_true_addresses() const {
  for (size_t i = 0; i < objects_.size(); ++i) objects_[i]->last_true_address_ = entries_[i].offset;
}

void ObjectList::clear() {
  for (const drm_i915_gem_exec_object2& entry : entries_) is_listed_[entry.handle] = 0;
  entries_.clear();
  objects_.clear();
  relocations_.clear();
}

HardwareContext::HardwareContext(Drm& drm) : drm_(drm) {
  drm_i915_gem_context_create create{};
  drm.request(DRM_IOCTL_I915_GEM_CONTEXT_CREATE, &create, "GEM_CONTEXT_CREATE");
  id_ = create.ctx_id;
  // After a hang, the batches behind it would compute from missing results. Old kernels refuse this and run them,
  // and the scheduler fails their events all the same.
  drm_i915_gem_context_param recoverable{.ctx_id = id_, .param = I915_CONTEXT_PARAM_RECOVERABLE, .value = 0};
  drm.try_request(DRM_IOCTL_I915_GEM_CONTEXT_SETPARAM, &recoverable);
}

HardwareContext::~HardwareContext() {
  if (origin_.is_inherited()) return;
  drm_i915_gem_context_destroy destroy{.ctx_id = id_};
  drm_.try_request(DRM_IOCTL_I915_GEM_CONTEXT_DESTROY, &destroy);
}

int HardwareContext::submit(ObjectList& objects, uint32_t command_bytes) {
  drm_i915_gem_execbuffer2 request{.buffers_ptr = reinterpret_cast<uintptr_t>(objects.entries_.data()),
                                   .buffer_count = static_cast<uint32_t>(objects.entries_.size()),
                                   .batch_len = command_bytes,
                                   .flags = I915_EXEC_RENDER | (objects.relocates_ ? 0U : I915_EXEC_NO_RELOC),
                                   .rsvd1 = id_};
  const int error = drm_.try_request(DRM_IOCTL_I915_GEM_EXECBUFFER2, &request);
  if (error == 0 && objects.relocates_) objects.note_true_addresses();
  return error;
}

bool HardwareContext::caused_reset() const {
  drm_i915_reset_stats stats{.ctx_id = id_};
  return drm_.try_request(DRM_IOCTL_I915_GET_RESET_STATS, &stats) == 0 && stats.batch_active != 0;
}

}  // namespace cruller::i915
