#include "sim/machine/machine.h"

#include <algorithm>
#include <bit>
#include <ctime>
#include <utility>

#include "hw/registers.h"

namespace cruller::sim {
namespace {

constexpr int64_t kNanosecondsPerSecond = 1'000'000'000;

int64_t now_ns() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * kNanosecondsPerSecond + time.tv_nsec;
}

}  // namespace

Machine::Machine(Settings chosen)
    : settings(std::move(chosen)),
      device(*settings.device),
      platform(*device.platform),
      isa(platform.isa),
      start_ns_(now_ns()) {
  // Thread ids leave room for units that a part lacks. Source: Mesa, init_max_scratch_ids() in intel_device_info.c.
  const hw::Topology& shape = device.topology;
  const unsigned ids_per_eu = is("hsw") || isa == hw::Isa::Gen11 ? 8 : shape.threads_per_eu;
  const unsigned eu_slots = is("hsw") ? 16 : is("chv") || isa == hw::Isa::Gen11 ? 8 : shape.eus_per_subslice;
  const unsigned subslice_slots = isa == hw::Isa::Gen9 ? 4 : shape.subslices_per_slice;

  // A fused part has lost its first subslice where the die has a spare one, and one EU. Gen7 cannot report that.
  const bool fused = settings.fused && !is_gen7();
  const unsigned first = fused && isa >= hw::Isa::Gen9 && shape.subslices_per_slice < max_subslices() ? 1 : 0;
  for (unsigned slice = 0; slice < shape.slices; ++slice) {
    for (unsigned index = first; index < first + shape.subslices_per_slice; ++index) {
      Subslice subslice{slice, index, static_cast<uint16_t>(low_bits(shape.eus_per_subslice))};
      if (fused && subslices_.empty() && shape.eus_per_subslice == 8) subslice.eu_mask &= ~2U;
      for (unsigned eu = 0; eu < shape.eus_per_subslice; ++eu) {
        if ((subslice.eu_mask >> eu & 1) == 0) continue;
        const unsigned first_id = ((slice * subslice_slots + index) * eu_slots + eu) * ids_per_eu;
        for (unsigned i = 0; i < shape.threads_per_eu; ++i) subslice.thread_ids.push_back(first_id + i);
      }
      subslices_.push_back(std::move(subslice));
    }
  }
  for (const Subslice& subslice : subslices_) thread_ids_.emplace_back(subslice.thread_ids);
}

// Ivy Bridge hands out ids below the limit in MEDIA_VFE_STATE: Mesa sets half of its threads, with scratch for no more.
std::span<const std::span<const uint32_t>> Machine::thread_ids(unsigned thread_limit) const {
  if (isa != hw::Isa::Gen7) return thread_ids_;
  return std::span(thread_ids_)
      .first(std::min(thread_ids_.size(), divide_up<size_t>(thread_limit, thread_ids_[0].size())));
}

// Source: ppgtt_size in i915_pci.c.
uint64_t Machine::address_space_bytes() const {
  return uint64_t{1} << (is_gen7() ? 31 : is("chv") ? 32 : is("jsl") ? 36 : 48);
}

// Source for both: the calls of intel_sseu_set_info() in gt/intel_sseu.c.
unsigned Machine::max_slices() const {
  if (is_gen7()) return device.topology.slices;
  return isa == hw::Isa::Gen11 || !has_llc() ? 1 : 3;
}

unsigned Machine::max_subslices() const {
  if (is_gen7() || is("chv")) return device.topology.subslices_per_slice;
  if (isa == hw::Isa::Gen11) return is("jsl") ? 4 : 8;
  return isa == hw::Isa::Gen9 && has_llc() ? 4 : 3;
}

unsigned Machine::eu_count() const {
  unsigned count = 0;
  for (const Subslice& subslice : subslices_) count += std::popcount(subslice.eu_mask);
  return count;
}

unsigned Machine::smallest_subslice_threads() const {
  return std::ranges::min(thread_ids_, {}, [](std::span<const uint32_t> ids) { return ids.size(); }).size();
}

// Source: gt/intel_gt_clock_utils.c.
uint32_t Machine::timestamp_hz() const {
  if (isa <= hw::Isa::Gen8) return 12'500'000;
  return is("bxt") || is("glk") || is("jsl") ? 19'200'000 : 12'000'000;
}

uint64_t Machine::timestamp() const {
  const int64_t ns = now_ns() - start_ns_;
  const int64_t hz = timestamp_hz();
  const int64_t ticks = ns / kNanosecondsPerSecond * hz + ns % kNanosecondsPerSecond * hz / kNanosecondsPerSecond;
  return (settings.first_timestamp + ticks) & low_bits(hw::kTimestampBits);
}

}  // namespace cruller::sim
