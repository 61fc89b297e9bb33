#include "src/runtime/region.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace cruller::runtime {

size_t span_bytes(Pitches pitches, const Extent& extent) {
  return (extent[2] - 1) * pitches.slice + (extent[1] - 1) * pitches.row + extent[0];
}

bool regions_overlap(const Placement& a, const Placement& b, const Extent& extent) {
  if (a.offset + span_bytes(a.pitches, extent) <= b.offset) return false;
  if (b.offset + span_bytes(b.pitches, extent) <= a.offset) return false;
  // Each region's rows are in rising order, so they can be merged.
  const auto start = [&](const Placement& p, size_t row) {
    return p.offset + row / extent[1] * p.pitches.slice + row % extent[1] * p.pitches.row;
  };
  const size_t rows = extent[1] * extent[2];
  for (size_t row_a = 0, row_b = 0; row_a < rows && row_b < rows;) {
    if (start(a, row_a) + extent[0] <= start(b, row_b)) {
      ++row_a;
    } else if (start(b, row_b) + extent[0] <= start(a, row_a)) {
      ++row_b;
    } else {
      return true;
    }
  }
  return false;
}

void copy_region(std::byte* target, Pitches target_pitches, const std::byte* source, Pitches source_pitches,
                 const Extent& extent) {
  // The application may read a buffer into the very memory that the buffer uses.
  if (target == source && target_pitches == source_pitches) return;
  auto [run, rows, slices] = extent;
  if (target_pitches.row == run && source_pitches.row == run) {
    run *= std::exchange(rows, 1);
    if (target_pitches.slice == run && source_pitches.slice == run) run *= std::exchange(slices, 1);
  }
  for (size_t z = 0; z < slices; ++z) {
    for (size_t y = 0; y < rows; ++y) {
      std::memmove(target + z * target_pitches.slice + y * target_pitches.row,
                   source + z * source_pitches.slice + y * source_pitches.row, run);
    }
  }
}

void fill_bytes(std::byte* target, size_t size, std::span<const std::byte> pattern) {
  if (size == 0) return;
  if (std::ranges::all_of(pattern, [&](std::byte byte) { return byte == pattern[0]; })) {
    std::memset(target, static_cast<int>(pattern[0]), size);
    return;
  }
  // Doubles what is filled, until the source would no longer stay in the first-level cache.
  constexpr size_t kLargestStep = 8192;
  std::ranges::copy(pattern, target);
  for (size_t filled = pattern.size(), step = filled; filled < size;) {
    std::memcpy(target + filled, target, std::min(step, size - filled));
    filled += step;
    if (filled <= kLargestStep) step = filled;
  }
}

}  // namespace cruller::runtime
