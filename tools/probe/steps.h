// The self-test of `cruller doctor`. Each step adds one thing to those before it, so the first to fail names the fault.
#pragma once

#include <span>
#include <stdexcept>
#include <string_view>

namespace cruller::probe {

struct WrongResult : std::runtime_error {
  using runtime_error::runtime_error;
};

struct Step {
  std::string_view name;
  void (*run)();  // Throws WrongResult, or whatever else stops it.
};

std::span<const Step> steps();

}  // namespace cruller::probe
