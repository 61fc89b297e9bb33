#pragma once

#include <cstdint>

namespace cruller::passes {

// Switches that force rare paths, so that tests can reach them with ordinary kernels.
struct Options {
  uint32_t simd_width = 0;  // Zero lets the compiler choose.
  bool force_spills = false;
  bool verify = false;  // Check the IR between passes, and the register allocation.
};

}  // namespace cruller::passes
