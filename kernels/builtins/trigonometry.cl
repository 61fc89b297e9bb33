// The common trigonometric functions of float. libclc's are several times as long.
#include "common.h"

// Where the three parts of pi stop being enough.
#define LARGE_ANGLE 0x1p17f

// x = (count + offset) * period + angle, with the angle within half a period of zero.
typedef struct {
  float angle;
  uint count;  // Only the lowest bit is right.
} Reduced;

// Payne and Hanek's reduction: the fractional part of x / (2 pi), in units of 2^-64.
HELPER ulong revolutions(float x) {
  // Bits of 1 / (2 pi) that come before the window would only add whole revolutions.
  const uint start = (as_uint(x) >> 23 & 0xff) - (150 - 32);
  uint words[] = {0, 0x28be60db, 0x9391054a, 0x7f09d5f4, 0x7d4d3770, 0x36d8a566, 0x4f10e410, 0x7f9458ea};
#pragma unroll
  for (int i = 0; i < 4; ++i) words[i] = start >= 128 ? words[i + 4] : words[i];
#pragma unroll
  for (int i = 0; i < 5; ++i) words[i] = start & 64 ? words[i + 2] : words[i];
#pragma unroll
  for (int i = 0; i < 4; ++i) words[i] = start & 32 ? words[i + 1] : words[i];
#pragma unroll
  for (int i = 0; i < 3; ++i) words[i] = __builtin_elementwise_fshl(words[i], words[i + 1], start);

  const uint significand = (as_uint(x) & 0x7fffff) | 0x800000;
  const uint middle = significand * words[1];
  const uint low = middle + mul_hi(significand, words[2]);
  return (ulong)(significand * words[0] + mul_hi(significand, words[1]) + (low < middle)) << 32 | low;
}

// For x >= 0. The period is pi or, with `halved`, pi / 2. The offset is 0 or, with `shifted`, -1/2.
HELPER Reduced reduce(float x, bool halved, bool shifted) {
  const float scale = halved ? 0.5f : 1.0f;
  const float pi_head = 0x1.921fb6p+1f * scale;
  const float pi_middle = -0x1.777a5cp-24f * scale;
  const float pi_tail = -0x1.ee59dap-49f * scale;
  if (__builtin_expect(x >= LARGE_ANGLE, 0)) {
    const ulong turns = revolutions(x) + ((ulong)shifted << 62);
    const long fraction = turns << (1 + halved);
    // Three pieces convert exactly. Adding 0 * x makes an infinity a NaN.
    const float head = (int)(fraction >> 40) * 0x1p-24f;
    const float rest = fma((float)(int)(fraction >> 16 & 0xffffff), 0x1p-48f, (int)(fraction & 0xffff) * 0x1p-64f);
    const float sum = head + rest;
    const float error = fma(rest - (sum - head), pi_head, fma(sum, pi_middle, 0 * x));
    return (Reduced){fma(sum, pi_head, error), (uint)(turns >> (63 - halved)) + (fraction < 0)};
  }
  // Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits.
  const float rounded = shifted ? mad(x, M_1_PI_F, 0.5f) + 0x1.8p23f : mad(x, M_1_PI_F / scale, 0x1.8p23f);
  const float count = shifted ? rounded - 0x1.8p23f - 0.5f : rounded - 0x1.8p23f;
  return (Reduced){mad(count, -pi_tail, fma(count, -pi_middle, fma(count, -pi_head, x))), as_uint(rounded)};
}

HELPER float flip_sign(float x, uint sign) { return as_float(as_uint(x) ^ sign); }

OVERLOAD __attribute__((const)) int __fuses_mad(float);

// The last coefficient is tuned so that the greatest result is exactly 1, and with fused products is reached at pi / 2.
HELPER float sine(Reduced reduced) {
  const float x = reduced.angle;
  const float square = x * x;
  const float series = POLYNOMIAL(square, -0x1.55554cp-3f, 0x1.110ed4p-7f, -0x1.9f6f2p-13f, 0x1.5da022p-19f);
  const bool is_missed_peak = !__fuses_mad(x) && fabs(x) == M_PI_2_F;
  return flip_sign(is_missed_peak ? copysign(1.0f, x) : mad(series * square, x, x), reduced.count << 31);
}

OVERLOAD float sin(float x) { return flip_sign(sine(reduce(fabs(x), false, false)), as_uint(x) & 0x80000000); }

OVERLOAD float cos(float x) { return sine(reduce(fabs(x), false, true)); }

OVERLOAD float tan(float x) {
  const Reduced reduced = reduce(fabs(x), true, false);
  const float square = reduced.angle * reduced.angle;
  const float series =
      POLYNOMIAL(square, 0x1.5554c8p-2f, 0x1.113262p-3f, 0x1.b4f06ap-5f, 0x1.949cf6p-6f, 0x1.60d73cp-9f, 0x1.3be0ap-7f);
  const float tangent = mad(series * square, reduced.angle, reduced.angle);
  return flip_sign(reduced.count & 1 ? native_recip(-tangent) : tangent, as_uint(x) & 0x80000000);
}

// For x within 1 of zero.
HELPER float arctangent(float x) {
  const float square = x * x;
  const float series = POLYNOMIAL(square, -0x1.5554dcp-2f, 0x1.9978eep-3f, -0x1.230ab2p-3f, 0x1.b4dffcp-4f,
                                  -0x1.355458p-4f, 0x1.61f888p-5f, -0x1.0c25cap-6f, 0x1.7ec606p-9f);
  return mad(series * square, x, x);
}

OVERLOAD float atan(float x) {
  const bool is_steep = fabs(x) > 1;
  const float angle = arctangent(is_steep ? native_recip(fabs(x)) : fabs(x));
  return copysign(is_steep ? M_PI_2_F - angle : angle, x);
}

OVERLOAD float atan2(float y, float x) {
  const bool is_steep = fabs(y) > fabs(x);
  const float ratio = (is_steep ? fabs(x) : fabs(y)) / (is_steep ? fabs(y) : fabs(x));
  // Two zeros or two infinities have no ratio.
  float angle = arctangent(fabs(x) == fabs(y) ? (x == 0 ? 0 : 1) : ratio);
  if (is_steep) angle = M_PI_2_F - angle;
  if (as_int(x) < 0) angle = M_PI_F - angle;
  return copysign(angle, y);
}

// sin(pi * fraction), negated if the integer `count` is odd.
HELPER float sine_of_half_turns(float fraction, float count) {
  return sine((Reduced){fraction * M_PI_F, rint(count * 0.5f) != count * 0.5f});
}

OVERLOAD float sinpi(float x) { return sine_of_half_turns(x - rint(x), rint(x)); }

OVERLOAD float cospi(float x) { return sine_of_half_turns(0.5f - fabs(x - rint(x)), rint(x)); }

// Beyond this, asin(x) = pi / 2 - 2 asin(sqrt((1 - x) / 2)).
#define STEEP_SINE 0.575f

// The inner arcsine of that identity or, where it is not used, asin(|x|).
HELPER float reduced_arcsine(float x) {
  const bool is_steep = fabs(x) > STEEP_SINE;
  const float square = is_steep ? mad(fabs(x), -0.5f, 0.5f) : x * x;
  const float root = is_steep ? native_sqrt(square) : fabs(x);
  const float series =
      POLYNOMIAL(square, 0x1.555512p-3f, 0x1.3350d8p-4f, 0x1.696928p-5f, 0x1.1d00dcp-5f, 0x1.1d573p-8f, 0x1.9b2624p-5f);
  return mad(series * square, root, root);
}

OVERLOAD float asin(float x) {
  const float angle = reduced_arcsine(x);
  return copysign(fabs(x) > STEEP_SINE ? mad(angle, -2.0f, M_PI_2_F) : angle, x);
}

OVERLOAD float acos(float x) {
  const float angle = copysign(reduced_arcsine(x), x);
  return fabs(x) > STEEP_SINE ? mad(angle, 2.0f, x < 0 ? M_PI_F : 0) : M_PI_2_F - angle;
}
