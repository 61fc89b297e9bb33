// Watches the threads of one host thread, for the statistics and the trace.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "sim/eu/launch.h"
#include "sim/eu/thread.h"
#include "sim/timing/clocks.h"

namespace cruller::sim::eu {

class Observer {
 public:
  Observer(const Launch& launch, const Span& scratch) : launch_(launch), scratch_(scratch) {}

  // The first step of every instruction in an observed program.
  static Handler handler();

  // While a send runs.
  void touch(const std::byte* host, unsigned bytes);
  using Offsets = std::array<uint32_t, kStepLanes>;
  void touch_lanes(const std::byte* window, const Offsets& offsets, uint32_t lanes, unsigned bytes);
  void touch_lines(unsigned count) { other_lines_ += count; }
  void set_message(const isa::Message& message) { message_ = message; }

  // Closes the account of the last instruction, when the thread stops for any reason.
  void finish_instruction(Thread& thread);

  void finish_group(std::span<timing::ThreadClock> clocks);

  void merge(const Observer& other);
  Counters counters() const;

 private:
  static void begin_instruction(Thread& thread, const Step& step);
  bool is_scratch(uintptr_t host) const { return host - reinterpret_cast<uintptr_t>(scratch_.host) < scratch_.size; }
  void add_lines(uintptr_t first, uintptr_t last);
  void trace(Thread& thread) const;

  const Launch& launch_;
  Span scratch_;
  Counters counters_;
  timing::LaunchClock clock_;

  // Of the instruction that is running.
  std::optional<uint32_t> instruction_;
  uint32_t active_ = 0;
  std::optional<isa::Message> message_;  // If its descriptors were in registers.
  std::vector<uintptr_t> lines_;
  uintptr_t highest_line_ = 0;
  unsigned other_lines_ = 0;
};

}  // namespace cruller::sim::eu
