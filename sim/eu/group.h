// A work-group that is resident on the GPU: its threads, local memory and barrier.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sim/eu/launch.h"
#include "sim/eu/observer.h"
#include "sim/eu/ports.h"
#include "sim/eu/program.h"
#include "sim/eu/thread.h"

namespace cruller::sim::eu {

// Scrambles a number, for orders and garbage that look random and repeat.
constexpr uint64_t scramble(uint64_t value) {
  value = (value + 1) * 0x9e3779b97f4a7c15;
  value = (value ^ value >> 32) * 0xd6e8feb86659fd93;
  return value ^ value >> 32;
}

// What the groups that one host thread runs have in common.
struct Host {
  Host(const Launch& the_launch, const Program& the_program);

  const Launch& launch;
  const Program& program;
  Span scratch;
  Ports ports;
  std::unique_ptr<Observer> observer;
  std::vector<std::unique_ptr<Thread>> spare_threads;
};

// How many work-groups of this launch fit on one subslice, and on the GPU.
unsigned groups_per_subslice(const Launch& launch);
unsigned resident_group_limit(const Launch& launch);

class Group {
 public:
  // `place` is below resident_group_limit(), and decides the thread ids. A Group serves one work-group after another.
  Group(Host& host, unsigned place);

  // `number` counts in the walker's order.
  void start(uint64_t number);

  // Gives each thread that can run a turn, in a shuffled order. Returns roughly how many instructions ran.
  // Throws GpuHang if none can.
  uint64_t run_round();

  bool is_finished() const { return unfinished_.empty(); }
  uint64_t instructions_since_progress() const { return instructions_since_progress_; }

  // Where a thread that has not ended is.
  std::string describe() const;

 private:
  struct Member {
    uint32_t index;
    std::unique_ptr<Thread> thread;  // Made at its first turn.
  };

  std::unique_ptr<Thread> dispatch(uint32_t index);
  void write_payload(Thread& thread) const;
  void spoil_scratch() const;
  void run_turn(Thread& thread);
  std::string describe(const Thread& thread) const;

  Host& host_;
  const Launch& launch_;
  std::span<const uint32_t> thread_ids_;
  uint32_t subslice_;
  uint32_t local_memory_index_;
  std::vector<std::byte> local_storage_;
  std::span<std::byte> local_memory_;

  uint64_t number_ = 0;
  std::array<uint32_t, 3> id_ = {};
  Barrier barrier_;
  std::vector<Member> unfinished_;
  std::vector<timing::ThreadClock> clocks_;  // Only if the launch is observed.
  uint64_t random_ = 0;
  uint64_t instructions_since_progress_ = 0;
};

}  // namespace cruller::sim::eu
