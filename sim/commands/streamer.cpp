#include "sim/commands/streamer.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "hw/registers.h"
#include "sim/commands/recording.h"
#include "sim/commands/walker.h"
#include "sim/rules/batch_rules.h"
#include "sim/rules/cache_rules.h"
#include "sim/rules/dispatch_rules.h"
#include "sim/rules/violation.h"

namespace cruller::sim {
namespace {

using namespace hw;

constexpr Rule kCommandLength{"command-length", "Mesa, src/intel/genxml"};
constexpr Rule kPrivilegedCommand{"privileged-command", "Skylake PRM vol. 6, User Mode Privileged Commands"};

// Far more than fits in any batch that ends.
constexpr uint64_t kMaxCommands = uint64_t{1} << 24;

class Streamer {
 public:
  Streamer(const Machine& machine, ContextState& state, AddressSpace& memory, const Batch& batch, uint64_t& launches)
      : machine_(machine),
        state_(state),
        memory_(memory),
        launches_(launches),
        may_write_registers_(batch.may_write_registers),
        next_(batch.address),
        order_(machine, state) {}

  void run();

 private:
  struct Command {
    uint32_t opcode;
    std::string_view name;
    void (Streamer::*execute)();
  };
  static const Command kCommands[];

  const Command& fetch();
  std::string describe(const Command& command) const;

  // The current command. `extra` dwords may follow its layout.
  template <typename L>
  Packed<L> read(unsigned extra = 0) const {
    const unsigned expected = L::kDwords[machine_.isa];
    if (words_.size() < expected || words_.size() > expected + extra) {
      throw Violation(kCommandLength, fmt::format("{} dwords, where this GPU has {}", words_.size(), expected));
    }
    return Packed<L>::read(machine_.isa, words_.data());
  }

  void ignore() {}
  void batch_buffer_start();
  void batch_buffer_end();
  void load_register_imm();
  void load_register_reg();
  void math();
  void load_register_mem();
  void store_register_mem();
  void store_data_imm();
  void predicate();
  void pipe_control();
  void pipeline_select();
  void state_base_address();
  void cc_state_pointers();
  void primitive();
  void vfe_state();
  void curbe_load();
  void descriptor_load();
  void media_state_flush();
  void walker();

  uint32_t read_register(uint32_t offset);
  void write_register(uint32_t offset, uint32_t value);
  void store(uint64_t address, uint32_t value);
  void load_dynamic_state(std::vector<std::byte>& target, uint64_t offset, uint64_t size);
  eu::Counters run_launch(const eu::Launch& launch);
  void drain();

  const Machine& machine_;
  ContextState& state_;
  AddressSpace& memory_;
  uint64_t& launches_;
  const bool may_write_registers_;

  uint64_t next_;
  std::optional<uint64_t> return_address_;
  bool ended_ = false;
  Span buffer_;
  uint64_t address_ = 0;
  std::span<const uint32_t> words_;

  BatchChecker order_;
  CacheChecker caches_;
  std::vector<Dispatch> running_;
};

const Streamer::Command Streamer::kCommands[] = {
    {PipeControl::kHeader, "PIPE_CONTROL", &Streamer::pipe_control},
    {MediaStateFlush::kHeader, "MEDIA_STATE_FLUSH", &Streamer::media_state_flush},
    {MediaInterfaceDescriptorLoad::kHeader, "MEDIA_INTERFACE_DESCRIPTOR_LOAD", &Streamer::descriptor_load},
    {GpgpuWalker::kHeader, "GPGPU_WALKER", &Streamer::walker},
    {MediaCurbeLoad::kHeader, "MEDIA_CURBE_LOAD", &Streamer::curbe_load},
    {MiBatchBufferEnd::kHeader, "MI_BATCH_BUFFER_END", &Streamer::batch_buffer_end},
    {MiNoop::kHeader, "MI_NOOP", &Streamer::ignore},
    {MiBatchBufferStart::kHeader, "MI_BATCH_BUFFER_START", &Streamer::batch_buffer_start},
    {MiLoadRegisterImm::kHeader, "MI_LOAD_REGISTER_IMM", &Streamer::load_register_imm},
    {MiLoadRegisterReg::kHeader, "MI_LOAD_REGISTER_REG", &Streamer::load_register_reg},
    {MiMath::kHeader, "MI_MATH", &Streamer::math},
    {MiLoadRegisterMem::kHeader, "MI_LOAD_REGISTER_MEM", &Streamer::load_register_mem},
    {MiStoreRegisterMem::kHeader, "MI_STORE_REGISTER_MEM", &Streamer::store_register_mem},
    {MiStoreDataImm::kHeader, "MI_STORE_DATA_IMM", &Streamer::store_data_imm},
    {MiPredicate::kHeader, "MI_PREDICATE", &Streamer::predicate},
    {PipelineSelect::kHeader, "PIPELINE_SELECT", &Streamer::pipeline_select},
    {StateBaseAddress::kHeader, "STATE_BASE_ADDRESS", &Streamer::state_base_address},
    {MediaVfeState::kHeader, "MEDIA_VFE_STATE", &Streamer::vfe_state},
    {CcStatePointers::kHeader, "3DSTATE_CC_STATE_POINTERS", &Streamer::cc_state_pointers},
    {render_header(3, 3, 0), "3DPRIMITIVE", &Streamer::primitive},
    // These matter only to preemption, which never happens here, or to drawing.
    {mi_header(0x05), "MI_ARB_CHECK", &Streamer::ignore},
    {StateSip::kHeader, "STATE_SIP", &Streamer::ignore},
    {render_header(0, 1, 4), "GPGPU_CSR_BASE_ADDRESS", &Streamer::ignore},
    {render_header(1, 0, 0x0b), "3DSTATE_VF_STATISTICS", &Streamer::ignore},
};

void Streamer::run() {
  for (uint64_t count = 0; !ended_; ++count) {
    if (count == kMaxCommands) throw GpuHang(fmt::format("the batch loops for ever near {:#x}", next_));
    const Command& command = fetch();
    if (machine_.settings.log_commands) report(describe(command));
    if (!machine_.settings.record_path.empty()) record_command(machine_, words_, describe(command));
    try {
      (this->*command.execute)();
    } catch (Violation& violation) {
      violation.add_context("command", describe(command));
      throw;
    }
  }
}

const Streamer::Command& Streamer::fetch() {
  address_ = next_;
  if (!buffer_.contains(address_, 4)) buffer_ = memory_.object_at(address_, Access::Command);
  const auto* first = reinterpret_cast<const uint32_t*>(buffer_.at(address_));
  const uint32_t opcode = command_opcode(*first);
  static constexpr Command kDrawingState{0, "3DSTATE", &Streamer::ignore};
  const Command* command = std::ranges::find(kCommands, opcode, &Command::opcode);
  if (command == std::end(kCommands)) {
    if (opcode < render_header(3, 0, 0) || opcode >= render_header(3, 2, 0)) {
      throw Violation(kUnsupported, fmt::format("command {:#010x} at {:#x}", *first, address_));
    }
    command = &kDrawingState;
  }
  words_ = {first, command_length(*first)};
  if (!buffer_.contains(address_, words_.size_bytes())) memory_.bytes(address_, words_.size_bytes(), Access::Command);
  next_ = address_ + words_.size_bytes();
  return *command;
}

std::string Streamer::describe(const Command& command) const {
  std::string text = fmt::format("{} at {:#x}:", command.name, address_);
  for (const uint32_t word : words_) text += fmt::format(" {:08x}", word);
  return text;
}

void require_process_gtt(bool global) {
  if (global) throw Violation(kPrivilegedCommand, "a user's batch cannot reach the global GTT");
}

void Streamer::batch_buffer_start() {
  const auto command = read<MiBatchBufferStart>();
  require_process_gtt(command.get(MiBatchBufferStart::kAddressSpaceIndicator) == 0);
  if (command.get(MiBatchBufferStart::kPredicationEnable) != 0) throw Violation(kUnsupported, "a predicated jump");
  if (command.get(MiBatchBufferStart::kSecondLevelBatchBuffer) != 0 && !return_address_) return_address_ = next_;
  next_ = command.get(MiBatchBufferStart::kBatchBufferStartAddress);
}

void Streamer::batch_buffer_end() {
  if (return_address_) {
    next_ = *return_address_;
    return_address_.reset();
    return;
  }
  order_.batch_end();
  drain();
  ended_ = true;
}

uint32_t Streamer::read_register(uint32_t offset) {
  if (offset == kTimestampRegister || offset == kContextTimestampRegister) return machine_.timestamp();
  if (offset == kTimestampRegister + 4) return machine_.timestamp() >> 32;
  return state_.registers[offset];
}

void Streamer::write_register(uint32_t offset, uint32_t value) {
  if (!may_write_registers_) return;
  order_.register_write(offset);
  uint32_t& target = state_.registers[offset];
  // The upper half of this register says which bits of the lower half to change.
  const uint32_t mask = offset == SliceCommonEcoChicken1::kOffset ? value >> 16 : ~0U;
  target = (target & ~mask) | (value & mask);
}

// The CPU may be polling the value, and then reads what kernels wrote before it.
void Streamer::store(uint64_t address, uint32_t value) {
  auto* target = reinterpret_cast<uint32_t*>(memory_.bytes(address, 4, Access::CommandWrite));
  std::atomic_ref(*target).store(value, std::memory_order_release);
}

void Streamer::load_register_imm() {
  if (words_.size() % 2 == 0) throw Violation(kCommandLength, "a register has no value");
  for (size_t i = 1; i < words_.size(); i += 2) {
    const auto pair = Packed<MiLoadRegisterImm>::read(machine_.isa, &words_[i - 1]);
    write_register(pair.get(MiLoadRegisterImm::kRegisterOffset), pair.get(MiLoadRegisterImm::kDataDword));
  }
}

void Streamer::load_register_reg() {
  const auto command = read<MiLoadRegisterReg>();
  write_register(command.get(MiLoadRegisterReg::kDestinationRegisterAddress),
                 read_register(command.get(MiLoadRegisterReg::kSourceRegisterAddress)));
}

void Streamer::math() {
  const auto command = read<MiMath>();
  const auto general = [&](uint64_t index, unsigned half) -> uint32_t& {
    if (index >= 16) throw Violation(kUnsupported, "MI_MATH on a flag");
    return state_.registers[kGeneralPurposeRegisters + index * 8 + half * 4];
  };
  uint64_t a = 0;
  uint64_t b = 0;
  uint64_t result = 0;
  for (uint8_t step = 0; step + 1U < command.size(); ++step) {
    const uint64_t target = command.get(MiMath::target(step));
    const uint64_t source = command.get(MiMath::source(step));
    switch (command.get(MiMath::opcode(step))) {
      case MiMath::Noop: break;
      case MiMath::Load:
        (target == MiMath::SourceA ? a : b) = uint64_t{general(source, 1)} << 32 | general(source, 0);
        break;
      case MiMath::Add: result = a + b; break;
      case MiMath::Subtract: result = a - b; break;
      case MiMath::And: result = a & b; break;
      case MiMath::Or: result = a | b; break;
      case MiMath::Xor: result = a ^ b; break;
      case MiMath::Store:
        if (source != MiMath::Accumulator) throw Violation(kUnsupported, "MI_MATH stores a flag");
        general(target, 0) = static_cast<uint32_t>(result);
        general(target, 1) = static_cast<uint32_t>(result >> 32);
        break;
      default: throw Violation(kUnsupported, "an MI_MATH operation");
    }
  }
}

void Streamer::load_register_mem() {
  const auto command = read<MiLoadRegisterMem>();
  require_process_gtt(command.get(MiLoadRegisterMem::kUseGlobalGtt) != 0);
  uint32_t value = 0;
  std::memcpy(&value, memory_.bytes(command.get(MiLoadRegisterMem::kMemoryAddress), 4, Access::Command), 4);
  write_register(command.get(MiLoadRegisterMem::kRegisterAddress), value);
}

void Streamer::store_register_mem() {
  const auto command = read<MiStoreRegisterMem>();
  require_process_gtt(command.get(MiStoreRegisterMem::kUseGlobalGtt) != 0);
  store(command.get(MiStoreRegisterMem::kMemoryAddress),
        read_register(command.get(MiStoreRegisterMem::kRegisterAddress)));
}

void Streamer::store_data_imm() {
  const auto command = read<MiStoreDataImm>(1);
  require_process_gtt(command.get(MiStoreDataImm::kUseGlobalGtt) != 0);
  const uint64_t address = command.get(MiStoreDataImm::kAddress);
  if (words_.size() > command.size()) store(address + 4, words_.back());
  store(address, command.get(MiStoreDataImm::kImmediateData));
}

void Streamer::predicate() {
  const auto command = read<MiPredicate>();
  const auto same = [&](uint32_t half) {
    return read_register(kPredicateSource0Register + half) == read_register(kPredicateSource1Register + half);
  };
  const uint64_t comparison = command.get(MiPredicate::kCompareOperation);
  if (comparison > MiPredicate::SourcesEqual) throw Violation(kUnsupported, "a comparison of deltas");
  const bool compared = comparison == MiPredicate::SourcesEqual ? same(0) && same(4) : comparison == MiPredicate::True;
  const bool old = state_.predicate;
  const bool combined[] = {compared, old && compared, old || compared, old != compared};
  const bool result = combined[command.get(MiPredicate::kCombineOperation)];
  const uint64_t load = command.get(MiPredicate::kLoadOperation);
  if (load != MiPredicate::Keep) state_.predicate = result != (load == MiPredicate::LoadInverse);
}

void Streamer::pipe_control() {
  const auto command = read<PipeControl>();
  order_.pipe_control(command);
  caches_.invalidate(command);
  const uint64_t operation = command.get(PipeControl::kPostSyncOperation);
  if (command.get(PipeControl::kCommandStreamerStallEnable) != 0 || operation != PipeControl::NoWrite) drain();
  if (running_.empty()) caches_.flush(command);
  if (operation == PipeControl::NoWrite) return;

  require_process_gtt((command.get(PipeControl::kDestinationAddressType) | command.get(PipeControl::kStoreDataIndex) |
                       command.get(PipeControl::kLriPostSyncOperation)) != 0);
  if (operation == PipeControl::WritePsDepthCount) throw Violation(kUnsupported, "a depth count");
  if (operation == PipeControl::WriteImmediateData) caches_.check_signal();
  const uint64_t value =
      operation == PipeControl::WriteTimestamp ? machine_.timestamp() : command.get(PipeControl::kImmediateData);
  store(command.get(PipeControl::kAddress) + 4, value >> 32);
  store(command.get(PipeControl::kAddress), value);
}

void Streamer::pipeline_select() {
  const auto command = read<PipelineSelect>();
  if (PipelineSelect::kMaskBits.exists(machine_.isa) && (command.get(PipelineSelect::kMaskBits) & 3) != 3) return;
  const auto pipeline = static_cast<PipelineSelect::Pipeline>(command.get(PipelineSelect::kPipelineSelection));
  order_.pipeline_select(pipeline);
  state_.pipeline = pipeline;
}

void Streamer::state_base_address() {
  using Sba = StateBaseAddress;
  const auto command = read<Sba>();
  order_.state_base_address(command);
  const auto set_base = [&](Heap& heap, auto modify, auto base) {
    if (command.get(modify) != 0) heap.base = command.get(base);
  };
  set_base(state_.general, Sba::kGeneralStateBaseAddressModifyEnable, Sba::kGeneralStateBaseAddress);
  set_base(state_.surface, Sba::kSurfaceStateBaseAddressModifyEnable, Sba::kSurfaceStateBaseAddress);
  set_base(state_.dynamic, Sba::kDynamicStateBaseAddressModifyEnable, Sba::kDynamicStateBaseAddress);
  set_base(state_.indirect, Sba::kIndirectObjectBaseAddressModifyEnable, Sba::kIndirectObjectBaseAddress);
  set_base(state_.instruction, Sba::kInstructionBaseAddressModifyEnable, Sba::kInstructionBaseAddress);

  constexpr uint64_t kUnbounded = uint64_t{1} << 32;
  const auto set_size = [&](Heap& heap, auto modify_size, auto size, auto modify_bound, auto bound) {
    if (command.get(modify_size) != 0) heap.size_bytes = command.get(size) * 4096;
    if (!machine_.is_gen7() || (command.get(modify_bound) == 0 && heap.size_bytes != 0)) return;
    const uint64_t end = command.get(bound);
    heap.size_bytes = end == 0 ? kUnbounded : end - std::min(end, heap.base.value_or(0));
  };
  set_size(state_.general, Sba::kGeneralStateBufferSizeModifyEnable, Sba::kGeneralStateBufferSize,
           Sba::kGeneralStateAccessUpperBoundModifyEnable, Sba::kGeneralStateAccessUpperBound);
  set_size(state_.dynamic, Sba::kDynamicStateBufferSizeModifyEnable, Sba::kDynamicStateBufferSize,
           Sba::kDynamicStateAccessUpperBoundModifyEnable, Sba::kDynamicStateAccessUpperBound);
  set_size(state_.indirect, Sba::kIndirectObjectBufferSizeModifyEnable, Sba::kIndirectObjectBufferSize,
           Sba::kIndirectObjectAccessUpperBoundModifyEnable, Sba::kIndirectObjectAccessUpperBound);
  set_size(state_.instruction, Sba::kInstructionBufferSizeModifyEnable, Sba::kInstructionBufferSize,
           Sba::kInstructionAccessUpperBoundModifyEnable, Sba::kInstructionAccessUpperBound);
  state_.surface.size_bytes = kUnbounded;
}

void Streamer::cc_state_pointers() {
  state_.color_state_valid = read<CcStatePointers>().get(CcStatePointers::kColorCalcStatePointerValid) != 0;
}

// Mesa's Ivy Bridge workarounds draw no vertices.
void Streamer::primitive() {
  constexpr size_t kVertexCountDword = 2;
  if (words_.size() <= kVertexCountDword || words_[kVertexCountDword] != 0) throw Violation(kUnsupported, "drawing");
}

void Streamer::vfe_state() {
  const auto command = read<MediaVfeState>();
  order_.vfe_state();
  check_vfe_state(machine_, command);
  state_.vfe = command;
}

void Streamer::load_dynamic_state(std::vector<std::byte>& target, uint64_t offset, uint64_t size) {
  order_.media_load();
  const uint64_t address = checked_heap_address(state_.dynamic, "dynamic state", offset, size);
  const std::byte* source = memory_.bytes(address, size, Access::Command);
  target.assign(source, source + size);
}

void Streamer::curbe_load() {
  const auto command = read<MediaCurbeLoad>();
  const uint64_t size = command.get(MediaCurbeLoad::kCurbeTotalDataLength);
  check_curbe_load(state_, size);
  load_dynamic_state(state_.curbe, command.get(MediaCurbeLoad::kCurbeDataStartAddress), size);
}

void Streamer::descriptor_load() {
  using Load = MediaInterfaceDescriptorLoad;
  const auto command = read<Load>();
  load_dynamic_state(state_.descriptors, command.get(Load::kInterfaceDescriptorDataStartAddress),
                     command.get(Load::kInterfaceDescriptorTotalLength));
}

void Streamer::media_state_flush() {
  read<MediaStateFlush>();
  order_.media_state_flush();
}

void Streamer::walker() {
  auto command = read<GpgpuWalker>();
  order_.walker();
  if (command.get(GpgpuWalker::kPredicateEnable) != 0 && !state_.predicate) return;
  if (command.get(GpgpuWalker::kIndirectParameterEnable) != 0) {
    command.set(GpgpuWalker::kThreadGroupIdXDimension, read_register(kDispatchDimensionRegisters))
        .set(GpgpuWalker::kThreadGroupIdYDimension, read_register(kDispatchDimensionRegisters + 4))
        .set(GpgpuWalker::kThreadGroupIdZDimension, read_register(kDispatchDimensionRegisters + 8));
  }
  if (std::optional<Dispatch> dispatch = prepare_dispatch(machine_, state_, memory_, command)) {
    dispatch->launch.number = ++launches_;
    running_.push_back(std::move(*dispatch));
  }
}

eu::Counters Streamer::run_launch(const eu::Launch& launch) {
  if (launch.number == machine_.settings.hang_launch) throw GpuHang("CRULLER_SIM_HANG asked for it");
  if (!machine_.settings.execute) return {};
  caches_.before_launch();
  const eu::Outcome outcome = eu::run(launch);
  if (!outcome.hang.empty()) throw GpuHang(outcome.hang);
  if (!machine_.settings.record_path.empty()) record_kernel(machine_, launch);
  try {
    caches_.after_launch(memory_.take_uses());
  } catch (Violation& violation) {
    violation.add_context("kernel", fmt::format("launch {}", launch.number));
    throw;
  }
  return outcome.counters;
}

// Walkers overlap on hardware until something waits for them. Running them last first exposes a missing stall.
void Streamer::drain() {
  std::vector<eu::Counters> counters(running_.size());
  for (size_t i = running_.size(); i-- > 0;) counters[i] = run_launch(running_[i].launch);
  for (size_t i = 0; i < running_.size(); ++i) {
    if (running_[i].launch.wants_stats) write_stats(machine_.settings.stats_path, running_[i].launch, counters[i]);
  }
  running_.clear();
  memory_.take_uses();
}

bool is_mi(uint32_t header) { return header >> 29 == 0; }

}  // namespace

uint32_t command_opcode(uint32_t header) { return header & (is_mi(header) ? 0xff800000 : 0xffff0000); }

// Source: i915_cmd_parser.c, gen7_render_get_cmd_length_mask() and the tables before it.
unsigned command_length(uint32_t header) {
  const uint32_t opcode = command_opcode(header);
  if (is_mi(header)) return opcode < mi_header(0x10) ? 1 : (header & 0xff) + 2;
  if (opcode >= render_header(1, 0, 0) && opcode < render_header(2, 0, 0)) return 1;
  const bool is_media_state = opcode >= render_header(2, 0, 0) && opcode < render_header(2, 1, 0);
  return (header & (is_media_state ? 0xffff : 0xff)) + 2;
}

void run_batch(const Machine& machine, ContextState& state, AddressSpace& memory, const Batch& batch,
               uint64_t& launches) {
  Streamer(machine, state, memory, batch, launches).run();
}

}  // namespace cruller::sim
