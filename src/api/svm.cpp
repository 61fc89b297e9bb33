// Coarse-grained shared virtual memory. The CPU and the GPU see the same pages, so mapping only orders commands.
#include <algorithm>
#include <bit>
#include <cstring>

#include "src/api/enqueue.h"
#include "src/api/memory_flags.h"

using namespace cruller::api;

namespace {

Queue& lookup_svm_queue(cl_command_queue handle) {
  Queue& queue = lookup<Queue>(handle);
  require(queue.device().has_svm(), CL_INVALID_OPERATION, "the device has no shared virtual memory");
  return queue;
}

// The allocation that holds the range, which a command must keep; null if it is the application's own memory.
Ref<SvmAllocation> checked_svm_range(const Queue& queue, const void* pointer, size_t size) {
  require(pointer, CL_INVALID_VALUE, "a pointer is null");
  Ref<SvmAllocation> svm = queue.context().svm().find(pointer);
  if (!svm || !svm->contains(pointer, 1)) return {};
  require(svm->contains(pointer, size), CL_INVALID_VALUE, "offset {} + size {} exceeds the SVM allocation's {} bytes",
          svm->offset_of(pointer), size, svm->size());
  return svm;
}

}  // namespace

void* clSVMAlloc(cl_context handle, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
  return api_create(nullptr, [&] {
    const Context& context = lookup<Context>(handle);
    Device& device = context.device();
    require(device.has_svm(), CL_INVALID_OPERATION, "the device has no shared virtual memory");
    require(flags == 0 || flags == CL_MEM_READ_WRITE || flags == CL_MEM_READ_ONLY || flags == CL_MEM_WRITE_ONLY,
            CL_INVALID_VALUE, "the flags {:#x} are not those of coarse-grained memory", flags);
    require(size != 0 && size <= device.max_allocation_bytes(), CL_INVALID_BUFFER_SIZE,
            "the size {} is not between 1 and {}", size, device.max_allocation_bytes());
    require(std::popcount(alignment) <= 1 && alignment <= SvmHeap::kMaxAlignment, CL_INVALID_VALUE,
            "the alignment {} is not a power of two up to {}", alignment, SvmHeap::kMaxAlignment);
    return context.svm().allocate(device, size, alignment);
  });
}

void clSVMFree(cl_context handle, void* pointer) {
  api_call([&] {
    const Context& context = lookup<Context>(handle);
    require(!pointer || context.svm().free(pointer), CL_INVALID_VALUE, "{} is not from clSVMAlloc", pointer);
  });
}

cl_int clEnqueueSVMFree(cl_command_queue handle, cl_uint count, void* pointers[],
                        void(CL_CALLBACK* free_function)(cl_command_queue, cl_uint, void*[], void*), void* user_data,
                        cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup_svm_queue(handle);
    require((count == 0) == (pointers == nullptr), CL_INVALID_VALUE, "the list of pointers disagrees with its length");
    auto free = [=, &heap = queue.context().svm(), list = std::vector(pointers, pointers + count)]() mutable {
      if (free_function) return free_function(handle, count, list.data(), user_data);
      for (const void* pointer : list) heap.free(pointer);
    };
    enqueue(queue, CL_COMMAND_SVM_FREE, host_command(std::move(free)), {wait_count, waits, event});
  });
}

cl_int clEnqueueSVMMemcpy(cl_command_queue handle, cl_bool blocking, void* target, const void* source, size_t size,
                          cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup_svm_queue(handle);
    const std::pair held{checked_svm_range(queue, source, size), checked_svm_range(queue, target, size)};
    const auto [low, high] = std::minmax({reinterpret_cast<uintptr_t>(source), reinterpret_cast<uintptr_t>(target)});
    require(high - low >= size, CL_MEM_COPY_OVERLAP, "the source and the destination share bytes");
    enqueue(queue, CL_COMMAND_SVM_MEMCPY, host_command([=, kept = held] { std::memcpy(target, source, size); }),
            {wait_count, waits, event}, blocking);
  });
}

cl_int clEnqueueSVMMemFill(cl_command_queue handle, void* target, const void* pattern, size_t pattern_size, size_t size,
                           cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup_svm_queue(handle);
    const Ref<SvmAllocation> held = checked_svm_range(queue, target, size);
    const Pattern copy = checked_pattern(pattern, pattern_size, reinterpret_cast<uintptr_t>(target), size);
    auto fill = [=, kept = held] { fill_bytes(static_cast<std::byte*>(target), size, copy.bytes()); };
    enqueue(queue, CL_COMMAND_SVM_MEMFILL, host_command(std::move(fill)), {wait_count, waits, event});
  });
}

cl_int clEnqueueSVMMap(cl_command_queue handle, cl_bool blocking, cl_map_flags flags, void* pointer, size_t size,
                       cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup_svm_queue(handle);
    checked_svm_range(queue, pointer, size);
    require(size != 0, CL_INVALID_VALUE, "the size is zero");
    check_map_flags(flags);
    enqueue(queue, CL_COMMAND_SVM_MAP, nullptr, {wait_count, waits, event}, blocking);
  });
}

cl_int clEnqueueSVMUnmap(cl_command_queue handle, void* pointer, cl_uint wait_count, const cl_event* waits,
                         cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup_svm_queue(handle);
    checked_svm_range(queue, pointer, 0);
    enqueue(queue, CL_COMMAND_SVM_UNMAP, nullptr, {wait_count, waits, event});
  });
}

cl_int clEnqueueSVMMigrateMem(cl_command_queue handle, cl_uint count, const void** pointers, const size_t* sizes,
                              cl_mem_migration_flags flags, cl_uint wait_count, const cl_event* waits,
                              cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup_svm_queue(handle);
    require(pointers && count != 0, CL_INVALID_VALUE, "the list of pointers is empty");
    for (cl_uint i = 0; i < count; ++i) {
      require(checked_svm_range(queue, pointers[i], sizes ? sizes[i] : 0).get(), CL_INVALID_VALUE,
              "pointer {} is not in an SVM allocation", i);
    }
    check_migration_flags(flags);
    enqueue(queue, CL_COMMAND_SVM_MIGRATE_MEM, nullptr, {wait_count, waits, event});
  });
}
