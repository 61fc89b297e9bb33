#include "src/runtime/error.h"

#include <new>

#include "src/support/log.h"

namespace cruller::runtime {
namespace {

cl_int logged(const char* culprit, cl_int code, const char* reason) noexcept {
  try {
    support::log("{}: {} (error {})", culprit, reason, code);
  } catch (const std::bad_alloc&) {
    support::write_log_line(reason);
  }
  return code;
}

}  // namespace

void throw_api_error(cl_int code, fmt::string_view format, fmt::format_args args) {
  throw ApiError(code, fmt::vformat(format, args));
}

cl_int report_current_exception(const char* culprit) noexcept {
  try {
    throw;
  } catch (const ApiError& error) {
    return logged(culprit, error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return logged(culprit, CL_OUT_OF_HOST_MEMORY, "the host is out of memory");
  } catch (const std::length_error&) {
    return logged(culprit, CL_OUT_OF_HOST_MEMORY, "a size is beyond what the host can hold");
  } catch (const std::exception& error) {
    return logged(culprit, CL_OUT_OF_RESOURCES, error.what());
  }
}

}  // namespace cruller::runtime
