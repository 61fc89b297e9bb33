#include "src/i915/buffer_object.h"

#include <i915_drm.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xf86drm.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "src/i915/drm.h"

namespace cruller::i915 {

std::unique_ptr<BufferObject> BufferObject::create(Drm& drm, size_t size) {
  auto object = std::make_unique<BufferObject>(drm, size);
  drm_i915_gem_create create{.size = size};
  drm.request(DRM_IOCTL_I915_GEM_CREATE, &create, "GEM_CREATE");
  object->handle_ = create.handle;
  if (!drm.model().platform->has_llc) {
    // The GPU then snoops the CPU's caches, as it always does for wrapped pages, and nothing needs flushing.
    drm_i915_gem_caching caching{.handle = create.handle, .caching = I915_CACHING_CACHED};
    drm.request(DRM_IOCTL_I915_GEM_SET_CACHING, &caching, "GEM_SET_CACHING");
  }
  object->map();
  object->place(drm.mirrors_cpu_addresses());
  return object;
}

std::unique_ptr<BufferObject> BufferObject::wrap(Drm& drm, std::byte* pages, size_t size) {
  auto object = std::make_unique<BufferObject>(drm, size);
  drm_i915_gem_userptr userptr{.user_ptr = reinterpret_cast<uintptr_t>(pages), .user_size = size};
  drm.request(DRM_IOCTL_I915_GEM_USERPTR, &userptr, "GEM_USERPTR");
  object->handle_ = userptr.handle;
  object->data_ = pages;
  object->is_wrapped_ = true;
  // i915_gem_set_domain_ioctl() pins the pages, so read-only or device memory fails here, and not in a batch.
  drm_i915_gem_set_domain domain{.handle = userptr.handle, .read_domains = I915_GEM_DOMAIN_CPU};
  drm.request(DRM_IOCTL_I915_GEM_SET_DOMAIN, &domain, "GEM_SET_DOMAIN");
  object->place(false);
  return object;
}

std::unique_ptr<BufferObject> BufferObject::import(Drm& drm, uint32_t handle, int dma_buf) {
  // Seeking to the end is how a dma-buf is measured (Linux, Documentation/driver-api/dma-buf.rst).
  auto object = std::make_unique<BufferObject>(drm, std::max<off_t>(lseek(dma_buf, 0, SEEK_END), 0));
  object->handle_ = handle;
  object->is_imported_ = true;
  // Its caching is for its owner to set, so where the GPU does not share the CPU's cache, the CPU must bypass it.
  const bool has_llc = drm.model().platform->has_llc;
  try {
    // Not through the descriptor: one exported without DRM_RDWR, as Intel's VA-API drivers do, is read-only.
    object->map(!has_llc);
  } catch (const std::system_error&) {
    // i915 does not map another device's memory: __assign_mmap_offset().
    if (!has_llc) throw;
    object->map_file(dma_buf, 0);
  }
  object->place(false);
  return object;
}

BufferObject::~BufferObject() {
  if (handle_ != 0 && !is_inherited()) drmCloseBufferHandle(drm_.descriptor(), handle_);
  // Before the unmap, after which another object may ask for the same address.
  if (address_ != 0) drm_.addresses().give_back(address_);
  if (data_ && !is_wrapped_) munmap(data_, size_);
}

void BufferObject::map(bool write_combined) {
  if (!drm_.has_mmap_offset()) {
    drm_i915_gem_mmap mapping{.handle = handle_, .size = size_, .flags = write_combined ? I915_MMAP_WC : 0U};
    drm_.request(DRM_IOCTL_I915_GEM_MMAP, &mapping, "GEM_MMAP");
    data_ = reinterpret_cast<std::byte*>(mapping.addr_ptr);
    return;
  }
  drm_i915_gem_mmap_offset mapping{.handle = handle_,
                                   .flags = write_combined ? uint64_t{I915_MMAP_OFFSET_WC} : I915_MMAP_OFFSET_WB};
  drm_.request(DRM_IOCTL_I915_GEM_MMAP_OFFSET, &mapping, "GEM_MMAP_OFFSET");
  map_file(drm_.descriptor(), mapping.offset);
}

void BufferObject::map_file(int descriptor, uint64_t offset) {
  void* data = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, static_cast<off_t>(offset));
  if (data == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  data_ = static_cast<std::byte*>(data);
}

void BufferObject::place(bool at_cpu_address) {
  const auto preferred = at_cpu_address ? std::optional<uint64_t>(reinterpret_cast<uintptr_t>(data_)) : std::nullopt;
  address_ = drm_.addresses().take(size_, preferred).value_or(0);
  if (address_ == 0) throw std::system_error(ENOSPC, std::generic_category(), "the GPU's address space");
  last_true_address_ = address_;
}

void BufferObject::set_self_pointers(std::span<const uint64_t> offsets) {
  self_pointers_.clear();
  for (const uint64_t offset : offsets) self_pointers_.push_back(relocation(*this, offset));
}

drm_i915_gem_relocation_entry BufferObject::relocation(const BufferObject& target, uint64_t offset) const {
  return {.target_handle = target.handle_,
          .delta = static_cast<uint32_t>(address_at(offset) - target.address_),
          .offset = offset,
          .presumed_offset = target.address_,
          .read_domains = I915_GEM_DOMAIN_RENDER};
}

uint32_t BufferObject::address_at(uint64_t offset) const {
  uint32_t address = 0;
  std::memcpy(&address, data_ + offset, sizeof address);
  return address;
}

int BufferObject::wait(int64_t timeout_ns) const {
  drm_i915_gem_wait wait{.bo_handle = handle_, .timeout_ns = timeout_ns};
  return drm_.try_request(DRM_IOCTL_I915_GEM_WAIT, &wait);
}

}  // namespace cruller::i915
