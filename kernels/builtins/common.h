// The library is compiled with build_library.py. A function with external linkage is an entry
// point. Polynomials are minimax fits.
#pragma once

#pragma OPENCL FP_CONTRACT OFF

#define OVERLOAD __attribute__((overloadable))
#define HELPER static inline __attribute__((always_inline))

// Horner's rule, with the constant term first.
#define POLYNOMIAL(x, ...)                                                               \
  ({                                                                                     \
    const __typeof__(x) terms[] = {__VA_ARGS__};                                         \
    const int degree = sizeof terms / sizeof terms[0] - 1;                               \
    __typeof__(-(x)) sum = terms[degree];                                                \
    _Pragma("unroll") for (int i = degree - 1; i >= 0; --i) sum = mad(sum, x, terms[i]); \
    sum;                                                                                 \
  })

// Use fma where the product must not be rounded, since it is slow on a GPU that cannot fuse.
#define mad(a, b, c) ({ _Pragma("OPENCL FP_CONTRACT ON")(a) * (b) + (c); })

// As intrinsics, these are optimised here rather than in every program.
#define fma __builtin_elementwise_fma
#define fabs __builtin_elementwise_abs
#define copysign __builtin_elementwise_copysign
#define rint __builtin_elementwise_roundeven
