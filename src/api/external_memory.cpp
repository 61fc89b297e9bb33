// cl_khr_external_memory_dma_buf.
#include <CL/cl_ext.h>
#include <unistd.h>

#include <climits>

#include "src/api/enqueue.h"
#include "src/api/sharing.h"
#include "src/runtime/memory_pool.h"
#include "src/runtime/sharing.h"

namespace cruller::api {
namespace {

// CL_DEVICE_EXTERNAL_MEMORY_IMPORT_ASSUME_LINEAR_IMAGES_HANDLE_TYPES_KHR, which is newer than Debian's headers.
constexpr cl_device_info kLinearImageHandleTypes = 0x2052;

// The kernel makes batches wait for the other users of a dma-buf, but not the CPU, which does the transfers.
std::unique_ptr<Command> wait_for_other_users(SharedObjects objects) {
  return host_command([list = std::move(objects)] {
    for (const Ref<Memory>& memory : list) {
      require(memory->allocation().block().object->wait(-1) == 0, CL_OUT_OF_RESOURCES, "cannot wait for a dma-buf");
    }
  });
}

}  // namespace

MemoryProperties::MemoryProperties(const Context& context, const cl_mem_properties* properties) {
  if (!properties) return;
  bool has_devices = false;
  const cl_mem_properties* next = properties;
  while (const cl_mem_properties name = *next++) {
    if (name == CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR && !descriptor_) {
      require(*next <= INT_MAX, CL_INVALID_PROPERTY, "{} is not a file descriptor", *next);
      descriptor_ = static_cast<int>(*next++);
    } else if (name == CL_DEVICE_HANDLE_LIST_KHR && !std::exchange(has_devices, true)) {
      while (const cl_mem_properties device = *next++) {
        require(try_lookup<Device>(reinterpret_cast<cl_device_id>(device)) == &context.device(), CL_INVALID_DEVICE,
                "the list names a device that is not the context's");
      }
    } else {
      fail(CL_INVALID_PROPERTY, "{:#x} is not a memory property, or is given twice", name);
    }
  }
  require(!has_devices || descriptor_, CL_INVALID_PROPERTY, "a list of devices is given without a dma-buf");
  list_.assign(properties, next);
}

Allocation MemoryProperties::import(Device& device, Memory::Description& description, size_t bytes) const {
  require(!(description.flags & (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR)), CL_INVALID_VALUE,
          "an object in a dma-buf takes none of the _HOST_PTR flags");
  description.sharing = std::make_shared<Sharing>();
  Allocation memory = device.pool().import(*descriptor_, 0, bytes, CL_INVALID_PROPERTY);
  close(*descriptor_);
  return memory;
}

bool sharing_platform_info(cl_platform_info name, const InfoReply& reply) {
  return name == CL_PLATFORM_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR &&
         sharing_device_info(CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR, reply);
}

bool sharing_device_info(cl_device_info name, const InfoReply& reply) {
  if (name != CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR && name != kLinearImageHandleTypes) return false;
  reply.value<cl_external_memory_handle_type_khr>(CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR);
  return true;
}

}  // namespace cruller::api

using namespace cruller::api;

cl_int clEnqueueAcquireExternalMemObjectsKHR(cl_command_queue handle, cl_uint count, const cl_mem* objects,
                                             cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup<Queue>(handle);
    enqueue(queue, CL_COMMAND_ACQUIRE_EXTERNAL_MEM_OBJECTS_KHR,
            wait_for_other_users(shared_objects(queue, count, objects, false)), {wait_count, waits, event});
  });
}

// Each batch ends by flushing the GPU's caches, so there is nothing to do but to come after it.
cl_int clEnqueueReleaseExternalMemObjectsKHR(cl_command_queue handle, cl_uint count, const cl_mem* objects,
                                             cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup<Queue>(handle);
    shared_objects(queue, count, objects, false);
    enqueue(queue, CL_COMMAND_RELEASE_EXTERNAL_MEM_OBJECTS_KHR, nullptr, {wait_count, waits, event});
  });
}
