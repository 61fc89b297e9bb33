// How a send reaches the sampler and the typed and media-block parts of the data port.
#pragma once

#include <cstdint>
#include <span>

#include "sim/eu/launch.h"

namespace cruller::sim::eu {

struct Message {
  uint32_t shared_function = 0;
  uint32_t descriptor = 0;
  uint32_t execution_size = 0;
  uint32_t lanes = 0;          // Bit i: lane i of this send is enabled (mask and predicate applied).
  uint32_t first_channel = 0;  // Which of the thread's channels lane 0 is.
  std::span<const uint32_t>
      payload;                   // A copy, eight dwords for each register: header, then both halves of a split send.
  std::span<uint32_t> response;  // The destination registers themselves: leave disabled lanes alone.
};

// One is made for each host thread of a launch, at its first such message, so it may keep decoded state unlocked.
// It runs with the host's default rounding and denormal modes. A Violation that it throws gains the thread's position.
class ImageUnit {
 public:
  virtual ~ImageUnit() = default;

  // Returns how many 64-byte lines the message touched, which matters only if the launch wants statistics.
  virtual unsigned execute(const Message& message) = 0;
};

}  // namespace cruller::sim::eu
