#include "src/runtime/gpu_clock.h"

#include "base/bits.h"
#include "hw/registers.h"
#include "src/i915/drm.h"
#include "src/support/trace.h"

namespace cruller::runtime {
namespace {

// The clocks drift apart, and the GPU's stops while it is powered down.
constexpr uint64_t kReferenceLifetimeNs = 100'000'000;

}  // namespace

GpuClock::GpuClock(const i915::Drm& drm) : drm_(drm), ns_per_tick_(1e9 / drm.timestamp_hz()) {}

uint64_t GpuClock::ns_between(uint64_t earlier_ticks, uint64_t later_ticks) const {
  const uint64_t ticks = (later_ticks - earlier_ticks) & low_bits(hw::kTimestampBits);
  return static_cast<uint64_t>(static_cast<double>(ticks) * ns_per_tick_);
}

std::optional<uint64_t> GpuClock::host_time(uint64_t ticks) {
  const std::lock_guard lock(mutex_);
  if (support::host_time_ns() - reference_ns_ > kReferenceLifetimeNs) {
    reference_ticks_ = drm_.read_timestamp();
    reference_ns_ = support::host_time_ns();
  }
  if (!reference_ticks_) return std::nullopt;
  const int64_t ticks_since = sign_extend(ticks - *reference_ticks_, hw::kTimestampBits);
  return reference_ns_ + static_cast<int64_t>(static_cast<double>(ticks_since) * ns_per_tick_);
}

}  // namespace cruller::runtime
