// The most common functions of double, without libclc's tables and divisions.
#include "common.h"

#define LN2_TAIL 0x1.abc9e3b39803fp-56
#define LOG10_OF_2 0x1.34413509f79ffp-2
#define LOG10_OF_2_TAIL -0x1.9dc1da994fd21p-59
// Adding this rounds to an integer, and leaves it in the low bits.
#define ROUNDER 0x1.8p52

HELPER int high_word(double x) { return as_long(x) >> 32; }
HELPER double with_high_word(double x, uint word) { return as_double((ulong)word << 32 | (uint)as_long(x)); }
HELPER double power_of_two(int exponent) { return with_high_word(0, (exponent + 1023) << 20); }

// base^x, given the nearest integer n to x log2(base), as `rounded`, and r = x log(base) - n log(2).
HELPER double exponential(double x, double log2_base, double rounded, double r) {
  const double series = POLYNOMIAL(
      r, 0x1.0000000000001p-1, 0x1.5555555555556p-3, 0x1.5555555553d56p-5, 0x1.11111111109afp-7, 0x1.6c16c17890eb4p-10,
      0x1.a01a01a7c73cp-13, 0x1.a019b8f9792eep-16, 0x1.71de0da24602dp-19, 0x1.28919ccaf9211p-22, 0x1.af38c67fbb53ep-26);
  const int n = as_long(rounded);
  const double result = fma(fma(series, r, 1.0), r, 1.0) * power_of_two(n >> 1) * power_of_two(n - (n >> 1));
  // Far out, float has the right infinity, zero or NaN.
  const float rough = x;
  return fabs(rough) < (float)(1100 / log2_base) ? result : native_exp2(rough);
}

OVERLOAD double exp(double x) {
  const double rounded = fma(x, M_LOG2E, ROUNDER);
  const double n = rounded - ROUNDER;
  return exponential(x, M_LOG2E, rounded, fma(n, -LN2_TAIL, fma(n, -M_LN2, x)));
}

OVERLOAD double exp2(double x) {
  const double rounded = x + ROUNDER;
  return exponential(x, 1, rounded, (x - (rounded - ROUNDER)) * M_LN2);
}

OVERLOAD double exp10(double x) {
  const double rounded = fma(x, 1 / LOG10_OF_2, ROUNDER);
  const double n = rounded - ROUNDER;
  return exponential(x, 1 / LOG10_OF_2, rounded, fma(n, -LOG10_OF_2_TAIL, fma(n, -LOG10_OF_2, x)) * M_LN10);
}

// The logarithm to the base in which log(e) and log(2) are as given.
HELPER double logarithm(double x, double of_e, double of_two) {
  const bool is_denormal = high_word(x) < 0x100000;
  const double normal = x * with_high_word(0, is_denormal ? high_word(0x1p52) : high_word(1));
  const int exponent = (high_word(normal) - high_word(M_SQRT1_2)) >> 20;
  const double f = with_high_word(normal, high_word(normal) - (exponent << 20)) - 1;

  // log(1 + f) = 2 atanh(s) with s = f / (2 + f), and 2 s = f - s f, so the error in s counts for little.
  const double estimate = native_recip((float)f + 2);
  const double error = fma(-(f + 2), estimate, 1.0);
  const double s = f * fma(estimate, fma(error, error, error), estimate);
  const double square = s * s;
  const double series =
      POLYNOMIAL(square, 0x1.5555555555558p-1, 0x1.99999999952bfp-2, 0x1.2492492df5266p-2, 0x1.c71c62e0922bcp-3,
                 0x1.7462b61242bb4p-3, 0x1.39fe31c77715cp-3, 0x1.2b5a8aca255fdp-3);
  const double natural = fma(s, fma(series, square, -f), f);
  const double whole = exponent - (is_denormal ? 52 : 0);
  const double result = of_e == 1 ? fma(whole, of_two, natural) : fma(natural, of_e, whole * of_two);

  const bool is_regular = (uint)high_word(normal) - 1 < high_word(INFINITY) - 1;
  return is_regular ? result : x < 0 ? NAN : native_log2((float)x);
}

OVERLOAD double log(double x) { return logarithm(x, 1, M_LN2); }
OVERLOAD double log2(double x) { return logarithm(x, M_LOG2E, 1); }
OVERLOAD double log10(double x) { return logarithm(x, M_LOG10E, LOG10_OF_2); }

// sin(x - count * pi), negated if the integer in the low bits of `rounded` is odd.
HELPER double sine(double x, double count, double rounded) {
  const double r = fma(count, 0x1.f1976b7ed8fbcp-109, fma(count, -0x1.1a62633145c07p-53, fma(count, -M_PI, x)));
  const double square = r * r;
  const double series =
      POLYNOMIAL(square, -0x1.5555555555555p-3, 0x1.1111111111107p-7, -0x1.a01a01a018aa4p-13, 0x1.71de3a5456157p-19,
                 -0x1.ae6455a19c839p-26, 0x1.61240148670ffp-33, -0x1.ae5132b2ff2f8p-41, 0x1.89a3c52cec84dp-49);
  const double result = fma(series * square, r, r);
  // Rounding may take it just past 1.
  const uint high = high_word(result);
  return with_high_word((high & INT_MAX) == high_word(1) ? 0 : result, high ^ (uint)as_long(rounded) << 31);
}

// These two are for |x| < 2^30. libclc has the rest.
OVERLOAD double moderate_sin(double x) {
  const double rounded = fma(x, M_1_PI, ROUNDER);
  return sine(x, rounded - ROUNDER, rounded);
}

OVERLOAD double moderate_cos(double x) {
  const double rounded = fma(x, M_1_PI, 0.5) + ROUNDER;
  return sine(x, rounded - ROUNDER - 0.5, rounded);
}
