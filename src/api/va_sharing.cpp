// cl_intel_va_api_media_sharing.
#include <CL/cl_va_api_media_sharing_intel.h>

#include "src/api/enqueue.h"
#include "src/api/identity.h"
#include "src/api/sharing.h"
#include "src/runtime/sharing.h"
#include "src/runtime/va_display.h"

namespace cruller::api {
namespace {

cl_context_properties context_property(const Context& context, cl_context_properties name) {
  const std::vector<cl_context_properties>& list = context.properties();
  for (size_t i = 0; i + 1 < list.size(); i += 2) {
    if (list[i] == name) return list[i + 1];
  }
  return 0;
}

VaDisplay display_of(const Context& context) {
  const cl_context_properties display = context_property(context, CL_CONTEXT_VA_API_DISPLAY_INTEL);
  require(display != 0, CL_INVALID_CONTEXT, "the context was made without a VADisplay");
  return VaDisplay(reinterpret_cast<void*>(display));
}

bool application_synchronizes(const Context& context) {
  return context_property(context, CL_CONTEXT_INTEROP_USER_SYNC) == CL_TRUE;
}

const Sharing& surface_of(const Memory& memory) {
  require(memory.sharing() && memory.sharing()->surface_argument, CL_INVALID_VA_API_MEDIA_SURFACE_INTEL,
          "the object was not made from a VA-API surface");
  return *memory.sharing();
}

}  // namespace

bool check_va_display_property(cl_context_properties name, cl_context_properties value) {
  if (name != CL_CONTEXT_VA_API_DISPLAY_INTEL) return false;
  if (value == 0) return true;  // The default.
  require(VaDisplay(reinterpret_cast<void*>(value)).is_on(device_of_type(CL_DEVICE_TYPE_GPU)),
          CL_INVALID_VA_API_MEDIA_ADAPTER_INTEL, "the VADisplay is that of another GPU");
  return true;
}

bool sharing_memory_info(const Memory& memory, cl_mem_info name, const InfoReply& reply) {
  if (name != CL_MEM_VA_API_MEDIA_SURFACE_INTEL) return false;
  reply.value<const void*>(surface_of(memory).surface_argument);
  return true;
}

bool sharing_image_info(const Memory& image, cl_image_info name, const InfoReply& reply) {
  if (name != CL_IMAGE_VA_API_PLANE_INTEL) return false;
  reply.value<cl_uint>(surface_of(image).plane);
  return true;
}

}  // namespace cruller::api

using namespace cruller::api;

cl_int clGetDeviceIDsFromVA_APIMediaAdapterINTEL(cl_platform_id platform, cl_va_api_device_source_intel source,
                                                 void* display, cl_va_api_device_set_intel set, cl_uint capacity,
                                                 cl_device_id* devices, cl_uint* count) {
  return api_call([&] {
    lookup<Platform>(platform);
    require(source == CL_VA_API_DISPLAY_INTEL && display, CL_INVALID_VALUE, "the adapter is not a VADisplay");
    require(set == CL_PREFERRED_DEVICES_FOR_VA_API_INTEL || set == CL_ALL_DEVICES_FOR_VA_API_INTEL, CL_INVALID_VALUE,
            "{:#x} is not a set of devices", set);
    require(devices ? capacity != 0 : count != nullptr, CL_INVALID_VALUE, "there is nowhere to put the answer");
    if (count) *count = 0;
    Device& device = device_of_type(CL_DEVICE_TYPE_GPU);
    require(VaDisplay(display).is_on(device), CL_DEVICE_NOT_FOUND, "the VADisplay is that of another GPU");
    if (devices) *devices = device.handle();
    if (count) *count = 1;
  });
}

cl_mem clCreateFromVA_APIMediaSurfaceINTEL(cl_context handle, cl_mem_flags flags, VASurfaceID* surface, cl_uint plane,
                                           cl_int* error) {
  return api_create(error, [&] {
    Context& context = lookup<Context>(handle);
    const VaDisplay display = display_of(context);
    const cl_mem_flags access = flags & ~cl_mem_flags{CL_MEM_ACCESS_FLAGS_UNRESTRICTED_INTEL};
    require(access == 0 || access == CL_MEM_READ_ONLY || access == CL_MEM_WRITE_ONLY || access == CL_MEM_READ_WRITE,
            CL_INVALID_VALUE, "a surface takes only CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY or CL_MEM_READ_WRITE");
    require(surface, CL_INVALID_VA_API_MEDIA_SURFACE_INTEL, "the surface is null");
    auto [memory, shape] = display.import_plane(context.device(), *surface, plane);
    Memory::Description description{.type = CL_MEM_OBJECT_IMAGE2D,
                                    .flags = flags,
                                    .size = shape.host_pitches.slice,
                                    .sharing = std::make_shared<Sharing>()};
    description.sharing->surface_argument = surface;
    description.sharing->surface = *surface;
    description.sharing->plane = plane;
    return publish(make_ref<Image>(context, std::move(description), std::move(memory), shape));
  });
}

cl_int clEnqueueAcquireVA_APIMediaSurfacesINTEL(cl_command_queue handle, cl_uint count, const cl_mem* handles,
                                                cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup<Queue>(handle);
    const VaDisplay display = display_of(queue.context());
    const SharedObjects objects = shared_objects(queue, count, handles, true);
    for (const Ref<Memory>& image : objects) {
      require(!image->sharing()->is_acquired, CL_VA_API_MEDIA_SURFACE_ALREADY_ACQUIRED_INTEL,
              "plane {} of surface {} is already acquired", image->sharing()->plane, image->sharing()->surface);
      if (!application_synchronizes(queue.context())) display.synchronize(image->sharing()->surface);
    }
    enqueue(queue, CL_COMMAND_ACQUIRE_VA_API_MEDIA_SURFACES_INTEL, nullptr, {wait_count, waits, event});
    for (const Ref<Memory>& image : objects) image->sharing()->is_acquired = true;
  });
}

cl_int clEnqueueReleaseVA_APIMediaSurfacesINTEL(cl_command_queue handle, cl_uint count, const cl_mem* handles,
                                                cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup<Queue>(handle);
    display_of(queue.context());
    const SharedObjects objects = shared_objects(queue, count, handles, true);
    for (const Ref<Memory>& image : objects) {
      require(image->sharing()->is_acquired, CL_VA_API_MEDIA_SURFACE_NOT_ACQUIRED_INTEL,
              "plane {} of surface {} is not acquired", image->sharing()->plane, image->sharing()->surface);
    }
    enqueue(queue, CL_COMMAND_RELEASE_VA_API_MEDIA_SURFACES_INTEL, nullptr, {wait_count, waits, event});
    for (const Ref<Memory>& image : objects) image->sharing()->is_acquired = false;
    // The application may hand the surfaces to VA-API as soon as this returns.
    if (!application_synchronizes(queue.context())) enqueue(queue, CL_COMMAND_MARKER, nullptr, {}, true);
  });
}
