// The lanes of a step as a host vector. Everything here is inlined, and so takes on its caller's instruction set.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "base/bits.h"
#include "sim/eu/thread.h"

namespace cruller::sim::eu {

using Half = _Float16;

template <typename T, unsigned N>
struct VectorOf {
  typedef T Type __attribute__((vector_size(sizeof(T) * N)));  // NOLINT(modernize-use-using): GCC needs a typedef.
};
template <typename T, unsigned N>
using Lanes = typename VectorOf<T, N>::Type;

// The unsigned integer as large as T.
template <typename T>
using BitsOf = std::conditional_t<
    sizeof(T) == 1, uint8_t,
    std::conditional_t<sizeof(T) == 2, uint16_t, std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>>;

template <typename T>
[[gnu::always_inline]] inline T load_bytes(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
[[gnu::always_inline]] inline void store_bytes(void* to, const T& value) {
  std::memcpy(to, &value, sizeof value);
}

template <typename To, typename From>
[[gnu::always_inline]] inline To same_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  return load_bytes<To>(&from);
}

template <typename T>
[[gnu::always_inline]] inline T lane_of(const void* lanes, unsigned lane) {
  return load_bytes<T>(static_cast<const std::byte*>(lanes) + lane * sizeof(T));
}

// 0, 1, 2 and so on.
template <typename T, unsigned N>
[[gnu::always_inline]] inline Lanes<T, N> lane_numbers() {
  constexpr T kNumbers[kStepLanes] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load_bytes<Lanes<T, N>>(kNumbers);
}

// All ones in each lane whose bit is set.
template <typename T, unsigned N>
[[gnu::always_inline]] inline Lanes<T, N> spread_bits(uint32_t bits) {
  using Wide = std::conditional_t<sizeof(T) == 1, uint16_t, T>;
  const Lanes<Wide, N> lane_bits = (Lanes<Wide, N>{} + 1) << lane_numbers<Wide, N>();
  return __builtin_convertvector((lane_bits & static_cast<Wide>(bits)) == lane_bits, Lanes<T, N>);
}

// A bit for each lane of a comparison's result.
template <unsigned N, typename Truths>
[[gnu::always_inline]] inline uint32_t collect_bits(const Truths& truths) {
#ifdef __clang__
  if constexpr (N >= 8) {
    using Packed = bool __attribute__((ext_vector_type(N)));
    return same_bits<BitsOf<Packed>>(__builtin_convertvector(truths < 0, Packed));
  }
#endif
  uint32_t bits = 0;
  for (unsigned lane = 0; lane < N; ++lane) bits |= static_cast<uint32_t>(truths[lane] & 1) << lane;
  return bits;
}

template <typename T, unsigned N>
[[gnu::always_inline]] inline bool is_zero(const Lanes<T, N>& lanes) {
#ifdef __clang__
  return __builtin_reduce_or(lanes) == 0;
#else
  return collect_bits<N>(lanes != 0) == 0;
#endif
}

template <typename T, unsigned N>
[[gnu::always_inline]] inline Lanes<T, N> load_source(const Thread& thread, const Step& step, unsigned source) {
  const void* from = thread.storage + step.src[source];
  if (N > 1 && !(step.scalar_sources >> source & 1)) return load_bytes<Lanes<T, N>>(from);
  if (step.immediate_sources >> source & 1) from = &step.immediate;
  return same_bits<Lanes<T, N>>(Lanes<BitsOf<T>, N>{} + load_bytes<BitsOf<T>>(from));
}

template <typename T, unsigned N>
[[gnu::always_inline]] inline Lanes<T, N> blend(uint32_t bits, const Lanes<T, N>& set, const Lanes<T, N>& clear) {
  return spread_bits<T, N>(bits) != 0 ? set : clear;
}

template <typename T, unsigned N>
[[gnu::always_inline]] inline void store_lanes(std::byte* to, const Lanes<T, N>& value, uint32_t enabled) {
  using Raw = Lanes<BitsOf<T>, N>;
  if (enabled == low_bits(N)) [[likely]] {
    store_bytes(to, value);
  } else if (N > 1) {
    store_bytes(to, blend<BitsOf<T>, N>(enabled, same_bits<Raw>(value), load_bytes<Raw>(to)));
  }
}

template <typename T>
inline constexpr bool kIsFloat = std::is_floating_point_v<T> || std::is_same_v<T, Half>;

// Replaces denormals by zeros of the same sign, unless cr0 says to keep them.
template <typename T, unsigned N>
[[gnu::always_inline]] inline Lanes<T, N> flush_denormals(const Thread& thread, const Lanes<T, N>& value) {
  if constexpr (kIsFloat<T>) {
    using Raw = BitsOf<T>;
    constexpr uint32_t kKeep = sizeof(T) == 2   ? control::kKeepHalfDenormals
                               : sizeof(T) == 4 ? control::kKeepFloatDenormals
                                                : control::kKeepDoubleDenormals;
    constexpr auto kExponent = static_cast<Raw>(sizeof(T) == 2 ? 0x7c00 : sizeof(T) == 4 ? 0x7f800000 : 0x7ffULL << 52);
    constexpr auto kSign = static_cast<Raw>(Raw{1} << (sizeof(T) * 8 - 1));
    if (!(thread.float_mode & kKeep)) [[unlikely]] {
      const auto bits = same_bits<Lanes<Raw, N>>(value);
      return same_bits<Lanes<T, N>>((bits & kExponent) == 0 ? bits & kSign : bits);
    }
  }
  return value;
}

// Calls `visit` with the number of each set bit.
template <typename Visit>
[[gnu::always_inline]] inline void for_each_lane(uint32_t lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<unsigned>(std::countr_zero(lanes)));
}

enum class Denormals : bool { Keep, ObeyMode };

// The body of a step that applies a scalar function to each lane. The compiler vectorises it.
template <auto kFunction, Denormals kDenormals = Denormals::Keep>
struct Lanewise;

template <typename Result, typename... Sources, Result (*kFunction)(Sources...), Denormals kDenormals>
struct Lanewise<kFunction, kDenormals> {
  using ResultType = Result;

  template <unsigned N>
  [[gnu::always_inline]] static inline void run(Thread& thread, const Step& step) {
    load<N, true>(thread, step, std::index_sequence_for<Sources...>{});
  }

  // For functions that are slow or rare: one copy of the code, which skips disabled lanes.
  static void run_serially(Thread& thread, const Step& step) {
    load<kStepLanes, false>(thread, step, std::index_sequence_for<Sources...>{});
  }

 private:
  template <typename T, unsigned N>
  [[gnu::always_inline]] static inline Lanes<T, N> flush(const Thread& thread, const Lanes<T, N>& value) {
    if constexpr (kDenormals == Denormals::ObeyMode) return flush_denormals<T, N>(thread, value);
    return value;
  }

  template <unsigned N, bool kEveryLane, size_t... kIndex>
  [[gnu::always_inline]] static inline void load(Thread& thread, const Step& step, std::index_sequence<kIndex...>) {
    apply<N, kEveryLane>(thread, step, flush<Sources, N>(thread, load_source<Sources, N>(thread, step, kIndex))...);
  }

  template <unsigned N, bool kEveryLane>
  [[gnu::always_inline]] static inline void apply(Thread& thread, const Step& step, const auto&... sources) {
    const uint32_t enabled = thread.enabled(step);
    Lanes<Result, N> result{};
    if constexpr (kEveryLane) {
#pragma GCC unroll 16
      for (unsigned lane = 0; lane < N; ++lane) result[lane] = kFunction(sources[lane]...);
    } else {
      // Writing a vector's lane by a variable index would copy the whole vector each time.
      std::array<Result, N> lanes = {};
      for_each_lane(enabled, [&](unsigned lane) { lanes[lane] = kFunction(lane_of<Sources>(&sources, lane)...); });
      result = same_bits<Lanes<Result, N>>(lanes);
    }
    store_lanes<Result, N>(thread.storage + step.dst, flush<Result, N>(thread, result), enabled);
  }
};

template <auto kFunction, Denormals kDenormals = Denormals::Keep>
constexpr Handlers vectorised() {
  return handlers_of<Lanewise<kFunction, kDenormals>>();
}

template <auto kFunction, Denormals kDenormals = Denormals::Keep>
constexpr Handlers serial() {
  constexpr Handler kHandler = then_next<Lanewise<kFunction, kDenormals>::run_serially>;
  return {kHandler, kHandler, kHandler, kHandler};
}

}  // namespace cruller::sim::eu
