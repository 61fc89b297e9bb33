#include "src/api/call.h"

#include <algorithm>
#include <array>

#include "src/api/info.h"

namespace cruller::api {

void reject_handle(cl_int code, const void* handle, ObjectKind kind) {
  static constexpr std::array kNames = {"object",        "platform", "device",  "context", "command queue",
                                        "memory object", "sampler",  "program", "kernel",  "event"};
  const char* name = kNames[static_cast<size_t>(kind)];
  if (!handle) fail(code, "the {} is null", name);
  if (find_object(handle, kind)) fail(code, "the {} {} is of the wrong type", name, handle);
  fail(code, "{} is not a valid {}; it may have been released", handle, name);
}

void* InfoReply::reserve(size_t size) const {
  require(!target_ || capacity_ >= size, CL_INVALID_VALUE, "the answer needs {} bytes, and there is room for {}", size,
          capacity_);
  if (size_out_) *size_out_ = size;
  return target_;
}

void InfoReply::bytes(const void* answer, size_t size) const {
  if (void* target = reserve(size)) std::copy_n(static_cast<const char*>(answer), size, static_cast<char*>(target));
}

void InfoReply::text(std::string_view answer) const {
  if (void* target = reserve(answer.size() + 1)) *std::ranges::copy(answer, static_cast<char*>(target)).out = '\0';
}

void reject_query(cl_uint name) { fail(CL_INVALID_VALUE, "{:#x} is not a query of this kind of object", name); }

}  // namespace cruller::api
