// Making buffers, and the calls that apply to every memory object.
#include <cstring>

#include "src/api/enqueue.h"
#include "src/api/info.h"
#include "src/api/memory_flags.h"
#include "src/api/sharing.h"
#include "src/runtime/memory_pool.h"

using namespace cruller::api;

namespace {

Ref<Buffer> create_buffer(Context& context, const cl_mem_properties* properties, cl_mem_flags flags, size_t size,
                          void* host_pointer) {
  Device& device = context.device();
  const MemoryProperties checked(context, properties);
  Memory::Description description{
      .flags = flags == 0 ? CL_MEM_READ_WRITE : flags, .size = size, .properties = checked.list()};
  check_memory_flags(flags);
  require(size != 0 && size <= device.max_allocation_bytes(), CL_INVALID_BUFFER_SIZE,
          "the size {} is not between 1 and {}", size, device.max_allocation_bytes());
  check_host_pointer(flags, host_pointer);

  if (checked.has_dma_buf()) {
    Allocation shared = checked.import(device, description, size);
    return make_ref<Buffer>(context, std::move(description), std::move(shared));
  }
  if (flags & CL_MEM_USE_HOST_PTR) {
    description.host_pointer = host_pointer;
    if (const Ref<SvmAllocation> svm = context.svm().find(host_pointer); svm && svm->contains(host_pointer, 1)) {
      require(svm->contains(host_pointer, size), CL_INVALID_BUFFER_SIZE,
              "offset {} + size {} exceeds the SVM allocation's {} bytes", svm->offset_of(host_pointer), size,
              svm->size());
      return make_ref<Buffer>(context, std::move(description), *svm);
    }
    if (auto in_place = device.pool().wrap(static_cast<std::byte*>(host_pointer), size)) {
      return make_ref<Buffer>(context, std::move(description), std::move(*in_place));
    }
  }
  Allocation allocation = device.allocate(size);
  if (host_pointer) std::memcpy(allocation.data_to_overwrite(size), host_pointer, size);
  return make_ref<Buffer>(context, std::move(description), std::move(allocation));
}

}  // namespace

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* host_pointer, cl_int* error) {
  return api_create(
      error, [&] { return publish(create_buffer(lookup<Context>(context), nullptr, flags, size, host_pointer)); });
}

cl_mem clCreateBufferWithProperties(cl_context context, const cl_mem_properties* properties, cl_mem_flags flags,
                                    size_t size, void* host_pointer, cl_int* error) {
  return api_create(
      error, [&] { return publish(create_buffer(lookup<Context>(context), properties, flags, size, host_pointer)); });
}

cl_mem clCreateSubBuffer(cl_mem handle, cl_mem_flags flags, cl_buffer_create_type type, const void* info,
                         cl_int* error) {
  return api_create(error, [&] {
    Buffer& parent = lookup<Buffer>(handle);
    require(!parent.parent(), CL_INVALID_MEM_OBJECT, "a sub-buffer cannot have sub-buffers");
    Memory::Description description{.flags = inherit_memory_flags(parent, flags)};
    require(type == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE, "{:#x} is not a way to make a sub-buffer", type);
    require(info, CL_INVALID_VALUE, "the region is null");
    const auto [origin, size] = *static_cast<const cl_buffer_region*>(info);
    require(size != 0, CL_INVALID_BUFFER_SIZE, "the region is empty");
    check_range(parent, origin, size);
    require(origin % kBufferAlignment == 0, CL_MISALIGNED_SUB_BUFFER_OFFSET, "the origin {} is not a multiple of {}",
            origin, kBufferAlignment);
    description.size = size;
    if (parent.host_pointer()) description.host_pointer = parent.host_pointer() + origin;
    return publish(make_ref<Buffer>(parent, std::move(description), origin));
  });
}

cl_int clRetainMemObject(cl_mem memory) { return api_retain<Memory>(memory); }

cl_int clReleaseMemObject(cl_mem memory) { return api_release<Memory>(memory); }

cl_int clSetMemObjectDestructorCallback(cl_mem handle, void(CL_CALLBACK* notify)(cl_mem, void*), void* user_data) {
  return api_call([&] {
    Memory& memory = lookup<Memory>(handle);
    require(notify, CL_INVALID_VALUE, "the callback is null");
    memory.destructor_callbacks().add([=] { notify(handle, user_data); });
  });
}

cl_int clGetMemObjectInfo(cl_mem handle, cl_mem_info name, size_t capacity, void* value, size_t* size) {
  return api_call([&] {
    const Memory& memory = lookup<Memory>(handle);
    Memory* parent = memory.parent();
    const InfoReply reply(capacity, value, size);
    switch (name) {
      case CL_MEM_TYPE: return reply.value<cl_mem_object_type>(memory.type());
      case CL_MEM_FLAGS: return reply.value<cl_mem_flags>(memory.flags());
      case CL_MEM_SIZE: return reply.value<size_t>(memory.size());
      case CL_MEM_HOST_PTR: return reply.value<void*>(memory.host_pointer());
      case CL_MEM_MAP_COUNT: return reply.value<cl_uint>(memory.map_count());
      case CL_MEM_REFERENCE_COUNT: return reply.value<cl_uint>(memory.reference_count());
      case CL_MEM_CONTEXT: return reply.value<cl_context>(memory.context().handle());
      case CL_MEM_ASSOCIATED_MEMOBJECT: return reply.value<cl_mem>(parent ? parent->handle() : nullptr);
      case CL_MEM_OFFSET: return reply.value<size_t>(parent ? memory.offset() - parent->offset() : 0);
      case CL_MEM_USES_SVM_POINTER: return reply.value<cl_bool>(memory.uses_svm());
      case CL_MEM_PROPERTIES: return reply.array(memory.properties());
      default:
        if (!sharing_memory_info(memory, name, reply)) reject_query(name);
    }
  });
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue_handle, cl_mem handle, void* pointer, cl_uint wait_count,
                               const cl_event* waits, cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup<Queue>(queue_handle);
    const Ref memory(lookup_memory(queue, handle));
    std::optional<Mapping> mapping = memory->take_mapping(pointer);
    require(mapping.has_value(), CL_INVALID_VALUE, "{} is not a mapping of this object", pointer);
    try {
      auto command = mapping->write_back ? host_command([memory, run = mapping->write_back] { run(); }) : nullptr;
      enqueue(queue, CL_COMMAND_UNMAP_MEM_OBJECT, std::move(command), {wait_count, waits, event});
    } catch (const std::exception&) {
      memory->add_mapping(std::move(*mapping));
      throw;
    }
  });
}

// The host and the device share one memory, so nothing moves.
cl_int clEnqueueMigrateMemObjects(cl_command_queue queue_handle, cl_uint count, const cl_mem* objects,
                                  cl_mem_migration_flags flags, cl_uint wait_count, const cl_event* waits,
                                  cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup<Queue>(queue_handle);
    require(objects && count != 0, CL_INVALID_VALUE, "the list of objects is empty");
    for (cl_mem object : std::span(objects, count)) lookup_memory(queue, object);
    check_migration_flags(flags);
    enqueue(queue, CL_COMMAND_MIGRATE_MEM_OBJECTS, nullptr, {wait_count, waits, event});
  });
}
