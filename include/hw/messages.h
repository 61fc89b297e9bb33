// The descriptors of the messages that a thread sends to shared functions.
#pragma once

#include <cstdint>

namespace cruller::hw {

enum class SharedFunction : uint8_t {
  Null = 0,
  Sampler = 2,
  Gateway = 3,
  SamplerCache = 4,  // From Gen9, data port 2.
  RenderCache = 5,
  Urb = 6,
  Spawner = 7,
  MotionEstimation = 8,
  ConstantCache = 9,
  DataPort0 = 10,
  PixelInterpolator = 11,
  DataPort1 = 12,
  CheckAndRefinement = 13,
};

}  // namespace cruller::hw
