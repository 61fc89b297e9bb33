// Floating-point operations that the hardware lacks, for any of half, float and double.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "backend/middle/builtins/expression.h"
#include "hw/platform.h"

namespace cruller::middle::builtins {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

inline double two_to(int exponent) { return std::ldexp(1.0, exponent); }
inline double smallest_normal(Element type) { return two_to(1 - type.bias()); }

Expr is_nan(Expr x);
Expr is_finite(Expr x);
Expr sign_bit(Expr x);
Expr biased_exponent(Expr x);                    // As an int.
Expr power_of_two(Element type, Expr exponent);  // The int `exponent` is a normal number's.
Expr add_to_bits(Expr x, Expr steps);            // Moves away from zero by this many ulp.
Expr ldexp(Expr x, Expr exponent);
Expr round(Expr x);

enum class Rounding : uint8_t { NearestEven, TowardZero, Up, Down };

// To an integer, with nothing but additions and comparisons.
Expr round_to_integer(Expr x, Rounding rounding);
// Between any two types. Floating point always saturates on its way to an integer.
Expr convert(Expr x, Element target, Rounding rounding, bool saturate = false);
Expr double_to_half(Expr x);

// Correctly rounded, for scalar float and double. Division splits the block.
Expr exact_divide(Expr a, Expr b, const hw::Platform& platform);
Expr exact_sqrt(Expr x);
// For float and double, within 2 ulp.
Expr reciprocal_sqrt(Expr x);

}  // namespace cruller::middle::builtins
