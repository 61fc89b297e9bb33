#include "src/i915/hardware_context.h"

#include "src/i915/drm.h"

namespace cruller::i915 {

void ObjectList::append(const BufferObject& object) {
  if (object.handle() >= is_listed_.size()) is_listed_.resize(2 * size_t{object.handle()} + 1);
  // Nothing is marked as written: the driver orders its own work, and contexts that share a slab must not wait for
  // each other.
  entries_.push_back({.handle = object.handle(),
                      .offset = object.address(),
                      .flags = EXEC_OBJECT_PINNED | EXEC_OBJECT_SUPPORTS_48B_ADDRESS});
  is_listed_[object.handle()] = 1;
}

void ObjectList::clear() {
  for (const drm_i915_gem_exec_object2& entry : entries_) is_listed_[entry.handle] = 0;
  entries_.clear();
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
  drm_i915_gem_context_destroy destroy{.ctx_id = id_};
  drm_.try_request(DRM_IOCTL_I915_GEM_CONTEXT_DESTROY, &destroy);
}

int HardwareContext::submit(const ObjectList& objects, uint32_t command_bytes) {
  drm_i915_gem_execbuffer2 request{.buffers_ptr = reinterpret_cast<uintptr_t>(objects.entries().data()),
                                   .buffer_count = static_cast<uint32_t>(objects.entries().size()),
                                   .batch_len = command_bytes,
                                   .flags = I915_EXEC_RENDER | I915_EXEC_NO_RELOC,
                                   .rsvd1 = id_};
  return drm_.try_request(DRM_IOCTL_I915_GEM_EXECBUFFER2, &request);
}

bool HardwareContext::caused_reset() const {
  drm_i915_reset_stats stats{.ctx_id = id_};
  return drm_.try_request(DRM_IOCTL_I915_GET_RESET_STATS, &stats) == 0 && stats.batch_active != 0;
}

}  // namespace cruller::i915
