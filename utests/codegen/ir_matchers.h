// For tests that show the machine IR before and after a pass.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "backend/mir/text.h"
#include "backend/mir/verify.h"

namespace cruller::mir {

// Runs the passes in turn, verifying after each, and prints the result.
template <typename... Passes>
std::string run_passes(std::string_view text, Passes... passes) {
  Function function = parse(text);
  ((passes(function), verify(function)), ...);
  return to_string(function);
}

// The text as the printer would write it.
inline std::string ir(std::string_view text) { return to_string(parse(text)); }

}  // namespace cruller::mir
