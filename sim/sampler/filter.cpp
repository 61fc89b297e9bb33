#include "sim/sampler/filter.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "sim/rules/violation.h"

namespace cruller::sim::sampler {
namespace {

using State = hw::SamplerState;

// Positions, and so filter weights, have 8 bits below the texel.
// Source: Mesa 24.3, subTexelPrecisionBits in vulkan_hasvk/anv_device.c.
constexpr int kFractionBits = 8;
constexpr int64_t kTexelUnits = 1 << kFractionBits;
constexpr float kFarthestTexel = 0x1p32F;
// A position this little below zero loses its sign, and so picks texel 0 in place of the border.
// Source: IGC's "snap" workaround in BiFModule/Implementation/images.cl; the bound is Beignet's, in ocl_image.cl.
constexpr float kLostNegative = -0x1p-20F;
constexpr uint32_t kBorder = ~0U;  // Outside every surface.

int64_t to_fixed_point(float texels, bool rounds) {
  if (std::isnan(texels) || (texels < 0 && texels > kLostNegative)) return 0;
  const double units = double{std::clamp(texels, -kFarthestTexel, kFarthestTexel)} * kTexelUnits + (rounds ? 0.5 : 0);
  const auto truncated = static_cast<int64_t>(units);
  return truncated - (static_cast<double>(truncated) > units);
}

int64_t modulo(int64_t value, int64_t period) { return (value % period + period) % period; }

uint32_t apply_address_mode(int64_t index, int64_t size, State::AddressMode mode) {
  if (index >= 0 && index < size) return static_cast<uint32_t>(index);
  switch (mode) {
    case State::Wrap: return static_cast<uint32_t>(modulo(index, size));
    case State::Mirror: {
      const int64_t place = modulo(index, 2 * size);
      return static_cast<uint32_t>(place < size ? place : 2 * size - 1 - place);
    }
    case State::Clamp: return static_cast<uint32_t>(std::clamp<int64_t>(index, 0, size - 1));
    case State::MirrorOnce: return static_cast<uint32_t>(std::min(index < 0 ? -1 - index : index, size - 1));
    case State::ClampBorder: return kBorder;
    default: throw Violation(kUnsupported, "a sampler has address mode " + std::to_string(mode));
  }
}

uint32_t array_layer(float position, uint32_t layers) {
  if (!(position > 0)) return 0;
  return static_cast<uint32_t>(std::lrint(std::min(position, static_cast<float>(layers - 1))));
}

// Unlike `ld`, filtering flushes denormal floats. Source: IGC, __flush_denormals() in images.cl.
uint32_t flush_denormal(uint32_t bits) { return bits & 0x7f800000 ? bits : bits & 0x80000000; }

Texel fetch(Surface& surface, const Filter& filter, const Coordinates& at) {
  const std::byte* pixel = surface.pixel(at);
  Texel texel = pixel ? surface.codec().decode(pixel) : surface.codec().restrict_to_format(filter.border);
  if (surface.layout().kind == hw::NumberKind::Float) std::ranges::transform(texel, texel.begin(), flush_denormal);
  return texel;
}

}  // namespace

// With no mip levels, every sample magnifies.
Filter::Filter(const hw::Packed<State>& state)
    : is_linear(state.get(State::kMagModeFilter) == State::Linear),
      is_normalized(!state.get(State::kNonNormalizedCoordinateEnable)),
      address_modes{static_cast<State::AddressMode>(state.get(State::kTcxAddressControlMode)),
                    static_cast<State::AddressMode>(state.get(State::kTcyAddressControlMode)),
                    static_cast<State::AddressMode>(state.get(State::kTczAddressControlMode))},
      rounds{state.get(State::kUAddressMagFilterRoundingEnable) != 0,
             state.get(State::kVAddressMagFilterRoundingEnable) != 0,
             state.get(State::kRAddressMagFilterRoundingEnable) != 0} {
  if (state.get(State::kMagModeFilter) > State::Linear || state.get(State::kSamplerDisable) ||
      state.get(State::kTextureBorderColorMode)) {
    throw Violation(kUnsupported, "a sampler is anisotropic or disabled, or has a Direct3D 9 border colour");
  }
}

Texel sample(Surface& surface, const Filter& filter, const std::array<float, 3>& position,
             const std::array<int32_t, 3>& offsets) {
  if (surface.type() == hw::RenderSurfaceState::Null) return {};
  const bool blends = filter.is_linear && !surface.layout().is_integer();
  Coordinates low{};
  Coordinates high{};
  std::array<float, 3> fractions{};
  unsigned blended_axes = 0;
  for (unsigned axis = 0; axis < surface.dimensions(); ++axis) {
    const uint32_t size = surface.size(axis);
    const float texels = filter.is_normalized ? position[axis] * static_cast<float>(size) : position[axis];
    const int64_t fixed = to_fixed_point(texels, filter.rounds[axis]) - (blends ? kTexelUnits / 2 : 0);
    const int64_t index = (fixed >> kFractionBits) + offsets[axis];
    low[axis] = apply_address_mode(index, size, filter.address_modes[axis]);
    if (const int64_t fraction = fixed & (kTexelUnits - 1); blends && fraction) {
      high[axis] = apply_address_mode(index + 1, size, filter.address_modes[axis]);
      fractions[axis] = static_cast<float>(fraction) / kTexelUnits;
      blended_axes |= 1U << axis;
    }
  }
  if (const unsigned axis = surface.dimensions(); surface.is_array()) {
    low[axis] = array_layer(position[axis], surface.size(axis));
  }
  if (!blended_axes) return fetch(surface, filter, low);

  std::array<double, 4> sum{};
  for (unsigned corner = 0; corner <= blended_axes; ++corner) {
    if (corner & ~blended_axes) continue;
    Coordinates at{};
    double weight = 1;
    for (unsigned axis = 0; axis < at.size(); ++axis) {
      const bool is_high = corner >> axis & 1;
      at[axis] = is_high ? high[axis] : low[axis];
      weight *= is_high ? fractions[axis] : 1 - fractions[axis];
    }
    const auto color = std::bit_cast<std::array<float, 4>>(fetch(surface, filter, at));
    for (unsigned channel = 0; channel < sum.size(); ++channel) sum[channel] += weight * color[channel];
  }
  Texel result;
  std::ranges::transform(sum, result.begin(), [](double value) { return std::bit_cast<uint32_t>(float(value)); });
  return result;
}

}  // namespace cruller::sim::sampler
