// The sequences follow Intel's driver (NEO 24.35: preamble_gen9.cpp, gpgpu_walker_bdw_and_later.inl) and, for the
// flushes around changes of state, Mesa 24.3 (vulkan_hasvk/genX_cmd_buffer.c).
#include "src/gen/batch.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>

#include "hw/registers.h"

namespace cruller::gen {
namespace {

using hw::Packed;
using Pc = hw::PipeControl;
using Surface = hw::RenderSurfaceState;

constexpr uint32_t kSurfaceHeap = 64 * 1024;
constexpr uint32_t kSurfaceHeapBytes = 64 * 1024;  // A binding table pointer has 16 bits.
constexpr uint32_t kDynamicHeap = kSurfaceHeap + kSurfaceHeapBytes;

// The dynamic state base is the start of the batch. These have fixed places in its heap.
constexpr uint32_t kBorderColor = kDynamicHeap;
constexpr uint32_t kBorderColorBytes = 128;
constexpr uint32_t kEndMark = kBorderColor + kBorderColorBytes;
constexpr uint32_t kFirstFreeDynamicByte = kEndMark + 64;
constexpr uint32_t kReachedEnd = 1;

constexpr uint32_t kStateAlignment = 64;
constexpr uint32_t kSurfaceStateBytes = 64;
constexpr uint32_t kSamplerStateBytes = 16;
constexpr uint32_t kDescriptorBytes = 32;

// Generous bounds on pipeline set-up with one walker, and on timestamps with the ending.
constexpr uint32_t kDispatchCommandBytes = 1024;
constexpr uint32_t kEndingCommandBytes = 512;
constexpr uint32_t kSpareDynamicBytes = 512;

// Scratch starts a page above the general state base, as with Intel's driver.
constexpr uint32_t kScratchOffset = 4096;
constexpr uint32_t kWholeRangePages = 0xfffff;
constexpr uint32_t kHighestBound = 0xfffff000;
constexpr uint32_t kUrbEntryRegisters = 0x782;

uint32_t binding_table_bytes(size_t surface_count) { return align_up<uint32_t>(surface_count * 4, kStateAlignment); }

// Sizes double from 4 KiB, counted in 4 KiB; or, where the least is 1 KiB, they are numbered from 1.
uint32_t encode_local_memory(const hw::Platform& family, uint32_t bytes) {
  if (bytes == 0) return 0;
  const uint32_t units = std::bit_ceil(divide_up(bytes, family.min_local_memory_bytes));
  return family.min_local_memory_bytes == 1024 ? std::bit_width(units) : units;
}

}  // namespace

uint64_t scratch_bytes(const Gpu& gpu, uint32_t slot_bytes) {
  return kScratchOffset + uint64_t{slot_bytes} * scratch_slots(gpu);
}

Batch::Batch(const Gpu& gpu, std::byte* memory, uint64_t address)
    : gpu_(gpu),
      isa_(gpu.family.isa),
      memory_(memory),
      address_(address),
      flush_(isa_),
      invalidate_reads_(isa_),
      invalidate_all_(isa_),
      buffer_surface_(isa_),
      walker_(isa_) {
  // Without data port 1, images are written through the render cache.
  flush_.set(Pc::kCommandStreamerStallEnable, 1)
      .set(Pc::kDcFlushEnable, 1)
      .set(Pc::kRenderTargetCacheFlushEnable, !gpu.family.has_data_port1);
  invalidate_reads_.set(Pc::kTextureCacheInvalidationEnable, 1).set(Pc::kConstantCacheInvalidationEnable, 1);
  invalidate_all_ = invalidate_reads_;
  invalidate_all_.set(Pc::kStateCacheInvalidationEnable, 1).set(Pc::kInstructionCacheInvalidateEnable, 1);
  buffer_surface_.set(Surface::kSurfaceType, Surface::Buffer)
      .set(Surface::kSurfaceFormat, Surface::kRawFormat)
      .set(Surface::kSurfaceHorizontalAlignment, 1)
      .set(Surface::kSurfaceVerticalAlignment, 1)
      .set(Surface::kMocs, cached_mocs(gpu.family))
      .set(Surface::kShaderChannelSelectRed, Surface::Red)
      .set(Surface::kShaderChannelSelectGreen, Surface::Green)
      .set(Surface::kShaderChannelSelectBlue, Surface::Blue)
      .set(Surface::kShaderChannelSelectAlpha, Surface::Alpha);
  walker_.set(hw::GpgpuWalker::kBottomExecutionMask, UINT32_MAX);
  reset();
}

void Batch::reset() {
  command_bytes_ = 0;
  surface_bytes_ = 0;
  dynamic_end_ = kFirstFreeDynamicByte;
  address_offsets_.clear();
  pipeline_.reset();
  walkers_may_be_running_ = false;
  read_caches_may_be_stale_ = false;
  std::memset(memory_ + kDynamicHeap, 0, kFirstFreeDynamicByte - kDynamicHeap);
}

PayloadLayout Batch::payload_of(const Dispatch& dispatch) const {
  return {dispatch.shape, dispatch.constants.size(), has_indirect_payload(gpu_.family)};
}

bool Batch::has_room(const Dispatch& dispatch, size_t surface_count, size_t sampler_count) const {
  const size_t surfaces = binding_table_bytes(surface_count) + surface_count * kSurfaceStateBytes;
  const size_t dynamic = payload_of(dispatch).bytes + sampler_count * kSamplerStateBytes + kSpareDynamicBytes;
  return has_room_for_walker() && surface_bytes_ + surfaces <= kSurfaceHeapBytes && dynamic_end_ + dynamic <= kBytes;
}

bool Batch::has_room_for_walker() const {
  return command_bytes_ + kDispatchCommandBytes + kEndingCommandBytes <= kSurfaceHeap;
}

template <typename L>
void Batch::emit(const Packed<L>& command) {
  // A copy of fixed size is quicker, and the next command overwrites any excess.
  std::memcpy(memory_ + command_bytes_, command.dwords().data(), L::kDwords[hw::Isa::Gen11] * 4);
  command_bytes_ += command.size_bytes();
}

template <typename L>
void Batch::emit(const Packed<L>& command, std::initializer_list<hw::FieldOf<L>> addresses) {
  if (gpu_.relocates) {
    for (const hw::FieldOf<L>& field : addresses) {
      if (command.get(field) != 0) address_offsets_.push_back(command_bytes_ + command.byte_offset(field));
    }
  }
  emit(command);
}

void Batch::note_address(uint32_t offset) {
  uint32_t address = 0;
  std::memcpy(&address, memory_ + offset, sizeof address);
  if (address != 0) address_offsets_.push_back(offset);
}

void Batch::note_addresses(const Dispatch& dispatch, const Bindings& bindings, uint32_t payload_offset) {
  for (uint32_t i = 0; i < bindings.surface_count; ++i) {
    note_address(surface_state(bindings, i) - memory_ + buffer_surface_.byte_offset(Surface::kSurfaceBaseAddress));
  }
  // The GPUs that relocate share no constants between threads.
  const PayloadLayout payload = payload_of(dispatch);
  for (uint32_t thread = 0; thread < dispatch.shape.threads(); ++thread) {
    const uint32_t first_register = thread * payload.thread_registers + payload.id_registers;
    for (const uint32_t offset : dispatch.address_offsets) {
      note_address(payload_offset + first_register * hw::kRegisterBytes + offset);
    }
  }
}

uint32_t Batch::take_dynamic(uint32_t bytes, uint32_t alignment) {
  const uint32_t offset = align_up(dynamic_end_, alignment);
  dynamic_end_ = offset + bytes;
  return offset;
}

void Batch::write_register(uint32_t offset, uint32_t value) {
  using Load = hw::MiLoadRegisterImm;
  emit(Packed<Load>(isa_).set(Load::kRegisterOffset, offset).set(Load::kDataDword, value));
}

// An image fence reaches L3's read-only lines only while this bit is set (WaDisableLSQCROPERFforOCL; NEO 24.35,
// gpgpu_walker_gen8.cpp and gpgpu_walker_gen9.cpp). The register's other bits are the kernel's.
void Batch::allow_rereading_images(bool is_allowed) {
  if (isa_ != hw::Isa::Gen8 && isa_ != hw::Isa::Gen9) return;
  using Control = hw::L3SuperQueueControl4;
  using Math = hw::MiMath;
  const auto copy_register = [&](uint32_t from, uint32_t to) {
    using Copy = hw::MiLoadRegisterReg;
    emit(Packed<Copy>(isa_).set(Copy::kSourceRegisterAddress, from).set(Copy::kDestinationRegisterAddress, to));
  };
  if (walkers_may_be_running_) stall();
  copy_register(Control::kOffset, hw::kGeneralPurposeRegisters);
  write_register(hw::kGeneralPurposeRegisters + 8,
                 is_allowed ? Control::kReadOnlyPerformanceDisable : ~Control::kReadOnlyPerformanceDisable);
  emit(Packed<Math>(isa_)
           .set(Math::opcode(0), Math::Load)
           .set(Math::target(0), Math::SourceA)
           .set(Math::source(0), 0)
           .set(Math::opcode(1), Math::Load)
           .set(Math::target(1), Math::SourceB)
           .set(Math::source(1), 1)
           .set(Math::opcode(2), is_allowed ? Math::Or : Math::And)
           .set(Math::opcode(3), Math::Store)
           .set(Math::target(3), 0)
           .set(Math::source(3), Math::Accumulator));
  copy_register(hw::kGeneralPurposeRegisters, Control::kOffset);
}

void Batch::stall() {
  emit(flush_);
  walkers_may_be_running_ = false;
}

void Batch::barrier() {
  if (walkers_may_be_running_) stall();
  // Separately, because caches are invalidated as the command is parsed, not after its stall.
  if (read_caches_may_be_stale_) emit(invalidate_reads_);
  read_caches_may_be_stale_ = false;
}

void Batch::write_after_stall(Pc::PostSync what, uint32_t offset) {
  if (gpu_.family.has(hw::kStallBeforePostSync)) stall();
  PipeControl write = flush_;
  emit(write.set(Pc::kPostSyncOperation, what)
           .set(Pc::kAddress, address_ + offset)
           .set(Pc::kImmediateData, what == Pc::WriteImmediateData ? kReachedEnd : 0),
       {Pc::kAddress});
  walkers_may_be_running_ = false;
}

Batch::Stamp Batch::add_timestamp() {
  const uint32_t offset = take_dynamic(sizeof(uint64_t), sizeof(uint64_t));
  write_after_stall(Pc::WriteTimestamp, offset);
  return Stamp{offset};
}

void Batch::select_gpgpu() {
  if (gpu_.family.has(hw::kClearColorStateBeforeSelect)) emit(Packed<hw::CcStatePointers>(isa_));
  PipeControl flush_all = flush_;
  emit(flush_all.set(Pc::kRenderTargetCacheFlushEnable, 1).set(Pc::kDepthCacheFlushEnable, 1));
  emit(invalidate_all_);
  using Select = hw::PipelineSelect;
  emit(Packed<Select>(isa_)
           .set(Select::kPipelineSelection, Select::Gpgpu)
           .set(Select::kMediaSamplerDopClockGateEnable, 1)
           .set(Select::kMaskBits, 0x13));
  if (gpu_.family.has(hw::kBarrierModeAfterSelect)) {
    using Chicken = hw::SliceCommonEcoChicken1;
    write_register(Chicken::kOffset, Packed<Chicken>(isa_).set(Chicken::kGlkBarrierModeMask, 1).dwords()[0]);
  }
}

void Batch::partition_l3(bool has_local_memory) {
  stall();
  for (const auto& [offset, value] : l3_partition(gpu_.family, has_local_memory)) write_register(offset, value);
}

void Batch::set_base_addresses(const PipelineState& state) {
  using Sba = hw::StateBaseAddress;
  const uint32_t mocs = cached_mocs(gpu_.family);
  stall();
  emit(Packed<Sba>(isa_)
           .set(Sba::kStatelessDataPortAccessMocs, mocs)
           .set(Sba::kGeneralStateBaseAddress, state.scratch_base)
           .set(Sba::kGeneralStateBaseAddressModifyEnable, 1)
           .set(Sba::kGeneralStateMocs, mocs)
           .set(Sba::kGeneralStateBufferSize, kWholeRangePages)
           .set(Sba::kGeneralStateBufferSizeModifyEnable, 1)
           .set(Sba::kSurfaceStateBaseAddress, address_ + kSurfaceHeap)
           .set(Sba::kSurfaceStateBaseAddressModifyEnable, 1)
           .set(Sba::kSurfaceStateMocs, mocs)
           .set(Sba::kDynamicStateBaseAddress, address_)
           .set(Sba::kDynamicStateBaseAddressModifyEnable, 1)
           .set(Sba::kDynamicStateMocs, mocs)
           .set(Sba::kDynamicStateBufferSize, kBytes / 4096)
           .set(Sba::kDynamicStateBufferSizeModifyEnable, 1)
           .set(Sba::kIndirectObjectBaseAddress, address_)
           .set(Sba::kIndirectObjectBaseAddressModifyEnable, 1)
           .set(Sba::kIndirectObjectMocs, mocs)
           .set(Sba::kIndirectObjectBufferSize, kBytes / 4096)
           .set(Sba::kIndirectObjectBufferSizeModifyEnable, 1)
           .set(Sba::kInstructionBaseAddress, state.instruction_base)
           .set(Sba::kInstructionBaseAddressModifyEnable, 1)
           .set(Sba::kInstructionMocs, mocs)
           .set(Sba::kInstructionBufferSize, kWholeRangePages)
           .set(Sba::kInstructionBufferSizeModifyEnable, 1)
           .set(Sba::kGeneralStateAccessUpperBound, kHighestBound)
           .set(Sba::kGeneralStateAccessUpperBoundModifyEnable, 1)
           .set(Sba::kDynamicStateAccessUpperBound, kHighestBound)
           .set(Sba::kDynamicStateAccessUpperBoundModifyEnable, 1)
           .set(Sba::kIndirectObjectAccessUpperBoundModifyEnable, 1)
           .set(Sba::kInstructionAccessUpperBoundModifyEnable, 1),
       {Sba::kGeneralStateBaseAddress, Sba::kSurfaceStateBaseAddress, Sba::kDynamicStateBaseAddress,
        Sba::kIndirectObjectBaseAddress, Sba::kInstructionBaseAddress});
  emit(invalidate_all_);
  read_caches_may_be_stale_ = false;
}

void Batch::set_up_thread_dispatch(const PipelineState& state) {
  using Vfe = hw::MediaVfeState;
  Packed<Vfe> vfe(isa_);
  vfe.set(Vfe::kMaximumNumberOfThreads, gpu_.threads - 1);
  if (has_indirect_payload(gpu_.family)) {
    vfe.set(Vfe::kNumberOfUrbEntries, 1).set(Vfe::kUrbEntryAllocationSize, kUrbEntryRegisters);
  } else {
    vfe.set(Vfe::kGpgpuMode, 1)
        .set(Vfe::kBypassGatewayControl, 1)
        .set(Vfe::kResetGatewayTimer, 1)
        .set(Vfe::kCurbeAllocationSize, state.curbe_registers);
  }
  if (state.scratch_slot_bytes != 0 && !gpu_.family.has_small_scratch_slots()) {
    vfe.set(Vfe::kScratchSpaceBasePointer, kScratchOffset)
        .set(Vfe::kPerThreadScratchSpace, std::countr_zero(state.scratch_slot_bytes / gpu_.family.min_scratch_bytes));
  }
  stall();
  emit(vfe);
}

void Batch::use_pipeline(PipelineState wanted, const Dispatch& dispatch) {
  const bool is_first = !pipeline_;
  const PipelineState current = pipeline_.value_or(PipelineState{});
  // Scratch and local memory do no harm to a kernel that uses neither, so they stay.
  wanted.has_local_memory =
      dispatch.local_bytes != 0 || current.has_local_memory || gpu_.family.has_separate_local_memory;
  if (!has_indirect_payload(gpu_.family)) {
    const uint32_t needed = align_up(payload_of(dispatch).bytes, kStateAlignment) / hw::kRegisterBytes;
    wanted.curbe_registers = std::max(needed, current.curbe_registers);
  }
  // Kernels that divide scratch among their own threads do so differently, and cannot run side by side.
  if (wanted.scratch_slot_bytes != 0 && gpu_.family.has_small_scratch_slots()) barrier();
  if (wanted.scratch_slot_bytes == 0) {
    wanted.scratch_base = current.scratch_base;
    wanted.scratch_slot_bytes = current.scratch_slot_bytes;
  }
  if (is_first) select_gpgpu();
  const bool l3_changes = is_first || wanted.has_local_memory != current.has_local_memory;
  if (l3_changes) partition_l3(wanted.has_local_memory);
  if (is_first || wanted.instruction_base != current.instruction_base || wanted.scratch_base != current.scratch_base) {
    set_base_addresses(wanted);
  }
  // The dispatcher's URB space is part of L3, and its scratch pointer is relative to a base.
  if (l3_changes || wanted.scratch_base != current.scratch_base ||
      wanted.scratch_slot_bytes != current.scratch_slot_bytes || wanted.curbe_registers != current.curbe_registers) {
    set_up_thread_dispatch(wanted);
  }
  if (wanted.rereads_images && !current.rereads_images) allow_rereading_images(true);
  wanted.rereads_images |= current.rereads_images;
  if (is_first) start_ = add_timestamp();
  pipeline_ = wanted;
}

Bindings Batch::add_bindings(uint32_t surface_count, uint32_t sampler_count) {
  Bindings bindings{.surface_count = surface_count,
                    .sampler_count = sampler_count,
                    .binding_table = surface_bytes_,
                    .surfaces = surface_bytes_ + binding_table_bytes(surface_count),
                    .border_color = kBorderColor};
  surface_bytes_ = bindings.surfaces + surface_count * kSurfaceStateBytes;
  for (uint32_t i = 0; i < surface_count; ++i) {
    const uint32_t entry = bindings.surfaces + i * kSurfaceStateBytes;
    std::memcpy(memory_ + kSurfaceHeap + bindings.binding_table + i * sizeof entry, &entry, sizeof entry);
  }
  if (surface_count == 0) bindings.binding_table = 0;
  if (sampler_count != 0) bindings.samplers = take_dynamic(sampler_count * kSamplerStateBytes, kStateAlignment);
  return bindings;
}

std::byte* Batch::surface_state(const Bindings& bindings, uint32_t index) const {
  return memory_ + kSurfaceHeap + bindings.surfaces + size_t{index} * kSurfaceStateBytes;
}

std::byte* Batch::sampler_state(const Bindings& bindings, uint32_t index) const {
  return memory_ + bindings.samplers + size_t{index} * kSamplerStateBytes;
}

void Batch::write_buffer_surface(std::byte* state, uint64_t address, uint64_t size) const {
  Packed<Surface> surface = buffer_surface_;
  if (size == 0) {
    surface.set(Surface::kSurfaceType, Surface::Null);
  } else {
    // A raw buffer's size is a multiple of 4 (Broxton PRM vol. 2c, RENDER_SURFACE_STATE, Width).
    hw::set_buffer_elements(surface, align_up(size, 4));
    surface.set(Surface::kSurfaceBaseAddress, address);
  }
  std::memcpy(state, surface.dwords().data(), kSurfaceStateBytes);
}

void Batch::write_scratch_surface(std::byte* state) const {
  const uint32_t slot_bytes = pipeline_->scratch_slot_bytes;
  write_buffer_surface(state, pipeline_->scratch_base, slot_bytes == 0 ? 0 : scratch_bytes(gpu_, slot_bytes));
}

void Batch::load_dispatch(const Dispatch& dispatch, const Bindings& bindings) {
  const GroupShape& shape = dispatch.shape;
  const PayloadLayout payload = payload_of(dispatch);
  const uint32_t payload_bytes = align_up(payload.bytes, kStateAlignment);
  const uint32_t payload_offset = take_dynamic(payload_bytes, kStateAlignment);
  payload_writer_.write(memory_ + payload_offset, payload, shape, dispatch.constants);
  if (gpu_.relocates) note_addresses(dispatch, bindings, payload_offset);

  using Descriptor = hw::InterfaceDescriptorData;
  const uint32_t threads = shape.threads();
  const uint32_t descriptor_offset = take_dynamic(kDescriptorBytes, kStateAlignment);
  // The counts of surfaces and samplers only ask for prefetching, which Gen11 must not do (Wa_1606682166).
  Packed<Descriptor>(isa_)
      .set(Descriptor::kKernelStartPointer, dispatch.kernel_offset)
      .set(Descriptor::kDenormMode, 1)
      .set(Descriptor::kSamplerStatePointer, bindings.samplers)
      .set(Descriptor::kBindingTablePointer, bindings.binding_table)
      .set(Descriptor::kConstantUrbEntryReadLength, payload.thread_registers)
      .set(Descriptor::kCrossThreadConstantDataReadLength, payload.shared_registers)
      .set(Descriptor::kNumberOfThreadsInGpgpuThreadGroup, threads)
      .set(Descriptor::kSharedLocalMemorySize, encode_local_memory(gpu_.family, dispatch.local_bytes))
      .set(Descriptor::kBarrierEnable, dispatch.uses_barrier)
      .write(memory_ + descriptor_offset);

  using Load = hw::MediaInterfaceDescriptorLoad;
  emit(Packed<hw::MediaStateFlush>(isa_));
  if (!has_indirect_payload(gpu_.family) && payload_bytes != 0) {
    using Curbe = hw::MediaCurbeLoad;
    emit(Packed<Curbe>(isa_)
             .set(Curbe::kCurbeTotalDataLength, payload_bytes)
             .set(Curbe::kCurbeDataStartAddress, payload_offset));
  }
  emit(Packed<Load>(isa_)
           .set(Load::kInterfaceDescriptorTotalLength, kDescriptorBytes)
           .set(Load::kInterfaceDescriptorDataStartAddress, descriptor_offset));

  using Walker = hw::GpgpuWalker;
  const uint32_t last_lanes = shape.items() - (threads - 1) * shape.simd_width;
  walker_.set(Walker::kIndirectDataLength, payload_bytes)
      .set(Walker::kIndirectDataStartAddress, payload_offset)
      .set(Walker::kThreadWidthCounterMaximum, threads - 1)
      .set(Walker::kSimdSize, shape.simd_width / 16)
      .set(Walker::kRightExecutionMask, low_bits(last_lanes));
}

void Batch::walk(const GroupRange& groups) {
  using Walker = hw::GpgpuWalker;
  emit(walker_.set(Walker::kThreadGroupIdStartingX, groups.first[0])
           .set(Walker::kThreadGroupIdStartingY, groups.first[1])
           .set(Walker::kThreadGroupIdStartingZ, groups.first[2])
           .set(Walker::kThreadGroupIdXDimension, groups.end[0])
           .set(Walker::kThreadGroupIdYDimension, groups.end[1])
           .set(Walker::kThreadGroupIdZDimension, groups.end[2]));
  emit(Packed<hw::MediaStateFlush>(isa_));
  walkers_may_be_running_ = true;
  read_caches_may_be_stale_ = true;
}

uint32_t Batch::close() {
  if (pipeline_ && pipeline_->rereads_images) allow_rereading_images(false);
  end_ = add_timestamp();
  write_after_stall(Pc::WriteImmediateData, kEndMark);
  emit(Packed<hw::MiBatchBufferEnd>(isa_));
  // i915_gem_check_execbuffer() wants a length that is a multiple of 8.
  if (command_bytes_ % 8 != 0) emit(Packed<hw::MiNoop>(isa_));
  return command_bytes_;
}

bool Batch::has_reached_end() const {
  return std::atomic_ref(*reinterpret_cast<uint32_t*>(memory_ + kEndMark)).load(std::memory_order_acquire) ==
         kReachedEnd;
}

uint64_t Batch::ticks(Stamp stamp) const {
  uint64_t value = 0;
  std::memcpy(&value, memory_ + static_cast<uint32_t>(stamp), sizeof value);
  return value;
}

}  // namespace cruller::gen
