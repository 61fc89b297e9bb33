// Converts between a pixel in memory and the four 32-bit channels that a thread sees.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "hw/surface_formats.h"

namespace cruller::sim::sampler {

// Red, green, blue and alpha: integers for an integer format, and otherwise the bits of floats.
using Texel = std::array<uint32_t, 4>;

class TexelCodec {
 public:
  explicit TexelCodec(const hw::FormatLayout& layout);

  Texel decode(const std::byte* pixel) const { return decode_(*this, pixel); }
  // Only the channels in `mask` are stored; bit 0 is red.
  void encode(const Texel& texel, unsigned mask, std::byte* pixel) const;

  // A colour as this format would return it: channels that it lacks are zero, or one for alpha.
  Texel restrict_to_format(const Texel& color) const;
  uint32_t one() const { return one_; }

 private:
  // Where a channel of the texel lies in the pixel.
  struct Place {
    uint8_t first_bit = 0;
    uint8_t bits = 0;  // Zero if the format lacks the channel.
  };

  template <hw::NumberKind Kind>
  static Texel decode_as(const TexelCodec& codec, const std::byte* pixel);

  std::array<Place, 4> places_{};
  hw::NumberKind kind_;
  uint32_t one_;
  Texel (*decode_)(const TexelCodec&, const std::byte*) = nullptr;
};

// Rounds to nearest even.
uint16_t float_to_half(float value);

}  // namespace cruller::sim::sampler
