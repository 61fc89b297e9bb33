// Integer and floating-point arithmetic, and comparisons. Source: Ivy Bridge PRM vol4 part3, section 6.
#include "sim/eu/operations.h"

#include <cmath>
#include <limits>

#include "sim/eu/lanes.h"

namespace cruller::sim::eu {
namespace {

using isa::Type;

// clang-format off
template <typename T> T bit_and(T a, T b) { return a & b; }
template <typename T> T bit_or(T a, T b) { return a | b; }
template <typename T> T bit_xor(T a, T b) { return a ^ b; }
template <typename T> T add(T a, T b) { return a + b; }
template <typename T> T subtract(T a, T b) { return a - b; }
template <typename T> T multiply(T a, T b) { return a * b; }
template <typename T> T shift_left(T a, T count) { return a << (count & (sizeof(T) * 8 - 1)); }
template <typename T> T shift_right(T a, T count) { return a >> (count & (sizeof(T) * 8 - 1)); }
template <typename T> T smaller(T a, T b) { return a < b ? a : b; }
template <typename T> T larger(T a, T b) { return a >= b ? a : b; }

template <typename T> T multiply_add(T a, T b, T c) { return std::fma(a, b, c); }
template <typename T> T smaller_number(T a, T b) { return std::isnan(b) ? a : smaller(a, b); }
template <typename T> T larger_number(T a, T b) { return std::isnan(b) ? a : larger(a, b); }
template <typename T> T saturate(T a) { return smaller(a > 0 ? a : T{0}, T{1}); }
template <typename T> T unchanged(T a) { return a; }
template <typename T> T round_down(T a) { return std::floor(a); }
template <typename T> T round_up(T a) { return std::ceil(a); }
template <typename T> T round_to_zero(T a) { return std::trunc(a); }
// clang-format on

template <typename T>
T round_to_even(T a) {
  if constexpr (sizeof(T) == 4) {
    return __builtin_roundevenf(a);
  } else {
    return __builtin_roundeven(a);
  }
}

template <typename T>
T add_saturated(T a, T b) {
  T sum;
  if (!__builtin_add_overflow(a, b, &sum)) return sum;
  return b > 0 ? std::numeric_limits<T>::max() : std::numeric_limits<T>::min();
}

uint32_t count_leading_zeros(uint32_t a) { return std::countl_zero(a); }
uint32_t find_low_bit(uint32_t a) { return a == 0 ? ~0U : std::countr_zero(a); }
uint32_t count_bits(uint32_t a) { return std::popcount(a); }
uint32_t rotate_left(uint32_t a, uint32_t count) { return std::rotl(a, static_cast<int>(count & 31)); }
uint32_t rotate_right(uint32_t a, uint32_t count) { return std::rotr(a, static_cast<int>(count & 31)); }
uint32_t field_mask(uint32_t width, uint32_t offset) { return ((1U << (width & 31)) - 1) << (offset & 31); }

template <typename T>
uint32_t find_high_bit(T a) {
  const auto bits = static_cast<uint32_t>(std::cmp_less(a, 0) ? ~a : a);
  return bits == 0 ? ~0U : std::countl_zero(bits);
}

uint32_t reverse_bits(uint32_t a) {
  a = (a >> 1 & 0x55555555) | (a & 0x55555555) << 1;
  a = (a >> 2 & 0x33333333) | (a & 0x33333333) << 2;
  return __builtin_bswap32((a >> 4 & 0x0f0f0f0f) | (a & 0x0f0f0f0f) << 4);
}

template <typename T>
T extract_field(uint32_t width, uint32_t offset, T a) {
  width &= 31;
  offset &= 31;
  if (width == 0) return 0;
  if (width + offset >= 32) return a >> offset;
  return static_cast<T>(static_cast<uint32_t>(a) << (32 - width - offset)) >> (32 - width);
}

uint32_t insert_field(uint32_t mask, uint32_t field, uint32_t base) {
  return mask == 0 ? base : (field << std::countr_zero(mask) & mask) | (base & ~mask);
}

// The manual gives no result for a zero divisor.
template <typename T>
T quotient(T a, T b) {
  return b == 0 ? std::numeric_limits<T>::max() : static_cast<T>(int64_t{a} / b);
}

template <typename T>
T remainder_of(T a, T b) {
  return b == 0 ? std::numeric_limits<T>::max() : static_cast<T>(int64_t{a} % b);
}

template <typename T>
Handlers any_width_handlers(IntegerOperation operation) {
  using Unsigned = std::make_unsigned_t<T>;
  switch (operation) {
    case IntegerOperation::And: return vectorised<bit_and<Unsigned>>();
    case IntegerOperation::Or: return vectorised<bit_or<Unsigned>>();
    case IntegerOperation::Xor: return vectorised<bit_xor<Unsigned>>();
    case IntegerOperation::Add: return vectorised<add<Unsigned>>();
    case IntegerOperation::Subtract: return vectorised<subtract<Unsigned>>();
    case IntegerOperation::Multiply: return vectorised<multiply<Unsigned>>();
    case IntegerOperation::ShiftLeft: return vectorised<shift_left<Unsigned>>();
    case IntegerOperation::ShiftRight: return vectorised<shift_right<T>>();
    case IntegerOperation::Min: return vectorised<smaller<T>>();
    case IntegerOperation::Max: return vectorised<larger<T>>();
    case IntegerOperation::AddSaturated: return serial<add_saturated<T>>();
    default: return {};
  }
}

template <typename T>
Handlers dword_handlers(IntegerOperation operation) {
  switch (operation) {
    case IntegerOperation::CountLeadingZeros: return serial<count_leading_zeros>();
    case IntegerOperation::FindHighBit: return serial<find_high_bit<T>>();
    case IntegerOperation::FindLowBit: return serial<find_low_bit>();
    case IntegerOperation::CountBits: return serial<count_bits>();
    case IntegerOperation::ReverseBits: return serial<reverse_bits>();
    case IntegerOperation::RotateLeft: return vectorised<rotate_left>();
    case IntegerOperation::RotateRight: return vectorised<rotate_right>();
    case IntegerOperation::ExtractField: return serial<extract_field<T>>();
    case IntegerOperation::FieldMask: return serial<field_mask>();
    case IntegerOperation::InsertField: return serial<insert_field>();
    case IntegerOperation::Quotient: return serial<quotient<T>>();
    case IntegerOperation::Remainder: return serial<remainder_of<T>>();
    default: return any_width_handlers<T>(operation);
  }
}

template <typename T>
Handlers typed_float_handlers(FloatOperation operation) {
  constexpr Denormals kObey = Denormals::ObeyMode;
  switch (operation) {
    case FloatOperation::Add: return vectorised<add<T>, kObey>();
    case FloatOperation::Subtract: return vectorised<subtract<T>, kObey>();
    case FloatOperation::Multiply: return vectorised<multiply<T>, kObey>();
    case FloatOperation::MultiplyAdd: return vectorised<multiply_add<T>, kObey>();
    case FloatOperation::Min: return vectorised<smaller_number<T>, kObey>();
    case FloatOperation::Max: return vectorised<larger_number<T>, kObey>();
    case FloatOperation::Saturate: return vectorised<saturate<T>>();
    case FloatOperation::Flush: return vectorised<unchanged<T>, kObey>();
    case FloatOperation::Floor: return vectorised<round_down<T>, kObey>();
    case FloatOperation::Ceiling: return vectorised<round_up<T>, kObey>();
    case FloatOperation::Truncate: return vectorised<round_to_zero<T>, kObey>();
    case FloatOperation::RoundEven: return vectorised<round_to_even<T>, kObey>();
  }
  return {};
}

template <Relation kRelation, typename T>
struct Compare {
  template <unsigned N>
  [[gnu::always_inline]] static inline void run(Thread& thread, const Step& step) {
    const auto a = flush_denormals<T, N>(thread, load_source<T, N>(thread, step, 0));
    const auto b = flush_denormals<T, N>(thread, load_source<T, N>(thread, step, 1));
    uint32_t truths = collect_bits<N>(kRelation == Relation::Equal  ? a == b
                                      : kRelation == Relation::Less ? a < b
                                                                    : a <= b);
    if (step.invert) truths = ~truths;
    thread.mask(Mask::Choice) = truths << step.first_channel;
    if (step.dst == 0) return;
    const unsigned shift = (step.flag * 16 + step.first_channel) % 32;
    const uint32_t written = thread.enabled(step) << shift;
    thread.write(step.dst, (thread.read<uint32_t>(step.dst) & ~written) | (truths << shift & written));
  }
};

template <typename T>
Handlers typed_compare_handlers(Relation relation) {
  switch (relation) {
    case Relation::Equal: return handlers_of<Compare<Relation::Equal, std::conditional_t<kIsFloat<T>, T, BitsOf<T>>>>();
    case Relation::Less: return handlers_of<Compare<Relation::Less, T>>();
    case Relation::LessEqual: return handlers_of<Compare<Relation::LessEqual, T>>();
  }
  return {};
}

}  // namespace

Handlers integer_handlers(IntegerOperation operation, Type type) {
  switch (type) {
    case Type::D: return dword_handlers<int32_t>(operation);
    case Type::UD: return dword_handlers<uint32_t>(operation);
    case Type::Q: return any_width_handlers<int64_t>(operation);
    case Type::UQ: return any_width_handlers<uint64_t>(operation);
    default: return {};
  }
}

Handlers float_handlers(FloatOperation operation, Type type) {
  switch (type) {
    case Type::F: return typed_float_handlers<float>(operation);
    case Type::DF: return typed_float_handlers<double>(operation);
    default: return {};
  }
}

Handlers compare_handlers(Relation relation, Type type) {
  switch (type) {
    case Type::D: return typed_compare_handlers<int32_t>(relation);
    case Type::UD: return typed_compare_handlers<uint32_t>(relation);
    case Type::Q: return typed_compare_handlers<int64_t>(relation);
    case Type::UQ: return typed_compare_handlers<uint64_t>(relation);
    case Type::F: return typed_compare_handlers<float>(relation);
    case Type::DF: return typed_compare_handlers<double>(relation);
    default: return {};
  }
}

}  // namespace cruller::sim::eu
