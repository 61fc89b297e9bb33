// How a call is rejected: a code for the application, and a reason for CRULLER_LOG.
#pragma once

#include <CL/cl.h>
#include <fmt/core.h>

#include <stdexcept>
#include <string>

namespace cruller::runtime {

class ApiError : public std::runtime_error {
 public:
  ApiError(cl_int code, const std::string& reason) : std::runtime_error(reason), code_(code) {}
  cl_int code() const { return code_; }

 private:
  cl_int code_;
};

[[noreturn, gnu::cold]] void throw_api_error(cl_int code, fmt::string_view format, fmt::format_args args);

template <typename... Args>
[[noreturn]] void fail(cl_int code, fmt::format_string<Args...> format, Args&&... args) {
  throw_api_error(code, format, fmt::make_format_args(args...));
}

// The reason describes the failure, and is formatted only then.
template <typename... Args>
void require(bool condition, cl_int code, fmt::format_string<Args...> format, Args&&... args) {
  if (!condition) [[unlikely]] {
    throw_api_error(code, format, fmt::make_format_args(args...));
  }
}

// The code for the exception being handled. Logs the reason under the name of `culprit`.
cl_int report_current_exception(const char* culprit) noexcept;

}  // namespace cruller::runtime
