#include "src/runtime/context.h"

#include "src/api/call.h"
#include "src/api/identity.h"
#include "src/api/sharing.h"
#include "src/compile/compiler.h"

using namespace cruller;
using namespace cruller::api;

namespace {

using NotifyFunction = void(CL_CALLBACK*)(const char*, const void*, size_t, void*);

std::vector<cl_context_properties> checked_properties(const cl_context_properties* properties) {
  if (!properties) return {};
  const cl_context_properties* next = properties;
  for (; *next != 0; next += 2) {
    const cl_context_properties name = next[0];
    const cl_context_properties value = next[1];
    for (const cl_context_properties* earlier = properties; earlier != next; earlier += 2) {
      require(*earlier != name, CL_INVALID_PROPERTY, "the property {:#x} is given twice", name);
    }
    switch (name) {
      case CL_CONTEXT_PLATFORM: lookup<Platform>(reinterpret_cast<cl_platform_id>(value)); break;
      case CL_CONTEXT_INTEROP_USER_SYNC:
        require(value == CL_TRUE || value == CL_FALSE, CL_INVALID_PROPERTY, "{} is not a cl_bool", value);
        break;
      default:
        require(check_va_display_property(name, value), CL_INVALID_PROPERTY,
                "{:#x} is not a context property that this driver knows", name);
    }
  }
  return {properties, next + 1};
}

Context::Notify checked_notify(NotifyFunction notify, void* user_data) {
  require(notify || !user_data, CL_INVALID_VALUE, "there is user data but no callback");
  if (!notify) return {};
  return [=](const std::string& message) { notify(message.c_str(), nullptr, 0, user_data); };
}

cl_context create_context(Device& device, std::vector<cl_context_properties> properties, Context::Notify notify) {
  compile::start_compiler();
  return publish(make_ref<Context>(device, std::move(properties), std::move(notify)));
}

}  // namespace

cl_context clCreateContext(const cl_context_properties* properties, cl_uint device_count, const cl_device_id* devices,
                           NotifyFunction notify, void* user_data, cl_int* error) {
  return api_create(error, [&] {
    auto list = checked_properties(properties);
    require(devices && device_count != 0, CL_INVALID_VALUE, "the list of devices is empty");
    auto callback = checked_notify(notify, user_data);
    // There is only one device, and the list may repeat it.
    for (cl_uint i = 1; i < device_count; ++i) lookup<Device>(devices[i]);
    return create_context(lookup<Device>(devices[0]), std::move(list), std::move(callback));
  });
}

cl_context clCreateContextFromType(const cl_context_properties* properties, cl_device_type type, NotifyFunction notify,
                                   void* user_data, cl_int* error) {
  return api_create(error, [&] {
    auto list = checked_properties(properties);
    auto callback = checked_notify(notify, user_data);
    return create_context(device_of_type(type), std::move(list), std::move(callback));
  });
}

cl_int clRetainContext(cl_context context) { return api_retain<Context>(context); }

cl_int clReleaseContext(cl_context context) { return api_release<Context>(context); }

cl_int clGetContextInfo(cl_context handle, cl_context_info name, size_t capacity, void* value, size_t* size) {
  return api_call([&] {
    const Context& context = lookup<Context>(handle);
    const InfoReply reply(capacity, value, size);
    switch (name) {
      case CL_CONTEXT_REFERENCE_COUNT: return reply.value<cl_uint>(context.reference_count());
      case CL_CONTEXT_NUM_DEVICES: return reply.value<cl_uint>(1);
      case CL_CONTEXT_DEVICES: return reply.value<cl_device_id>(context.device().handle());
      case CL_CONTEXT_PROPERTIES: return reply.array(context.properties());
      default: reject_query(name);
    }
  });
}

cl_int clSetContextDestructorCallback(cl_context handle, void(CL_CALLBACK* notify)(cl_context, void*),
                                      void* user_data) {
  return api_call([&] {
    Context& context = lookup<Context>(handle);
    require(notify, CL_INVALID_VALUE, "the callback is null");
    context.destructor_callbacks().add([=] { notify(handle, user_data); });
  });
}
