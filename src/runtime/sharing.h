// What a memory object keeps when its bytes belong to another API.
#pragma once

#include <CL/cl.h>

#include <atomic>
#include <cstdint>

namespace cruller::runtime {

struct Sharing {
  // Of a VA-API surface; a plain dma-buf has no `surface_argument`.
  const void* surface_argument = nullptr;
  uint32_t surface = 0;
  cl_uint plane = 0;
  std::atomic<bool> is_acquired = false;
};

}  // namespace cruller::runtime
