// The answer to a clGet...Info call.
#pragma once

#include <CL/cl.h>

#include <cstddef>
#include <iterator>
#include <string_view>
#include <type_traits>

namespace cruller::api {

class InfoReply {
 public:
  InfoReply(size_t capacity, void* target, size_t* size_out)
      : capacity_(capacity), target_(target), size_out_(size_out) {}

  // The type is always spelled out, because it is part of the API: `reply.value<cl_uint>(3)`.
  template <typename T>
  void value(const std::type_identity_t<T>& answer) const {
    bytes(&answer, sizeof(T));
  }

  template <typename Range>
  void array(const Range& answer) const {
    bytes(std::data(answer), std::size(answer) * sizeof(*std::data(answer)));
  }

  void text(std::string_view answer) const;
  void bytes(const void* answer, size_t size) const;

  // Reports the size, and returns where to write that many bytes: null if the caller asked only for the size.
  void* reserve(size_t size) const;

 private:
  size_t capacity_;
  void* target_;
  size_t* size_out_;
};

[[noreturn]] void reject_query(cl_uint name);

}  // namespace cruller::api
