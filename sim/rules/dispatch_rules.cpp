#include "sim/rules/dispatch_rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "hw/registers.h"
#include "sim/rules/violation.h"

namespace cruller::sim {
namespace {

using hw::Isa;
using hw::MediaVfeState;
using Descriptor = hw::InterfaceDescriptorData;

constexpr Rule kMissingState{"missing-state", "Ivy Bridge PRM vol. 2 part 2, Programming the GPGPU Pipeline"};
constexpr Rule kHeapBounds{"heap-bounds", "Ivy Bridge PRM vol. 2 part 2, MEDIA_CURBE_LOAD and STATE_BASE_ADDRESS"};
constexpr Rule kConstantSize{"constant-size", "Ivy Bridge PRM vol. 2 part 2, MEDIA_VFE_STATE and MEDIA_CURBE_LOAD"};
constexpr Rule kVfeState{"vfe-state", "Ivy Bridge PRM vol. 2 part 2, MEDIA_VFE_STATE"};
constexpr Rule kGroupSize{"group-size", "Broxton PRM vol. 2c, INTERFACE_DESCRIPTOR_DATA"};
constexpr Rule kEmptyWalker{"empty-walker", "Broadwell PRM vol. 15, WaIndirectDispatchPredicate"};
constexpr Rule kScratchSize{"scratch-size", "Mesa, init_max_scratch_ids() in intel_device_info.c"};
constexpr Rule kLocalMemorySize{"local-memory-size", "Mesa, intel_compute_slm.c"};
constexpr Rule kLocalMemoryInL3{"local-memory-in-l3",
                                "Broadwell PRM vol. 15, Shared Local Memory; Mesa, emit_l3_config()"};
constexpr Rule kL3Partitions{"l3-partitions", "Mesa, intel_l3_config.c"};
constexpr Rule kUrbSize{"urb-size", "Ivy Bridge PRM vol. 2 part 2, URB Management"};
constexpr Rule kGeneralStateSize{"general-state-size", "Broadwell PRM vol. 15, Shared Local Memory"};
constexpr Rule kL3Atomics{"l3-atomics", "Mesa hasvk, emit_l3_config()"};
constexpr Rule kBarrierMode{"barrier-mode", "i915, gt/intel_workarounds.c, Gemini Lake workaround 0862"};

template <typename... Args>
void require(bool holds, const Rule& rule, fmt::format_string<const Args&...> format, const Args&... args) {
  if (!holds) throw Violation(rule, fmt::format(format, args...));
}

void check_threads(const Machine& machine, const hw::Packed<Descriptor>& descriptor, unsigned simd, unsigned threads) {
  const unsigned limit = std::min(simd == 32 ? 32U : 64U, machine.smallest_subslice_threads());
  require(threads <= limit, kGroupSize, "a SIMD{} group has {} threads, and {} fit in a subslice", simd, threads,
          limit);
  if (descriptor.get(Descriptor::kBarrierEnable) == 0 && descriptor.get(Descriptor::kSharedLocalMemorySize) == 0)
    return;
  const uint64_t declared = descriptor.get(Descriptor::kNumberOfThreadsInGpgpuThreadGroup);
  require(declared == threads, kGroupSize, "the walker makes groups of {} threads, and the descriptor says {}", threads,
          declared);
}

void check_local_memory(const Machine& machine, const ContextState& state) {
  if (machine.isa == Isa::Gen11) return;
  const bool enabled = machine.is_gen7() ? state.read<hw::L3Control2>(machine.isa).get(hw::L3Control2::kSlmEnable)
                                         : state.read<hw::L3Control>(machine.isa).get(hw::L3Control::kSlmEnable);
  require(enabled, kLocalMemoryInL3, "the kernel uses local memory, and L3 has no partition for it{}",
          machine.is_gen7() ? " (a batch that fails the command parser loses its register writes)" : "");
  if (machine.is("bdw")) {
    require(state.general.size_bytes != 0, kGeneralStateSize, "local memory needs a general state size above zero");
  }
}

struct L3Ways {
  uint64_t total;
  uint64_t local_memory;
  uint64_t urb;
  uint64_t caches;
};

L3Ways l3_ways(const Machine& machine, const ContextState& state) {
  if (!machine.is_gen7()) {
    using hw::L3Control;
    const auto l3 = state.read<L3Control>(machine.isa);
    return {96, l3.get(L3Control::kSlmEnable) * 32, l3.get(L3Control::kUrbAllocation),
            l3.get(L3Control::kAllAllocation) + l3.get(L3Control::kDcAllocation) + l3.get(L3Control::kRoAllocation)};
  }
  using hw::L3Control2;
  using hw::L3Control3;
  const auto l3 = state.read<L3Control2>(machine.isa);
  const auto split = state.read<L3Control3>(machine.isa);
  const uint64_t fixed_urb = machine.is("byt") ? 32 : 0;
  return {64 + fixed_urb, l3.get(L3Control2::kSlmEnable) * (machine.is("byt") ? 32 : 16),
          fixed_urb + l3.get(L3Control2::kUrbAllocation),
          l3.get(L3Control2::kAllAllocation) + l3.get(L3Control2::kDcAllocation) + l3.get(L3Control2::kRoAllocation) +
              split.get(L3Control3::kIsAllocation) + split.get(L3Control3::kCAllocation) +
              split.get(L3Control3::kTAllocation)};
}

void check_l3(const Machine& machine, const ContextState& state) {
  if (!state.registers.contains(machine.is_gen7() ? hw::L3Control2::kOffset : hw::L3Control::kOffset)) return;
  const L3Ways ways = l3_ways(machine, state);
  const uint64_t used = ways.local_memory + ways.urb + ways.caches;
  require(used <= ways.total, kL3Partitions, "the partitions take {} ways of {}", used, ways.total);

  const hw::Topology& shape = machine.device.topology;
  const bool wide_ways = machine.isa == Isa::Gen11 || (machine.isa == Isa::Gen9 && shape.l3_banks == 1);
  const uint64_t way_bytes = (wide_ways ? 4096UL : 2048UL) * shape.l3_banks / (machine.is_gen7() ? 1 : shape.slices);
  constexpr uint64_t kDescriptorRegisters = 32;
  const uint64_t registers =
      state.vfe->get(MediaVfeState::kNumberOfUrbEntries) * state.vfe->get(MediaVfeState::kUrbEntryAllocationSize) +
      state.vfe->get(MediaVfeState::kCurbeAllocationSize) + kDescriptorRegisters;
  require(registers * hw::kRegisterBytes <= ways.urb * way_bytes, kUrbSize,
          "MEDIA_VFE_STATE needs {} bytes of URB, and L3 gives it {}", registers * hw::kRegisterBytes,
          ways.urb * way_bytes);
}

// A null pointer, as drivers write it for a kernel with no scratch, is left to the lookup of each access.
void check_scratch(const Machine& machine, const ContextState& state, const AddressSpace& memory) {
  const uint64_t offset = state.vfe->get(MediaVfeState::kScratchSpaceBasePointer);
  const uint64_t address = state.general.base.value_or(0) + offset;
  const Span object = memory.peek(address);
  if (offset == 0 || object.empty()) return;
  const uint64_t per_thread = scratch_bytes_per_thread(machine, *state.vfe);
  const uint32_t highest_id =
      machine.thread_ids(state.vfe->get(MediaVfeState::kMaximumNumberOfThreads) + 1).back().back();
  require(object.contains(address, per_thread * (highest_id + 1)), kScratchSize,
          "scratch holds {} bytes, but thread ids reach {} and each takes {}", object.address + object.size - address,
          highest_id, per_thread);
}

}  // namespace

// Source: Mesa hasvk, genX_pipeline.c.
uint32_t scratch_bytes_per_thread(const Machine& machine, const hw::Packed<MediaVfeState>& vfe) {
  const uint64_t field = vfe.get(MediaVfeState::kPerThreadScratchSpace);
  require(field <= (machine.isa == Isa::Gen75 ? 10U : 11U), kScratchSize, "{} encodes no scratch size", field);
  if (machine.isa == Isa::Gen7) return (field + 1) * 1024;
  return (machine.isa == Isa::Gen75 ? 2048U : 1024U) << field;
}

uint32_t local_memory_bytes(const Machine& machine, const hw::Packed<Descriptor>& descriptor) {
  const uint64_t field = descriptor.get(Descriptor::kSharedLocalMemorySize);
  if (field == 0) return 0;
  const bool counts_pages = machine.isa <= Isa::Gen8;
  require(counts_pages ? std::has_single_bit(field) : field <= 7, kLocalMemorySize, "{} encodes no size", field);
  return counts_pages ? field * 4096 : 512U << field;
}

void check_vfe_state(const Machine& machine, const hw::Packed<MediaVfeState>& vfe) {
  if (machine.is_gen7()) {
    require(vfe.get(MediaVfeState::kGpgpuMode) != 0, kVfeState, "GPGPU mode is not set");
  } else {
    require(vfe.get(MediaVfeState::kNumberOfUrbEntries) != 0, kVfeState, "there are no URB entries");
  }
  scratch_bytes_per_thread(machine, vfe);
}

uint64_t checked_heap_address(const Heap& heap, std::string_view name, uint64_t offset, uint64_t size) {
  require(heap.base.has_value(), kMissingState, "this context has no {} base address", name);
  require(offset % hw::kRegisterBytes == 0 && size % hw::kRegisterBytes == 0, kHeapBounds,
          "offset {:#x} or length {} is no multiple of 32", offset, size);
  require(offset + size <= heap.size_bytes, kHeapBounds, "{} bytes at {:#x} pass the {} bound of {:#x}", size, offset,
          name, heap.size_bytes);
  return *heap.base + offset;
}

void check_curbe_load(const ContextState& state, uint64_t bytes) {
  require(state.vfe.has_value(), kMissingState, "this context has no MEDIA_VFE_STATE");
  const uint64_t allocated = state.vfe->get(MediaVfeState::kCurbeAllocationSize) * hw::kRegisterBytes;
  require(bytes <= allocated, kConstantSize, "{} bytes are loaded into a CURBE of {}", bytes, allocated);
}

hw::Packed<Descriptor> checked_descriptor(const Machine& machine, const ContextState& state,
                                          const hw::Packed<hw::GpgpuWalker>& walker) {
  require(state.vfe.has_value(), kMissingState, "this context has no MEDIA_VFE_STATE");
  require(state.instruction.base.has_value(), kMissingState, "this context has no instruction base address");
  const uint64_t index = walker.get(hw::GpgpuWalker::kInterfaceDescriptorOffset);
  const uint64_t size = Descriptor::kDwords[machine.isa] * 4UL;
  require((index + 1) * size <= state.descriptors.size(), kMissingState, "interface descriptor {} is not loaded",
          index);
  return hw::Packed<Descriptor>::read(machine.isa, &state.descriptors[index * size]);
}

void check_constants(uint64_t needed_bytes, uint64_t given_bytes) {
  require(needed_bytes <= given_bytes, kConstantSize, "a group reads {} bytes of constants, and {} were given",
          needed_bytes, given_bytes);
}

void check_empty_walker(const Machine& machine) {
  require(!machine.is_gen7(), kEmptyWalker, "a walker with no groups hangs the GPU");
}

void check_dispatch(const Machine& machine, const ContextState& state, const AddressSpace& memory,
                    const hw::Packed<Descriptor>& descriptor, unsigned simd, unsigned threads) {
  check_threads(machine, descriptor, simd, threads);
  if (local_memory_bytes(machine, descriptor) != 0) check_local_memory(machine, state);
  check_l3(machine, state);
  check_scratch(machine, state, memory);
  // The kernel starts with L3 atomics off.
  if (machine.is("hsw") && state.registers.contains(hw::Scratch1::kOffset)) {
    require(state.read<hw::Scratch1>(machine.isa).get(hw::Scratch1::kL3AtomicDisable) != 0 ||
                state.read<hw::L3Control2>(machine.isa).get(hw::L3Control2::kDcAllocation) != 0,
            kL3Atomics, "L3 atomics are on, and L3 has no data-cache partition");
  }
  if (machine.is("glk") && descriptor.get(Descriptor::kBarrierEnable) != 0) {
    using Chicken = hw::SliceCommonEcoChicken1;
    require(state.read<Chicken>(machine.isa).get(Chicken::kGlkBarrierMode) == 0, kBarrierMode,
            "barriers are set up for hull shaders");
  }
}

}  // namespace cruller::sim
