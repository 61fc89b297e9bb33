// CRULLER_TRACE: a timeline in the Trace Event format, which Perfetto opens.
#pragma once

#include <cstdint>
#include <string_view>

namespace cruller::support {

// The clock of traces and of profiling.
uint64_t host_time_ns();

bool trace_is_enabled();

enum class Track : uint8_t { ThisThread, Gpu };

void trace(std::string_view category, std::string_view name, Track track, uint64_t start_ns, uint64_t end_ns);

// Traces its own lifetime. The strings must outlive it.
class TraceSpan {
 public:
  TraceSpan(std::string_view category, std::string_view name)
      : category_(category), name_(name), start_ns_(trace_is_enabled() ? host_time_ns() : 0) {}
  TraceSpan(const TraceSpan&) = delete;
  TraceSpan& operator=(const TraceSpan&) = delete;
  ~TraceSpan() {
    if (start_ns_ != 0) trace(category_, name_, Track::ThisThread, start_ns_, host_time_ns());
  }

 private:
  std::string_view category_;
  std::string_view name_;
  uint64_t start_ns_;
};

}  // namespace cruller::support
