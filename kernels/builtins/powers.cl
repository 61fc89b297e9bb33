// Logarithms and powers of float, without libclc's tables, and right for denormals.
#include "common.h"

#define LN2_HEAD 0x1.62e43p-1f
#define LN2_TAIL -0x1.05c61p-29f

// x = (1 + fraction) * 2^exponent
typedef struct {
  float fraction;
  float exponent;
} Split;

// For a positive, finite x. 1 + fraction is between `lowest` and twice that.
HELPER Split split(float x, float lowest) {
  const bool is_denormal = x < FLT_MIN;
  const int bits = as_int(is_denormal ? x * 0x1p23f : x);
  const int exponent = (bits - as_int(lowest)) & 0xff800000;
  return (Split){as_float(bits - exponent) - 1, fma((float)exponent, 0x1p-23f, is_denormal ? -23.0f : 0.0f)};
}

HELPER bool is_positive_and_finite(float x) { return as_uint(x) - 1 < as_uint(INFINITY) - 1; }

// The hardware's logarithm is too coarse near 1, but has the special values right.
HELPER float or_special(float logarithm, float x) { return is_positive_and_finite(x) ? logarithm : native_log2(x); }

// (log(1 + f) - f) / f, for f within 1/3 of zero.
HELPER float log_series(float f) {
  return f * POLYNOMIAL(f, -0x1.ffffd6p-2f, 0x1.5554fcp-2f, -0x1.00145p-2f, 0x1.99d3a6p-3f, -0x1.503884p-3f,
                        0x1.1ea97cp-3f, -0x1.3b0e5cp-3f, 0x1.1f232ep-3f);
}

OVERLOAD float log(float x) {
  const Split s = split(x, 2.0f / 3);
  return or_special(fma(s.exponent, LN2_HEAD, fma(log_series(s.fraction), s.fraction, s.fraction)), x);
}

OVERLOAD float log2(float x) {
  const Split s = split(x, 2.0f / 3);
  const float series = POLYNOMIAL(s.fraction, M_LOG2E_F, -0x1.715458p-1f, 0x1.ec701cp-2f, -0x1.7171c8p-2f, 0x1.27a0dp-2f,
                                  -0x1.e50fe6p-3f, 0x1.9d8bfp-3f, -0x1.c68a16p-3f, 0x1.9e569p-3f);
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
  const float s_tail = fma(-s, f, fma(s, -2.0f, f)) * inverse;
  const float square = s * s;
  const float slope = 0x1.715476p+1f;
  const float series = square * POLYNOMIAL(square, 0x1.ec70d2p-1f, 0x1.274c9ep-1f, 0x1.b93f5ap-2f) + 0x1.4ae0cp-25f;
  const float linear = fma(s, slope, parts.exponent);
  const float rest = fma(s, series, fma(s_tail, fma(square, slope, slope), fma(s, slope, parts.exponent - linear)));
  const float head = or_special(linear + rest, x);
  const float tail = rest - (head - linear);

  // Just short of overflow, the correction decides whether the result is finite.
  const float product = y * head;
  const bool is_moderate = fabs(product) < 200;
  const float exponent = is_moderate ? fmin(product, 0x1.fffffep6f) : product;
  float residual = fma(y, tail, fma(y, head, -exponent));
  if (!__builtin_constant_p(y_tail)) residual = fma(y_tail, head, residual);
  const float estimate = native_exp2(exponent);
  return is_moderate ? fma(estimate, residual * M_LN2_F, estimate) : estimate;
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
  return is_positive_and_finite(fabs(x)) ? copysign(root * (is_small ? 0x1p-16f : 0x1p16f), x) : x;
}

OVERLOAD float tanh(float x) {
  const float square = x * x;
  const float series = POLYNOMIAL(square, -0x1.555534p-2f, 0x1.11076p-3f, -0x1.b84338p-5f, 0x1.52503ap-6f, -0x1.768fbep-8f);
  const float far = fma(native_recip(native_exp2(fabs(x) * (2 * M_LOG2E_F)) + 1), -2.0f, 1.0f);
  return copysign(fabs(x) < 0.625f ? fma(series * square, x, x) : far, x);
}
