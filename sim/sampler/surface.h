// An image surface as one unit sees it: where its pixels lie, and what they mean.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "hw/state.h"
#include "hw/surface_formats.h"
#include "sim/memory/address_space.h"
#include "sim/sampler/texel.h"

namespace cruller::sim::sampler {

using SurfaceState = hw::Packed<hw::RenderSurfaceState>;

// As messages give them: u, v and r. The array index follows the last dimension.
using Coordinates = std::array<uint32_t, 3>;

// The 64-byte lines that the current message has touched, with repeats.
using TouchedLines = std::vector<uint64_t>;

class Surface {
 public:
  // Throws a Violation if the state breaks a rule. `lines` may be null.
  Surface(const SurfaceState& state, bool swizzles, AddressSpace& memory, Access access, TouchedLines* lines);

  hw::RenderSurfaceState::Type type() const { return type_; }
  const hw::FormatLayout& layout() const { return layout_; }
  const TexelCodec& codec() const { return codec_; }
  unsigned dimensions() const { return dimensions_; }  // The array index aside.
  bool is_array() const { return is_array_; }
  uint32_t size(unsigned axis) const { return size_[axis]; }

  // Null outside the surface. Coordinates that the surface does not have are ignored.
  std::byte* pixel(const Coordinates& at);
  // For media blocks, which count columns in bytes.
  std::byte* bytes(uint32_t column, uint32_t row, unsigned count);

  // What a thread gets for a texel of the surface.
  Texel select_channels(const Texel& texel) const;
  // Stores the channels of a thread that are in `mask`; bit 0 is red.
  void store(const Texel& color, unsigned mask, std::byte* pixel) const;

 private:
  void read_geometry(const SurfaceState& state);
  void check_geometry(const SurfaceState& state) const;
  uint64_t offset_of(uint64_t column, uint64_t row) const;
  std::byte* host_bytes(uint64_t offset, unsigned count);

  hw::RenderSurfaceState::Type type_;
  const hw::FormatLayout& layout_;
  TexelCodec codec_;
  unsigned pixel_bytes_;
  std::array<uint8_t, 4> selects_;
  hw::RenderSurfaceState::Tiling tiling_ = hw::RenderSurfaceState::Linear;
  unsigned dimensions_ = 1;
  bool is_array_ = false;
  Coordinates size_{1, 1, 1};
  // How far one step along each coordinate goes. Zero in both for one that is ignored.
  std::array<uint64_t, 3> column_steps_{};
  std::array<uint64_t, 3> row_steps_{};
  uint64_t first_column_ = 0;
  uint64_t first_row_ = 0;
  uint64_t pitch_;
  uint64_t base_;
  bool swizzles_;

  AddressSpace& memory_;
  Access access_;
  Span span_;
  TouchedLines* lines_;
};

}  // namespace cruller::sim::sampler
