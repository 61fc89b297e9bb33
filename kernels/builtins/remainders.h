// fmod and remainder, which are exact even for denormals. REAL is float or double.
#include "common.h"

typedef struct {
  REAL remainder;
  int quotient;  // The low bits.
} Division;

// |x| / |y|, rounded down or to the nearest.
// Long division, in digits small enough that an approximate reciprocal misses one by less than 1.
HELPER Division divide(REAL x, REAL y, bool to_nearest) {
  const int digit_bits = sizeof(REAL) == 4 ? 18 : 20;
  if (!(fabs(x) < INFINITY && fabs(y) > 0)) return (Division){NAN, 0};
  if (fabs(x) < fabs(y)) {
    return to_nearest && 2 * fabs(x) > fabs(y) ? (Division){fabs(x) - fabs(y), 1} : (Division){fabs(x), 0};
  }

  int x_exponent, y_exponent;
  REAL rest = frexp(fabs(x), &x_exponent);
  const REAL divisor = frexp(fabs(y), &y_exponent);
  const float inverse = native_recip((float)divisor);
  uint quotient = 0;
  int remaining = x_exponent - y_exponent;
  do {
    const int shift = min(remaining, digit_bits);
    rest *= 1 << shift;
    const float digit = rint((float)rest * inverse);
    rest = fma((REAL)-digit, divisor, rest);
    quotient = (quotient << shift) + (int)digit;
    remaining -= shift;
  } while (remaining > 0);
  quotient -= rest < 0;
  if (rest < 0) rest += divisor;
  // This comes before scaling back, which may flush the remainder.
  const bool rounds_up = to_nearest && (2 * rest > divisor || (2 * rest == divisor && quotient & 1));
  return (Division){ldexp(rounds_up ? rest - divisor : rest, y_exponent), quotient + rounds_up};
}

OVERLOAD REAL fmod(REAL x, REAL y) { return copysign(divide(x, y, false).remainder, x); }

OVERLOAD REAL remainder(REAL x, REAL y) {
  const REAL nearest = divide(x, y, true).remainder;
  return signbit(x) ? -nearest : nearest;
}

// What remquo stores.
OVERLOAD REAL remainder_quotient(REAL x, REAL y) {
  const int quotient = divide(x, y, true).quotient & 127;
  return signbit(x) != signbit(y) ? -quotient : quotient;
}
