// Writes one batch: its commands and all the state that they point to, in one block of memory.
//
//   commands | binding tables and surface states | descriptors, samplers, payloads and timestamps
//
// A batch sets up the whole pipeline before its first walker, so it depends on no other batch.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "hw/commands.h"
#include "hw/state.h"
#include "src/gen/gpu.h"
#include "src/gen/thread_payload.h"

namespace cruller::gen {

// What a kernel needs of the pipeline. Changing any of it drains the GPU.
struct PipelineState {
  uint64_t instruction_base = 0;
  uint64_t scratch_base = 0;  // Of scratch_bytes() bytes.
  uint32_t scratch_slot_bytes = 0;
  // These two follow from the dispatch.
  uint32_t curbe_registers = 0;
  bool has_local_memory = false;
  bool rereads_images = false;  // A kernel may read pixels that it has written.
};

uint64_t scratch_bytes(const Gpu& gpu, uint32_t slot_bytes);

// Where a kernel's surfaces and samplers are in the batch. The caller fills them in.
struct Bindings {
  uint32_t surface_count = 0;
  uint32_t sampler_count = 0;
  uint32_t binding_table = 0;
  uint32_t surfaces = 0;
  uint32_t samplers = 0;
  uint32_t border_color = 0;
};

// Work-groups of one shape.
struct Dispatch {
  uint32_t kernel_offset = 0;  // From the instruction base.
  GroupShape shape;
  std::span<const std::byte> constants;
  std::span<const uint32_t> address_offsets;  // Of the addresses among the constants, if they must be relocated.
  uint32_t local_bytes = 0;
  bool uses_barrier = false;
};

// The ids of the groups to run. The hardware wraps ids to 0, not to `first` (Ivy Bridge PRM vol. 2 part 2,
// GPGPU_WALKER), so a dimension may start above 0 only if all higher ones span a single group.
struct GroupRange {
  std::array<uint32_t, 3> first{};
  std::array<uint32_t, 3> end{};
};

class Batch {
 public:
  static constexpr size_t kBytes = 256 * 1024;

  // Where the GPU has been asked to write a timestamp.
  enum class Stamp : uint32_t { None };

  Batch(const Gpu& gpu, std::byte* memory, uint64_t address);

  void reset();
  bool is_empty() const { return command_bytes_ == 0; }

  // Whether there is room for anything that leads up to one walker of this dispatch, the walker, and the ending.
  bool has_room(const Dispatch& dispatch, size_t surface_count, size_t sampler_count) const;
  bool has_room_for_walker() const;

  void use_pipeline(PipelineState wanted, const Dispatch& dispatch);

  Bindings add_bindings(uint32_t surface_count, uint32_t sampler_count);
  std::byte* surface_state(const Bindings& bindings, uint32_t index) const;
  std::byte* sampler_state(const Bindings& bindings, uint32_t index) const;
  // A size of zero makes a surface that reads as zero and ignores writes.
  void write_buffer_surface(std::byte* state, uint64_t address, uint64_t size) const;
  // Where the offsets of the kernel's private memory count from.
  void write_scratch_surface(std::byte* state) const;

  void load_dispatch(const Dispatch& dispatch, const Bindings& bindings);
  void walk(const GroupRange& groups);

  // Later walkers start after the earlier ones have ended, and see what they wrote.
  void barrier();
  // Records when all earlier walkers have ended.
  Stamp add_timestamp();

  // Returns the length of the commands.
  uint32_t close();
  // Where the batch holds addresses, if they must be relocated.
  const std::vector<uint32_t>& address_offsets() const { return address_offsets_; }

  // Once the GPU is idle. A batch that was cut short by a reset has not reached its end.
  bool has_reached_end() const;
  uint64_t ticks(Stamp stamp) const;
  Stamp start_stamp() const { return start_; }
  Stamp end_stamp() const { return end_; }

 private:
  using PipeControl = hw::Packed<hw::PipeControl>;

  template <typename L>
  void emit(const hw::Packed<L>& command);
  // Emits a command and notes the addresses in these of its fields.
  template <typename L>
  void emit(const hw::Packed<L>& command, std::initializer_list<hw::FieldOf<L>> addresses);
  void note_address(uint32_t offset);
  void note_addresses(const Dispatch& dispatch, const Bindings& bindings, uint32_t payload_offset);
  PayloadLayout payload_of(const Dispatch& dispatch) const;
  void write_register(uint32_t offset, uint32_t value);
  void allow_rereading_images(bool is_allowed);
  void write_after_stall(hw::PipeControl::PostSync what, uint32_t offset);
  void stall();
  void select_gpgpu();
  void partition_l3(bool has_local_memory);
  void set_base_addresses(const PipelineState& state);
  void set_up_thread_dispatch(const PipelineState& state);
  uint32_t take_dynamic(uint32_t bytes, uint32_t alignment);

  const Gpu& gpu_;
  const hw::Isa isa_;
  std::byte* const memory_;
  const uint64_t address_;

  // Commands and state that change little, packed once.
  PipeControl flush_;
  PipeControl invalidate_reads_;
  PipeControl invalidate_all_;
  hw::Packed<hw::RenderSurfaceState> buffer_surface_;
  hw::Packed<hw::GpgpuWalker> walker_;
  PayloadWriter payload_writer_;

  uint32_t command_bytes_ = 0;
  uint32_t surface_bytes_ = 0;
  uint32_t dynamic_end_ = 0;
  std::vector<uint32_t> address_offsets_;
  std::optional<PipelineState> pipeline_;
  bool walkers_may_be_running_ = false;
  bool read_caches_may_be_stale_ = false;
  Stamp start_ = Stamp::None;
  Stamp end_ = Stamp::None;
};

}  // namespace cruller::gen
