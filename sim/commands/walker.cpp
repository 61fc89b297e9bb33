#include "sim/commands/walker.h"

#include <fmt/core.h>

#include "hw/state.h"
#include "sim/commands/recording.h"
#include "sim/rules/dispatch_rules.h"
#include "sim/rules/violation.h"
#include "sim/sampler/messages.h"

namespace cruller::sim {
namespace {

using hw::GpgpuWalker;
using Descriptor = hw::InterfaceDescriptorData;

eu::Heap to_launch_heap(const Heap& heap) { return {heap.base.value_or(0), heap.size_bytes}; }

void read_walker(eu::Launch& launch, const hw::Packed<GpgpuWalker>& walker) {
  const auto get = [&](const auto& field) { return static_cast<uint32_t>(walker.get(field)); };
  if (get(GpgpuWalker::kSimdSize) > GpgpuWalker::Simd32) throw Violation(kUnsupported, "SIMD size 3 is reserved");
  launch.simd = 8U << get(GpgpuWalker::kSimdSize);
  launch.threads_per_row = get(GpgpuWalker::kThreadWidthCounterMaximum) + 1;
  launch.threads_per_group = launch.threads_per_row * (get(GpgpuWalker::kThreadHeightCounterMaximum) + 1) *
                             (get(GpgpuWalker::kThreadDepthCounterMaximum) + 1);
  launch.right_mask = get(GpgpuWalker::kRightExecutionMask);
  launch.bottom_mask = get(GpgpuWalker::kBottomExecutionMask);
  launch.first_group = {get(GpgpuWalker::kThreadGroupIdStartingX), get(GpgpuWalker::kThreadGroupIdStartingY),
                        get(GpgpuWalker::kThreadGroupIdStartingZ)};
  launch.group_limit = {get(GpgpuWalker::kThreadGroupIdXDimension), get(GpgpuWalker::kThreadGroupIdYDimension),
                        get(GpgpuWalker::kThreadGroupIdZDimension)};
}

void read_descriptor(eu::Launch& launch, const Machine& machine, const hw::Packed<Descriptor>& descriptor) {
  launch.kernel_offset = descriptor.get(Descriptor::kKernelStartPointer);
  launch.binding_table_offset = descriptor.get(Descriptor::kBindingTablePointer);
  launch.sampler_state_offset = descriptor.get(Descriptor::kSamplerStatePointer);
  launch.local_memory_bytes = local_memory_bytes(machine, descriptor);
  launch.rounding_mode = descriptor.get(Descriptor::kRoundingMode);
  launch.kernel_sets_denormal_mode = descriptor.get(Descriptor::kDenormMode) != 0;
  launch.alternate_float_mode = descriptor.get(Descriptor::kFloatingPointMode) != 0;
  launch.single_program_flow = descriptor.get(Descriptor::kSingleProgramFlow) != 0;
  launch.barrier_enabled = descriptor.get(Descriptor::kBarrierEnable) != 0;
}

void read_state(eu::Launch& launch, const Machine& machine, const ContextState& state) {
  launch.general_state = to_launch_heap(state.general);
  launch.surface_state = to_launch_heap(state.surface);
  launch.dynamic_state = to_launch_heap(state.dynamic);
  launch.instructions = to_launch_heap(state.instruction);
  launch.scratch_offset = state.vfe->get(hw::MediaVfeState::kScratchSpaceBasePointer);
  launch.scratch_field = state.vfe->get(hw::MediaVfeState::kPerThreadScratchSpace);
  launch.scratch_bytes = scratch_bytes_per_thread(machine, *state.vfe);
}

// Both sources hold the cross-thread block and then a block for each thread. The CURBE delivers them in that order;
// kernels that Intel's driver feeds from indirect data expect their own block first.
void read_constants(Dispatch& dispatch, const ContextState& state, AddressSpace& memory,
                    const hw::Packed<GpgpuWalker>& walker, const hw::Packed<Descriptor>& descriptor) {
  eu::Launch& launch = dispatch.launch;
  const uint64_t shared = descriptor.get(Descriptor::kCrossThreadConstantDataReadLength) * hw::kRegisterBytes;
  const uint64_t own = descriptor.get(Descriptor::kConstantUrbEntryReadLength) * hw::kRegisterBytes;
  const uint64_t needed = shared + own * launch.threads_per_group;
  const std::byte* source = nullptr;
  if (const uint64_t length = walker.get(GpgpuWalker::kIndirectDataLength); length != 0) {
    check_constants(needed, length);
    const uint64_t offset = walker.get(GpgpuWalker::kIndirectDataStartAddress);
    source =
        memory.bytes(checked_heap_address(state.indirect, "indirect object", offset, length), length, Access::Command);
    launch.cross_thread_data_first = false;
  } else {
    const uint64_t offset = descriptor.get(Descriptor::kConstantUrbEntryReadOffset) * hw::kRegisterBytes;
    check_constants(offset + needed, state.curbe.size());
    source = state.curbe.data() + offset;
  }
  dispatch.constants.assign(source, source + needed);
  launch.cross_thread_data = std::span(dispatch.constants).first(shared);
  launch.per_thread_data = std::span(dispatch.constants).subspan(shared);
}

}  // namespace

std::optional<Dispatch> prepare_dispatch(const Machine& machine, const ContextState& state, AddressSpace& memory,
                                         const hw::Packed<GpgpuWalker>& walker) {
  const hw::Packed<Descriptor> descriptor = checked_descriptor(machine, state, walker);
  Dispatch dispatch;
  eu::Launch& launch = dispatch.launch;
  read_walker(launch, walker);
  if (launch.group_limit[0] == 0 || launch.group_limit[1] == 0 || launch.group_limit[2] == 0) {
    check_empty_walker(machine);
    return std::nullopt;
  }
  check_dispatch(machine, state, memory, descriptor, launch.simd, launch.threads_per_group);
  read_descriptor(launch, machine, descriptor);
  read_state(launch, machine, state);
  read_constants(dispatch, state, memory, walker, descriptor);
  launch.platform = &machine.platform;
  launch.memory = &memory;
  launch.make_image_unit = sampler::make_image_unit;
  launch.options = machine.settings.execution;
  launch.thread_ids_by_subslice = machine.thread_ids(state.vfe->get(hw::MediaVfeState::kMaximumNumberOfThreads) + 1);
  launch.topology = machine.device.topology;
  launch.wants_stats = !machine.settings.stats_path.empty();
  return dispatch;
}

void write_stats(const std::string& path, const eu::Launch& launch, const eu::Counters& counters) {
  const std::string line =
      fmt::format(R"({{"threads":{},"simd":{},"instructions":{},"messages":{},"issue_cycles":{},"memory_lines":{},)"
                  R"("scratch_bytes":{},"modelled_cycles":{}}})"
                  "\n",
                  counters.threads, launch.simd, counters.instructions, counters.messages, counters.issue_cycles,
                  counters.memory_lines, counters.scratch_bytes, counters.modelled_cycles);
  append_to_file(path, line);
}

}  // namespace cruller::sim
