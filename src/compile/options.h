// The options of clBuildProgram, clCompileProgram and clLinkProgram.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "abi/program.h"

namespace cruller::compile {

enum class Stage : uint8_t { Compile, Link };

struct BuildOptions {
  std::vector<std::string> clang_arguments;
  abi::UnitOptions unit;
  bool create_library = false;
  bool enable_link_options = false;
};

// Names the option at fault.
class OptionError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Splits at white space. Double quotes group and are removed. So are single quotes around a word
// or a macro's value, unless they make a character constant. A backslash escapes a quote or a space.
std::vector<std::string> split_options(std::string_view text);

BuildOptions parse_options(std::string_view text, Stage stage);

}  // namespace cruller::compile
