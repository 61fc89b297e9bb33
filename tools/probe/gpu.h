// Cruller's device, as any application sees it.
#pragma once

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 300
#include <CL/opencl.hpp>

#include <atomic>
#include <vector>

namespace cruller::probe {

std::vector<cl::Platform> cruller_platforms();

struct Gpu {
  Gpu();

  // Set once the driver has told a context of a reset.
  static inline std::atomic<bool> was_reset = false;

  cl::Device device;
  cl::Context context;
  cl::CommandQueue queue;
};

}  // namespace cruller::probe
