#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cruller::fuzz {

// Each target defines these. Mutation starts from the seeds, and keeps returning to them.
void test(std::string_view input);
std::vector<std::string> seeds();

inline void check(bool holds) {
  if (!holds) __builtin_trap();
}

}  // namespace cruller::fuzz
