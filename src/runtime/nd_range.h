// The geometry of a launch: its work-groups, and how they are dealt out to walkers.
#pragma once

#include <array>
#include <cstdint>

#include "abi/kernel.h"
#include "hw/platform.h"
#include "src/gen/batch.h"

namespace cruller::runtime {

using GroupSize = std::array<uint32_t, 3>;

// Unused dimensions have an offset of 0 and sizes of 1.
struct NdRange {
  uint32_t dimensions = 1;
  std::array<uint64_t, 3> offset{};
  std::array<uint64_t, 3> global{1, 1, 1};
  GroupSize local{1, 1, 1};

  uint64_t group_count(unsigned dimension) const { return (global[dimension] - 1) / local[dimension] + 1; }
};

uint32_t max_group_size(const hw::Platform& family, const abi::Kernel& kernel);

// The local size when neither the application nor the kernel gives one.
GroupSize choose_local_size(const hw::Platform& family, const abi::Kernel& kernel,
                            const std::array<uint64_t, 3>& global, bool may_be_uneven);

// Goes through the groups of a range, one size of group after another: in each dimension the last group may be
// smaller, so there are up to eight sizes.
class GroupCursor {
 public:
  explicit GroupCursor(const NdRange& range);

  bool is_done() const { return part_ == kParts; }
  const GroupSize& group_size() const { return group_size_; }
  // Of the current size; saturates.
  uint64_t groups_left() const;

  // As many groups as one walker can take, up to `limit`, which is at least 1.
  gen::GroupRange take(uint64_t limit);

 private:
  static constexpr unsigned kParts = 8;
  void enter_part();

  GroupSize local_;
  GroupSize whole_groups_;
  GroupSize edge_size_;
  unsigned part_ = 0;  // A bit for each dimension in which the groups are the smaller ones.
  GroupSize group_size_{};
  gen::GroupRange box_;
  GroupSize next_{};
};

uint64_t group_count(const gen::GroupRange& range);

}  // namespace cruller::runtime
