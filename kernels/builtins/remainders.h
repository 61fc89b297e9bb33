// fmod and remainder, which are exact even for denormals. REAL is float or double.
#include "common.h"

typedef struct {
  REAL remainder;  // Of |x| / |y|, rounded down.
  int quotient;    // The low bits.
  bool rounds_up;  // The nearest quotient is the next.
} Division;

// Long division, in digits small enough that an approximate reciprocal misses one by less than 1.
HELPER Division divide(REAL x, REAL y) {
  const int digit_bits = sizeof(REAL) == 4 ? 18 : 20;
  if (!(fabs(x) < INFINITY && fabs(y) > 0)) return (Division){NAN, 0, false};
  if (fabs(x) < fabs(y)) return (Division){fabs(x), 0, 2 * fabs(x) > fabs(y)};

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
  // Decided before scaling back, which may flush the remainder.
  return (Division){ldexp(rest, y_exponent), quotient, 2 * rest > divisor || (2 * rest == divisor && quotient & 1)};
}

OVERLOAD REAL fmod(REAL x, REAL y) { return copysign(divide(x, y).remainder, x); }

OVERLOAD REAL remainder(REAL x, REAL y) {
  const Division division = divide(x, y);
  const REAL nearest = division.rounds_up ? division.remainder - fabs(y) : division.remainder;
  return signbit(x) ? -nearest : nearest;
}

// What remquo stores.
OVERLOAD REAL remainder_quotient(REAL x, REAL y) {
  const Division division = divide(x, y);
  const int quotient = (division.quotient + division.rounds_up) & 127;
  return signbit(x) != signbit(y) ? -quotient : quotient;
}
