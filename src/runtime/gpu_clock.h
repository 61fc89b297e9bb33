#pragma once

#include <cstdint>
#include <optional>

#include "src/support/fork.h"

namespace cruller::i915 {
class Drm;
}

namespace cruller::runtime {

// Turns the GPU's timestamps into times on the host's clock.
class GpuClock {
 public:
  explicit GpuClock(const i915::Drm& drm);

  double ns_per_tick() const { return ns_per_tick_; }
  uint64_t ns_between(uint64_t earlier_ticks, uint64_t later_ticks) const;

  // When the GPU's clock showed `ticks`, or nothing if the kernel will not tell its time.
  std::optional<uint64_t> host_time(uint64_t ticks);

 private:
  const i915::Drm& drm_;
  const double ns_per_tick_;
  support::ForkSafeMutex mutex_;
  // One moment on both clocks.
  std::optional<uint64_t> reference_ticks_;
  uint64_t reference_ns_ = 0;
};

}  // namespace cruller::runtime
