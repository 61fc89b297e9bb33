#pragma once

#include "hw/platform.h"

namespace cruller::sim {

// Whether bit 6 of a tiled surface's addresses is flipped by bit 9, and in X tiles by bit 10 too. Ivy Bridge and
// Haswell do so when they have two equal memory channels, as the simulated ones have.
// Source: Haswell PRM vol. 5, Address Swizzling; i915, detect_bit_6_swizzle().
constexpr bool swizzles_tiles(const hw::Platform& platform) { return platform.isa < hw::Isa::Gen8 && platform.has_llc; }

}  // namespace cruller::sim
