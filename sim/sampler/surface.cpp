#include "sim/sampler/surface.h"

#include <algorithm>
#include <string>

#include "base/bits.h"
#include "sim/rules/violation.h"

namespace cruller::sim::sampler {
namespace {

using State = hw::RenderSurfaceState;
using std::to_string;

constexpr std::string_view kStateManual = "Broxton PRM vol. 2c, RENDER_SURFACE_STATE";
constexpr Rule kSurfaceAlignment{"surface-alignment", kStateManual};
constexpr Rule kSurfacePitch{"surface-pitch", kStateManual};
constexpr Rule kSurfaceShape{"surface-shape", kStateManual};

constexpr unsigned kTileBytes = 4096;
constexpr unsigned kLineBytes = 64;

const hw::FormatLayout& layout_of(const SurfaceState& state) {
  // A null surface has no pixels, and reads as zero in all four channels.
  if (state.get(State::kSurfaceType) == State::Null) return *hw::find_layout(hw::SurfaceFormat::R32G32B32A32Uint);
  const uint64_t format = state.get(State::kSurfaceFormat);
  const hw::FormatLayout* layout = hw::find_layout(static_cast<hw::SurfaceFormat>(format));
  if (!layout) throw Violation(kUnsupported, "an image has surface format " + to_string(format));
  return *layout;
}

std::array<uint8_t, 4> selects_of(const SurfaceState& state) {
  if (!State::kShaderChannelSelectRed.exists(state.isa()) || state.get(State::kSurfaceType) == State::Null) {
    return {State::Red, State::Green, State::Blue, State::Alpha};
  }
  const auto get = [&](const auto& field) { return static_cast<uint8_t>(state.get(field)); };
  return {get(State::kShaderChannelSelectRed), get(State::kShaderChannelSelectGreen),
          get(State::kShaderChannelSelectBlue), get(State::kShaderChannelSelectAlpha)};
}

State::Tiling tiling_of(const SurfaceState& state) {
  if (State::kTileMode.exists(state.isa())) return static_cast<State::Tiling>(state.get(State::kTileMode));
  if (!state.get(State::kTiledSurface)) return State::Linear;
  return state.get(State::kTileWalk) ? State::YMajor : State::XMajor;
}

unsigned tile_width_bytes(State::Tiling tiling) { return tiling == State::XMajor ? 512 : 128; }
unsigned tile_rows(State::Tiling tiling) { return kTileBytes / tile_width_bytes(tiling); }
uint64_t vertical_alignment(const SurfaceState& state) { return 2U << state.get(State::kSurfaceVerticalAlignment); }

// From one slice to the next: rows, but pixels for a 1D array from Gen9 on.
// Source: Mesa 24.3, isl_calc_array_pitch_el_rows_gfx4_2d() and isl_get_qpitch().
uint64_t slice_spacing(const SurfaceState& state) {
  const uint64_t height = state.get(State::kHeight) + 1;
  const uint64_t alignment = vertical_alignment(state);
  const uint64_t rows = align_up(height, alignment);
  if (state.get(State::kSurfaceType) == State::Surface3d && state.isa() < hw::Isa::Gen9) return rows;
  if (State::kSurfaceQpitch.exists(state.isa())) return state.get(State::kSurfaceQpitch) * 4;
  if (state.get(State::kSurfaceArraySpacing)) return rows;
  return rows + align_up(std::max<uint64_t>(height / 2, 1), alignment) + 12 * alignment;  // Room for every mip level.
}

void check_supported(const SurfaceState& state) {
  const auto refuse = [](bool found, const char* what) {
    if (found) throw Violation(kUnsupported, std::string("an image surface ") + what);
  };
  const uint64_t type = state.get(State::kSurfaceType);
  refuse(type > State::Surface3d && type != State::Buffer, "is a cube or a structured buffer");
  refuse(state.get(State::kMipCountLod) || state.get(State::kSurfaceMinLod), "has mip levels");
  refuse(state.get(State::kNumberOfMultisamples), "is multisampled");
  refuse(state.get(State::kVerticalLineStride), "is interlaced");
  refuse(tiling_of(state) == State::WMajor, "is W-tiled");
}

}  // namespace

Surface::Surface(const SurfaceState& state, bool swizzles, AddressSpace& memory, Access access, TouchedLines* lines)
    : type_(static_cast<State::Type>(state.get(State::kSurfaceType))),
      layout_(layout_of(state)),
      codec_(layout_),
      pixel_bytes_(layout_.pixel_bytes()),
      selects_(selects_of(state)),
      pitch_(state.get(State::kSurfacePitch) + 1),
      base_(state.get(State::kSurfaceBaseAddress)),
      swizzles_(swizzles),
      memory_(memory),
      access_(access),
      lines_(lines) {
  if (type_ == State::Null) {
    size_[0] = 0;
    return;
  }
  check_supported(state);
  read_geometry(state);
  check_geometry(state);

  uint64_t last_column = first_column_;
  uint64_t last_row = first_row_;
  for (unsigned axis = 0; axis < size_.size(); ++axis) {
    last_column += column_steps_[axis] * (size_[axis] - 1);
    last_row += row_steps_[axis] * (size_[axis] - 1);
  }
  const uint64_t end = offset_of(last_column, last_row) + pixel_bytes_;
  span_ = memory.range(base_, tiling_ == State::Linear ? end : align_up(end, kTileBytes), access);
}

void Surface::read_geometry(const SurfaceState& state) {
  tiling_ = tiling_of(state);
  if (type_ == State::Buffer) {
    size_[0] = static_cast<uint32_t>(hw::buffer_elements(state));
    column_steps_[0] = pitch_;
    return;
  }
  dimensions_ = type_ - State::Surface1d + 1;
  is_array_ = state.get(State::kSurfaceArray) != 0;
  size_[0] = static_cast<uint32_t>(state.get(State::kWidth) + 1);
  column_steps_[0] = pixel_bytes_;
  if (dimensions_ > 1) {
    size_[1] = static_cast<uint32_t>(state.get(State::kHeight) + 1);
    row_steps_[1] = 1;
  }
  first_column_ = state.get(State::kXOffset) * 4 * pixel_bytes_;
  first_row_ = state.get(State::kYOffset) * (state.isa() < hw::Isa::Gen8 ? 2 : 4);
  if (!is_array_ && dimensions_ < 3) return;

  const unsigned axis = std::min(dimensions_, 2U);
  size_[axis] = static_cast<uint32_t>(state.get(State::kDepth) + 1);
  if (dimensions_ == 1 && state.isa() >= hw::Isa::Gen9) {
    column_steps_[axis] = slice_spacing(state) * pixel_bytes_;
  } else {
    row_steps_[axis] = slice_spacing(state);
  }
  first_column_ += state.get(State::kMinimumArrayElement) * column_steps_[axis];
  first_row_ += state.get(State::kMinimumArrayElement) * row_steps_[axis];
}

void Surface::check_geometry(const SurfaceState& state) const {
  if (tiling_ != State::Linear) {
    if (type_ == State::Buffer) throw Violation(kSurfaceShape, "a buffer surface is tiled");
    if (base_ % kTileBytes) throw Violation(kSurfaceAlignment, "a tiled surface does not start on a page");
    if (pitch_ % tile_width_bytes(tiling_)) {
      throw Violation(kSurfacePitch, "a pitch of " + to_string(pitch_) + " bytes is not a whole number of tiles");
    }
  }
  if (is_write(access_) && (base_ % pixel_bytes_ || (dimensions_ > 1 && pitch_ % pixel_bytes_))) {
    throw Violation(kSurfaceAlignment, "the base or pitch of a written surface is not a multiple of its pixel's size");
  }
  if (type_ == State::Buffer) return;
  if (is_array_ ? dimensions_ == 3 : dimensions_ < 3 && state.get(State::kDepth) != 0) {
    throw Violation(kSurfaceShape, "the array bit disagrees with the surface's type or depth");
  }
  if (dimensions_ > 1 && size_[2] > 1) {
    const bool whole_tiles = dimensions_ == 3 && tiling_ != State::Linear && state.isa() >= hw::Isa::Gen9;
    const uint64_t unit = whole_tiles ? tile_rows(tiling_) : vertical_alignment(state);
    if (row_steps_[2] < size_[1] || row_steps_[2] % unit) {
      throw Violation(kSurfacePitch, "slices of " + to_string(size_[1]) + " rows lie " + to_string(row_steps_[2]) +
                                         " rows apart, which must be enough and a multiple of " + to_string(unit));
    }
  }
}

// Tiles are pages, in rows. An X tile is 8 rows of 512 bytes; a Y tile is 8 columns of 32 rows of 16 bytes.
// Source: Broadwell PRM vol. 5, Address Tiling Function.
uint64_t Surface::offset_of(uint64_t column, uint64_t row) const {
  switch (tiling_) {
    case State::XMajor: return row / 8 * pitch_ * 8 + column / 512 * kTileBytes + row % 8 * 512 + column % 512;
    case State::YMajor: return row / 32 * pitch_ * 32 + column / 16 * 512 + row % 32 * 16 + column % 16;
    default: return row * pitch_ + column;
  }
}

std::byte* Surface::host_bytes(uint64_t offset, unsigned count) {
  if (swizzles_ && tiling_ != State::Linear)
    offset ^= (offset >> 3 ^ (tiling_ == State::XMajor ? offset >> 4 : 0)) & 64;
  const uint64_t address = base_ + offset;
  if (lines_) lines_->push_back(address / kLineBytes);
  return span_.contains(address, count) ? span_.at(address) : memory_.bytes(address, count, access_);
}

std::byte* Surface::pixel(const Coordinates& at) {
  uint64_t column = first_column_;
  uint64_t row = first_row_;
  for (unsigned axis = 0; axis < dimensions_ + is_array_; ++axis) {
    if (at[axis] >= size_[axis]) return nullptr;
    column += at[axis] * column_steps_[axis];
    row += at[axis] * row_steps_[axis];
  }
  return host_bytes(offset_of(column, row), pixel_bytes_);
}

std::byte* Surface::bytes(uint32_t column, uint32_t row, unsigned count) {
  return host_bytes(offset_of(first_column_ + column, first_row_ + row), count);
}

Texel Surface::select_channels(const Texel& texel) const {
  const std::array<uint32_t, 8> choices{0, codec_.one(), 0, 0, texel[0], texel[1], texel[2], texel[3]};
  return {choices[selects_[0]], choices[selects_[1]], choices[selects_[2]], choices[selects_[3]]};
}

// Each select names the surface's channel that a thread's channel goes to; the first to name one wins.
void Surface::store(const Texel& color, unsigned mask, std::byte* pixel) const {
  Texel texel{};
  unsigned stored = 0;
  for (unsigned channel = 0; channel < color.size(); ++channel) {
    if (!(mask >> channel & 1) || selects_[channel] < State::Red) continue;
    const unsigned target = selects_[channel] - State::Red;
    if (!(stored >> target & 1)) texel[target] = color[channel];
    stored |= 1U << target;
  }
  codec_.encode(texel, stored, pixel);
}

}  // namespace cruller::sim::sampler
