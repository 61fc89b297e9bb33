// The maths and common functions. Those that are a few instructions long are spelled out here, for
// every type at once; the rest are in the library (kernels/builtins).
#include <numbers>
#include <string>

#include "backend/middle/builtins/floating_point.h"
#include "backend/middle/builtins/recipe.h"
#include "backend/middle/intrinsics.h"

namespace cruller::middle::builtins {
namespace {

using std::numbers::ln10;
using std::numbers::ln2;
using std::numbers::log2e;
using std::numbers::pi;

Expr from_library(const Call& call) { return library(call.signature.name, call.operands); }
Expr half_from_library(const Call& call) { return library(call.signature.name.substr(sizeof "half"), call.operands); }
Expr call_library(std::string_view name, std::initializer_list<Expr> operands) { return library(name, operands); }

// Several of libclc's functions of double turn -0 into 0.
Expr keep_zero(Expr x, Expr result) { return x.element() == kDouble ? select(x == 0, x, result) : result; }
Expr through_origin(const Call& call) { return keep_zero(call[0], from_library(call)); }

// `name` is "sin" or "cos". libclc's functions of double always pay for a huge argument, so only those go there.
Expr circular(std::string_view name, Expr angle) {
  if (angle.element() != kDouble) return call_library(name, {angle});
  return build_vector(angle.lanes(), [&](unsigned lane) {
    const Expr x = angle[lane];
    return branch(
        abs(x) < 0x1p30, [&] { return call_library("moderate_" + std::string(name), {x}); },
        [&] { return call_library(name, {x}); });
  });
}

Expr sin(Expr x) { return keep_zero(x, circular("sin", x)); }
Expr cos(Expr x) { return circular("cos", x); }

Expr is_even(Expr integer) { return trunc(integer * 0.5) * 2 == integer; }

// libclc's zeros of sinpi, cospi and tanpi do not have the specification's signs.
Expr sinpi(const Call& call) {
  const Expr sine = from_library(call);
  return select(sine == 0, copysign(0, call[0]), sine);
}

Expr tanpi(const Call& call) {
  const Expr x = call[0];
  const Expr tangent = from_library(call);
  return select(tangent == 0, copysign(0, select(is_even(x), x, -x)), tangent);
}

// Intel's driver, which is conformant, uses the bare instructions for exp2, rsqrt, sqrt and division.
Expr native_exp2(Expr x) { return hardware(Intrinsic::Exp2, {x}); }
Expr native_exp(Expr x) { return native_exp2(x * log2e); }
Expr native_exp10(Expr x) { return native_exp2(x * (ln10 / ln2)); }
Expr native_log2(Expr x) { return hardware(Intrinsic::Log2, {x}); }
Expr native_log(Expr x) { return native_log2(x) * ln2; }
Expr native_log10(Expr x) { return native_log2(x) * (ln2 / ln10); }
Expr native_sin(Expr x) { return hardware(Intrinsic::Sin, {x}); }
Expr native_cos(Expr x) { return hardware(Intrinsic::Cos, {x}); }
Expr native_rsqrt(Expr x) { return hardware(Intrinsic::ReciprocalSqrt, {x}); }
Expr native_powr(Expr x, Expr y) { return hardware(Intrinsic::Pow, {x, y}); }

// The older arithmetic's instruction is good only to 8 ulp, and relaxed maths allows 3.
template <Expr (*kNative)(Expr)>
Expr relaxed_logarithm(const Call& call) {
  return call.has_fused_mad ? kNative(call[0]) : from_library(call);
}

Expr native_tan(Expr x) {
  const Expr sine = native_sin(x);
  return fast_divide(sine, native_cos(x));
}

// The older arithmetic's instruction uses up the whole error that exp is allowed, so there the series takes its place.
// Arguments beyond 1 overflow or underflow anyway.
Expr exp2_by_series(Expr f) {
  constexpr int kDegree = 9;
  const auto coefficient = [](int power) { return std::pow(ln2, power) / std::tgamma(power + 1); };
  Expr sum = f * coefficient(kDegree);
  for (int power = kDegree - 1; power > 0; --power) sum = f * (sum + coefficient(power));
  return select(abs(f) <= 1, sum + 1, native_exp2(f));
}

// base^x is 2^n times 2^f. With f within 1/2 of zero, its rounding adds little to the hardware's error.
Expr exponential(const Call& call, double log2_base) {
  const Expr x = call[0];
  // Both parts are positive, so that an infinity stays one.
  const double head = std::floor(log2_base * 0x1p22) * 0x1p-22;
  // Adding this rounds to an integer, and leaves the biased exponent of 2^(n - 1) in the low bits.
  constexpr double kRounder = 0x1.8p23 + 126;
  const Expr rounded = clamp(fma(x, head, kRounder), kRounder - 125, kRounder + 128);
  const Expr rough = fma(x, head, -(rounded - kRounder));
  const Expr f = head == log2_base ? rough : fma(x, log2_base - head, rough);
  const Expr power = call.has_fused_mad ? native_exp2(f) : exp2_by_series(f);
  return (power + power) * (rounded.bits() << 23).as(kFloat);
}

// pow(x, 2) is too common to leave to the general code.
std::optional<Expr> simple_power(Expr x, Expr y) {
  if (y.is_constant(1)) return x;
  if (y.is_constant(2)) return x * x;
  return {};
}

// libclc's powers of double fail on huge exponents, which all give the same result.
Expr general_power(const Call& call) {
  const Expr y = call[1];
  if (y.element() != kDouble) return from_library(call);
  return call_library(call.signature.name, {call[0], select(is_finite(y), clamp(y, -0x1p70, 0x1p70), y)});
}

Expr power(const Call& call) {
  const auto simple = simple_power(call[0], call[1]);
  return simple ? *simple : general_power(call);
}

Expr relaxed_power(Expr x, Expr y) {
  if (const auto simple = simple_power(x, y)) return *simple;
  const Expr magnitude = select(y == 0, 1, native_powr(abs(x), y));
  return (magnitude.bits() | (x.bits() & (y.to(kInt) << 31))).as(kFloat);
}

Expr fused_multiply_add(const Call& call) {
  return call.has_fused_mad ? fma(call[0], call[1], call[2]) : library("software_fma", call.operands);
}

// The older arithmetic's instruction is good only to 3 ulp (Ivy Bridge PRM vol4 part3, 6.41.5). One of Newton's
// steps brings it within 1.5, even with each product rounded. At zero and infinity the step gives a NaN.
Expr rsqrt(const Call& call) {
  const Expr y = native_rsqrt(call[0]);
  if (call.has_fused_mad) return y;
  const Expr refined = mad(y * 0.5, mad(-(call[0] * y), y, 1), y);
  return select(is_nan(refined), y, refined);
}

Expr square_root(const Call& call) {
  if (!call.is_exact || call[0].element() != kFloat) return sqrt(call[0]);
  return each_lane(call.operands, [](std::span<const Expr> x) { return exact_sqrt(x[0]); });
}

// A finite, non-zero x is fraction * 2^exponent, with the fraction's magnitude in [0.5, 1).
struct Parts {
  Expr fraction;
  Expr exponent;
  Expr is_regular;
};

Parts split(Expr x) {
  const Element type = x.element();
  const Expr is_denormal = abs(x) < smallest_normal(type);
  const Expr normal = select(is_denormal, x * two_to(type.fraction_bits()), x);
  const Expr field = biased_exponent(normal);
  const Expr exponent = field - select(is_denormal, field.adopt(type.fraction_bits()), 0) - (type.bias() - 1);
  const Expr fraction = (normal.bits() & ~x.adopt(kInfinity).bits()) | x.adopt(0.5).bits();
  return {fraction.as(type), exponent, (field - 1).as(kUint) < 2 * type.bias()};
}

Expr frexp(Expr x, Expr exponent) {
  const Parts parts = split(x);
  store(exponent, select(parts.is_regular, parts.exponent, 0));
  return select(parts.is_regular, parts.fraction, x);
}

// Clang's headers make FP_ILOGB0 the least int, and FP_ILOGBNAN the greatest.
Expr ilogb(Expr x) {
  const Parts parts = split(x);
  const Expr special = select(x == 0, parts.exponent.adopt(kInt.min()), kInt.max());
  return select(parts.is_regular, parts.exponent - 1, special);
}

Expr logb(Expr x) {
  const Parts parts = split(x);
  const Expr special = select(x == 0, -kInfinity, abs(x));
  return select(parts.is_regular, (parts.exponent - 1).to(x.element()), special);
}

Expr fract(Expr x, Expr whole) {
  const Expr fraction = min(x - store(whole, floor(x)), 1 - two_to(-1 - x.element().fraction_bits()));
  const Expr special = select(is_nan(x), x, copysign(0, x));
  return select(is_finite(x) & (x != 0), fraction, special);
}

Expr modf(Expr x, Expr whole) {
  const Expr fraction = x - store(whole, trunc(x));
  return copysign(select(abs(x) == kInfinity, 0, fraction), x);
}

// In integers, which tell denormals apart even where arithmetic flushes them.
Expr nextafter(Expr x, Expr y) {
  const Expr from = x.bits() & x.element().as_signed().max();
  const Expr to = y.bits() & x.element().as_signed().max();
  const Expr is_across_zero = (x.bits() ^ y.bits()) < 0;
  const Expr step = select(is_across_zero | (to < from), from.adopt(-1), 1);
  const Expr next = select(from == 0, copysign(from.adopt(1).as(x.element()), y), add_to_bits(x, step));
  return select(is_nan(x) | is_nan(y), x + y, select((x.bits() == y.bits()) | ((from | to) == 0), y, next));
}

Expr nan(Expr code) {
  const Element type{TypeKind::Float, code.element().bits};
  return (code | code.as(type).adopt(kNaN).bits()).as(type);
}

Expr lgamma_r(Expr x, Expr sign) {
  const Expr is_negative = (x < 0) & is_even(trunc(x));
  const Expr is_pole = (x <= 0) & (x == floor(x));
  store(sign, select(is_pole, 0, 1 - (is_negative.to(kInt) << 1)));
  return call_library("lgamma", {x});
}

Expr sincos(Expr x, Expr cosine) {
  const Expr wide = x.element() == kHalf ? x.to(kFloat) : x;
  store(cosine, cos(wide).to(x.element()));
  return sin(wide);
}

Expr remquo(Expr x, Expr y, Expr quotient) {
  store(quotient, call_library("remainder_quotient", {x, y}).to(kInt));
  return call_library("remainder", {x, y});
}

Expr smoothstep(Expr low, Expr high, Expr x) {
  const Expr t = clamp((x - low) / (high - low), 0, 1);
  return t * t * mad(t, -2, 3);
}

constexpr Builtin kMaths[] = {
    // For the library, which all GPUs share.
    {"__fuses_mad", "s", [](const Call& call) { return call[0].adopt(call.has_fused_mad ? 1 : 0).to(kInt); }},
    {"acos", "F", from_library},
    {"acosh", "F", from_library},
    {"acospi", "F", from_library},
    {"asin", "F", through_origin},
    {"asinh", "F", from_library},
    {"asinpi", "F", through_origin},
    {"atan", "F", through_origin},
    {"atan2", "FF", from_library},
    {"atan2pi", "FF", from_library},
    {"atanh", "F", from_library},
    {"atanpi", "F", through_origin},
    {"cbrt", "F", from_library},
    {"ceil", "f", [](Expr x) { return ceil(x); }},
    {"copysign", "ff", [](Expr x, Expr y) { return copysign(x, y); }},
    {"cos", "F", cos},
    {"cosh", "F", from_library},
    {"cospi", "F", [](const Call& call) { return from_library(call) + 0; }},
    {"erf", "F", through_origin},
    {"erfc", "F", from_library},
    {"exp", "S", [](const Call& call) { return exponential(call, log2e); }},
    {"exp", "f", from_library},
    {"exp10", "S", [](const Call& call) { return exponential(call, ln10 / ln2); }},
    {"exp10", "f", from_library},
    {"exp2", "S", [](const Call& call) { return call.has_fused_mad ? native_exp2(call[0]) : exponential(call, 1); }},
    {"exp2", "f", from_library},
    {"expm1", "F", through_origin},
    {"fabs", "f", [](Expr x) { return abs(x); }},
    {"fdim", "ff", [](Expr x, Expr y) { return select(x <= y, 0, x - y); }},
    {"floor", "f", [](Expr x) { return floor(x); }},
    {"fma", "fff", fused_multiply_add},
    {"fmax", "ff", max},
    {"fmin", "ff", min},
    {"fmod", "FF", from_library},
    {"fract", "fp", [](Expr x, Expr whole) { return fract(x, whole); }},
    {"frexp", "Fp", frexp},
    {"hypot", "FF", from_library},
    {"ilogb", "F", ilogb},
    {"ldexp", "Fi", ldexp},
    {"lgamma", "F", from_library},
    {"lgamma_r", "Fp", lgamma_r},
    {"log", "F", from_library},
    {"log10", "F", from_library},
    {"log1p", "F", from_library},
    {"log2", "F", from_library},
    {"logb", "F", logb},
    {"mad", "fff", mad},
    {"maxmag", "ff", [](Expr x, Expr y) { return select(abs(x) > abs(y), x, select(abs(y) > abs(x), y, max(x, y))); }},
    {"minmag", "ff", [](Expr x, Expr y) { return select(abs(x) < abs(y), x, select(abs(y) < abs(x), y, min(x, y))); }},
    {"modf", "fp", modf},
    {"nan", "i", nan},
    {"nextafter", "ff", nextafter},
    {"pow", "FF", power},
    {"pown", "Fi", from_library},
    {"powr", "FF", general_power},
    {"remainder", "FF", from_library},
    {"remquo", "FFp", remquo},
    {"rint", "f", rint},
    {"rootn", "Fi", from_library},
    {"round", "F", round},
    {"rsqrt", "S", rsqrt},
    {"rsqrt", "f", reciprocal_sqrt},
    {"sin", "F", sin},
    {"sincos", "fp", sincos},
    {"sinh", "F", from_library},
    {"sinpi", "F", sinpi},
    {"sqrt", "f", square_root},
    {"tan", "F", through_origin},
    {"tanh", "F", from_library},
    {"tanpi", "F", tanpi},
    {"tgamma", "F", from_library},
    {"trunc", "f", trunc},

    // These must be within 8192 ulp, which the hardware's logarithm and sine are not near their zeros.
    {"half_cos", "s", half_from_library},
    {"half_divide", "ss", [](Expr x, Expr y) { return x / y; }},
    {"half_exp", "s", native_exp},
    {"half_exp10", "s", native_exp10},
    {"half_exp2", "s", native_exp2},
    {"half_log", "s", half_from_library},
    {"half_log10", "s", half_from_library},
    {"half_log2", "s", half_from_library},
    {"half_powr", "ss", half_from_library},
    {"half_recip", "s", [](Expr x) { return 1 / x; }},
    {"half_rsqrt", "s", native_rsqrt},
    {"half_sin", "s", half_from_library},
    {"half_sqrt", "s", sqrt},
    {"half_tan", "s", half_from_library},

    {"native_cos", "s", native_cos},
    {"native_divide", "ss", fast_divide},
    {"native_exp", "s", native_exp},
    {"native_exp10", "s", native_exp10},
    {"native_exp2", "s", native_exp2},
    {"native_log", "s", native_log},
    {"native_log10", "s", native_log10},
    {"native_log2", "s", native_log2},
    {"native_powr", "ss", native_powr},
    {"native_recip", "s", [](Expr x) { return 1 / x; }},
    {"native_rsqrt", "s", native_rsqrt},
    {"native_sin", "s", native_sin},
    {"native_sqrt", "s", sqrt},
    {"native_tan", "s", native_tan},

    {"clamp", "nnn", clamp},
    {"degrees", "f", [](Expr x) { return x * (180 / pi); }},
    {"max", "nn", max},
    {"min", "nn", min},
    {"mix", "fff", [](Expr x, Expr y, Expr a) { return mad(y - x, a, x); }},
    {"radians", "f", [](Expr x) { return x * (pi / 180); }},
    {"sign", "f", [](Expr x) { return select(abs(x) > 0, copysign(1, x), select(x == 0, x, 0)); }},
    {"smoothstep", "fff", smoothstep},
    {"step", "ff", [](Expr edge, Expr x) { return select(x < edge, x.adopt(0), 1); }},
};

// The OpenCL C specification allows these under "ULP values for single precision built-in math
// functions with unsafe math optimizations".
constexpr Builtin kRelaxedMaths[] = {
    {"cos", "s", native_cos},
    {"cospi", "s", [](Expr x) { return native_cos(x * pi); }},
    {"exp", "s", native_exp},
    {"exp10", "s", native_exp10},
    {"log", "s", relaxed_logarithm<native_log>},
    {"log10", "s", relaxed_logarithm<native_log10>},
    {"log2", "s", relaxed_logarithm<native_log2>},
    {"pow", "ss", relaxed_power},
    {"pown", "si", [](Expr x, Expr n) { return relaxed_power(x, n.to(kFloat)); }},
    {"powr", "ss", native_powr},
    {"sin", "s", native_sin},
    {"sincos", "sp",
     [](Expr x, Expr cosine) {
       store(cosine, native_cos(x));
       return native_sin(x);
     }},
    {"sinpi", "s", [](Expr x) { return native_sin(x * pi); }},
    {"tan", "s", native_tan},
};

}  // namespace

std::span<const Builtin> maths_builtins() { return kMaths; }
std::span<const Builtin> relaxed_maths_builtins() { return kRelaxedMaths; }

}  // namespace cruller::middle::builtins
