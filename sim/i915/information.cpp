// What the kernel tells about itself and the GPU: drm_ioctl.c, i915_getparam.c, i915_query.c and i915_ioctl.c.
#include <algorithm>
#include <cstring>
#include <string_view>

#include "hw/registers.h"
#include "sim/i915/handlers.h"

namespace cruller::sim::i915 {
namespace {

using Bytes = std::vector<uint8_t>;

void copy_string(std::string_view text, char* target, size_t& size) {
  if (target != nullptr) text.copy(target, size);
  size = text.size();
}

template <typename T>
void append(Bytes& bytes, const T& value) {
  const auto* start = reinterpret_cast<const uint8_t*>(&value);
  bytes.insert(bytes.end(), start, start + sizeof value);
}

// Ivy Bridge and Bay Trail have no topology to read.
bool knows_topology(const Machine& machine) { return machine.isa != hw::Isa::Gen7; }

uint8_t subslice_mask(const Machine& machine, unsigned slice) {
  uint8_t mask = 0;
  for (const Subslice& subslice : machine.subslices()) mask |= subslice.slice == slice ? 1U << subslice.index : 0;
  return mask;
}

Bytes topology(const Machine& machine) {
  require(knows_topology(machine), ENODEV, "no topology");
  const uint16_t slices = machine.max_slices();
  const uint16_t subslices = machine.max_subslices();
  const uint16_t eus = machine.is("hsw") ? 10 : 8;
  const auto eu_stride = divide_up<uint16_t>(eus, 8);
  Bytes bytes;
  append(bytes, drm_i915_query_topology_info{0, slices, subslices, eus, 1, 1, uint16_t(1 + slices), eu_stride});
  bytes.push_back(low_bits(machine.device.topology.slices));
  for (unsigned slice = 0; slice < slices; ++slice) bytes.push_back(subslice_mask(machine, slice));
  const size_t eu_masks = bytes.size();
  bytes.resize(eu_masks + size_t{slices} * subslices * eu_stride);
  for (const Subslice& subslice : machine.subslices()) {
    std::memcpy(&bytes[eu_masks + (subslice.slice * subslices + subslice.index) * eu_stride], &subslice.eu_mask,
                eu_stride);
  }
  return bytes;
}

Bytes answer_query(const Machine& machine, const drm_i915_query_item& item) {
  require(item.flags == 0, EINVAL, "flags");
  Bytes bytes;
  switch (item.query_id) {
    case DRM_I915_QUERY_TOPOLOGY_INFO: return topology(machine);
    case DRM_I915_QUERY_ENGINE_INFO:
      require(machine.settings.has(Feature::Engines), EINVAL, "this kernel lacks it");
      append(bytes, drm_i915_query_engine_info{.num_engines = 1});
      append(bytes, drm_i915_engine_info{.engine = {I915_ENGINE_CLASS_RENDER, 0}});
      return bytes;
    case DRM_I915_QUERY_MEMORY_REGIONS: {
      // Told of regions, Intel's driver maps objects write-back and never flushes them, which needs a shared cache.
      // Parts without one answer as a kernel from before regions. On a real Gemini Lake too, that driver works on
      // old kernels and hangs on new ones: github.com/intel/compute-runtime/issues/679.
      require(machine.settings.has(Feature::CreateExt) && machine.has_llc(), EINVAL, "this kernel lacks it");
      const uint64_t size = machine.settings.memory_bytes;
      drm_i915_memory_region_info region{};
      region.region = {I915_MEMORY_CLASS_SYSTEM, 0};
      region.probed_size = region.unallocated_size = size;
      append(bytes, drm_i915_query_memory_regions{.num_regions = 1});
      append(bytes, region);
      return bytes;
    }
    case DRM_I915_QUERY_PERF_CONFIG: throw Refusal{ENODEV, "no performance counters"};
    default: throw Refusal{EINVAL, "unknown query"};
  }
}

int parameter(const Call& call, int name) {
  const Machine& machine = call.machine();
  const auto with = [&](Feature feature, int value = 1) {
    require(call.has(feature), EINVAL, "this kernel lacks it");
    return value;
  };
  const auto from_topology = [&](uint64_t value) {
    require(knows_topology(machine), ENODEV, "no topology");
    return static_cast<int>(value);
  };
  constexpr int kScheduler = I915_SCHEDULER_CAP_ENABLED | I915_SCHEDULER_CAP_PRIORITY;
  switch (name) {
    case I915_PARAM_CHIPSET_ID: return machine.device.pci_id;
    case I915_PARAM_REVISION: return kPciRevision;
    case I915_PARAM_NUM_FENCES_AVAIL: return 32;
    case I915_PARAM_HAS_LLC: return machine.has_llc();
    case I915_PARAM_HAS_ALIASING_PPGTT: return machine.is_gen7() ? I915_GEM_PPGTT_ALIASING : I915_GEM_PPGTT_FULL;
    case I915_PARAM_CMD_PARSER_VERSION: return machine.is_gen7() && call.has(Feature::CommandParser) ? 10 : 0;
    case I915_PARAM_SUBSLICE_TOTAL: return from_topology(machine.subslices().size());
    case I915_PARAM_EU_TOTAL: return from_topology(machine.eu_count());
    case I915_PARAM_SLICE_MASK: return from_topology(low_bits(machine.device.topology.slices));
    case I915_PARAM_SUBSLICE_MASK: return from_topology(subslice_mask(machine, 0));
    case I915_PARAM_HAS_GPU_RESET: return 2;
    case I915_PARAM_MMAP_GTT_VERSION: return call.has(Feature::MmapOffset) ? 4 : 2;
    case I915_PARAM_MMAP_VERSION: return with(Feature::MmapWriteCombined);
    case I915_PARAM_MMAP_GTT_COHERENT: return machine.has_llc();
    case I915_PARAM_CS_TIMESTAMP_FREQUENCY: return with(Feature::TimestampFrequency, int(machine.timestamp_hz()));
    case I915_PARAM_HAS_SCHEDULER:
      if (machine.is_gen7()) return with(Feature::Scheduler, 0);
      return with(Feature::Scheduler, kScheduler | (machine.isa > hw::Isa::Gen8 ? I915_SCHEDULER_CAP_PREEMPTION : 0));
    case I915_PARAM_HAS_EXEC_SOFTPIN: return with(Feature::Softpin);
    case I915_PARAM_HAS_EXEC_BATCH_FIRST: return with(Feature::BatchFirst);
    case I915_PARAM_HAS_EXEC_FENCE: return with(Feature::SyncFile);
    case I915_PARAM_HAS_EXEC_FENCE_ARRAY: return with(Feature::Syncobj);
    case I915_PARAM_HAS_USERPTR_PROBE: return with(Feature::UserptrProbe);
    case I915_PARAM_HAS_GEM:
    case I915_PARAM_HAS_EXECBUF2:
    case I915_PARAM_HAS_RELAXED_FENCING:
    case I915_PARAM_HAS_RELAXED_DELTA:
    case I915_PARAM_HAS_COHERENT_RINGS:
    case I915_PARAM_HAS_GEN7_SOL_RESET:
    case I915_PARAM_HAS_WAIT_TIMEOUT:
    case I915_PARAM_HAS_EXEC_NO_RELOC:
    case I915_PARAM_HAS_EXEC_HANDLE_LUT:
    case I915_PARAM_HAS_EXEC_ASYNC:
    case I915_PARAM_HAS_EXEC_CAPTURE:
    case I915_PARAM_HAS_CONTEXT_ISOLATION: return 1;
    // Only the render engine is simulated.
    case I915_PARAM_HAS_BSD:
    case I915_PARAM_HAS_BSD2:
    case I915_PARAM_HAS_BLT:
    case I915_PARAM_HAS_VEBOX:
    case I915_PARAM_HAS_WT:
    case I915_PARAM_HAS_SEMAPHORES:
    case I915_PARAM_HAS_SECURE_BATCHES:
    case I915_PARAM_HAS_RESOURCE_STREAMER:
    case I915_PARAM_HAS_POOLED_EU:
    case I915_PARAM_MIN_EU_IN_POOL: return 0;
    default: throw Refusal{EINVAL, "unknown parameter"};
  }
}

}  // namespace

void version(Call&, drm_version& args) {
  args.version_major = 1;
  args.version_minor = 6;
  args.version_patchlevel = 0;
  copy_string("i915", args.name, args.name_len);
  copy_string("20230929", args.date, args.date_len);
  copy_string("Intel Graphics", args.desc, args.desc_len);
}

void get_cap(Call& call, drm_get_cap& args) {
  switch (args.capability) {
    case DRM_CAP_PRIME: args.value = DRM_PRIME_CAP_IMPORT | DRM_PRIME_CAP_EXPORT; break;
    case DRM_CAP_TIMESTAMP_MONOTONIC: args.value = 1; break;
    case DRM_CAP_SYNCOBJ: args.value = call.has(Feature::Syncobj); break;
    case DRM_CAP_SYNCOBJ_TIMELINE: args.value = 0; break;
    default: throw Refusal{EINVAL, "unknown capability"};
  }
}

void getparam(Call& call, drm_i915_getparam& args) {
  const int value = parameter(call, args.param);
  *user_pointer<int>(reinterpret_cast<uint64_t>(args.value)) = value;
}

void query(Call& call, drm_i915_query& args) {
  require(args.flags == 0, EINVAL, "flags");
  for (uint32_t i = 0; i < args.num_items; ++i) {
    drm_i915_query_item& item = user_pointer<drm_i915_query_item>(args.items_ptr)[i];
    require(item.query_id != 0, EINVAL, "query 0");
    try {
      const Bytes answer = answer_query(call.machine(), item);
      const auto size = static_cast<int32_t>(answer.size());
      require(item.length == 0 || item.length >= size, EINVAL, "buffer too small");
      if (item.length != 0) std::ranges::copy(answer, user_pointer<uint8_t>(item.data_ptr));
      item.length = size;
    } catch (const Refusal& refusal) {
      item.length = -refusal.error;
    }
  }
}

// This is the global GTT, whatever the size of a process's own.
void get_aperture(Call& call, drm_i915_gem_get_aperture& args) {
  args.aper_size = uint64_t{1} << (call.machine().is_gen7() || call.machine().is("chv") ? 31 : 32);
  args.aper_available_size = args.aper_size - (16 << 20);
}

void reg_read(Call& call, drm_i915_reg_read& args) {
  require((args.offset & ~I915_REG_READ_8B_WA) == hw::kTimestampRegister, EINVAL, "register not allowed");
  args.val = call.machine().timestamp();
}

}  // namespace cruller::sim::i915
