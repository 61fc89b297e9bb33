// Logarithms, powers and their kin for float, without libclc's tables, and right for denormals.
#include "common.h"

#define LN2_HEAD 0x1.62e43p-1f
#define LN2_TAIL -0x1.05c61p-29f

// x = (1 + fraction) * 2^exponent
typedef struct {
  float fraction;
  float exponent;
} Split;

// Where denormals are flushed, this makes them zero.
HELPER float scaled_if_denormal(float x) { return x < FLT_MIN ? x * 0x1p23f : x; }

// For a positive, finite x. 1 + fraction is between `lowest` and twice that.
HELPER Split split(float x, float lowest) {
  const bool is_denormal = x < FLT_MIN;
  const int bits = as_int(scaled_if_denormal(x));
  const int exponent = (bits - as_int(lowest)) & 0xff800000;
  return (Split){as_float(bits - exponent) - 1, mad((float)exponent, 0x1p-23f, is_denormal ? -23.0f : 0.0f)};
}

HELPER bool is_positive_and_finite(float x) { return as_uint(x) - 1 < as_uint(INFINITY) - 1; }

// The hardware's logarithm is too coarse near 1, but has the special values right.
HELPER float or_special(float logarithm, float x) {
  return is_positive_and_finite(scaled_if_denormal(x)) ? logarithm : native_log2(x);
}

// (log(1 + f) - f) / f, for f within 1/3 of zero.
HELPER float log_series(float f) {
  return f * POLYNOMIAL(f, -0x1.ffffd6p-2f, 0x1.5554fcp-2f, -0x1.00145p-2f, 0x1.99d3a6p-3f, -0x1.503884p-3f,
                        0x1.1ea97cp-3f, -0x1.3b0e5cp-3f, 0x1.1f232ep-3f);
}

OVERLOAD float log(float x) {
  const Split s = split(x, 2.0f / 3);
  return or_special(fma(s.exponent, LN2_HEAD, mad(log_series(s.fraction), s.fraction, s.fraction)), x);
}

OVERLOAD float log2(float x) {
  const Split s = split(x, 2.0f / 3);
  const float series = POLYNOMIAL(s.fraction, M_LOG2E_F, -0x1.715458p-1f, 0x1.ec701cp-2f, -0x1.7171c8p-2f,
                                  0x1.27a0dp-2f, -0x1.e50fe6p-3f, 0x1.9d8bfp-3f, -0x1.c68a16p-3f, 0x1.9e569p-3f);
  return or_special(fma(series, s.fraction, s.exponent), x);
}

OVERLOAD float log10(float x) {
  const Split s = split(x, 2.0f / 3);
  const float series = POLYNOMIAL(s.fraction, M_LOG10E_F, -0x1.bcb78cp-3f, 0x1.287a28p-3f, -0x1.bcdb54p-4f,
                                  0x1.63f8ccp-4f, -0x1.24044ep-4f, 0x1.f1f57p-5f, -0x1.11c034p-4f, 0x1.f2ea14p-5f);
  return or_special(fma(series, s.fraction, s.exponent * 0x1.344136p-2f), x);
}

// x^(y + y_tail) for x >= 0, where 0 * infinity in the exponent gives a NaN.
HELPER float power(float x, float y, float y_tail) {
  // log2(1 + f) = 2 atanh(s) / log(2) with s = f / (2 + f), carried to about 30 bits.
  const Split parts = split(x, M_SQRT1_2_F);
  const float f = parts.fraction;
  const float inverse = native_recip(f + 2);
  const float s = f * inverse;
  const float s_tail = fma(-s, f, mad(s, -2.0f, f)) * inverse;
  const float square = s * s;
  const float slope = 0x1.715476p+1f;
  const float series = square * POLYNOMIAL(square, 0x1.ec70d2p-1f, 0x1.274c9ep-1f, 0x1.b93f5ap-2f) + 0x1.4ae0cp-25f;
  const float linear = fma(s, slope, parts.exponent);
  const float rest = mad(s, series, mad(s_tail, mad(square, slope, slope), fma(s, slope, parts.exponent - linear)));
  const float head = or_special(linear + rest, x);
  const float tail = rest - (head - linear);

  // Just short of overflow, the correction decides whether the result is finite.
  const float product = y * head;
  const bool is_moderate = fabs(product) < 200;
  const float exponent = is_moderate ? fmin(product, 0x1.fffffep6f) : product;
  float residual = mad(y, tail, fma(y, head, -exponent));
  if (!__builtin_constant_p(y_tail)) residual = fma(y_tail, head, residual);
  const float estimate = native_exp2(exponent);
  return is_moderate ? estimate * mad(residual, M_LN2_F, 1.0f) : estimate;
}

HELPER float with_sign_if_odd(float magnitude, float x, int n) {
  return as_float(as_uint(magnitude) | (as_uint(x) & (uint)n << 31));
}

OVERLOAD float powr(float x, float y) { return power(x, y, 0); }

OVERLOAD float pow(float x, float y) {
  const float magnitude = fabs(x) == 1 || y == 0 ? 1 : power(fabs(x), y, 0);
  if (as_int(x) >= 0) return magnitude;
  if (rint(y) != y) return is_positive_and_finite(-x) ? NAN : magnitude;
  return rint(y * 0.5f) != y * 0.5f ? -magnitude : magnitude;
}

OVERLOAD float pown(float x, int n) {
  const float y = n;
  const float y_tail = ((n & -256) - y) + (n & 255);
  return n == 0 ? 1 : with_sign_if_odd(power(fabs(x), y, y_tail), x, n);
}

OVERLOAD float rootn(float x, int n) {
  const float y = native_recip((float)n);
  const float root = with_sign_if_odd(power(fabs(x), y, fma((float)n, -y, 1.0f) * y), x, n);
  return n == 0 || (x < 0 && !(n & 1)) ? NAN : root;
}

// One step of Newton's method from the hardware's estimate. Scaling keeps the cube in range.
OVERLOAD float cbrt(float x) {
  const bool is_small = fabs(x) < 1;
  const float scaled = fabs(x) * (is_small ? 0x1p48f : 0x1p-48f);
  const float estimate = native_exp2(native_log2(scaled) * (1.0f / 3));
  const float square = estimate * estimate;
  const float root = fma(fma(square, -estimate, scaled), native_recip(3 * square), estimate);
  return is_positive_and_finite(scaled) ? copysign(root * (is_small ? 0x1p-16f : 0x1p16f), x) : x;
}

OVERLOAD float tanh(float x) {
  const float square = x * x;
  const float series =
      POLYNOMIAL(square, -0x1.555534p-2f, 0x1.11076p-3f, -0x1.b84338p-5f, 0x1.52503ap-6f, -0x1.768fbep-8f);
  const float far = mad(native_recip(native_exp2(fabs(x) * (2 * M_LOG2E_F)) + 1), -2.0f, 1.0f);
  return copysign(fabs(x) < 0.625f ? mad(series * square, x, x) : far, x);
}

OVERLOAD float log1p(float x) {
  // What the sum lost goes back into the fraction.
  const float sum = x + 1;
  const int exponent = (as_int(sum) - as_int(2.0f / 3)) & 0xff800000;
  const float scale = as_float(max(as_int(1.0f) - exponent, 0));
  const float f = fma(x - (sum - 1), scale, as_float(as_int(sum) - exponent) - 1);
  const float logarithm = fma((float)exponent, LN2_HEAD * 0x1p-23f, mad(log_series(f), f, f));
  return x == 0 ? x : or_special(logarithm, sum);
}

OVERLOAD float expm1(float x) {
  const float limited = clamp(x, -18.0f, 89.0f);
  // Adding this rounds to an integer n, and leaves the biased exponent of 2^(n - 1) in the low bits.
  const float rounder = 0x1.8p23f + 126;
  const float rounded = fma(limited, M_LOG2E_F, rounder);
  const float r = fma(rounded - rounder, -LN2_TAIL, fma(rounded - rounder, -LN2_HEAD, limited));
  const float series = POLYNOMIAL(r, 0x1p-1f, 0x1.5554acp-3f, 0x1.5554c4p-5f, 0x1.122b9cp-7f, 0x1.6d7728p-10f);
  const float scale = as_float(as_uint(rounded) << 23);
  return fabs(x) > 0x1p-24f ? 2 * fma(scale, fma(series * r, r, r), scale - 0.5f) : x;
}

// exp(|x|) / 2, which is finite a little beyond where exp is.
HELPER float half_exponential(float x) {
  const float rounder = 0x1.8p23f + 125;
  const float rounded = fmin(fma(fabs(x), M_LOG2E_F, rounder), rounder + 129);
  const float power = native_exp2(fma(fabs(x), 0x1.4ae0cp-26f, fma(fabs(x), M_LOG2E_F, rounder - rounded)));
  return (power + power) * as_float(as_uint(rounded) << 23);
}

OVERLOAD float cosh(float x) {
  const float larger = half_exponential(x);
  return mad(native_recip(larger), 0.25f, larger);
}

OVERLOAD float sinh(float x) {
  const float square = x * x;
  const float series = POLYNOMIAL(square, 0x1.55552p-3f, 0x1.1119b6p-7f, 0x1.9e6618p-13f, 0x1.930f84p-19f);
  const float larger = half_exponential(x);
  return fabs(x) < 2 ? mad(series * square, x, x) : copysign(mad(native_recip(larger), -0.25f, larger), x);
}

OVERLOAD float erf(float x) {
  const float square = x * x;
  const float series = POLYNOMIAL(square, 0x1.20dd74p+0f, -0x1.81263ap-2f, 0x1.ce012ep-4f, -0x1.b540ecp-6f,
                                  0x1.40623ep-8f, -0x1.20c8p-11f);
  const float limited = fmin(fabs(x), 4.0f);
  const float log2_erfc = POLYNOMIAL(limited, -0x1.80937ap-8f, -0x1.9ad86cp+0f, -0x1.e8b40ep-1f, -0x1.ee963ep-4f,
                                     0x1.35b062p-6f, -0x1.5ee42p-10f);
  return fabs(x) >= 1 ? copysign(1 - native_exp2(log2_erfc), x) : series * x;
}

OVERLOAD float erfc(float x) {
  // With t = a / (a + 2), erfc(a) exp(a^2) / (1 - t) is close to a polynomial in t.
  const float a = fabs(x) > 10.5f ? 10.5f : fabs(x);
  const float complement = native_recip(mad(a, 0.5f, 1.0f));
  const float t = a * 0.5f * complement;
  const float series = POLYNOMIAL(t, 1, -0x1.41ba8ap+0f, 0x1.f1ef34p-2f, 0x1.b78926p-3f, -0x1.e356e8p-4f,
                                  -0x1.9cc08cp-6f, -0x1.2c1a84p-3f, 0x1.7d934cp-3f, -0x1.e0472cp-5f);
  const float square = a * a;
  const float factor = series * complement;
  const float tail = fma(factor, fma(-a, a, square), factor) * exp(-square);
  return x < 0 ? 2 - tail : tail;
}
