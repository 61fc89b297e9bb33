// What every entry point is made of. Define an entry point under its own name, with `using namespace cruller::api`:
//
//   cl_sampler clCreateSampler(cl_context context, ..., cl_int* error) {
//     return api_create(error, [&] { return publish(make_ref<Sampler>(lookup<Context>(context), ...)); });
//   }
#pragma once

#include <CL/cl.h>

#include <type_traits>

#include "src/runtime/error.h"
#include "src/runtime/object.h"

namespace cruller::api {

using namespace runtime;

// Runs `body`, and turns whatever it throws into a code. Nothing unwinds into the application.
template <typename Body>
cl_int api_call(Body&& body, const char* entry_point = __builtin_FUNCTION()) {
  try {
    body();
    return CL_SUCCESS;
  } catch (const std::exception&) {
    return report_current_exception(entry_point);
  }
}

// The same for entry points that return a handle or pointer, which is null on failure.
template <typename Body>
auto api_create(cl_int* error, Body&& body, const char* entry_point = __builtin_FUNCTION()) {
  std::invoke_result_t<Body> result = nullptr;
  const cl_int code = api_call([&] { result = body(); }, entry_point);
  if (error) *error = code;
  return result;
}

[[noreturn, gnu::cold]] void reject_handle(cl_int code, const void* handle, ObjectKind kind);

// The object behind a handle, or null. A subclass such as Buffer names its `Family` and says what it `includes`.
template <typename T>
T* try_lookup(typename T::Handle handle) {
  Object* object = find_object(handle, T::kKind);
  if constexpr (requires { typename T::Family; }) {
    if (object && !T::includes(*static_cast<typename T::Family*>(object))) return nullptr;
  }
  return static_cast<T*>(object);
}

template <typename T>
T& lookup(typename T::Handle handle, cl_int code = T::kInvalidCode) {
  T* object = try_lookup<T>(handle);
  if (!object) reject_handle(code, handle, T::kKind);
  return *object;
}

// Gives the application a reference to an object.
template <typename T>
typename T::Handle publish(const Ref<T>& object) {
  const typename T::Handle handle = object->handle();
  object->retain();
  return handle;
}

template <typename T>
cl_int api_retain(typename T::Handle handle, const char* entry_point = __builtin_FUNCTION()) {
  return api_call([&] { lookup<T>(handle).retain(); }, entry_point);
}

template <typename T>
cl_int api_release(typename T::Handle handle, const char* entry_point = __builtin_FUNCTION()) {
  return api_call([&] { require(lookup<T>(handle).release(), T::kInvalidCode, "the object is already released"); },
                  entry_point);
}

}  // namespace cruller::api
