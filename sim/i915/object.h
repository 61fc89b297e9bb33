// A GEM object.
#pragma once

#include <libdrm/i915_drm.h>

#include <cstddef>
#include <cstdint>
#include <memory>

#include "sim/memory/cpu_cache.h"
#include "sim/memory/pages.h"

namespace cruller::sim::i915 {

// Requests finish in the order of their numbers, so a number is also a fence. Zero is always signalled.
using Fence = uint64_t;

struct Object {
  uint64_t size = 0;
  std::shared_ptr<Pages> pages;  // Null for a userptr object.
  std::byte* user_memory = nullptr;
  bool user_memory_checked = false;
  bool read_only = false;

  uint32_t caching = I915_CACHING_CACHED;
  uint32_t tiling = I915_TILING_NONE;
  uint32_t stride = 0;

  // Set once an object that is not coherent has a write-back mapping. The two flags are the kernel's belief about it.
  std::unique_ptr<CpuCache> cpu_cache;
  bool in_cpu_read_domain = true;
  bool in_cpu_write_domain = true;

  Fence last_use = 0;
  Fence last_write = 0;
  uint64_t address = 0;  // Where the kernel last placed it; zero if nowhere.

  std::byte* host() const { return pages ? pages->host() : user_memory; }

  // The kernel's clflush as the object passes to the GPU or to an uncached mapping.
  void leave_cpu_domain() {
    if (cpu_cache && in_cpu_write_domain) cpu_cache->flush();
    in_cpu_read_domain = in_cpu_write_domain = false;
  }

  void enter_cpu_domain(bool for_writing) {
    if (cpu_cache && !in_cpu_read_domain) cpu_cache->flush();
    in_cpu_read_domain = true;
    in_cpu_write_domain |= for_writing;
  }
};

}  // namespace cruller::sim::i915
