#include "src/compile/options.h"

#include <gmock/gmock.h>

namespace cruller::compile {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> arguments(std::string_view text) {
  return parse_options(text, Stage::Compile).clang_arguments;
}

std::string refusal(std::string_view text, Stage stage = Stage::Compile) {
  try {
    parse_options(text, stage);
  } catch (const OptionError& error) {
    return error.what();
  }
  return "";
}

TEST(Options, PathsMayBeQuotedOrLookLikeOptions) {
  EXPECT_THAT(arguments(R"(-I "a b" -I'c d' -I e\ f -I -w -I/it's/here -I "C:\x")"),
              ElementsAre("-I", "a b", "-I", "c d", "-I", "e f", "-I", "-w", "-I", "/it's/here", "-I", R"(C:\x)"));
  EXPECT_THAT(arguments("-I /a=b/it's"), ElementsAre("-I", "/a=b/it's"));
}

TEST(Options, MacrosKeepTheirText) {
  EXPECT_THAT(arguments("-D M(x)=#x\r\n\t-DA=\"1 + 2\" -DS=\\\"s\\\" -D C=' ' -DQ='\\'' -DT='\"a b\"'"),
              ElementsAre("-D", "M(x)=#x", "-D", "A=1 + 2", "-D", "S=\"s\"", "-D", "C=' '", "-D", "Q='\\''", "-D",
                          "T=\"a b\""));
}

TEST(Options, FlagsReachClangOrTheUnit) {
  const BuildOptions options =
      parse_options("-cl-fast-relaxed-math -cl-opt-disable -cl-intel-no-spill", Stage::Compile);
  EXPECT_THAT(options.clang_arguments, ElementsAre("-cl-fast-relaxed-math"));
  EXPECT_EQ(options.unit, (abi::UnitOptions{.disable_optimizations = true, .fast_math = true}));
}

TEST(Options, RefusalsNameTheOption) {
  for (const char* option : {"-cl-nonsense", "-load", "-cl-std=CL9.9", "-create-library", "-Wl,x", "word", "-I"}) {
    EXPECT_THAT(refusal(option), HasSubstr(option));
  }
  EXPECT_THAT(refusal("-I \"open"), HasSubstr("not closed"));
  EXPECT_THAT(refusal("-DX", Stage::Link), HasSubstr("-DX"));
  EXPECT_THAT(refusal("-enable-link-options", Stage::Link), HasSubstr("-create-library"));
}

}  // namespace
}  // namespace cruller::compile
