#include "sim/eu/group.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/bits.h"
#include "sim/eu/registers.h"
#include "sim/eu/rules.h"

namespace cruller::sim::eu {
namespace {

constexpr int32_t kTurnInstructions = 4096;
constexpr unsigned kBarriersPerSubslice = 16;
constexpr unsigned kLocalMemoryPerSubslice = 64 << 10;
constexpr unsigned kLocalMemoryIndexUnit = 4 << 10;
constexpr unsigned kLineBytes = 64;
constexpr unsigned kSpoiledScratchBytes = 64 << 10;

void fill_with_garbage(std::span<std::byte> bytes, uint64_t seed) {
  constexpr unsigned kPieceBytes = storage::kGarbageBytes;
  constexpr unsigned kStarts = 16;
  struct alignas(kLineBytes) Garbage : std::array<uint64_t, (kPieceBytes + kStarts * kLineBytes) / 8> {};
  static constexpr Garbage kGarbage = [] {
    Garbage garbage{};
    for (size_t index = 0; index < garbage.size(); ++index) garbage[index] = scramble(index);
    return garbage;
  }();
  for (size_t at = 0; at < bytes.size(); at += kPieceBytes) {
    std::memcpy(&bytes[at], &kGarbage[seed++ % kStarts * kLineBytes / 8],
                std::min<size_t>(kPieceBytes, bytes.size() - at));
  }
}

uint32_t dispatch_mask(const Launch& launch, uint32_t index) {
  const uint32_t row = launch.threads_per_row != 0 ? launch.threads_per_row : launch.threads_per_group;
  auto mask = static_cast<uint32_t>(low_bits(launch.simd));
  if (index % row == row - 1) mask &= launch.right_mask;
  if (index + row >= launch.threads_per_group) mask &= launch.bottom_mask;
  return mask;
}

}  // namespace

Host::Host(const Launch& the_launch, const Program& the_program)
    : launch(the_launch), program(the_program), scratch(program.scratch(launch)), ports(launch) {
  if (program.target().observed) observer = std::make_unique<Observer>(launch, scratch);
}

unsigned groups_per_subslice(const Launch& launch) {
  size_t groups = ~0U;
  for (const auto& ids : launch.thread_ids_by_subslice)
    groups = std::min(groups, ids.size() / launch.threads_per_group);
  if (launch.barrier_enabled) groups = std::min<size_t>(groups, kBarriersPerSubslice);
  if (launch.local_memory_bytes != 0)
    groups = std::min<size_t>(groups, kLocalMemoryPerSubslice / launch.local_memory_bytes);
  return static_cast<unsigned>(groups);
}

unsigned resident_group_limit(const Launch& launch) {
  return groups_per_subslice(launch) * static_cast<unsigned>(launch.thread_ids_by_subslice.size());
}

// Places count down from the top of everything, where a driver that sized something too small finds out.
Group::Group(Host& host, unsigned place) : host_(host), launch_(host.launch) {
  const auto subslices = static_cast<unsigned>(launch_.thread_ids_by_subslice.size());
  const unsigned rank = place / subslices;
  subslice_ = subslices - 1 - place % subslices;
  thread_ids_ = launch_.thread_ids_by_subslice[subslice_]
                    .last((rank + 1) * launch_.threads_per_group)
                    .first(launch_.threads_per_group);
  local_memory_index_ =
      (kLocalMemoryPerSubslice - (rank + 1) * launch_.local_memory_bytes) / kLocalMemoryIndexUnit % 16;
  barrier_.id = (0xdfU - rank % kBarriersPerSubslice) << 24 & launch_.platform->barrier_id_mask;

  local_storage_.resize(launch_.local_memory_bytes + kLineBytes);
  const auto misalignment = reinterpret_cast<uintptr_t>(local_storage_.data()) % kLineBytes;
  local_memory_ = std::span(local_storage_).subspan(kLineBytes - misalignment, launch_.local_memory_bytes);
  if (host.observer) clocks_.resize(launch_.threads_per_group);
  if (!host.scratch.empty()) spoil_scratch();
}

void Group::spoil_scratch() const {
  for (const uint32_t id : thread_ids_) {
    const uint64_t address = launch_.general_state.base + launch_.scratch_offset + uint64_t{id} * launch_.scratch_bytes;
    const Span& object = host_.scratch;
    const unsigned bytes = std::min(launch_.scratch_bytes, kSpoiledScratchBytes);
    if (object.contains(address, bytes)) fill_with_garbage({object.at(address), bytes}, launch_.number + id);
  }
}

void Group::start(uint64_t number) {
  number_ = number;
  const auto [width, height, depth] = launch_.group_limit;
  const auto [x, y, z] = launch_.first_group;
  const uint64_t position = (uint64_t{z} * height + y) * width + x + number;
  id_ = {static_cast<uint32_t>(position % width), static_cast<uint32_t>(position / width % height),
         static_cast<uint32_t>(position / width / height)};
  random_ = scramble(launch_.number << 32 ^ number);
  barrier_ = {.id = barrier_.id};
  instructions_since_progress_ = 0;
  fill_with_garbage(local_memory_, random_);
  for (uint32_t index = 0; index < launch_.threads_per_group; ++index) unfinished_.push_back({index, nullptr});
}

// Source: Ivy Bridge PRM vol2 part2, 1.7.1.5 GPGPU Thread.
void Group::write_payload(Thread& thread) const {
  constexpr uint32_t kUrbHandle = 0x1c0;
  const auto scratch =
      static_cast<uint32_t>(launch_.scratch_offset + uint64_t{thread.hardware_id} * launch_.scratch_bytes);
  const auto dispatch_count = static_cast<uint32_t>(thread.number % 255 + 1);
  thread.write(
      0, std::array<uint32_t, 8>{local_memory_index_ << 24 | kUrbHandle, id_[0], barrier_.id | dispatch_count << 16,
                                 launch_.sampler_state_offset | launch_.scratch_field, launch_.binding_table_offset,
                                 scratch | thread.hardware_id, id_[1], id_[2]});
  const size_t own_bytes = launch_.per_thread_data.size() / launch_.threads_per_group;
  std::array blocks = {launch_.cross_thread_data, launch_.per_thread_data.subspan(thread.index * own_bytes, own_bytes)};
  if (!launch_.cross_thread_data_first) std::swap(blocks[0], blocks[1]);
  std::ranges::copy(blocks[1], std::ranges::copy(blocks[0], thread.storage + hw::kRegisterBytes).out);
}

std::unique_ptr<Thread> Group::dispatch(uint32_t index) {
  std::unique_ptr<Thread> made;
  if (host_.spare_threads.empty()) {
    made = std::make_unique<Thread>();
    made->ports = &host_.ports;
    made->observer = host_.observer.get();
    made->program = &host_.program;
    made->launch = &launch_;
  } else {
    made = std::move(host_.spare_threads.back());
    host_.spare_threads.pop_back();
  }
  Thread& thread = *made;
  thread.index = index;
  thread.number = number_ * launch_.threads_per_group + index;
  thread.hardware_id = thread_ids_[thread_ids_.size() - 1 - index];
  thread.local_memory = local_memory_index_;
  thread.barrier = &barrier_;
  thread.timing = host_.observer ? &clocks_[index] : nullptr;
  thread.barriers_signalled = thread.barriers_seen = thread.parked_count = 0;
  thread.dispatch_mask = thread.call_mask = dispatch_mask(launch_, index);
  thread.masks = {thread.dispatch_mask, ~0U, 0, 0};
  thread.status = Status::Ready;
  thread.resume = thread.current = host_.program.entry();

  fill_with_garbage({thread.storage, storage::kGarbageBytes}, random_ + index);
  write_payload(thread);
  const bool hides_local_memory = launch_.platform->has(hw::kLocalMemoryIndexInState);
  thread.write(storage::kState,
               std::array<uint32_t, 8>{subslice_ << 12, (local_memory_index_ ^ hides_local_memory) << 8,
                                       thread.dispatch_mask, thread.dispatch_mask});
  const uint32_t mode = launch_.rounding_mode << control::kRoundingShift |
                        (launch_.alternate_float_mode ? control::kAlternateFloatMode : 0) |
                        (launch_.single_program_flow ? control::kSingleProgramFlow : 0);
  thread.write(storage::kControl, std::array<uint32_t, 8>{mode});
  thread.write(storage::kNotification, std::array<uint32_t, 8>{});
  thread.float_mode = 0;
  apply_control_register(thread);
  return made;
}

void Group::run_turn(Thread& thread) {
  thread.budget = kTurnInstructions;
  if (rounding_of(thread) != 0) set_host_rounding(rounding_of(thread));
  try {
    for (const Step* step = thread.resume; step != nullptr;) step = step->run(thread, step);
  } catch (Violation& violation) {
    violation.add_context("instruction", host_.program.describe(thread.current->instruction));
    violation.add_context("thread", describe(thread));
    throw;
  }
  if (rounding_of(thread) != 0) set_host_rounding(0);
  if (thread.observer != nullptr) thread.observer->finish_instruction(thread);
}

uint64_t Group::run_round() {
  host_.ports.use_local_memory(local_memory_);
  for (size_t count = unfinished_.size(); count > 1; --count) {
    random_ = scramble(random_);
    std::swap(unfinished_[count - 1], unfinished_[(random_ & ~0U) * count >> 32]);
  }
  uint64_t instructions = 0;
  bool any_ended = false;
  for (auto& [index, thread] : unfinished_) {
    if (!thread) {
      thread = dispatch(index);
      instructions += host_.program.instructions().size();
    }
    if (thread->status == Status::Waiting && thread->barriers_seen == barrier_.completed) continue;
    run_turn(*thread);
    const auto spent = static_cast<uint64_t>(kTurnInstructions - thread->budget) + 1;
    thread->clock += spent;
    instructions += spent;
    if (thread->status != Status::Ended) continue;
    host_.spare_threads.push_back(std::move(thread));
    any_ended = true;
  }
  if (instructions == 0) throw GpuHang("a barrier can never complete: " + describe());
  if (any_ended) std::erase_if(unfinished_, [](const Member& member) { return !member.thread; });
  if (is_finished() && host_.observer) host_.observer->finish_group(clocks_);
  instructions_since_progress_ = any_ended ? 0 : instructions_since_progress_ + instructions;
  return instructions;
}

std::string Group::describe(const Thread& thread) const {
  return fmt::format("{} of the launch; {} of work-group ({}, {}, {}); channels {:#x} active", thread.number,
                     thread.index, id_[0], id_[1], id_[2], thread.masks[0]);
}

std::string Group::describe() const {
  const auto runs = [](const Member& member) { return member.thread->status == Status::Ready; };
  const auto running = std::ranges::find_if(unfinished_, runs);
  const Thread& thread = *(running != unfinished_.end() ? *running : unfinished_.front()).thread;
  return fmt::format("thread {}, is at {}", describe(thread), host_.program.describe(thread.resume->instruction));
}

}  // namespace cruller::sim::eu
