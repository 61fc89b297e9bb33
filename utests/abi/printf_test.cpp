#include "abi/printf.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstring>

namespace cruller::abi {
namespace {

using Kind = PrintfArgument::Kind;

const PrintfArgument kInt{Kind::Integer, 4};
const PrintfArgument kLong{Kind::Integer, 8};
const PrintfArgument kFloat{Kind::Float, 4};
const PrintfArgument kString{Kind::ConstantPointer, 8};
constexpr uint32_t kDataAddress = 0x1000;

PrintfArgument literal(std::string text) { return {.kind = Kind::Literal, .literal = std::move(text)}; }

struct Decoded {
  std::string text;
  PrintfSummary summary;
};

// `words` is the whole buffer, header included.
Decoded decode(const PrintfCall& call, const std::vector<uint32_t>& words) {
  const ProgramData data{{'%', 'd', '!', 0, 'e', 'n', 'd'}, 16};
  Decoded decoded;
  decoded.summary = decode_printf({{&call, 1}, data, kDataAddress},
                                  {reinterpret_cast<const uint8_t*>(words.data()), words.size() * 4},
                                  [&](std::string_view text) { decoded.text += text; });
  return decoded;
}

std::string print(const char* format, std::vector<PrintfArgument> arguments, std::vector<uint32_t> words) {
  words.insert(words.begin(), {static_cast<uint32_t>(4 * words.size() + 4), 0, 0});
  return decode({literal(format), std::move(arguments)}, words).text;
}

std::string print_float(const char* format, float value) {
  return print(format, {kFloat}, {std::bit_cast<uint32_t>(value)});
}

TEST(Printf, IntegersFollowTheirFlagsAndLengths) {
  EXPECT_EQ(print("%+05d|%-4x|%#o|%.0u|%hhd", {kInt, kInt, kInt, kInt, kInt}, {42, 255, 8, 0, 0x180}),
            "+0042|ff  |010||-128");
  EXPECT_EQ(print("%ld %#llX", {kLong, kLong}, {0, 0x80000000, 0xbc, 0xa}), "-9223372036854775808 0XA000000BC");
}

TEST(Printf, FloatsFollowC99) {
  EXPECT_EQ(print_float("%010.2f", -1.5F), "-000001.50");
  EXPECT_EQ(print_float("%#.0e", 2.0F), "2.e+00");
  EXPECT_EQ(print_float("%#g", 999999.5F), "1.00000e+06");
  EXPECT_EQ(print_float("%A", 0.75F), "0X1.8P-1");
  EXPECT_EQ(print_float("%06F", -INFINITY), "  -INF");
  EXPECT_EQ(print("%v3hg", {{Kind::Float, 2, 3}}, {0x00013c00, 0xfc00}), "1,5.96046e-08,-inf");
}

TEST(Printf, VectorsKeepLaterArgumentsInStep) {
  EXPECT_EQ(print("%2v3hhu %d", {{Kind::Integer, 1, 3}, kInt}, {0x030201, 7}), " 1, 2, 3 7");
}

TEST(Printf, MisuseIsPrintedAsText) {
  EXPECT_EQ(print("%y %v5d %n %*d %d %", {kInt}, {1}), "%y %v5d %n %*d 1 %");
  EXPECT_EQ(print("%f %s %d %d", {kInt, kInt, kInt}, {1, 2, 3}), "%f %s 3 %d");
  EXPECT_EQ(print("%65536d", {kInt}, {1}), "%65536d");
}

TEST(Printf, IntegersOfTheWrongSizeAreConverted) {
  EXPECT_EQ(print("%d %ld %lu", {kLong, kInt, kInt}, {5, 1, ~0U, ~0U}), "5 -1 4294967295");
}

TEST(Printf, StringsComeOnlyFromTheProgramsData) {
  EXPECT_EQ(print("%s|%s|%s|%s|%.1s", {kString, kString, kString, kString, literal("%n")},
                  {kDataAddress, 0, kDataAddress + 4, 0, kDataAddress + 15, 0, kDataAddress + 16, 0}),
            "%d!|end||(not a string literal)|%");
  EXPECT_EQ(decode({kString, {kInt}}, {16, 0, 0, kDataAddress, 0, 9}).text, "9!");
}

TEST(Printf, DecodingStopsAtTheRecordThatDidNotFit) {
  const Decoded decoded = decode({literal("%d;"), {kInt}}, {12, 3, 0, 1, 0, 2});
  EXPECT_EQ(decoded.text, "1;");
  EXPECT_EQ(decoded.summary.lost_records, 3);
  EXPECT_FALSE(decoded.summary.is_damaged);
}

TEST(Printf, DecodingStopsAtDamage) {
  const Decoded decoded = decode({literal("%d;"), {kInt}}, {~0U, 0, 0, 1, 77, 2});
  EXPECT_EQ(decoded.text, "1;");
  EXPECT_TRUE(decoded.summary.is_damaged);
}

}  // namespace
}  // namespace cruller::abi
