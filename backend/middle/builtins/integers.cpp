// The integer functions, with cl_khr_extended_bit_ops and cl_khr_integer_dot_product.
#include "backend/middle/builtins/recipe.h"
#include "backend/middle/intrinsics.h"

namespace cruller::middle::builtins {
namespace {

Expr widen(Expr x) { return x.to(x.element().widened()); }

Expr mul_hi(Expr a, Expr b) {
  const Element type = a.element();
  if (type.bits == 32)
    return hardware(type.is_signed() ? Intrinsic::SignedMulHigh : Intrinsic::UnsignedMulHigh, {a, b});
  const Expr wide = widen(a);
  return ((wide * widen(b)).as(type.widened().as_unsigned()) >> type.bits).to(type);
}

// Works on the two halves of the sum, which avoids a wider type.
Expr mad_sat(Expr a, Expr b, Expr c) {
  const Element type = a.element();
  const Expr low = a * b + c;
  const Expr carry = (low.as(type.as_unsigned()) < c.as(type.as_unsigned())).to(type);
  const Expr high = mul_hi(a, b) + carry;
  if (!type.is_signed()) return select(high == 0, low, type.max());
  const unsigned top = type.bits - 1;
  const Expr signed_high = high + (c >> top);
  return select(signed_high == (low >> top), low, (signed_high >> top) ^ type.max());
}

Expr upsample(Expr high, Expr low) { return (widen(high) << high.element().bits) | widen(low); }

// The low `count` bits of x, extended as `type` is. A shift by the whole width would be poison.
Expr extract_field(const Call& call, Element type) {
  const Expr offset = call[1].to(type);
  const Expr count = call[2].to(type);
  const Expr field = (call[0].as(type) << (type.bits - offset - count)) >> (type.bits - count);
  return select(count == 0, 0, field);
}

Expr insert_field(const Call& call) {
  const Element type = call[0].element().as_unsigned();
  const Expr offset = call[2].to(type);
  const Expr count = call[3].to(type);
  const Expr mask = (count.adopt(-1) >> (type.bits - count)) << offset;
  return select(count == 0, call[0], call[0] ^ ((call[0] ^ (call[1] << offset)) & mask));
}

Expr integer_dot(Expr a, Expr b) {
  const Element type = a.element().is_signed() || b.element().is_signed() ? kInt : kUint;
  const Expr wide = a.to(type);
  const Expr products = wide * b.to(type);
  Expr sum = products[0];
  for (unsigned lane = 1; lane < products.lanes(); ++lane) sum = sum + products[lane];
  return sum;
}

// The name ends in the signedness of each operand and the result's type: "us_int".
Expr packed_dot(const Call& call) {
  const std::string_view name = call.signature.name;
  const auto unpack = [&](size_t index) {
    const bool is_signed = name[name.rfind('_') - 2 + index] == 's';
    return call[index].as({is_signed ? TypeKind::Signed : TypeKind::Unsigned, 8});
  };
  const Expr a = unpack(0);
  return integer_dot(a, unpack(1));
}

constexpr Builtin kIntegers[] = {
    {"abs", "i", abs},
    {"abs_diff", "ii", [](Expr a, Expr b) { return max(a, b) - min(a, b); }},
    {"add_sat", "ii", add_sat},
    {"clz", "i", clz},
    {"ctz", "i", ctz},
    {"hadd", "ii", [](Expr a, Expr b) { return (a & b) + ((a ^ b) >> 1); }},
    {"mad24", "iii", [](Expr a, Expr b, Expr c) { return a * b + c; }},
    {"mad_hi", "iii", [](Expr a, Expr b, Expr c) { return mul_hi(a, b) + c; }},
    {"mad_sat", "iii", mad_sat},
    {"mul24", "ii", [](Expr a, Expr b) { return a * b; }},
    {"mul_hi", "ii", mul_hi},
    {"popcount", "i", popcount},
    {"rhadd", "ii", [](Expr a, Expr b) { return (a | b) - ((a ^ b) >> 1); }},
    {"rotate", "ii", rotate},
    {"sub_sat", "ii", sub_sat},
    {"upsample", "ii", upsample},

    {"bit_reverse", "i", bit_reverse},
    {"bitfield_extract_signed", "iii", [](const Call& c) { return extract_field(c, c[0].element().as_signed()); }},
    {"bitfield_extract_unsigned", "iii", [](const Call& c) { return extract_field(c, c[0].element().as_unsigned()); }},
    {"bitfield_insert", "iiii", insert_field},

    {"dot", "ii", integer_dot},
    {"dot_4x8packed_*", "xx", packed_dot},
    {"dot_acc_sat", "iix", [](Expr a, Expr b, Expr sum) { return add_sat(sum, integer_dot(a, b)); }},
    {"dot_acc_sat_4x8packed_*", "xxx", [](const Call& call) { return add_sat(call[2], packed_dot(call)); }},
};

}  // namespace

std::span<const Builtin> integer_builtins() { return kIntegers; }

}  // namespace cruller::middle::builtins
