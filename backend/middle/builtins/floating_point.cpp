#include "backend/middle/builtins/floating_point.h"

#include "backend/middle/intrinsics.h"

namespace cruller::middle::builtins {
namespace {

// The 32 bits, or for half the 16, that hold the sign and the exponent.
Expr top_word(Expr x) { return x.element() == kDouble ? (x.bits() >> 32).to(kInt) : x.bits().to(kInt); }
int top_word_fraction_bits(Element type) { return type.fraction_bits() % 32; }

Expr has_exponent_within(Expr x, int limit) {
  return (biased_exponent(x) - (x.element().bias() - limit)).as(kUint) < 2 * limit;
}

// The exponent of x, limited so that two to its negation is normal.
Expr scaling_exponent(Expr x) {
  const int bias = x.element().bias();
  return clamp(biased_exponent(x), 1, 2 * bias - 1) - bias;
}

// Corrects the nearest value, given on which side of the true one it fell.
Expr redirect(Expr nearest, Expr too_high, Expr too_low, Rounding rounding) {
  const Expr bits = nearest.bits();
  const Expr upward = (bits >> (bits.element().bits - 1)) | 1;
  if (rounding == Rounding::Up) return select(too_low, add_to_bits(nearest, upward), nearest);
  if (rounding == Rounding::Down) return select(too_high, add_to_bits(nearest, -upward), nearest);
  return select(select(bits < 0, too_low, too_high), add_to_bits(nearest, -1), nearest);
}

Expr narrow(Expr x, Element target, Rounding rounding) {
  const Expr nearest = x.to(target);
  if (rounding == Rounding::NearestEven) return nearest;
  const Expr back = nearest.to(x.element());
  if (rounding == Rounding::TowardZero) return select(abs(back) > abs(x), add_to_bits(nearest, -1), nearest);
  return redirect(nearest, back > x, back < x, rounding);
}

Expr integer_to_float(Expr x, Element target, Rounding rounding) {
  const Element source = x.element();
  const int magnitude_bits = static_cast<int>(source.bits) - (source.is_signed() ? 1 : 0);
  if (rounding == Rounding::NearestEven || magnitude_bits <= target.fraction_bits() + 1) return x.to(target);
  if (target == kHalf) return narrow(integer_to_float(x, kFloat, rounding), kHalf, rounding);
  const Expr nearest = x.to(target);
  const Expr back = nearest.to(source);
  return redirect(nearest, (back > x) | (nearest >= two_to(magnitude_bits)), back < x, rounding);
}

Expr saturate_integer(Expr x, Element target) {
  const Element source = x.element();
  if (source.min() < target.min()) x = max(x, target.min());
  if (source.max() > target.max()) x = min(x, target.max());
  return x.to(target);
}

// Within half an ulp and a little, for b well within float's range.
Expr reciprocal(Expr b) {
  // Starting too high makes Newton's method end too high, which decides the one hard case
  // rightly: a divisor whose bits are all ones (Markstein, "IA-64 and Elementary Functions").
  Expr y = add_to_bits(hardware(Intrinsic::Reciprocal, {b.to(kFloat)}), 4).to(b.element());
  const Expr error = fma(-b, y, 1);
  y = fma(y, fma(error, error, error), y);
  return fma(y, fma(-b, y, 1), y);
}

// Correctly rounded when nothing overflows or underflows.
Expr moderate_divide(Expr a, Expr b, bool is_fused) {
  const Expr y = b.is_constant() ? 1 / b : reciprocal(b);
  const Expr estimate = a * y;
  const Expr quotient = fma(fma(-b, estimate, a), y, estimate);
  if (is_fused) return quotient;
  // That sum was rounded twice. Residuals are exact even so, and tell whether the neighbour is nearer.
  const Expr residual = fma(-b, quotient, a);
  const Expr neighbour = add_to_bits(quotient, ((residual.bits() ^ a.bits()) >> (a.element().bits - 1)) | 1);
  return select(abs(fma(-b, neighbour, a)) < abs(residual), neighbour, quotient);
}

Expr extreme_divide(Expr a, Expr b, bool is_fused) {
  const Element type = a.element();
  const Expr a_exponent = scaling_exponent(a);
  const Expr b_exponent = scaling_exponent(b);
  const Expr scaled_a = abs(a) * power_of_two(type, -a_exponent);
  const Expr scaled_b = abs(b) * power_of_two(type, -b_exponent);
  const Expr quotient = moderate_divide(scaled_a, scaled_b, is_fused);
  const Expr exponent = a_exponent - b_exponent;

  // A denormal result is rounded again. If the first rounding made a tie, step off it towards the truth.
  const Expr lost_bits = 1 - exponent - biased_exponent(quotient);
  const Expr significand =
      (quotient.bits() & ((int64_t{1} << type.fraction_bits()) - 1)) | (int64_t{1} << type.fraction_bits());
  const Expr is_tie = ctz(significand).to(kInt) + 1 == lost_bits;
  const Expr residual = fma(-scaled_b, quotient, scaled_a);
  const Expr step = (residual.bits() >> (type.bits - 1)) | 1;
  const Expr magnitude = ldexp(select(is_tie & (residual != 0), add_to_bits(quotient, step), quotient), exponent);

  // With a zero, an infinity or a NaN, the hardware's division of float has the answer.
  const Expr special = hardware(Intrinsic::Divide, {scaled_a.to(kFloat), scaled_b.to(kFloat)}).to(type);
  return copysign(select(quotient > 0, magnitude, special), (a.bits() ^ b.bits()).as(type));
}

}  // namespace

Expr is_nan(Expr x) { return x != x; }  // NOLINT(misc-redundant-expression)
Expr is_finite(Expr x) { return abs(x) < kInfinity; }
Expr sign_bit(Expr x) { return top_word(x) < 0; }

Expr biased_exponent(Expr x) {
  return (top_word(x) >> top_word_fraction_bits(x.element())) & (2 * x.element().bias() + 1);
}

Expr power_of_two(Element type, Expr exponent) {
  const Expr word = ((exponent + type.bias()) << top_word_fraction_bits(type)).as(kUint).to(type.as_unsigned());
  return (type == kDouble ? word << 32 : word).as(type);
}

Expr add_to_bits(Expr x, Expr steps) { return (x.bits() + steps).as(x.element()); }

Expr ldexp(Expr x, Expr exponent) {
  // The largest factor comes last, so an earlier product is rounded only if the result is zero.
  const Element type = x.element();
  const auto limit = [&](Expr part) { return clamp(part, 1 - type.bias(), type.bias()); };
  const Expr last = limit(exponent);
  const Expr rest = exponent - last;
  const Expr second = limit(rest);
  x = x * power_of_two(type, limit(rest - second));
  x = x * power_of_two(type, second);
  return x * power_of_two(type, last);
}

Expr round(Expr x) { return trunc(x + copysign(0.5 - two_to(-2 - x.element().fraction_bits()), x)); }

Expr round_to_integer(Expr x, Rounding rounding) {
  const double all_integers = two_to(x.element().fraction_bits());
  const Expr magnitude = abs(x);
  Expr nearest = select(magnitude < all_integers, magnitude + all_integers - all_integers, magnitude);
  if (rounding == Rounding::TowardZero) nearest = select(nearest > magnitude, nearest - 1, nearest);
  nearest = copysign(nearest, x);
  if (rounding == Rounding::Down) return select(nearest > x, nearest - 1, nearest);
  if (rounding == Rounding::Up) return select(nearest < x, -(-1 - nearest), nearest);  // Keeps -0.
  return nearest;
}

Expr convert(Expr x, Element target, Rounding rounding, bool saturate) {
  const Element source = x.element();
  if (target.is_float()) {
    if (!source.is_float()) return integer_to_float(x, target, rounding);
    return target.bits < source.bits ? narrow(x, target, rounding) : x.to(target);
  }
  if (!source.is_float()) return saturate ? saturate_integer(x, target) : x.to(target);
  if (source == kHalf) x = x.to(kFloat);
  if (rounding == Rounding::NearestEven) x = rint(x);
  if (rounding == Rounding::Up) x = ceil(x);
  if (rounding == Rounding::Down) x = floor(x);
  return x.to(target);
}

Expr double_to_half(Expr x) {
  // An inexact float is made odd, so that it cannot pass for a tie.
  const Expr truncated = narrow(x, kFloat, Rounding::TowardZero);
  return (truncated.bits() | (truncated.to(kDouble) != x).to(kInt)).as(kFloat).to(kHalf);
}

Expr exact_divide(Expr a, Expr b, const hw::Platform& platform) {
  const bool is_fused = platform.has_fused_mad;
  const bool is_double = a.element() == kDouble;
  const Expr is_moderate = has_exponent_within(a, is_double ? 800 : 60) & has_exponent_within(b, is_double ? 120 : 60);
  return branch(
      is_moderate, [&] { return moderate_divide(a, b, is_fused); }, [&] { return extreme_divide(a, b, is_fused); });
}

Expr exact_sqrt(Expr x) {
  const Element type = x.element();
  const Expr half_exponent = scaling_exponent(x) >> 1;
  const Expr scaled = x * power_of_two(type, half_exponent * -2);

  // Goldschmidt's iteration, then one step of Newton's, leaves the root within an ulp.
  const Expr y = hardware(Intrinsic::ReciprocalSqrt, {scaled.to(kFloat)}).to(type);
  Expr root = scaled * y;
  Expr half_inverse = y * 0.5;
  if (type == kDouble) {
    const Expr error = fma(-half_inverse, root, 0.5);
    root = fma(root, error, root);
    half_inverse = fma(half_inverse, error, half_inverse);
  }
  root = fma(fma(-root, root, scaled), half_inverse, root);

  // Tuckerman's test: the nearest root r has r * below(r) < x <= r * above(r).
  const Expr below = add_to_bits(root, -1);
  const Expr above = add_to_bits(root, 1);
  const Expr nearest = select(fma(-root, below, scaled) <= 0, below, root);
  root = select(fma(-root, above, scaled) > 0, above, nearest) * power_of_two(type, half_exponent);
  return select((x == 0) | (x == kInfinity), x, root);
}

Expr reciprocal_sqrt(Expr x) {
  const Expr half_exponent = scaling_exponent(x) >> 1;
  const Expr scaled = x * power_of_two(x.element(), half_exponent * -2);
  const Expr y = hardware(Intrinsic::ReciprocalSqrt, {scaled.to(kFloat)}).to(x.element());
  const Expr error = fma(-(scaled * y), y, 1);
  const Expr refined = fma(y * error, fma(error, 0.375, 0.5), y);
  return select(is_nan(refined), y, refined * power_of_two(x.element(), -half_exponent));
}

}  // namespace cruller::middle::builtins
