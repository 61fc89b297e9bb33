#include "sim/timing/clocks.h"

#include <numeric>

#include "base/bits.h"

namespace cruller::sim::timing {
namespace {

constexpr uint64_t kBarrierCycles = 50;
constexpr uint64_t kPipesPerEu = 2;
constexpr uint64_t kBarriersPerSubslice = 16;
constexpr uint64_t kLocalMemoryBytesPerSubslice = 64 * 1024;

}  // namespace

void LaunchClock::end_thread(ThreadClock& thread) {
  std::vector<uint64_t>& ends = thread.barrier_times_;
  ends.push_back(thread.now_);
  phases_.resize(std::max(phases_.size(), ends.size()));
  for (size_t i = 0; i < ends.size(); ++i) phases_[i] = std::max(phases_[i], ends[i] - (i == 0 ? 0 : ends[i - 1]));
  ++threads_;
  issue_cycles_ += thread.issue_cycles_;
  lines_ += thread.lines_;
  thread = {};
}

void LaunchClock::end_group() {
  if (phases_.empty()) return;
  const uint64_t cycles = std::accumulate(phases_.begin(), phases_.end(), (phases_.size() - 1) * kBarrierCycles);
  ++groups_;
  group_cycles_ += cycles;
  longest_group_cycles_ = std::max(longest_group_cycles_, cycles);
  uses_barrier_ |= phases_.size() > 1;
  phases_.clear();
}

void LaunchClock::merge(const LaunchClock& other) {
  threads_ += other.threads_;
  groups_ += other.groups_;
  issue_cycles_ += other.issue_cycles_;
  lines_ += other.lines_;
  group_cycles_ += other.group_cycles_;
  longest_group_cycles_ = std::max(longest_group_cycles_, other.longest_group_cycles_);
  uses_barrier_ |= other.uses_barrier_;
}

uint64_t LaunchClock::modelled_cycles(const hw::Topology& topology, uint32_t local_memory_bytes) const {
  if (groups_ == 0) return 0;
  uint64_t resident = uint64_t{topology.eus_per_subslice} * topology.threads_per_eu / divide_up(threads_, groups_);
  if (uses_barrier_) resident = std::min(resident, kBarriersPerSubslice);
  if (local_memory_bytes != 0) resident = std::min(resident, kLocalMemoryBytesPerSubslice / local_memory_bytes);
  resident = std::max<uint64_t>(resident, 1);

  const uint64_t subslices = std::min<uint64_t>(topology.subslices(), groups_);
  const uint64_t latency_bound = std::max(longest_group_cycles_, divide_up(group_cycles_, resident * subslices));
  const uint64_t issue_bound = divide_up(issue_cycles_, subslices * topology.eus_per_subslice * kPipesPerEu);
  const uint64_t bandwidth_bound = divide_up(lines_, subslices);
  return std::max({latency_bound, issue_bound, bandwidth_bound});
}

}  // namespace cruller::sim::timing
