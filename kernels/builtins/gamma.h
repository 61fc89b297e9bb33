// tgamma. libclc's is exp(lgamma(x)), which is far beyond the 16 ulp allowed. REAL is float or double.
#include "common.h"

// 1 / gamma(1 + z), for z within 1/2 of zero.
HELPER OVERLOAD float reciprocal_gamma(float z) {
  return POLYNOMIAL(z, 1, 0x1.2788dp-1f, -0x1.4fcf42p-1f, -0x1.581814p-5f, 0x1.551328p-3f, -0x1.59868p-5f,
                    -0x1.3befa8p-7f, 0x1.d17fdp-8f, -0x1.1b3e78p-10f);
}

HELPER OVERLOAD double reciprocal_gamma(double z) {
  return POLYNOMIAL(z, 1, 0x1.2788cfc6fb619p-1, -0x1.4fcf4026afa2ep-1, -0x1.5815e8fa27048p-5, 0x1.5512320b43fbep-3,
                    -0x1.59af103c3409p-5, -0x1.3b4af28483e26p-7, 0x1.d919c527f5d97p-8, -0x1.317112ce39d1fp-10,
                    -0x1.c364fe6e95eafp-13, 0x1.0c8a78cd66b31p-13, -0x1.51ce8b226bb1bp-16, -0x1.4fad40b36f0dp-20,
                    0x1.30251d452a251p-20, -0x1.b998ac1e7b676p-23, 0x1.a3ff2ef43665cp-28, 0x1.57deb4ae31c5bp-28,
                    -0x1.42325eabf5d31p-30, 0x1.b88c4b4dd77b8p-34);
}

// Steps from x to near 1 with gamma(x + 1) = x gamma(x), keeping the product in two parts.
OVERLOAD REAL tgamma(REAL x) {
  const REAL limit = sizeof(REAL) == 4 ? 48 : 190;  // Beyond it, every result overflows or underflows.
  const REAL nearest = rint(x);
  if (x < 0 && x == nearest) return NAN;
  if (!(x < limit)) return x * INFINITY;
  if (x < -limit) return x - 2 * floor(x * 0.5f) < 1 ? 0.0f : -0.0f;

  const REAL z = x - nearest;
  const REAL scale = fabs(x) < 8 ? 1 : sizeof(REAL) == 4 ? 0x1p-90f : (REAL)0x1p-300;
  REAL head = scale;
  REAL tail = 0;
  const int count = nearest > 0 ? (int)nearest - 1 : 1 - (int)nearest;
  REAL factor = nearest > 0 ? z + 1 : x;
  for (int i = 0; i < count; ++i, factor += 1) {
    const REAL product = head * factor;
    tail = fma(tail, factor, fma(head, factor, -product));
    head = product;
  }
  const REAL product = tail == 0 || isinf(head) ? head : head + tail;
  const REAL base = reciprocal_gamma(z);
  const REAL quotient = (nearest > 0 ? product : 1) / (nearest > 0 ? base * scale : base * product);
  return nearest > 0 ? quotient : quotient * scale;
}
