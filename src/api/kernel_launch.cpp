#include <CL/cl_ext.h>

#include <algorithm>

#include "base/bits.h"
#include "src/api/enqueue.h"
#include "src/runtime/launch.h"

using namespace cruller;
using namespace cruller::api;

namespace {

Kernel& lookup_kernel(const Queue& queue, cl_kernel handle) {
  Kernel& kernel = lookup<Kernel>(handle);
  require(&kernel.context() == &queue.context(), CL_INVALID_CONTEXT, "the kernel belongs to another context");
  return kernel;
}

// A null global size is an empty range.
NdRange checked_global_range(cl_uint dimensions, const size_t* offset, const size_t* global) {
  require(dimensions >= 1 && dimensions <= 3, CL_INVALID_WORK_DIMENSION, "{} dimensions are not 1, 2 or 3", dimensions);
  NdRange range{.dimensions = dimensions};
  for (cl_uint d = 0; d < dimensions; ++d) {
    range.offset[d] = offset ? offset[d] : 0;
    range.global[d] = global ? global[d] : 0;
    require(range.global[d] <= SIZE_MAX - range.offset[d], CL_INVALID_GLOBAL_OFFSET,
            "offset {} + size {} does not fit in size_t", range.offset[d], range.global[d]);
  }
  return range;
}

bool is_empty(const NdRange& range) { return std::ranges::find(range.global, 0) != range.global.end(); }

GroupSize checked_local_size(const size_t* local, cl_uint dimensions, uint32_t most_items) {
  GroupSize size{1, 1, 1};
  uint64_t items = 1;
  for (cl_uint d = 0; d < dimensions; ++d) {
    require(local[d] != 0, CL_INVALID_WORK_GROUP_SIZE, "the local size is zero in dimension {}", d);
    require(local[d] <= kMaxGroupSize, CL_INVALID_WORK_ITEM_SIZE, "the local size {} exceeds the device's {}", local[d],
            kMaxGroupSize);
    size[d] = local[d];
    items *= local[d];
  }
  require(items <= most_items, CL_INVALID_WORK_GROUP_SIZE, "a group of {} work-items exceeds the kernel's {}", items,
          most_items);
  return size;
}

void set_local_size(NdRange& range, const size_t* local, const hw::Platform& family, const abi::Kernel& kernel,
                    bool may_choose_uneven) {
  const GroupSize& required = kernel.required_local_size;
  const std::array<size_t, 3> whole_sub_groups = {size_t{kernel.required_sub_groups} * kernel.code.simd_width, 1, 1};
  if (!local && required[0] == 0 && kernel.required_sub_groups != 0) local = whole_sub_groups.data();
  const uint32_t most_items = max_group_size(family, kernel);
  if (local) {
    range.local = checked_local_size(local, range.dimensions, most_items);
    require(required[0] == 0 || range.local == required, CL_INVALID_WORK_GROUP_SIZE,
            "kernel {} requires groups of {} x {} x {}", kernel.name, required[0], required[1], required[2]);
    const uint32_t sub_groups = divide_up(range.local[0] * range.local[1] * range.local[2], kernel.code.simd_width);
    require(kernel.required_sub_groups == 0 || sub_groups == kernel.required_sub_groups, CL_INVALID_WORK_GROUP_SIZE,
            "kernel {} requires groups of {} sub-groups", kernel.name, kernel.required_sub_groups);
  } else if (required[0] != 0) {
    range.local =
        checked_local_size(std::array<size_t, 3>{required[0], required[1], required[2]}.data(), 3, most_items);
  }
  if (is_empty(range)) return;
  if (!local && required[0] == 0) {
    range.local = choose_local_size(family, kernel, range.global, may_choose_uneven);
  } else if (kernel.needs_uniform_groups) {
    for (unsigned d = 0; d < 3; ++d) {
      require(range.global[d] % range.local[d] == 0, CL_INVALID_WORK_GROUP_SIZE,
              "the global size {} is not a multiple of the local size {}, and kernel {} was built for uniform groups",
              range.global[d], range.local[d], kernel.name);
    }
  }
  for (unsigned d = 0; d < 3; ++d) {
    require(range.global[d] <= UINT32_MAX || range.group_count(d) <= UINT32_MAX, CL_INVALID_GLOBAL_WORK_SIZE,
            "{} work-items make more groups in one dimension than the GPU can count", range.global[d]);
  }
}

void launch(cl_command_queue queue_handle, cl_kernel kernel_handle, cl_command_type type, cl_uint dimensions,
            const size_t* offset, const size_t* global, const size_t* local, const EventArguments& events) {
  Queue& queue = lookup<Queue>(queue_handle);
  Kernel& kernel = lookup_kernel(queue, kernel_handle);
  NdRange range = checked_global_range(dimensions, offset, global);
  kernel.call().check_complete();
  const abi::Kernel& abi = kernel.abi();
  set_local_size(range, local, queue.device().family(), abi, !abi.needs_uniform_groups || !abi.observes_groups);
  enqueue(queue, type, is_empty(range) ? nullptr : make_launch(queue.context(), kernel.call(), range), events);
}

}  // namespace

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
                              const size_t* global, const size_t* local, cl_uint wait_count, const cl_event* waits,
                              cl_event* event) {
  return api_call([&] {
    launch(queue, kernel, CL_COMMAND_NDRANGE_KERNEL, dimensions, offset, global, local, {wait_count, waits, event});
  });
}

cl_int clEnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint wait_count, const cl_event* waits,
                     cl_event* event) {
  static constexpr size_t kOne = 1;
  return api_call(
      [&] { launch(queue, kernel, CL_COMMAND_TASK, 1, nullptr, &kOne, &kOne, {wait_count, waits, event}); });
}

cl_int clGetKernelSuggestedLocalWorkSizeKHR(cl_command_queue queue_handle, cl_kernel kernel_handle, cl_uint dimensions,
                                            const size_t* offset, const size_t* global, size_t* suggestion) {
  return api_call([&] {
    const Queue& queue = lookup<Queue>(queue_handle);
    Kernel& kernel = lookup_kernel(queue, kernel_handle);
    NdRange range = checked_global_range(dimensions, offset, global);
    require(!is_empty(range), CL_INVALID_GLOBAL_WORK_SIZE, "the global size is null or zero");
    require(suggestion, CL_INVALID_VALUE, "there is nowhere to put the answer");
    kernel.call().check_complete();
    set_local_size(range, nullptr, queue.device().family(), kernel.abi(), !kernel.abi().needs_uniform_groups);
    std::copy_n(range.local.begin(), dimensions, suggestion);
  });
}
