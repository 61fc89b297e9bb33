// What the device advertises. Whatever depends on an optional feature follows abi/features.h.
#include <CL/cl_ext.h>

#include <array>
#include <cmath>
#include <optional>

#include "abi/printf.h"
#include "abi/program.h"
#include "src/api/call.h"
#include "src/api/hardware_info.h"
#include "src/api/identity.h"
#include "src/api/image_info.h"
#include "src/compile/spirv.h"
#include "src/gen/gpu.h"
#include "src/i915/drm.h"
#include "src/runtime/gpu_clock.h"
#include "src/runtime/queue.h"

using namespace cruller;
using namespace cruller::api;

namespace {

constexpr cl_device_fp_config kIeeeArithmetic =
    CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF | CL_FP_FMA | CL_FP_DENORM;

bool offers(const Device& device, std::string_view feature) { return abi::offers(device.family(), feature); }

template <typename T>
T if_offered(const Device& device, std::string_view feature, T value) {
  return offers(device, feature) ? value : T{};
}

cl_device_atomic_capabilities atomic_capabilities(const Device& device) {
  return CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP |
         if_offered(device, "__opencl_c_atomic_order_acq_rel", CL_DEVICE_ATOMIC_ORDER_ACQ_REL) |
         if_offered(device, "__opencl_c_atomic_order_seq_cst", CL_DEVICE_ATOMIC_ORDER_SEQ_CST) |
         if_offered(device, "__opencl_c_atomic_scope_device", CL_DEVICE_ATOMIC_SCOPE_DEVICE) |
         if_offered(device, "__opencl_c_atomic_scope_all_devices", CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES);
}

// Queries whose answer is a cl_uint, which cl_bool, cl_version and the enumerations are too.
std::optional<cl_uint> uint_answer(const Device& device, cl_device_info name) {
  switch (name) {
    case CL_DEVICE_VENDOR_ID: return hw::kIntelVendorId;
    case CL_DEVICE_NUMERIC_VERSION: return kNumericVersion;
    case CL_DEVICE_MAX_COMPUTE_UNITS: return device.gpu().eus;
    case CL_DEVICE_MAX_CLOCK_FREQUENCY: return device.drm().max_frequency_mhz().value_or(0);
    case CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS: return 3;
    case CL_DEVICE_ADDRESS_BITS: return 64;
    case CL_DEVICE_MAX_CONSTANT_ARGS: return 64;
    case CL_DEVICE_MEM_BASE_ADDR_ALIGN: return kBufferAlignment * 8;
    case CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE: return kBufferAlignment;
    case CL_DEVICE_GLOBAL_MEM_CACHE_TYPE: return CL_READ_WRITE_CACHE;
    case CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE: return 64;
    case CL_DEVICE_LOCAL_MEM_TYPE: return CL_LOCAL;
    case CL_DEVICE_REFERENCE_COUNT: return 1;

    // Work-items are the lanes, so vectors help only by making memory accesses a whole dword.
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR: return 4;
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT: return 2;
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_INT:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG:
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT: return 1;
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE: return if_offered(device, "cl_khr_fp64", 1);
    case CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF:
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF: return if_offered(device, "cl_khr_fp16", 2);

    case CL_DEVICE_AVAILABLE:
    case CL_DEVICE_COMPILER_AVAILABLE:
    case CL_DEVICE_LINKER_AVAILABLE:
    case CL_DEVICE_ENDIAN_LITTLE:
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
    case CL_DEVICE_PREFERRED_INTEROP_USER_SYNC:
    case CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT: return CL_TRUE;

    // All the threads of a work-group are resident at once, as a barrier needs.
    case CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS: return offers(device, "cl_khr_subgroups");
    case CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT: return offers(device, "__opencl_c_generic_address_space");
    case CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT:
      return offers(device, "__opencl_c_work_group_collective_functions");
    case CL_DEVICE_MAX_NUM_SUB_GROUPS: return if_offered(device, "__opencl_c_subgroups", kMaxGroupSize / 8);

    case CL_DEVICE_ERROR_CORRECTION_SUPPORT:
    case CL_DEVICE_PARTITION_MAX_SUB_DEVICES:
    case CL_DEVICE_PIPE_SUPPORT:
    case CL_DEVICE_MAX_PIPE_ARGS:
    case CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS:
    case CL_DEVICE_PIPE_MAX_PACKET_SIZE:
    case CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE:
    case CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE:
    case CL_DEVICE_MAX_ON_DEVICE_QUEUES:
    case CL_DEVICE_MAX_ON_DEVICE_EVENTS:
    case CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT:
    case CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT:
    case CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT: return 0;
    default: return std::nullopt;
  }
}

// The same for cl_ulong, which bit fields are too.
std::optional<cl_ulong> ulong_answer(const Device& device, cl_device_info name) {
  switch (name) {
    case CL_DEVICE_TYPE: return CL_DEVICE_TYPE_GPU;
    case CL_DEVICE_GLOBAL_MEM_SIZE: return device.memory_bytes();
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
    case CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE: return device.max_allocation_bytes();
    case CL_DEVICE_GLOBAL_MEM_CACHE_SIZE:
      return cl_ulong{device.drm().model().topology.l3_banks} * device.family().l3_bank_kib * 1024;
    case CL_DEVICE_LOCAL_MEM_SIZE: return kLocalMemoryBytes;
    case CL_DEVICE_SINGLE_FP_CONFIG:
      if (!device.family().has_denormal_control) return CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
      return kIeeeArithmetic | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    case CL_DEVICE_DOUBLE_FP_CONFIG: return if_offered(device, "cl_khr_fp64", kIeeeArithmetic);
    case CL_DEVICE_HALF_FP_CONFIG: return if_offered(device, "cl_khr_fp16", kIeeeArithmetic);
    case CL_DEVICE_EXECUTION_CAPABILITIES: return CL_EXEC_KERNEL;
    case CL_DEVICE_QUEUE_ON_HOST_PROPERTIES: return Queue::kSupportedFlags;
    case CL_DEVICE_SVM_CAPABILITIES: return device.has_svm() ? CL_DEVICE_SVM_COARSE_GRAIN_BUFFER : 0;
    case CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES: return atomic_capabilities(device);
    case CL_DEVICE_ATOMIC_FENCE_CAPABILITIES: return atomic_capabilities(device) | CL_DEVICE_ATOMIC_ORDER_ACQ_REL;
    case CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES:
    case CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES:
    case CL_DEVICE_PARTITION_AFFINITY_DOMAIN: return 0;
    default: return std::nullopt;
  }
}

std::optional<size_t> size_answer(const Device& device, cl_device_info name) {
  switch (name) {
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: return kMaxGroupSize;
    case CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: return 32;
    // Arguments arrive in registers: up to 127 that threads share, or 63 of a thread's own.
    case CL_DEVICE_MAX_PARAMETER_SIZE: return gen::has_indirect_payload(device.family()) ? 2048 : 1024;
    case CL_DEVICE_PRINTF_BUFFER_SIZE: return abi::kPrintfCapacityBytes;
    case CL_DEVICE_PROFILING_TIMER_RESOLUTION: return std::lround(device.clock().ns_per_tick());
    case CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE:
      return if_offered(device, "__opencl_c_program_scope_global_variables", 1 << 20);
    case CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE:
      return if_offered(device, "__opencl_c_program_scope_global_variables", device.max_allocation_bytes());
    default: return std::nullopt;
  }
}

std::optional<std::string_view> text_answer(const Device& device, cl_device_info name) {
  switch (name) {
    case CL_DEVICE_NAME: return device.name();
    case CL_DEVICE_VENDOR: return "Intel(R) Corporation";
    case CL_DEVICE_PROFILE: return kProfile;
    case CL_DEVICE_VERSION: return kOpenClVersion;
    case CL_DEVICE_OPENCL_C_VERSION: return "OpenCL C 1.2 ";
    // The driver has never been submitted for conformance.
    case CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED: return "v0000-01-01-00";
    case CL_DEVICE_BUILT_IN_KERNELS: return "";
    default: return std::nullopt;
  }
}

std::vector<cl_name_version> il_versions() {
  std::vector<cl_name_version> versions;
  for (cl_uint minor = 0; minor <= compile::kSpirvMinorVersion; ++minor) {
    versions.push_back({CL_MAKE_VERSION(1, minor, 0), "SPIR-V"});
  }
  return versions;
}

std::string il_names() {
  std::string names;
  for (const cl_name_version& il : il_versions()) {
    names += fmt::format("{}{}_1.{}", names.empty() ? "" : " ", il.name, CL_VERSION_MINOR(il.version));
  }
  return names;
}

void reply_with_other(const Device& device, cl_device_info name, const InfoReply& reply) {
  static constexpr cl_name_version kLanguageVersions[] = {{CL_MAKE_VERSION(1, 0, 0), "OpenCL C"},
                                                          {CL_MAKE_VERSION(1, 1, 0), "OpenCL C"},
                                                          {CL_MAKE_VERSION(1, 2, 0), "OpenCL C"},
                                                          {CL_MAKE_VERSION(3, 0, 0), "OpenCL C"}};
  switch (name) {
    // Applications key their caches of binaries on this, so it changes whenever the compiler does.
    case CL_DRIVER_VERSION: return reply.text(fmt::format("{}+{:.12}", CRULLER_VERSION, abi::compiler_id()));
    case CL_DEVICE_PLATFORM: return reply.value<cl_platform_id>(Platform::instance().handle());
    case CL_DEVICE_PARENT_DEVICE: return reply.value<cl_device_id>(nullptr);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES: return reply.array(std::array{kMaxGroupSize, kMaxGroupSize, kMaxGroupSize});
    case CL_DEVICE_EXTENSIONS: return reply_with_names(reply, abi::extensions(device.family()));
    case CL_DEVICE_EXTENSIONS_WITH_VERSION: return reply_with_versions(reply, abi::extensions(device.family()));
    case CL_DEVICE_OPENCL_C_FEATURES: return reply_with_versions(reply, abi::language_features(device.family()));
    case CL_DEVICE_OPENCL_C_ALL_VERSIONS: return reply.array(kLanguageVersions);
    case CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR: return reply.value<cl_version>(CL_MAKE_VERSION(1, 2, 0));
    case CL_DEVICE_IL_VERSION: return reply.text(il_names());
    case CL_DEVICE_ILS_WITH_VERSION: return reply.array(il_versions());
    case CL_DEVICE_PARTITION_PROPERTIES: return reply.value<cl_device_partition_property>(0);
    case CL_DEVICE_PARTITION_TYPE:
    case CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION: return reply.bytes(nullptr, 0);
    case CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR:
      return reply.value<cl_bitfield>(CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR |
                                      CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR);
    case CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR:
    case CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR:
      return reply.value<cl_device_integer_dot_product_acceleration_properties_khr>({});
    case CL_DEVICE_SUB_GROUP_SIZES_INTEL:
      if (!offers(device, "cl_intel_required_subgroup_size")) break;
      if (!device.family().has_goto) return reply.array(std::array<size_t, 2>{8, 16});
      return reply.array(std::array<size_t, 3>{8, 16, 32});
    default: break;
  }
  if (!image_device_info(device, name, reply) && !hardware_device_info(device, name, reply)) reject_query(name);
}

}  // namespace

cl_int clGetDeviceInfo(cl_device_id handle, cl_device_info name, size_t capacity, void* value, size_t* size) {
  return api_call([&] {
    const Device& device = lookup<Device>(handle);
    const InfoReply reply(capacity, value, size);
    if (const auto answer = uint_answer(device, name)) return reply.value<cl_uint>(*answer);
    if (const auto answer = ulong_answer(device, name)) return reply.value<cl_ulong>(*answer);
    if (const auto answer = size_answer(device, name)) return reply.value<size_t>(*answer);
    if (const auto answer = text_answer(device, name)) return reply.text(*answer);
    reply_with_other(device, name, reply);
  });
}
