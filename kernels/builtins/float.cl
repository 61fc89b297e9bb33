// The functions whose code is the same for float and double.
#define REAL float
#include "gamma.h"
#include "remainders.h"

// fma for a GPU whose mad rounds twice, and which has no denormals.
OVERLOAD float software_fma(float a, float b, float c) {
  if (!isfinite(a) || !isfinite(b) || a == 0 || b == 0) return a * b + c;
  if (!isfinite(c)) return c;
  if (c == 0) return a * b;

  int a_exponent, b_exponent, c_exponent;
  const long product = (long)(int)(frexp(a, &a_exponent) * 0x1p30f) * (int)(frexp(b, &b_exponent) * 0x1p30f);
  const long addend = (long)(int)(frexp(c, &c_exponent) * 0x1p30f) << 30;
  const int excess = a_exponent + b_exponent - c_exponent;
  const int shift = min(abs(excess), 63u);
  const long smaller = excess < 0 ? product : addend;
  // The lowest bit records whether any were lost.
  const long aligned = smaller >> shift | (smaller >> shift << shift != smaller);
  return ldexp((float)((excess < 0 ? addend : product) + aligned), c_exponent + max(excess, 0) - 60);
}
