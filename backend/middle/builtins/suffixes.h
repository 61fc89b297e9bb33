#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "backend/middle/builtins/floating_point.h"

namespace cruller::middle::builtins {

enum class ScanKind : uint8_t { Reduce, Inclusive, Exclusive };  // As in kernels/builtins/work_group.cl.

struct Scan {
  ScanKind kind;
  std::string_view operation;  // "add", "min" or "max"
};

// Reads the parts of a name such as convert_uchar4_sat_rte or vstorea_half8_rtz, from left to right.
class Suffixes {
 public:
  Suffixes(std::string_view name, std::string_view stem) : rest_(name.substr(stem.size())) {}

  bool empty() const { return rest_.empty(); }

  bool accept(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  std::optional<Element> element() {
    if (const auto type = one_of<Element>({{"half", kHalf}, {"float", kFloat}, {"double", kDouble}})) return type;
    const TypeKind kind = accept("u") ? TypeKind::Unsigned : TypeKind::Signed;
    const auto bits = one_of<unsigned>({{"char", 8}, {"short", 16}, {"int", 32}, {"long", 64}});
    if (!bits) return {};
    return Element{kind, *bits};
  }

  unsigned lanes() { return one_of<unsigned>({{"2", 2}, {"3", 3}, {"4", 4}, {"8", 8}, {"16", 16}}).value_or(1); }

  std::optional<Rounding> rounding() {
    using enum Rounding;
    return one_of<Rounding>({{"_rte", NearestEven}, {"_rtz", TowardZero}, {"_rtp", Up}, {"_rtn", Down}});
  }

  // The whole of the rest, such as "scan_inclusive_add".
  std::optional<Scan> scan() {
    using enum ScanKind;
    const auto kind =
        one_of<ScanKind>({{"reduce_", Reduce}, {"scan_inclusive_", Inclusive}, {"scan_exclusive_", Exclusive}});
    if (!kind || (rest_ != "add" && rest_ != "min" && rest_ != "max")) return {};
    return Scan{*kind, std::exchange(rest_, {})};
  }

  template <class T>
  std::optional<T> one_of(std::initializer_list<std::pair<std::string_view, T>> choices) {
    for (const auto& [text, value] : choices) {
      if (accept(text)) return value;
    }
    return {};
  }

 private:
  std::string_view rest_;
};

}  // namespace cruller::middle::builtins
