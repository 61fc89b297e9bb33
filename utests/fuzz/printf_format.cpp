// The format parser, and each scalar field that it describes against the C library's.
#include "abi/printf_format.h"

#include <bit>
#include <cstdio>
#include <cstring>

#include "utests/fuzz/fuzz.h"

namespace cruller::fuzz {
namespace {

using Kind = abi::PrintfArgument::Kind;

template <typename T>
void compare(const abi::FormatPiece& piece, Kind kind, T value, uint64_t bits) {
  const abi::PrintfArgument argument{kind, sizeof(T)};
  if (abi::fit(*piece.conversion, argument) != abi::Fit::Exact) return;
  std::string ours;
  abi::append_number(ours, *piece.conversion, argument, bits);
  std::string theirs(ours.size() + 2, '\0');
  theirs.resize(std::snprintf(theirs.data(), theirs.size(), std::string(piece.text).c_str(), value));
  // glibc drops the zeros of %#g when rounding reaches the next power of ten.
  const bool is_known_difference = piece.conversion->alternate && std::strchr("gG", piece.conversion->letter) &&
                                   (theirs.find("1.e") != theirs.npos || theirs.find("1.E") != theirs.npos);
  if (ours != theirs && !is_known_difference) {
    std::fprintf(stderr, "'%s' where the C library gives '%s'\n", ours.c_str(), theirs.c_str());
    check(false);
  }
}

}  // namespace

// The input is 8 bytes of value, then a format.
void test(std::string_view input) {
  uint64_t bits = 0;
  input.remove_prefix(input.copy(reinterpret_cast<char*>(&bits), sizeof bits));

  std::string rejoined;
  for (const abi::FormatPiece& piece : abi::parse_format(input)) {
    check(!piece.text.empty());
    rejoined += piece.text == "%" && piece.problem.empty() ? "%%" : piece.text;
    if (!piece.conversion) continue;
    compare(piece, Kind::Integer, static_cast<uint32_t>(bits), bits);
    compare(piece, Kind::Integer, bits, bits);
    // To the C library, ll asks for a long double.
    if (piece.conversion->length_bytes == 0) compare(piece, Kind::Float, std::bit_cast<double>(bits), bits);
  }
  check(rejoined == input.substr(0, input.find('\0')));
}

std::vector<std::string> seeds() { return {"12345678%-+ #012.5hhd %% %#g %.3a %v4hlf %5c %.2s %p %#lo %E"}; }

}  // namespace cruller::fuzz
