// Prints single fields as C99 does in the "C" locale, whatever locale the application has set.
#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>

#include "abi/printf_format.h"
#include "base/bits.h"

namespace cruller::abi {
namespace {

bool is_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }

// `prefix` is a sign or a base marker: padding with zeros goes after it, and with spaces before.
void append_padded(std::string& out, const Conversion& conversion, std::string_view prefix, std::string_view body,
                   bool may_use_zeros) {
  const size_t padding = conversion.width - std::min<size_t>(conversion.width, prefix.size() + body.size());
  const size_t start = out.size();
  if (conversion.left_justified) {
    out.append(prefix).append(body).append(padding, ' ');
  } else if (conversion.zero_padded && may_use_zeros) {
    out.append(prefix).append(padding, '0').append(body);
  } else {
    out.append(padding, ' ').append(prefix).append(body);
  }
  if (!is_upper(conversion.letter)) return;
  for (size_t i = start; i < out.size(); ++i) {
    if (out[i] >= 'a' && out[i] <= 'z') out[i] += 'A' - 'a';
  }
}

std::string_view sign(const Conversion& conversion, bool is_negative) {
  return is_negative ? "-" : conversion.plus_sign ? "+" : conversion.space_sign ? " " : "";
}

void append_integer(std::string& out, const Conversion& conversion, unsigned argument_bytes, uint64_t bits) {
  const char letter = conversion.letter;
  const bool is_hexadecimal = letter == 'x' || letter == 'X' || letter == 'p';
  const unsigned default_bytes = conversion.lanes > 1 || letter == 'p' ? argument_bytes : 4;
  const unsigned size = 8 * std::min(argument_bytes, conversion.length_bytes ? conversion.length_bytes : default_bytes);
  uint64_t magnitude = bits & low_bits(size);

  std::string_view prefix;
  if (letter == 'd' || letter == 'i') {
    const int64_t value = sign_extend(bits, size);
    prefix = sign(conversion, value < 0);
    if (value < 0) magnitude = -static_cast<uint64_t>(value);
  } else if (letter == 'p' || (is_hexadecimal && conversion.alternate && magnitude != 0)) {
    prefix = "0x";
  }

  char digits[22];  // 64 bits in octal.
  const int base = is_hexadecimal ? 16 : letter == 'o' ? 8 : 10;
  const size_t count = magnitude ? std::to_chars(digits, std::end(digits), magnitude, base).ptr - digits : 0;
  size_t length = std::max<size_t>(count, conversion.precision.value_or(1));
  if (letter == 'o' && conversion.alternate && length == count) ++length;
  append_padded(out, conversion, prefix, std::string(length - count, '0').append(digits, count), !conversion.precision);
}

double float_value(unsigned bytes, uint64_t bits) {
  if (bytes == 8) return std::bit_cast<double>(bits);
  if (bytes == 4) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const int fraction = static_cast<int>(bits & 1023);
  const double magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                           : exponent == 0 ? std::ldexp(fraction, -24)
                                           : std::ldexp(1024 + fraction, exponent - 25);
  return std::copysign(magnitude, bits >> 15 & 1 ? -1.0 : 1.0);
}

std::string to_text(double value, std::chars_format style, std::optional<uint32_t> precision) {
  std::string text(std::numeric_limits<double>::max_exponent10 + 16 + precision.value_or(0), '\0');
  char* const end = text.data() + text.size();
  const auto result = precision ? std::to_chars(text.data(), end, value, style, static_cast<int>(*precision))
                                : std::to_chars(text.data(), end, value, style);
  text.resize(result.ptr - text.data());
  return text;
}

// %#g keeps its trailing zeros, which std::chars_format::general removes. C99 7.19.6.1 gives the rule.
std::string alternate_general(double value, uint32_t precision) {
  const int places = std::max(static_cast<int>(precision), 1) - 1;
  std::string scientific = to_text(value, std::chars_format::scientific, places);
  const int exponent = std::stoi(scientific.substr(scientific.find('e') + 1));
  if (exponent < -4 || exponent > places) return scientific;
  return to_text(value, std::chars_format::fixed, places - exponent);
}

void append_float(std::string& out, const Conversion& conversion, double value) {
  std::string prefix(sign(conversion, std::signbit(value)));
  if (!std::isfinite(value)) return append_padded(out, conversion, prefix, std::isnan(value) ? "nan" : "inf", false);

  const double magnitude = std::fabs(value);
  const uint32_t precision = conversion.precision.value_or(6);
  char exponent_mark = 'e';
  std::string body;
  switch (conversion.letter) {
    case 'f':
    case 'F': body = to_text(magnitude, std::chars_format::fixed, precision); break;
    case 'e':
    case 'E': body = to_text(magnitude, std::chars_format::scientific, precision); break;
    case 'g':
    case 'G':
      body = conversion.alternate ? alternate_general(magnitude, precision)
                                  : to_text(magnitude, std::chars_format::general, precision);
      break;
    default:
      body = to_text(magnitude, std::chars_format::hex, conversion.precision);
      prefix += "0x";
      exponent_mark = 'p';
  }
  if (conversion.alternate && body.find('.') == std::string::npos) {
    body.insert(std::min(body.find(exponent_mark), body.size()), 1, '.');
  }
  append_padded(out, conversion, prefix, body, true);
}

}  // namespace

void append_number(std::string& out, const Conversion& conversion, const PrintfArgument& argument, uint64_t bits) {
  if (argument.kind == PrintfArgument::Kind::Float) {
    append_float(out, conversion, float_value(argument.element_bytes, bits));
  } else if (conversion.letter == 'c') {
    append_padded(out, conversion, "", std::string(1, static_cast<char>(bits)), false);
  } else {
    append_integer(out, conversion, argument.element_bytes, bits);
  }
}

void append_string(std::string& out, const Conversion& conversion, std::string_view text) {
  append_padded(out, conversion, "", text.substr(0, conversion.precision.value_or(text.size())), false);
}

}  // namespace cruller::abi
