// What external_memory.cpp and va_sharing.cpp have in common.
#include "src/api/sharing.h"

#include <CL/cl_ext.h>
#include <CL/cl_va_api_media_sharing_intel.h>

#include "src/api/enqueue.h"
#include "src/runtime/sharing.h"

namespace cruller::api {

SharedObjects shared_objects(const Queue& queue, cl_uint count, const cl_mem* handles, bool are_surfaces) {
  require((count == 0) == (handles == nullptr), CL_INVALID_VALUE, "the list of objects is {}, but its length is {}",
          handles ? "given" : "null", count);
  SharedObjects objects;
  for (cl_mem handle : std::span(handles, count)) {
    const Sharing* sharing = objects.emplace_back(lookup_memory(queue, handle))->sharing();
    require(sharing && (sharing->surface_argument != nullptr) == are_surfaces, CL_INVALID_MEM_OBJECT,
            "object {} of the list was not made from {}", objects.size() - 1,
            are_surfaces ? "a VA-API surface" : "a dma-buf");
  }
  return objects;
}

void* find_sharing_function(std::string_view name) {
#define CRULLER_FUNCTION(function) \
  if (name == #function) return reinterpret_cast<void*>(function)
  CRULLER_FUNCTION(clEnqueueAcquireExternalMemObjectsKHR);
  CRULLER_FUNCTION(clEnqueueReleaseExternalMemObjectsKHR);
  CRULLER_FUNCTION(clGetDeviceIDsFromVA_APIMediaAdapterINTEL);
  CRULLER_FUNCTION(clCreateFromVA_APIMediaSurfaceINTEL);
  CRULLER_FUNCTION(clEnqueueAcquireVA_APIMediaSurfacesINTEL);
  CRULLER_FUNCTION(clEnqueueReleaseVA_APIMediaSurfacesINTEL);
#undef CRULLER_FUNCTION
  return nullptr;
}

}  // namespace cruller::api
