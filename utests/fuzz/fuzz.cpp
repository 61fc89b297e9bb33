#include "utests/fuzz/fuzz.h"

#include "abi/program.h"

// Fixed, so that a crashing input still reproduces after the compiler has changed.
const char* cruller::abi::compiler_id() { return "fuzz"; }

extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  cruller::fuzz::test({reinterpret_cast<const char*>(data), size});
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity, unsigned random) {
  static const std::vector<std::string> seeds = cruller::fuzz::seeds();
  constexpr unsigned kSeedOdds = 64;
  if (random % kSeedOdds != 0) return LLVMFuzzerMutate(data, size, capacity);
  return seeds[random / kSeedOdds % seeds.size()].copy(reinterpret_cast<char*>(data), capacity);
}
}
