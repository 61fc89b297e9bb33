// Moves and changes of type. Source: Ivy Bridge PRM vol4 part3, 2.4 Type Conversion.
#include <cmath>
#include <limits>

#include "sim/eu/lanes.h"
#include "sim/eu/operations.h"

namespace cruller::sim::eu {
namespace {

using isa::Type;

template <typename From, typename To>
To cast(From value) {
  return static_cast<To>(value);
}

// The host converts unsigned integers with a subtraction, which gives -0 when rounding down.
template <typename From, typename To>
To unsigned_to_float(From value) {
  return std::abs(static_cast<To>(value));
}

// Truncates and saturates. NaN gives 0.
template <typename From, typename To>
To float_to_integer(From value) {
  using Limits = std::numeric_limits<To>;
  constexpr auto kLowest = static_cast<From>(Limits::min());
  constexpr From kTooLarge = static_cast<From>(To{1} << (Limits::digits - 1)) * 2;
  const From low_clamped = value < kLowest ? kLowest : value;
  const auto converted = static_cast<To>(low_clamped < kTooLarge ? low_clamped : From{0});
  return value >= kTooLarge ? Limits::max() : converted;
}

// Rounds to an odd float on the way, so that the second rounding sees that the first was inexact.
Half double_to_half(double value) {
  const auto rounded = static_cast<float>(value);
  const uint32_t went_outwards = std::abs(double{rounded}) > std::abs(value);
  const uint32_t inexact = double{rounded} != value;
  return static_cast<Half>(std::bit_cast<float>((std::bit_cast<uint32_t>(rounded) - went_outwards) | inexact));
}

template <typename Wide, typename Narrow>
Narrow extract(Wide wide, Wide shift) {
  return static_cast<Narrow>(wide >> shift);
}

template <typename Wide, typename Narrow>
Wide deposit(Wide wide, Narrow narrow, Wide shift) {
  return static_cast<Wide>((wide & ~(Wide{std::numeric_limits<Narrow>::max()} << shift)) | Wide{narrow} << shift);
}

template <typename T>
struct Select {
  template <unsigned N>
  [[gnu::always_inline]] static inline void run(Thread& thread, const Step& step) {
    const auto chosen = blend<T, N>(thread.mask(Mask::Choice) >> step.first_channel, load_source<T, N>(thread, step, 0),
                                    load_source<T, N>(thread, step, 1));
    store_lanes<T, N>(thread.storage + step.dst, chosen, thread.enabled(step));
  }
};

constexpr unsigned pair_of(unsigned first, unsigned second) { return first << 8 | second; }

template <typename Float>
Handlers to_float_handlers(Type from) {
  switch (from) {
    case Type::D: return vectorised<cast<int32_t, Float>>();
    case Type::UD: return vectorised<unsigned_to_float<uint32_t, Float>>();
    case Type::Q: return serial<cast<int64_t, Float>>();
    case Type::UQ: return serial<unsigned_to_float<uint64_t, Float>>();
    case Type::F: return vectorised<cast<float, double>>();
    case Type::DF: return vectorised<cast<double, float>>();
    default: return {};
  }
}

template <typename Float>
Handlers to_integer_handlers(Type to) {
  switch (to) {
    case Type::D: return vectorised<float_to_integer<Float, int32_t>>();
    case Type::UD: return vectorised<float_to_integer<Float, uint32_t>>();
    case Type::Q: return serial<float_to_integer<Float, int64_t>>();
    case Type::UQ: return serial<float_to_integer<Float, uint64_t>>();
    default: return {};
  }
}

template <Denormals kDenormals>
Handlers half_handlers(Type from) {
  if (from == Type::HF) return vectorised<cast<Half, float>, kDenormals>();
  return from == Type::F ? vectorised<cast<float, Half>, kDenormals>() : vectorised<double_to_half, kDenormals>();
}

}  // namespace

Handlers move_handlers(unsigned bytes) {
  switch (bytes) {
    case 1: return vectorised<cast<uint8_t, uint8_t>>();
    case 2: return vectorised<cast<uint16_t, uint16_t>>();
    case 4: return vectorised<cast<uint32_t, uint32_t>>();
    default: return vectorised<cast<uint64_t, uint64_t>>();
  }
}

Handlers select_handlers(unsigned bytes) {
  switch (bytes) {
    case 1: return handlers_of<Select<uint8_t>>();
    case 2: return handlers_of<Select<uint16_t>>();
    case 4: return handlers_of<Select<uint32_t>>();
    default: return handlers_of<Select<uint64_t>>();
  }
}

Handlers extract_handlers(unsigned wide_bytes, unsigned narrow_bytes) {
  switch (pair_of(wide_bytes, narrow_bytes)) {
    case pair_of(2, 1): return vectorised<extract<uint16_t, uint8_t>>();
    case pair_of(4, 1): return vectorised<extract<uint32_t, uint8_t>>();
    case pair_of(4, 2): return vectorised<extract<uint32_t, uint16_t>>();
    case pair_of(8, 4): return vectorised<extract<uint64_t, uint32_t>>();
    default: return {};
  }
}

Handlers deposit_handlers(unsigned wide_bytes, unsigned narrow_bytes) {
  switch (pair_of(wide_bytes, narrow_bytes)) {
    case pair_of(2, 1): return vectorised<deposit<uint16_t, uint8_t>>();
    case pair_of(4, 1): return vectorised<deposit<uint32_t, uint8_t>>();
    case pair_of(4, 2): return vectorised<deposit<uint32_t, uint16_t>>();
    case pair_of(8, 4): return vectorised<deposit<uint64_t, uint32_t>>();
    default: return {};
  }
}

Handlers conversion_handlers(Type from, Type to, bool is_arithmetic) {
  if (from == Type::HF || to == Type::HF) {
    return is_arithmetic ? half_handlers<Denormals::ObeyMode>(from) : half_handlers<Denormals::Keep>(from);
  }
  if (to == Type::F) return to_float_handlers<float>(from);
  if (to == Type::DF) return to_float_handlers<double>(from);
  switch (from) {
    case Type::F: return to_integer_handlers<float>(to);
    case Type::DF: return to_integer_handlers<double>(to);
    case Type::B: return vectorised<cast<int8_t, int32_t>>();
    case Type::UB: return vectorised<cast<uint8_t, int32_t>>();
    case Type::W: return vectorised<cast<int16_t, int32_t>>();
    case Type::UW: return vectorised<cast<uint16_t, int32_t>>();
    case Type::D: return vectorised<cast<int32_t, int64_t>>();
    case Type::UD: return vectorised<cast<uint32_t, int64_t>>();
    default: return {};
  }
}

}  // namespace cruller::sim::eu
