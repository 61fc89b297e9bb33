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
  void touch_lines(unsigned count) { other_lines_ += count; }
  void set_message(const isa::Message& message) { message_ = message; }

  // Closes the account of the last instruction, when the thread stops for any reason.
  void finish_instruction(Thread& thread);

  void finish_group(std::span<timing::ThreadClock> clocks);

  void merge(const Observer& other);
  Counters counters() const;

 private:
  static void begin_instruction(Thread& thread, const Step& step);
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
  unsigned other_lines_ = 0;
};

}  // namespace cruller::sim::eu
