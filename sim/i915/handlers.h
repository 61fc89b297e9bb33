// The ioctl handlers. Each makes the kernel's checks, in the file of Linux 6.11 that its own file names.
#pragma once

#include <libdrm/i915_drm.h>

#include <cstdint>
#include <span>

#include "sim/i915/device.h"

namespace cruller::sim::i915 {

// information.cpp
void version(Call& call, drm_version& args);
void get_cap(Call& call, drm_get_cap& args);
void getparam(Call& call, drm_i915_getparam& args);
void query(Call& call, drm_i915_query& args);
void get_aperture(Call& call, drm_i915_gem_get_aperture& args);
void reg_read(Call& call, drm_i915_reg_read& args);

// gem.cpp
void gem_create(Call& call, drm_i915_gem_create& args);
void gem_create_ext(Call& call, drm_i915_gem_create_ext& args);
void gem_userptr(Call& call, drm_i915_gem_userptr& args);
void gem_close(Call& call, drm_gem_close& args);
void gem_mmap(Call& call, drm_i915_gem_mmap& args);
void gem_mmap_offset(Call& call, drm_i915_gem_mmap_offset& args);
void gem_pread(Call& call, drm_i915_gem_pread& args);
void gem_pwrite(Call& call, drm_i915_gem_pwrite& args);
void gem_set_domain(Call& call, drm_i915_gem_set_domain& args);
void gem_sw_finish(Call& call, drm_i915_gem_sw_finish& args);
void gem_set_caching(Call& call, drm_i915_gem_caching& args);
void gem_get_caching(Call& call, drm_i915_gem_caching& args);
void gem_set_tiling(Call& call, drm_i915_gem_set_tiling& args);
void gem_get_tiling(Call& call, drm_i915_gem_get_tiling& args);
void gem_madvise(Call& call, drm_i915_gem_madvise& args);
void gem_busy(Call& call, drm_i915_gem_busy& args);
void gem_wait(Call& call, drm_i915_gem_wait& args);
void prime_handle_to_fd(Call& call, drm_prime_handle& args);
void prime_fd_to_handle(Call& call, drm_prime_handle& args);
void* map_object(Call& call, void* address, size_t size, int protection, int flags, uint64_t offset);
void check_user_memory(Object& object);

// context.cpp
void context_create(Call& call, drm_i915_gem_context_create_ext& args);
void context_destroy(Call& call, drm_i915_gem_context_destroy& args);
void context_getparam(Call& call, drm_i915_gem_context_param& args);
void context_setparam(Call& call, drm_i915_gem_context_param& args);
void get_reset_stats(Call& call, drm_i915_reset_stats& args);
void vm_create(Call& call, drm_i915_gem_vm_control& args);
void vm_destroy(Call& call, drm_i915_gem_vm_control& args);

// syncobj.cpp
void syncobj_create(Call& call, drm_syncobj_create& args);
void syncobj_destroy(Call& call, drm_syncobj_destroy& args);
void syncobj_wait(Call& call, drm_syncobj_wait& args);
void syncobj_reset(Call& call, drm_syncobj_array& args);
void syncobj_signal(Call& call, drm_syncobj_array& args);
void syncobj_handle_to_fd(Call& call, drm_syncobj_handle& args);
void syncobj_fd_to_handle(Call& call, drm_syncobj_handle& args);

// execbuffer.cpp
void execbuffer(Call& call, drm_i915_gem_execbuffer2& args);

// command_parser.cpp. Whether a Gen7 batch earns the right to write registers.
bool passes_command_parser(const Machine& machine, std::span<const uint32_t> batch);

}  // namespace cruller::sim::i915
