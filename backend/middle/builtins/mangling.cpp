#include "backend/middle/builtins/mangling.h"

#include <algorithm>
#include <charconv>

namespace cruller::middle::builtins {
namespace {

struct BasicType {
  std::string_view code;
  TypeKind kind;
  unsigned bits;
};

constexpr BasicType kBasicTypes[] = {
    {"v", TypeKind::Void, 0},      {"b", TypeKind::Bool, 1},      {"c", TypeKind::Signed, 8},
    {"a", TypeKind::Signed, 8},    {"h", TypeKind::Unsigned, 8},  {"s", TypeKind::Signed, 16},
    {"t", TypeKind::Unsigned, 16}, {"i", TypeKind::Signed, 32},   {"j", TypeKind::Unsigned, 32},
    {"l", TypeKind::Signed, 64},   {"m", TypeKind::Unsigned, 64}, {"Dh", TypeKind::Float, 16},
    {"f", TypeKind::Float, 32},    {"d", TypeKind::Float, 64},
};

// No built-in nests deeper than a pointer to a qualified, atomic vector.
constexpr unsigned kMaxNesting = 8;

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  std::optional<Signature> signature() {
    if (!accept("_Z")) return {};
    const auto function = name();
    if (!function || rest_.empty()) return {};
    Signature result{*function, {}};
    if (rest_ == "v") return result;
    while (!rest_.empty()) {
      const auto parameter = type(0);
      if (!parameter) return {};
      result.parameters.push_back(*parameter);
    }
    return result;
  }

 private:
  bool accept(std::string_view prefix) {
    if (!rest_.starts_with(prefix)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }

  std::optional<unsigned> number(int base = 10) {
    unsigned value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value, base);
    if (error != std::errc{}) return {};
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  std::optional<std::string_view> name() {
    const auto length = number();
    if (!length || *length > rest_.size()) return {};
    const std::string_view result = rest_.substr(0, *length);
    rest_.remove_prefix(*length);
    return result;
  }

  // Skips an address space and the C qualifiers, which together count as one substitution.
  bool qualifiers() {
    const size_t before = rest_.size();
    if (accept("U7_Atomic")) return true;
    if (accept("U") && !name()) return false;
    for (const char* qualifier : {"r", "V", "K"}) accept(qualifier);
    return rest_.size() != before;
  }

  std::optional<ParameterType> substitution() {
    size_t index = 0;
    if (const auto sequence = number(36)) index = size_t{*sequence} + 1;
    if (!accept("_") || seen_.empty()) return {};
    // Producers disagree on how many entries a qualified type takes, but each is the same to us.
    return seen_[std::min(index, seen_.size() - 1)];
  }

  std::optional<ParameterType> type(unsigned depth) {
    if (depth > kMaxNesting) return {};
    for (const BasicType& basic : kBasicTypes) {
      if (accept(basic.code)) return ParameterType{basic.kind, basic.bits};
    }
    if (accept("S")) return substitution();

    std::optional<ParameterType> result;
    if (accept("P")) {
      result = type(depth + 1);
      if (result) result->is_pointer = true;
    } else if (accept("Dv")) {
      const auto lanes = number();
      if (lanes && accept("_")) result = type(depth + 1);
      if (result) result->lanes = *lanes;
    } else if (qualifiers()) {
      result = type(depth + 1);
    } else if (const auto named = name()) {
      result = ParameterType{.kind = TypeKind::Named, .name = *named};
    }
    if (result) seen_.push_back(*result);
    return result;
  }

  std::string_view rest_;
  std::vector<ParameterType> seen_;
};

}  // namespace

std::optional<Signature> demangle(std::string_view symbol) { return Parser(symbol).signature(); }

std::string_view mangle(TypeKind kind, unsigned bits) {
  for (const BasicType& basic : kBasicTypes) {
    if (basic.kind == kind && basic.bits == bits) return basic.code;
  }
  return {};
}

}  // namespace cruller::middle::builtins
