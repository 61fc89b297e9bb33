// CRULLER_LOG: the driver's explanations, in words.
#pragma once

#include <fmt/core.h>

#include <string_view>

namespace cruller::support {

bool log_is_enabled();
void write_log_line(std::string_view line);

template <typename... Args>
void log(fmt::format_string<Args...> format, Args&&... args) {
  if (log_is_enabled()) write_log_line(fmt::vformat(format, fmt::make_format_args(args...)));
}

}  // namespace cruller::support
