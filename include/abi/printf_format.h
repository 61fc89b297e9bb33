// OpenCL C's printf formats: the one parser, and what each conversion prints.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "abi/printf.h"

namespace cruller::abi {

inline constexpr uint32_t kMaxPrintfField = 65535;  // The largest width or precision.

// %[flags][width][.precision][vN][length]letter
struct Conversion {
  bool left_justified = false;  // -
  bool plus_sign = false;       // +
  bool space_sign = false;      // A space.
  bool alternate = false;       // #
  bool zero_padded = false;     // 0
  uint32_t width = 0;
  std::optional<uint32_t> precision;
  uint8_t lanes = 1;
  uint8_t length_bytes = 0;  // Zero with no length modifier.
  char letter = 0;
};

// A run of text, a conversion, or a malformed conversion, which prints as text and takes no argument.
struct FormatPiece {
  std::string_view text;  // Within the format.
  std::optional<Conversion> conversion;
  std::string_view problem;  // Why it is malformed.
};

// The format ends at its first NUL, if it has one.
std::vector<FormatPiece> parse_format(std::string_view format);

enum class Fit : uint8_t {
  Exact,
  Converted,  // The sizes differ; the value is truncated or extended.
  None,       // The conversion prints as text.
};

Fit fit(const Conversion& conversion, const PrintfArgument& argument);

// Each appends one padded field. `bits` is one lane of `argument`, which fits the conversion.
void append_number(std::string& out, const Conversion& conversion, const PrintfArgument& argument, uint64_t bits);
void append_string(std::string& out, const Conversion& conversion, std::string_view text);

}  // namespace cruller::abi
