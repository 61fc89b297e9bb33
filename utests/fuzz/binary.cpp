// The binary loader, on raw bytes and on the same bytes behind a valid checksum.
#include "abi/binary.h"

#include "utests/abi/samples.h"
#include "utests/fuzz/fuzz.h"

namespace cruller::fuzz {

void test(std::string_view input) {
  abi::read_binary(input);
  if (const auto program = abi::read_binary(abi::seal(abi::kBinaryMagic, input))) {
    check(abi::read_binary(abi::write_binary(*program)) == program);
  }
}

std::vector<std::string> seeds() {
  const std::string binary = abi::write_binary(abi::sample_program());
  return {binary, binary.substr(abi::kEnvelopeBytes)};
}

}  // namespace cruller::fuzz
