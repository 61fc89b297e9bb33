#include <CL/cl_ext.h>

#include <algorithm>

#include "abi/features.h"
#include "base/bits.h"
#include "src/api/call.h"
#include "src/api/info.h"
#include "src/runtime/kernel.h"
#include "src/runtime/nd_range.h"

using namespace cruller;
using namespace cruller::api;

namespace {

cl_kernel_arg_address_qualifier address_qualifier(const abi::Argument& argument) {
  switch (argument.kind) {
    case abi::ArgumentKind::GlobalPointer:
    case abi::ArgumentKind::Image: return CL_KERNEL_ARG_ADDRESS_GLOBAL;
    case abi::ArgumentKind::ConstantPointer: return CL_KERNEL_ARG_ADDRESS_CONSTANT;
    case abi::ArgumentKind::LocalPointer: return CL_KERNEL_ARG_ADDRESS_LOCAL;
    default: return CL_KERNEL_ARG_ADDRESS_PRIVATE;
  }
}

cl_kernel_arg_access_qualifier access_qualifier(const abi::Argument& argument) {
  switch (argument.access) {
    case abi::Access::ReadOnly: return CL_KERNEL_ARG_ACCESS_READ_ONLY;
    case abi::Access::WriteOnly: return CL_KERNEL_ARG_ACCESS_WRITE_ONLY;
    case abi::Access::ReadWrite: return CL_KERNEL_ARG_ACCESS_READ_WRITE;
    default: return CL_KERNEL_ARG_ACCESS_NONE;
  }
}

cl_kernel_arg_type_qualifier type_qualifier(const abi::Argument& argument) {
  return (argument.is_const ? CL_KERNEL_ARG_TYPE_CONST : 0) | (argument.is_restrict ? CL_KERNEL_ARG_TYPE_RESTRICT : 0) |
         (argument.is_volatile ? CL_KERNEL_ARG_TYPE_VOLATILE : 0);
}

// A null device means the context's only one.
const hw::Platform& family_of(const Kernel& kernel, cl_device_id device) {
  return (device ? lookup<Device>(device) : kernel.context().device()).family();
}

size_t dimensions_in(size_t bytes) {
  require(bytes % sizeof(size_t) == 0 && bytes != 0 && bytes <= 3 * sizeof(size_t), CL_INVALID_VALUE,
          "{} bytes are not a local size of 1 to 3 dimensions", bytes);
  return bytes / sizeof(size_t);
}

size_t items_in(const void* local_size, size_t bytes) {
  require(local_size, CL_INVALID_VALUE, "the local size is null");
  size_t items = 1;
  for (const size_t extent : std::span(static_cast<const size_t*>(local_size), dimensions_in(bytes))) items *= extent;
  return items;
}

// All zero if no group of this kernel has that many sub-groups.
std::array<size_t, 3> local_size_for(const abi::Kernel& kernel, size_t sub_groups, size_t most_items) {
  const auto [x, y, z] = kernel.required_local_size;
  const size_t width = kernel.code.simd_width;
  if (x != 0)
    return divide_up(size_t{x} * y * z, width) == sub_groups ? std::array<size_t, 3>{x, y, z} : std::array<size_t, 3>{};
  if (sub_groups == 0 || sub_groups > most_items / width) return {};
  return {sub_groups * width, 1, 1};
}

}  // namespace

cl_int clGetKernelInfo(cl_kernel handle, cl_kernel_info name, size_t capacity, void* value, size_t* size) {
  return api_call([&] {
    const Kernel& kernel = lookup<Kernel>(handle);
    const InfoReply reply(capacity, value, size);
    switch (name) {
      case CL_KERNEL_FUNCTION_NAME: return reply.text(kernel.abi().name);
      case CL_KERNEL_NUM_ARGS: return reply.value<cl_uint>(kernel.abi().arguments.size());
      case CL_KERNEL_REFERENCE_COUNT: return reply.value<cl_uint>(kernel.reference_count());
      case CL_KERNEL_CONTEXT: return reply.value<cl_context>(kernel.context().handle());
      case CL_KERNEL_PROGRAM: return reply.value<cl_program>(kernel.program().handle());
      case CL_KERNEL_ATTRIBUTES: return reply.text(kernel.abi().attributes);
      default: reject_query(name);
    }
  });
}

cl_int clGetKernelArgInfo(cl_kernel handle, cl_uint index, cl_kernel_arg_info name, size_t capacity, void* value,
                          size_t* size) {
  return api_call([&] {
    const Kernel& kernel = lookup<Kernel>(handle);
    const abi::Argument& argument = kernel.argument(index);
    // Linked programs and binaries do not record the options that they were compiled with, so they always tell.
    const Program& program = kernel.program();
    require(program.source().empty() || program.state().options.find("-cl-kernel-arg-info") != std::string::npos,
            CL_KERNEL_ARG_INFO_NOT_AVAILABLE, "the program was built without -cl-kernel-arg-info");
    const InfoReply reply(capacity, value, size);
    switch (name) {
      case CL_KERNEL_ARG_ADDRESS_QUALIFIER: return reply.value<cl_uint>(address_qualifier(argument));
      case CL_KERNEL_ARG_ACCESS_QUALIFIER: return reply.value<cl_uint>(access_qualifier(argument));
      case CL_KERNEL_ARG_TYPE_QUALIFIER: return reply.value<cl_bitfield>(type_qualifier(argument));
      case CL_KERNEL_ARG_TYPE_NAME: return reply.text(argument.type_name);
      case CL_KERNEL_ARG_NAME: return reply.text(argument.name);
      default: reject_query(name);
    }
  });
}

cl_int clGetKernelWorkGroupInfo(cl_kernel handle, cl_device_id device, cl_kernel_work_group_info name, size_t capacity,
                                void* value, size_t* size) {
  return api_call([&] {
    Kernel& kernel = lookup<Kernel>(handle);
    const hw::Platform& family = family_of(kernel, device);
    const abi::Kernel& abi = kernel.abi();
    const auto [x, y, z] = abi.required_local_size;
    const InfoReply reply(capacity, value, size);
    switch (name) {
      case CL_KERNEL_WORK_GROUP_SIZE: return reply.value<size_t>(max_group_size(family, abi));
      case CL_KERNEL_COMPILE_WORK_GROUP_SIZE: return reply.array(std::array<size_t, 3>{x, y, z});
      case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: return reply.value<size_t>(abi.code.simd_width);
      case CL_KERNEL_LOCAL_MEM_SIZE: return reply.value<cl_ulong>(kernel.call().local_bytes());
      case CL_KERNEL_PRIVATE_MEM_SIZE: return reply.value<cl_ulong>(abi.code.scratch_bytes / abi.code.simd_width);
      case CL_KERNEL_SPILL_MEM_SIZE_INTEL:
        if (!abi::offers(family, "cl_intel_required_subgroup_size")) reject_query(name);
        return reply.value<cl_ulong>(abi.code.scratch_bytes -
                                     std::min(abi.code.scratch_bytes, abi.private_bytes * abi.code.simd_width));
      default: reject_query(name);
    }
  });
}

// A sub-group is a hardware thread.
cl_int clGetKernelSubGroupInfo(cl_kernel handle, cl_device_id device, cl_kernel_sub_group_info name, size_t input_size,
                               const void* input, size_t capacity, void* value, size_t* size) {
  return api_call([&] {
    const Kernel& kernel = lookup<Kernel>(handle);
    const hw::Platform& family = family_of(kernel, device);
    require(abi::offers(family, "__opencl_c_subgroups"), CL_INVALID_OPERATION, "the device has no sub-groups");
    const abi::Kernel& abi = kernel.abi();
    const size_t width = abi.code.simd_width;
    const InfoReply reply(capacity, value, size);
    switch (name) {
      case CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE: items_in(input, input_size); return reply.value<size_t>(width);
      case CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE:
        return reply.value<size_t>(divide_up(items_in(input, input_size), width));
      case CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT: {
        require(input && input_size == sizeof(size_t), CL_INVALID_VALUE, "the input is not a count of sub-groups");
        const auto local = local_size_for(abi, *static_cast<const size_t*>(input), max_group_size(family, abi));
        return reply.array(std::span(local).first(value ? dimensions_in(capacity) : local.size()));
      }
      case CL_KERNEL_MAX_NUM_SUB_GROUPS:
        return reply.value<size_t>(divide_up<size_t>(max_group_size(family, abi), width));
      case CL_KERNEL_COMPILE_NUM_SUB_GROUPS: return reply.value<size_t>(abi.required_sub_groups);
      case CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL: return reply.value<size_t>(abi.required_simd_width);
      default: reject_query(name);
    }
  });
}
