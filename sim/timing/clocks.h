// The clocks behind `issue_cycles` and `modelled_cycles`. docs/timing-model.md has the model.
//
// Each thread is timed as if it ran alone, and the results are combined only by sums and maxima. So the figures do not
// depend on the order in which the simulator runs threads or work-groups.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "hw/devices.h"
#include "sim/timing/cost.h"

namespace cruller::sim::timing {

inline constexpr uint64_t kThreadStartCycles = 64;
inline constexpr uint64_t kCyclesPerLine = 2;

class ThreadClock {
 public:
  // For every instruction that the thread executes. `lines` is how many 64-byte lines a message touched.
  void step(const Cost& cost, uint32_t lines = 0) {
    uint64_t start = now_;
    for (unsigned i = 0; i < cost.used; ++i) {
      const Slots slots = cost.slots[i];
      for (unsigned j = 0; j < slots.count; ++j) start = std::max(start, ready_[slots.first + j]);
    }
    now_ = start + cost.issue_cycles + cost.stall_cycles;
    const uint64_t done = now_ + cost.latency_cycles + lines * kCyclesPerLine;
    for (unsigned i = 0; i < cost.written; ++i) std::fill_n(&ready_[cost.slots[i].first], cost.slots[i].count, done);
    issue_cycles_ += cost.issue_cycles;
    lines_ += lines;
    if (cost.waits_at_barrier) barrier_times_.push_back(now_);
  }

 private:
  friend class LaunchClock;

  uint64_t now_ = kThreadStartCycles;
  uint64_t issue_cycles_ = 0;
  uint64_t lines_ = 0;
  std::vector<uint64_t> barrier_times_;
  std::array<uint64_t, kSlotCount> ready_{};
};

// One for each host thread; merge them at the end.
class LaunchClock {
 public:
  // Call this for each thread of a work-group once it has ended, then end_group(). It resets the thread's clock.
  void end_thread(ThreadClock& thread);
  void end_group();
  void merge(const LaunchClock& other);

  uint64_t issue_cycles() const { return issue_cycles_; }
  uint64_t modelled_cycles(const hw::Topology& topology, uint32_t local_memory_bytes) const;

 private:
  std::vector<uint64_t> phases_;  // Of the current group: its slowest thread's time from each barrier to the next.
  uint64_t threads_ = 0;
  uint64_t groups_ = 0;
  uint64_t issue_cycles_ = 0;
  uint64_t lines_ = 0;
  uint64_t group_cycles_ = 0;
  uint64_t longest_group_cycles_ = 0;
  bool uses_barrier_ = false;
};

}  // namespace cruller::sim::timing
