#include "sim/sampler/texel.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/bits.h"

namespace cruller::sim::sampler {
namespace {

using hw::NumberKind;

constexpr unsigned kAlpha = 3;

template <typename T>
T load(const std::byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// A channel is 8, 16 or 32 aligned bits, or else a part of a 32-bit pixel.
uint32_t load_channel(const std::byte* pixel, unsigned first_bit, unsigned bits) {
  switch (bits) {
    case 8: return load<uint8_t>(pixel + first_bit / 8);
    case 16: return load<uint16_t>(pixel + first_bit / 8);
    case 32: return load<uint32_t>(pixel + first_bit / 8);
    default: return load<uint32_t>(pixel) >> first_bit & low_bits(bits);
  }
}

void store_channel(std::byte* pixel, unsigned first_bit, unsigned bits, uint32_t value) {
  if (bits % 8 == 0) {
    std::memcpy(pixel + first_bit / 8, &value, bits / 8);
    return;
  }
  const auto mask = static_cast<uint32_t>(low_bits(bits) << first_bit);
  const uint32_t merged = (load<uint32_t>(pixel) & ~mask) | (value << first_bit & mask);
  std::memcpy(pixel, &merged, sizeof merged);
}

float srgb_to_linear(uint32_t code) {
  static const auto kTable = [] {
    std::array<float, 256> table{};
    for (unsigned i = 0; i < table.size(); ++i) {
      const double value = i / 255.0;
      table[i] = static_cast<float>(value <= 0.04045 ? value / 12.92 : std::pow((value + 0.055) / 1.055, 2.4));
    }
    return table;
  }();
  return kTable[code];
}

template <NumberKind Kind>
uint32_t widen(uint32_t raw, unsigned bits, unsigned channel) {
  if constexpr (Kind == NumberKind::Uint) return raw;
  if constexpr (Kind == NumberKind::Sint) return static_cast<uint32_t>(sign_extend(raw, bits));
  float value = 0;
  if constexpr (Kind == NumberKind::Float) {
    if (bits == 32) return raw;
    value = static_cast<float>(std::bit_cast<_Float16>(static_cast<uint16_t>(raw)));
  } else if constexpr (Kind == NumberKind::Snorm) {
    value = std::max(-1.0F, static_cast<float>(sign_extend(raw, bits)) / static_cast<float>(low_bits(bits - 1)));
  } else if (Kind == NumberKind::Srgb && channel != kAlpha) {
    value = srgb_to_linear(raw);
  } else {
    value = static_cast<float>(raw) / static_cast<float>(low_bits(bits));
  }
  return std::bit_cast<uint32_t>(value);
}

uint32_t normalize(float value, float lowest, uint64_t scale) {
  if (std::isnan(value)) return 0;
  return static_cast<uint32_t>(std::lrint(double{std::clamp(value, lowest, 1.0F)} * static_cast<double>(scale)));
}

// Values that do not fit are saturated.
uint32_t narrow(uint32_t channel, NumberKind kind, unsigned bits) {
  const auto value = std::bit_cast<float>(channel);
  const auto signed_max = static_cast<int64_t>(low_bits(bits - 1));
  switch (kind) {
    case NumberKind::Uint: return static_cast<uint32_t>(std::min<uint64_t>(channel, low_bits(bits)));
    case NumberKind::Sint:
      return static_cast<uint32_t>(std::clamp(sign_extend(channel, 32), -signed_max - 1, signed_max));
    case NumberKind::Float: return bits == 32 ? channel : float_to_half(value);
    case NumberKind::Snorm: return normalize(value, -1.0F, low_bits(bits - 1));
    default: return normalize(value, 0.0F, low_bits(bits));
  }
}

// The texel's channels that a letter of a format's name feeds.
unsigned channels_fed_by(char letter) {
  if (letter == 'L') return 0b0111;
  if (letter == 'I') return 0b1111;
  return 1U << std::string_view("RGBA").find(letter);
}

}  // namespace

uint16_t float_to_half(float value) { return std::bit_cast<uint16_t>(static_cast<_Float16>(value)); }

template <NumberKind Kind>
Texel TexelCodec::decode_as(const TexelCodec& codec, const std::byte* pixel) {
  Texel texel{0, 0, 0, codec.one_};
  for (unsigned channel = 0; channel < texel.size(); ++channel) {
    const Place place = codec.places_[channel];
    if (place.bits) texel[channel] = widen<Kind>(load_channel(pixel, place.first_bit, place.bits), place.bits, channel);
  }
  return texel;
}

TexelCodec::TexelCodec(const hw::FormatLayout& layout)
    : kind_(layout.kind), one_(layout.is_integer() ? 1 : std::bit_cast<uint32_t>(1.0F)) {
  uint8_t first_bit = 0;
  for (size_t field = 0; field < layout.channels.size(); first_bit += layout.bits[field++]) {
    const unsigned fed = channels_fed_by(layout.channels[field]);
    for (unsigned channel = 0; channel < places_.size(); ++channel) {
      if (fed >> channel & 1) places_[channel] = {first_bit, layout.bits[field]};
    }
  }
  switch (kind_) {
    case NumberKind::Unorm: decode_ = decode_as<NumberKind::Unorm>; break;
    case NumberKind::Snorm: decode_ = decode_as<NumberKind::Snorm>; break;
    case NumberKind::Uint: decode_ = decode_as<NumberKind::Uint>; break;
    case NumberKind::Sint: decode_ = decode_as<NumberKind::Sint>; break;
    case NumberKind::Float: decode_ = decode_as<NumberKind::Float>; break;
    case NumberKind::Srgb: decode_ = decode_as<NumberKind::Srgb>; break;
  }
}

void TexelCodec::encode(const Texel& texel, unsigned mask, std::byte* pixel) const {
  for (unsigned channel = 0; channel < texel.size(); ++channel) {
    const Place place = places_[channel];
    if (place.bits && (mask >> channel & 1)) {
      store_channel(pixel, place.first_bit, place.bits, narrow(texel[channel], kind_, place.bits));
    }
  }
}

Texel TexelCodec::restrict_to_format(const Texel& color) const {
  Texel texel{0, 0, 0, one_};
  for (unsigned channel = 0; channel < texel.size(); ++channel) {
    // Luminance and intensity, which share red's place, take red's value.
    const bool copies_red = places_[0].bits && places_[channel].first_bit == places_[0].first_bit;
    if (places_[channel].bits) texel[channel] = color[copies_red ? 0 : channel];
  }
  return texel;
}

}  // namespace cruller::sim::sampler
