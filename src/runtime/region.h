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

// What a buffer is filled with.
struct Pattern {
  std::array<std::byte, 128> storage{};
  size_t size = 0;

  std::span<const std::byte> bytes() const { return {storage.data(), size}; }
};

// A region's place in a buffer or in the application's memory.
struct Placement {
  size_t offset = 0;
  Pitches pitches;
};

// From the region's first byte to just past its last.
size_t span_bytes(Pitches pitches, const Extent& extent);

// Whether two regions of one allocation share a byte.
bool regions_overlap(const Placement& a, const Placement& b, const Extent& extent);

void copy_region(std::byte* target, Pitches target_pitches, const std::byte* source, Pitches source_pitches,
                 const Extent& extent);

// `size` is a multiple of the pattern's.
void fill_bytes(std::byte* target, size_t size, std::span<const std::byte> pattern);

}  // namespace cruller::runtime
