// Three-dimensional regions of linear memory, for rectangle and image transfers on the CPU.
#pragma once

#include <array>
#include <cstddef>
#include <span>

namespace cruller::runtime {

// Bytes in a row, rows, slices.
using Extent = std::array<size_t, 3>;

struct Pitches {
  size_t row = 0;
  size_t slice = 0;

  bool operator==(const Pitches&) const = default;
};

void copy_region(std::byte* target, Pitches target_pitches, const std::byte* source, Pitches source_pitches,
                 const Extent& extent);

// `size` is a multiple of the pattern's.
void fill_bytes(std::byte* target, size_t size, std::span<const std::byte> pattern);

}  // namespace cruller::runtime
