// What one instruction costs, worked out once when it is decoded. docs/timing-model.md has the model.
#pragma once

#include <array>
#include <cstdint>

#include "backend/isa/instruction.h"

namespace cruller::sim::timing {

// The scoreboard's slots: the general registers, then these.
inline constexpr unsigned kFlagSlot = hw::kRegisterCount;  // One for each of the four flag subregisters.
inline constexpr unsigned kAccumulatorSlot = kFlagSlot + 4;
inline constexpr unsigned kAddressSlot = kAccumulatorSlot + 1;
inline constexpr unsigned kSlotCount = kAddressSlot + 1;

struct Slots {
  uint8_t first = 0;
  uint8_t count = 0;
};

struct Cost {
  uint16_t issue_cycles = 0;
  uint16_t stall_cycles = 0;    // More cycles for which the thread, but not the EU, can do nothing else.
  uint16_t latency_cycles = 0;  // From the end of issue until the results can be used.
  bool waits_at_barrier = false;
  // It waits for all of these, and the first `written` are its results.
  uint8_t written = 0;
  uint8_t used = 0;
  std::array<Slots, 12> slots;
};

// For a send whose descriptors are in registers, pass a copy with their values filled in.
Cost cost_of(const isa::Instruction& instruction);

}  // namespace cruller::sim::timing
