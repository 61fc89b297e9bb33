// The option parser, which must never let through to Clang anything but the options that it knows.
#include "src/compile/options.h"

#include "utests/fuzz/fuzz.h"

namespace cruller::fuzz {
namespace {

void parse(std::string_view input, compile::Stage stage) {
  try {
    const std::vector<std::string> arguments = compile::parse_options(input, stage).clang_arguments;
    for (size_t i = 0; i < arguments.size(); ++i) {
      const std::string& argument = arguments[i];
      if (argument == "-D" || argument == "-U" || argument == "-I") {
        check(++i < arguments.size());
      } else {
        check(argument.starts_with("-cl-") || argument.starts_with("-W") || argument == "-w");
      }
    }
  } catch (const compile::OptionError& error) {
    check(std::string_view(error.what()).find("option") != std::string_view::npos);
  }
}

}  // namespace

void test(std::string_view input) {
  parse(input, compile::Stage::Compile);
  parse(input, compile::Stage::Link);
}

std::vector<std::string> seeds() {
  return {R"(-D M(x)=#x -I"a b" -I 'c d' -DC='\'' -DS=\"s\" -cl-std=CL3.0 -Werror -cl-fast-relaxed-math)",
          "-create-library -enable-link-options"};
}

}  // namespace cruller::fuzz
