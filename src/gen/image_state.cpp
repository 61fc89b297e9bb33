#include "src/gen/image_state.h"

#include <algorithm>

#include "abi/sampler.h"
#include "base/bits.h"
#include "hw/state.h"

namespace cruller::gen {
namespace {

using Surface = hw::RenderSurfaceState;
using Sampler = hw::SamplerState;

constexpr unsigned kAlignFourRows = 1;
constexpr unsigned kNoMipTail = 15;

// 1D images are 2D surfaces, one row high. Those are laid out alike on every generation, and the manuals allow
// unnormalised coordinates on them (Broxton PRM vol. 2c, SAMPLER_STATE).
void set_shape(hw::Packed<Surface>& state, const ImageLayout& layout) {
  if (layout.type == CL_MEM_OBJECT_IMAGE1D_BUFFER) {
    state.set(Surface::kSurfaceType, Surface::Buffer).set(Surface::kSurfacePitch, layout.pixel_bytes - 1);
    hw::set_buffer_elements(state, layout.extent[0]);
    return;
  }
  const bool is_array = layout.type == CL_MEM_OBJECT_IMAGE1D_ARRAY || layout.type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
  const bool is_3d = layout.type == CL_MEM_OBJECT_IMAGE3D;
  state.set(Surface::kSurfaceType, is_3d ? Surface::Surface3d : Surface::Surface2d)
      .set(Surface::kSurfaceArray, is_array)
      .set(Surface::kWidth, layout.extent[0] - 1)
      .set(Surface::kHeight, layout.extent[1] - 1)
      .set(Surface::kDepth, layout.extent[2] - 1)
      .set(Surface::kRenderTargetViewExtent, layout.extent[2] - 1)
      .set(Surface::kSurfacePitch, layout.row_pitch - 1)
      .set(Surface::kSurfaceArraySpacing, is_array)  // No room for mip levels.
      .set(Surface::kSurfaceQpitch, is_array || is_3d ? layout.slice_rows / 4 : 0)
      .set(Surface::kMipTailStartLod, kNoMipTail);
}

// Media block messages take the width to be in dwords, whatever the format (NEO 24.35, image_surface_state.h).
void set_width_in_dwords(hw::Packed<Surface>& state, const ImageLayout& layout) {
  constexpr size_t kMaxWidth = 16384;
  state.set(Surface::kWidth, std::min(divide_up<size_t>(layout.extent[0] * layout.pixel_bytes, 4), kMaxWidth) - 1);
}

void set_tiling(hw::Packed<Surface>& state, Tiling tiling) {
  state.set(Surface::kTiledSurface, tiling != Tiling::Linear)
      .set(Surface::kTileWalk, tiling == Tiling::Y)
      .set(Surface::kTileMode, tiling == Tiling::Linear ? Surface::Linear
                               : tiling == Tiling::X    ? Surface::XMajor
                                                        : Surface::YMajor)
      .set(Surface::kSurfaceVerticalAlignment, kAlignFourRows)
      .set(Surface::kSurfaceHorizontalAlignment, state.isa() >= hw::Isa::Gen8);  // Four pixels, either way.
}

// Selecting a channel that the format lacks is undefined (Broxton PRM vol. 2c), and on Broadwell a missing alpha is
// wrong at the border (its vol. 15).
void set_channels(hw::Packed<Surface>& state, const ImageSurface& surface) {
  const auto select = [&](const char* letters, Surface::Channel present, Surface::Channel absent) {
    return surface.format.channels.find_first_of(letters) != std::string_view::npos ? present : absent;
  };
  state.set(Surface::kShaderChannelSelectRed, select("RLI", Surface::Red, Surface::Zero))
      .set(Surface::kShaderChannelSelectGreen, select("GLI", Surface::Green, Surface::Zero))
      .set(Surface::kShaderChannelSelectBlue, select("BLI", Surface::Blue, Surface::Zero))
      .set(Surface::kShaderChannelSelectAlpha,
           select("AI", Surface::Alpha, surface.is_written ? Surface::Alpha : Surface::One));
}

Sampler::AddressMode address_mode(uint32_t bits) {
  // Repeating needs normalised coordinates, in OpenCL and in hardware.
  const bool may_repeat = bits & abi::kNormalizedCoordinates;
  switch (bits & abi::kAddressModeMask) {
    case abi::kAddressClampToEdge: return Sampler::Clamp;
    case abi::kAddressRepeat: return may_repeat ? Sampler::Wrap : Sampler::Clamp;
    case abi::kAddressMirroredRepeat: return may_repeat ? Sampler::Mirror : Sampler::Clamp;
    default: return Sampler::ClampBorder;
  }
}

}  // namespace

void write_image_state(hw::Isa isa, const ImageSurface& surface, uint32_t mocs, std::byte* out) {
  hw::Packed<Surface> state(isa);
  state.set(Surface::kSurfaceFormat, surface.format.format)
      .set(Surface::kSurfaceBaseAddress, surface.address)
      .set(Surface::kMocs, mocs);
  set_shape(state, surface.layout);
  if (surface.is_for_blocks) set_width_in_dwords(state, surface.layout);
  set_tiling(state, surface.layout.tiling);
  set_channels(state, surface);
  state.write(out);
}

void write_sampler_state(hw::Isa isa, uint32_t bits, uint32_t border_offset, std::byte* out) {
  constexpr unsigned kOpenGlLodClamp = 2;
  const bool is_linear = bits & abi::kFilterLinear;
  const Sampler::Filter filter = is_linear ? Sampler::Linear : Sampler::Nearest;
  const Sampler::AddressMode mode = address_mode(bits);
  hw::Packed<Sampler> state(isa);
  state.set(Sampler::kMinModeFilter, filter)
      .set(Sampler::kMagModeFilter, filter)
      .set(Sampler::kLodPreclampEnable, 1)
      .set(Sampler::kLodPreclampMode, kOpenGlLodClamp)
      .set(Sampler::kBorderColorPointer, border_offset)
      .set(Sampler::kTcxAddressControlMode, mode)
      .set(Sampler::kTcyAddressControlMode, mode)
      .set(Sampler::kTczAddressControlMode, mode)
      .set(Sampler::kNonNormalizedCoordinateEnable, !(bits & abi::kNormalizedCoordinates));
  // Rounding the position would move the boundary between two nearest pixels.
  for (const auto& rounding : {Sampler::kUAddressMinFilterRoundingEnable, Sampler::kUAddressMagFilterRoundingEnable,
                               Sampler::kVAddressMinFilterRoundingEnable, Sampler::kVAddressMagFilterRoundingEnable,
                               Sampler::kRAddressMinFilterRoundingEnable, Sampler::kRAddressMagFilterRoundingEnable}) {
    state.set(rounding, is_linear);
  }
  state.write(out);
}

}  // namespace cruller::gen
