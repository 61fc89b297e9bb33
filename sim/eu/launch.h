// One GPGPU_WALKER as the execution units see it, and what comes back from running it.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "backend/isa/opcode.h"
#include "hw/devices.h"
#include "sim/memory/address_space.h"

namespace cruller::sim::eu {

class ImageUnit;
struct Launch;

// A base address of STATE_BASE_ADDRESS with its bound.
struct Heap {
  uint64_t base = 0;
  uint64_t size_bytes = uint64_t{1} << 32;
};

// What the user can choose.
struct Options {
  unsigned host_threads = 0;  // Zero means one for each core.
  // A work-group that runs about this many instructions, with none of its threads ending, has hung.
  uint64_t hang_instructions = uint64_t{1} << 30;
  // Prints each instruction of this thread to stderr. Threads are numbered through the groups, in the walker's order.
  std::optional<uint64_t> traced_thread;
  bool portable = false;                            // Does without the host's AVX2.
  isa::Opcode wrong_opcode = isa::Opcode::Illegal;  // Its results are one too large.
};

struct Launch {
  const hw::Platform* platform = nullptr;
  AddressSpace* memory = nullptr;
  std::unique_ptr<ImageUnit> (*make_image_unit)(const Launch&) = nullptr;

  // STATE_BASE_ADDRESS
  Heap general_state;  // Scratch, and stateless accesses with 32-bit addresses.
  Heap surface_state;
  Heap dynamic_state;
  Heap instructions;

  // MEDIA_VFE_STATE
  uint64_t scratch_offset = 0;  // From the general state base.
  uint32_t scratch_bytes = 0;   // For each thread.
  uint32_t scratch_field = 0;   // The same as it was encoded, which a thread finds in r0.3.

  // INTERFACE_DESCRIPTOR_DATA
  uint64_t kernel_offset = 0;         // From the instruction base.
  uint32_t binding_table_offset = 0;  // From the surface state base.
  uint32_t sampler_state_offset = 0;  // From the dynamic state base.
  uint32_t local_memory_bytes = 0;
  uint8_t rounding_mode = 0;
  bool kernel_sets_denormal_mode = true;  // Otherwise floats are flushed, whatever cr0 says.
  bool alternate_float_mode = false;
  bool single_program_flow = false;
  bool barrier_enabled = false;

  // What a thread finds from r1 on: its own block, then the shared one, or the reverse. Whole registers each.
  std::span<const std::byte> cross_thread_data;
  std::span<const std::byte> per_thread_data;  // threads_per_group blocks of equal size.
  bool cross_thread_data_first = true;

  // GPGPU_WALKER
  uint32_t simd = 8;
  uint32_t threads_per_group = 1;
  uint32_t threads_per_row = 0;  // The walker's thread width; zero stands for the whole group.
  uint32_t right_mask = ~0u;     // The lanes of the last thread in each row.
  uint32_t bottom_mask = ~0u;    // The lanes of the last row.
  std::array<uint32_t, 3> first_group = {0, 0, 0};
  std::array<uint32_t, 3> group_limit = {1, 1,
                                         1};  // The walker's dimensions: one past the last id, where ids wrap to 0.

  // The machine. Entry s holds the ids of the threads of subslice s, which index scratch; the highest are used first.
  std::span<const std::span<const uint32_t>> thread_ids_by_subslice;
  hw::Topology topology = {1, 3, 8, 7, 4};  // For the timing model.

  // The simulator
  Options options;
  uint64_t number = 0;                        // Counts the process's launches: names the kernel, seeds the shuffle.
  bool wants_stats = false;                   // Only then are the counters below filled in.
  const std::atomic<bool>* cancel = nullptr;  // When it turns true, the launch soon ends as hung.
};

// The keys of --stats.
struct Counters {
  uint64_t threads = 0;
  uint64_t instructions = 0;
  uint64_t messages = 0;
  uint64_t issue_cycles = 0;
  uint64_t memory_lines = 0;
  uint64_t scratch_bytes = 0;
  uint64_t modelled_cycles = 0;
};

struct Outcome {
  Counters counters;
  std::string hang;  // Why and where the GPU hung; empty if every thread ended.
};

// Runs every thread of every work-group. Throws a Violation if the kernel breaks a rule.
// The calling thread's floating-point environment is left as it was.
Outcome run(const Launch& launch);

}  // namespace cruller::sim::eu
