// The `math` instruction, made as inexact as the hardware may be, so that no built-in passes on the host's accuracy.
//
// The error is a hash of the operands, so runs repeat. Its bounds are those of the Ivy Bridge PRM (vol4 part3, 6.41).
// Intel's conformant driver for Gen8 and later would break OpenCL's limits with those, which shows that hardware does
// better: there rsq, exp and log have the loosest bounds at which its functions hold. sin and cos have OpenCL's 2^-11.
#include <cmath>
#include <limits>

#include "sim/eu/lanes.h"
#include "sim/eu/operations.h"

namespace cruller::sim::eu {
namespace {

using isa::MathFunction;

// Between -1 and 1.
double noise(float operand) {
  const uint32_t hash = std::bit_cast<uint32_t>(operand) * 0x9e3779b1;
  return static_cast<int32_t>((hash ^ hash >> 15) * 0x85ebca6b) * 0x1p-31;
}

// Rounding adds the last half ulp. What a float holds exactly, such as 2^3, stays exact.
float within_ulps(double ulps, double exact, float operand) {
  const auto rounded = static_cast<float>(exact);
  const auto disturbed = static_cast<float>(exact * (1 + noise(operand) * (ulps - 0.51) * 0x1p-24));
  return double{rounded} == exact || std::isinf(disturbed) ? rounded : disturbed;
}

float inverse(float x) { return within_ulps(1, 1 / double{x}, x); }
float square_root(float x) { return within_ulps(1, std::sqrt(double{x}), x); }
float divide(float x, float y) { return within_ulps(1, double{x} / y, y); }

template <bool kIsGen7>
float inverse_square_root(float x) {
  return within_ulps(kIsGen7 ? 3 : 1.5, 1 / std::sqrt(double{x}), x);
}

template <bool kIsGen7>
float exponential(float x) {
  return within_ulps(kIsGen7 ? 3 : 2, std::exp2(double{x}), x);
}

template <bool kIsGen7>
float logarithm(float x) {
  const double exact = std::log2(double{x});
  if (!kIsGen7 || exact == std::trunc(exact)) return within_ulps(1.5, exact, x);
  return static_cast<float>(exact + noise(x) * 0x1.bp-22 * (x >= 0.5F && x <= 2 ? 1 : exact));
}

template <bool kIsGen7>
float power(float x, float y) {
  return exponential<kIsGen7>(y * logarithm<kIsGen7>(x));
}

float on_circle(double exact, float x) {
  if (x == 0) return static_cast<float>(exact);
  const double disturbed = exact + noise(x) * 0x1.fp-12;
  return static_cast<float>(std::abs(disturbed) > 1 ? exact : disturbed);
}

float sine(float x) { return on_circle(std::sin(double{x}), x); }
float cosine(float x) { return on_circle(std::cos(double{x}), x); }

// The macros refine a first guess with `madm`, whose accumulators have a wider exponent. Ours do not, so every operand
// that would need one takes the early out, with the finished result, as zeros and infinities do in hardware.
template <typename T>
bool is_moderate(T x) {
  constexpr T kLimit = sizeof(T) == 4 ? 0x1p40 : 0x1p400;
  return std::abs(x) < kLimit && std::abs(x) > 1 / kLimit;
}

template <typename T>
BitsOf<T> division_ends_early(T x, T y) {
  // Newton's method cannot round the reciprocal of 1.11...1 correctly (Markstein, 1990).
  constexpr uint64_t kFraction = low_bits(std::numeric_limits<T>::digits - 1);
  return !is_moderate(x) || !is_moderate(y) || (std::bit_cast<BitsOf<T>>(y) & kFraction) == kFraction;
}

template <typename T>
BitsOf<T> root_ends_early(T x) {
  constexpr uint64_t kFraction = low_bits(std::numeric_limits<T>::digits - 1);
  return !is_moderate(x) || x < 0 || (std::bit_cast<BitsOf<T>>(x) & kFraction) == kFraction;
}

// Keeps the digits of a float.
template <typename T>
T first_guess(double exact) {
  constexpr uint64_t kDropped = low_bits(29);
  return static_cast<T>(std::bit_cast<double>((std::bit_cast<uint64_t>(exact) + kDropped / 2) & ~kDropped));
}

template <typename T>
T start_division(T x, T y) {
  return division_ends_early(x, y) ? x / y : first_guess<T>(1 / double{y});
}

template <typename T>
T start_root(T x) {
  return root_ends_early(x) ? std::sqrt(x) : first_guess<T>(1 / std::sqrt(double{x}));
}

constexpr Denormals kObey = Denormals::ObeyMode;

template <bool kIsGen7>
Handlers float_math_handlers(MathFunction function) {
  switch (function) {
    case MathFunction::Inv: return vectorised<inverse, kObey>();
    case MathFunction::Sqrt: return vectorised<square_root, kObey>();
    case MathFunction::Rsqrt: return vectorised<inverse_square_root<kIsGen7>, kObey>();
    case MathFunction::Fdiv: return vectorised<divide, kObey>();
    case MathFunction::Log: return serial<logarithm<kIsGen7>, kObey>();
    case MathFunction::Exp: return serial<exponential<kIsGen7>, kObey>();
    case MathFunction::Pow: return serial<power<kIsGen7>, kObey>();
    case MathFunction::Sin: return serial<sine, kObey>();
    case MathFunction::Cos: return serial<cosine, kObey>();
    case MathFunction::Invm: return serial<start_division<float>, kObey>();
    case MathFunction::Rsqrtm: return serial<start_root<float>, kObey>();
    default: return {};
  }
}

}  // namespace

Handlers math_handlers(MathFunction function, isa::Type type, hw::Isa isa) {
  if (type == isa::Type::DF) {
    if (function == MathFunction::Invm) return serial<start_division<double>, kObey>();
    return function == MathFunction::Rsqrtm ? serial<start_root<double>, kObey>() : Handlers{};
  }
  return isa < hw::Isa::Gen8 ? float_math_handlers<true>(function) : float_math_handlers<false>(function);
}

Handlers early_out_handlers(MathFunction function, isa::Type type) {
  if (function == MathFunction::Invm) {
    return type == isa::Type::DF ? serial<division_ends_early<double>>() : serial<division_ends_early<float>>();
  }
  return type == isa::Type::DF ? serial<root_ends_early<double>>() : serial<root_ends_early<float>>();
}

}  // namespace cruller::sim::eu
