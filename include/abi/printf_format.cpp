// The grammar is that of the OpenCL C specification, section 6.15.14. C99's length modifiers for
// 64 bits, which it reserves, are common in real kernels and mean `l` here.
#include "abi/printf_format.h"

#include <algorithm>
#include <utility>

namespace cruller::abi {
namespace {

constexpr std::string_view kIntegerLetters = "diouxX";
constexpr std::string_view kFloatLetters = "fFeEgGaA";
constexpr std::string_view kScalarOnlyLetters = "csp";

constexpr std::pair<char, bool Conversion::*> kFlags[] = {
    {'-', &Conversion::left_justified}, {'+', &Conversion::plus_sign},   {' ', &Conversion::space_sign},
    {'#', &Conversion::alternate},      {'0', &Conversion::zero_padded},
};
constexpr std::pair<std::string_view, uint8_t> kLengths[] = {{"hh", 1}, {"hl", 4}, {"h", 2}, {"ll", 8},
                                                             {"l", 8},  {"z", 8},  {"t", 8}, {"j", 8}};

bool contains(std::string_view letters, char letter) { return letters.find(letter) != std::string_view::npos; }

bool take(std::string_view& rest, std::string_view prefix) {
  if (!rest.starts_with(prefix)) return false;
  rest.remove_prefix(prefix.size());
  return true;
}

bool take_flag(std::string_view& rest, Conversion& conversion) {
  for (const auto& [character, flag] : kFlags) {
    if (take(rest, {&character, 1})) return conversion.*flag = true;
  }
  return false;
}

// Saturates just past kMaxPrintfField. No digits give zero.
uint32_t take_number(std::string_view& rest) {
  uint32_t number = 0;
  for (; !rest.empty() && rest[0] >= '0' && rest[0] <= '9'; rest.remove_prefix(1)) {
    number = std::min(number * 10 + (rest[0] - '0'), kMaxPrintfField + 1);
  }
  return number;
}

// Takes what follows a %, and returns its problem, if it has one.
std::string_view take_conversion(std::string_view& rest, Conversion& conversion) {
  while (take_flag(rest, conversion)) continue;
  conversion.width = take_number(rest);
  if (take(rest, ".")) conversion.precision = take_number(rest);
  const bool is_vector = take(rest, "v");
  const uint32_t lanes = is_vector ? take_number(rest) : 1;
  for (const auto& [modifier, bytes] : kLengths) {
    if (conversion.length_bytes == 0 && take(rest, modifier)) conversion.length_bytes = bytes;
  }
  if (rest.empty()) return "the format ends inside it";
  const char letter = conversion.letter = rest[0];
  // A wrong letter belongs to the conversion, unless it starts the next one or cannot be quoted.
  if (letter > '%' && letter <= '~') rest.remove_prefix(1);
  if (letter == '*') return "OpenCL C has no * width or precision";
  const bool is_numeric = contains(kIntegerLetters, letter) || contains(kFloatLetters, letter);
  if (!is_numeric && !contains(kScalarOnlyLetters, letter)) return "it does not end in one of diouxXfFeEgGaAcsp";

  if (std::max(conversion.width, conversion.precision.value_or(0)) > kMaxPrintfField) {
    return "a width or precision may be at most 65535";
  }
  if (is_vector && lanes != 2 && lanes != 3 && lanes != 4 && lanes != 8 && lanes != 16) {
    return "a vector has 2, 3, 4, 8 or 16 elements";
  }
  if (!is_numeric && (is_vector || conversion.length_bytes != 0)) return "c, s and p take no vector size or length";
  if (!is_vector && conversion.length_bytes == 4) return "hl is only for vectors";
  conversion.lanes = lanes;
  return {};
}

}  // namespace

std::vector<FormatPiece> parse_format(std::string_view format) {
  std::vector<FormatPiece> pieces;
  for (std::string_view rest = format.substr(0, format.find('\0')); !rest.empty();) {
    const std::string_view start = rest;
    if (take(rest, "%%")) {
      pieces.push_back({start.substr(0, 1)});
    } else if (take(rest, "%")) {
      Conversion conversion;
      const std::string_view problem = take_conversion(rest, conversion);
      pieces.push_back({start.substr(0, start.size() - rest.size()), std::nullopt, problem});
      if (problem.empty()) pieces.back().conversion = conversion;
    } else {
      pieces.push_back({start.substr(0, start.find('%'))});
      rest.remove_prefix(pieces.back().text.size());
    }
  }
  return pieces;
}

Fit fit(const Conversion& conversion, const PrintfArgument& argument) {
  using Kind = PrintfArgument::Kind;
  const Kind kind = argument.kind;
  const uint8_t bytes = argument.element_bytes;
  if (conversion.lanes != argument.lanes) return Fit::None;
  if (conversion.letter == 's' && kind == Kind::Literal) return Fit::Exact;
  if (bytes != 1 && bytes != 2 && bytes != 4 && bytes != 8) return Fit::None;
  if (conversion.letter == 's') return kind == Kind::ConstantPointer ? Fit::Exact : Fit::None;

  const bool is_pointer = kind == Kind::Pointer || kind == Kind::ConstantPointer;
  const bool is_vector = conversion.lanes > 1;
  if (contains(kFloatLetters, conversion.letter)) {
    if (kind != Kind::Float || bytes == 1) return Fit::None;
    return !is_vector || bytes == conversion.length_bytes ? Fit::Exact : Fit::Converted;
  }
  if (kind != Kind::Integer && !is_pointer) return Fit::None;
  if (conversion.letter == 'p' || is_pointer)
    return conversion.letter == 'p' && is_pointer ? Fit::Exact : Fit::Converted;
  // Scalars narrower than int arrive promoted.
  const bool sizes_agree =
      is_vector ? bytes == conversion.length_bytes : (bytes == 8) == (conversion.length_bytes == 8);
  return sizes_agree ? Fit::Exact : Fit::Converted;
}

}  // namespace cruller::abi
