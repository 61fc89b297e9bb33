// Integer helpers for sizes, alignments and bit fields.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace cruller {

template <std::integral T>
constexpr T divide_up(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <std::integral T>
constexpr T align_up(T value, std::type_identity_t<T> alignment) {
  return divide_up(value, alignment) * alignment;
}

template <std::integral T>
constexpr T align_down(T value, std::type_identity_t<T> alignment) {
  return value / alignment * alignment;
}

// A mask of the low `count` bits, for a count of 0 to 64.
constexpr uint64_t low_bits(unsigned count) { return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }

// The low `count` bits of `value` as a signed number, for a count of 1 to 64.
constexpr int64_t sign_extend(uint64_t value, unsigned count) {
  return static_cast<int64_t>(value << (64 - count)) >> (64 - count);
}

}  // namespace cruller
