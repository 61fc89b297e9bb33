// The sampler proper: from a position to a filtered texel.
#pragma once

#include <array>
#include <cstdint>

#include "hw/state.h"
#include "sim/sampler/surface.h"
#include "sim/sampler/texel.h"

namespace cruller::sim::sampler {

struct Filter {
  // Throws a Violation for a filter that is not simulated.
  explicit Filter(const hw::Packed<hw::SamplerState>& state);

  bool is_linear;
  bool is_normalized;
  std::array<hw::SamplerState::AddressMode, 3> address_modes;
  std::array<bool, 3> rounds;  // Positions are rounded, and not truncated, to fixed point.
  Texel border{};
};

// `offsets` are whole texels. Channel selects are not applied.
Texel sample(Surface& surface, const Filter& filter, const std::array<float, 3>& position,
             const std::array<int32_t, 3>& offsets);

}  // namespace cruller::sim::sampler
