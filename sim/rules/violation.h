// How the simulator says that a driver did something that hardware would not forgive.
#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <utility>

namespace cruller::sim {

struct Rule {
  std::string_view name;    // "eot-payload": what tests and users search for.
  std::string_view source;  // The manual, erratum or driver source that states it.
};

// For what may be legal on hardware, but the simulator cannot do.
inline constexpr Rule kUnsupported{"unsupported", "docs/simulator.md"};

// Thrown where a rule is found broken. It stops the simulated program.
class Violation : public std::exception {
 public:
  Violation(const Rule& rule, const std::string& detail) : rule_(rule) {
    text_.append("rule ").append(rule.name).append(" broken: ").append(detail);
    add_context("source", std::string(rule.source));
  }

  // Layers that know more catch it, add a line ("instruction", "thread", "kernel", "command") and throw it on.
  void add_context(std::string_view label, const std::string& text) {
    text_.append("\n  ").append(label).append(": ").append(text);
  }

  const Rule& rule() const { return rule_; }
  const char* what() const noexcept override { return text_.c_str(); }

 private:
  Rule rule_;
  std::string text_;
};

// Thrown for work that would never finish. The program goes on, and sees the GPU reset as i915 would do it.
class GpuHang : public std::exception {
 public:
  explicit GpuHang(std::string reason) : reason_(std::move(reason)) {}
  const char* what() const noexcept override { return reason_.c_str(); }

 private:
  std::string reason_;
};

}  // namespace cruller::sim
