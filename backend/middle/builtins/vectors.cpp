// The geometric and relational functions, shuffles and conversions.
#include "backend/middle/builtins/floating_point.h"
#include "backend/middle/builtins/recipe.h"
#include "backend/middle/builtins/suffixes.h"
#include "backend/middle/intrinsics.h"

namespace cruller::middle::builtins {
namespace {

Expr dot(Expr a, Expr b) {
  Expr sum = a[0] * b[0];
  for (unsigned lane = 1; lane < a.lanes(); ++lane) sum = mad(a[lane], b[lane], sum);
  return sum;
}

Expr cross(Expr a, Expr b) {
  return build_vector(a.lanes(), [&](unsigned lane) {
    if (lane == 3) return a[0].adopt(0);
    const unsigned next = (lane + 1) % 3;
    const unsigned last = (lane + 2) % 3;
    return mad(a[next], b[last], -(a[last] * b[next]));
  });
}

Expr rsqrt(Expr x) { return x.element() == kDouble ? reciprocal_sqrt(x) : hardware(Intrinsic::ReciprocalSqrt, {x}); }

// Whether a sum of squares has neither overflowed nor lost precision to underflow, even if a square was flushed.
Expr is_sound(Expr sum) { return (sum >= smallest_normal(sum.element()) * 0x1p26) & (sum < kInfinity); }

// For a vector whose sum of squares is not sound, a factor that makes it so.
Expr rescuing_scale(Expr sum) {
  const int exponent = sum.element() == kDouble ? 600 : 90;
  return select(sum < 1, sum.adopt(two_to(exponent)), two_to(-exponent));
}

Expr fast_length(Expr v) { return v.lanes() == 1 ? abs(v) : sqrt(dot(v, v)); }

Expr length(Expr v) {
  if (v.lanes() == 1) return abs(v);
  const Expr sum = dot(v, v);
  const auto rescue = [&] {
    const Expr scale = rescuing_scale(sum);
    const Expr inverse = ((sum.adopt(1).bits() << 1) - scale.bits()).as(sum.element());
    return fast_length(v * scale.splat(v.lanes())) * inverse;
  };
  return branch(is_sound(sum), [&] { return sqrt(sum); }, rescue);
}

Expr fast_normalize(Expr v) {
  const Expr sum = dot(v, v);
  return v * select(sum == 0, 1, rsqrt(sum)).splat(v.lanes());
}

Expr normalize(Expr v) {
  const Expr sum = dot(v, v);
  const auto rescue = [&] {
    const Expr scale = rescuing_scale(sum).splat(v.lanes());
    const Expr scaled = v * scale;
    const Expr scaled_sum = dot(scaled, scaled);
    const Expr factor = select(scaled_sum == 0, 1, rsqrt(scaled_sum)).splat(v.lanes());
    // Scaling down comes last, or a small component would underflow on the way.
    const Expr unit = select(sum < 1, scaled * factor, v * factor * scale);
    const Expr directions = select(abs(v) == kInfinity, copysign(1, v), v * 0);
    return select(scaled_sum == kInfinity, fast_normalize(directions), unit);
  };
  return branch(is_sound(sum), [&] { return v * rsqrt(sum).splat(v.lanes()); }, rescue);
}

// The sign bit of all the lanes, combined.
Expr combine_signs(Expr v, Expr (*combine)(Expr, Expr)) {
  Expr combined = v[0];
  for (unsigned lane = 1; lane < v.lanes(); ++lane) combined = combine(combined, v[lane]);
  return combined.bits() < 0;
}

Expr bitselect(Expr a, Expr b, Expr mask) {
  const Expr base = a.bits();
  return (base ^ ((base ^ b.bits()) & mask.bits())).as(a.element());
}

Expr shuffle(Expr v, Expr mask) {
  return build_vector(mask.lanes(), [&](unsigned lane) { return v[mask[lane].to(kUint) & (v.lanes() - 1)]; });
}

Expr shuffle2(Expr a, Expr b, Expr mask) {
  const Expr from_a = shuffle(a, mask);
  const Expr from_b = shuffle(b, mask);
  return select((mask & a.lanes()) == 0, from_a, from_b);
}

Expr conversion(const Call& call) {
  Suffixes suffixes(call.signature.name, "convert_");
  const std::optional<Element> target = suffixes.element();
  const unsigned lanes = suffixes.lanes();
  const bool saturate = suffixes.accept("_sat");
  const std::optional<Rounding> rounding = suffixes.rounding();
  if (!target || !suffixes.empty() || lanes != call[0].lanes()) reject(call);
  const Rounding usual = target->is_float() ? Rounding::NearestEven : Rounding::TowardZero;
  return convert(call[0], *target, rounding.value_or(usual), saturate);
}

constexpr Builtin kVectors[] = {
    {"cross", "ff", cross},
    {"distance", "FF", [](Expr a, Expr b) { return length(a - b); }},
    {"dot", "ff", dot},
    {"fast_distance", "ss", [](Expr a, Expr b) { return fast_length(a - b); }},
    {"fast_length", "s", fast_length},
    {"fast_normalize", "s", fast_normalize},
    {"length", "F", length},
    {"normalize", "F", normalize},

    {"all", "i", [](Expr v) { return combine_signs(v, operator&); }},
    {"any", "i", [](Expr v) { return combine_signs(v, operator|); }},
    {"bitselect", "nnn", bitselect},
    {"isequal", "ff", [](Expr x, Expr y) { return x == y; }},
    {"isfinite", "f", is_finite},
    {"isgreater", "ff", [](Expr x, Expr y) { return x > y; }},
    {"isgreaterequal", "ff", [](Expr x, Expr y) { return x >= y; }},
    {"isinf", "f", [](Expr x) { return abs(x) == kInfinity; }},
    {"isless", "ff", [](Expr x, Expr y) { return x < y; }},
    {"islessequal", "ff", [](Expr x, Expr y) { return x <= y; }},
    {"islessgreater", "ff", [](Expr x, Expr y) { return (x < y) | (x > y); }},
    {"isnan", "f", is_nan},
    {"isnormal", "f", [](Expr x) { return is_finite(x) & (abs(x) >= smallest_normal(x.element())); }},
    {"isnotequal", "ff", [](Expr x, Expr y) { return x != y; }},
    {"isordered", "ff", [](Expr x, Expr y) { return ~(is_nan(x) | is_nan(y)); }},
    {"isunordered", "ff", [](Expr x, Expr y) { return is_nan(x) | is_nan(y); }},
    {"select", "nni", [](Expr a, Expr b, Expr c) { return select(c.lanes() == 1 ? c != 0 : c.bits() < 0, b, a); }},
    {"signbit", "f", sign_bit},

    {"shuffle", "ni", shuffle},
    {"shuffle2", "nni", shuffle2},
    {"convert_*", "n", conversion},
};

}  // namespace

std::span<const Builtin> vector_builtins() { return kVectors; }

}  // namespace cruller::middle::builtins
