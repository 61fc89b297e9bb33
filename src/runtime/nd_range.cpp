#include "src/runtime/nd_range.h"

#include <algorithm>

#include "base/bits.h"
#include "src/runtime/device.h"

namespace cruller::runtime {
namespace {

// The largest size up to `limit` that divides `extent`, preferring one that fills whole hardware threads.
uint32_t best_divisor(uint64_t extent, uint32_t limit, uint32_t simd_width) {
  if (extent <= limit) return extent;
  if (extent % simd_width == 0) {
    for (uint32_t size = limit - limit % simd_width; size != 0; size -= simd_width) {
      if (extent % size == 0) return size;
    }
  }
  uint32_t size = limit;
  while (extent % size != 0) --size;
  return size;
}

bool uses_images(const abi::Kernel& kernel) {
  return std::ranges::any_of(kernel.arguments,
                             [](const abi::Argument& a) { return a.kind == abi::ArgumentKind::Image; });
}

}  // namespace

uint32_t max_group_size(const hw::Platform& family, const abi::Kernel& kernel) {
  return std::min<uint32_t>(kMaxGroupSize, kernel.code.simd_width * family.max_group_threads);
}

GroupSize choose_local_size(const hw::Platform& family, const abi::Kernel& kernel,
                            const std::array<uint64_t, 3>& global, bool may_be_uneven) {
  const uint32_t simd_width = kernel.code.simd_width;
  const uint32_t limit = max_group_size(family, kernel);
  // Buffers are usually rows, which suit wide groups. Images are tiled, which suits square ones.
  const bool is_tiled = global[1] > 1 && uses_images(kernel);
  const uint32_t width_limit = is_tiled ? std::max(simd_width, 16U) : limit;
  const GroupSize steps{simd_width, is_tiled && limit >= 4 * width_limit ? 4U : 1U, 1};

  GroupSize size{};
  uint32_t items = 1;
  for (unsigned d = 0; d < 3; ++d) {
    size[d] = best_divisor(global[d], d == 0 ? width_limit : limit / items, steps[d]);
    items *= size[d];
  }
  // A size with no good divisor, such as a prime, would leave most lanes idle.
  const uint32_t lanes = align_up(items, simd_width);
  if (may_be_uneven && items * 4 < lanes * 3 && global[0] > width_limit) return {width_limit, 1, 1};
  return size;
}

uint64_t group_count(const gen::GroupRange& range) {
  uint64_t count = 1;
  for (unsigned d = 0; d < 3; ++d) {
    if (__builtin_mul_overflow(count, range.end[d] - range.first[d], &count)) return UINT64_MAX;
  }
  return count;
}

GroupCursor::GroupCursor(const NdRange& range) : local_(range.local) {
  for (unsigned d = 0; d < 3; ++d) {
    whole_groups_[d] = range.global[d] / local_[d];
    edge_size_[d] = range.global[d] % local_[d];
  }
  enter_part();
}

// Moves on from part_ to the first part that has groups.
void GroupCursor::enter_part() {
  if (part_ != 0 && edge_size_ == GroupSize{}) part_ = kParts;
  for (; part_ < kParts; ++part_) {
    for (unsigned d = 0; d < 3; ++d) {
      const bool is_edge = (part_ >> d & 1) != 0;
      group_size_[d] = is_edge ? edge_size_[d] : local_[d];
      box_.first[d] = is_edge ? whole_groups_[d] : 0;
      box_.end[d] = whole_groups_[d] + (is_edge && edge_size_[d] != 0 ? 1 : 0);
    }
    next_ = box_.first;
    if (group_count(box_) != 0) return;
  }
}

uint64_t GroupCursor::groups_left() const {
  uint64_t done = 0;
  for (unsigned d = 3; d-- > 0;) done = done * (box_.end[d] - box_.first[d]) + (next_[d] - box_.first[d]);
  return group_count(box_) - done;
}

gen::GroupRange GroupCursor::take(uint64_t limit) {
  gen::GroupRange range{next_, {next_[0] + 1, next_[1] + 1, next_[2] + 1}};
  // A walker grows into the next dimension only when it spans this one from 0.
  unsigned d = 0;
  for (;; ++d) {
    range.end[d] = next_[d] + std::min<uint64_t>(limit, box_.end[d] - next_[d]);
    if (d == 2 || next_[d] != 0 || range.end[d] != box_.end[d]) break;
    limit /= box_.end[d];
  }
  next_[d] = range.end[d];
  for (; d < 2 && next_[d] == box_.end[d]; ++d) {
    next_[d] = box_.first[d];
    ++next_[d + 1];
  }
  if (next_[2] == box_.end[2]) {
    ++part_;
    enter_part();
  }
  return range;
}

}  // namespace cruller::runtime
