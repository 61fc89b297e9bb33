// Runs cruller-probe, which tools/probe/verdict.h describes, under a time-out.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

#include "tools/probe/verdict.h"

namespace cruller::doctor {

struct Probe {
  struct Outcome {
    std::optional<probe::Verdict> verdict;  // Nothing if it did not start, crashed or ran out of time.
    bool has_timed_out = false;
    std::string output;
    std::string errors;
  };

  // It inherits the environment.
  Outcome run(const char* command, const char* step = nullptr) const;

  std::filesystem::path executable;
  std::chrono::seconds timeout;
};

}  // namespace cruller::doctor
