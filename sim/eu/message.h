// A send with its descriptor taken apart and checked.
#pragma once

#include <array>
#include <cstdint>

#include "backend/isa/instruction.h"
#include "sim/eu/step.h"
#include "sim/memory/address_space.h"

namespace cruller::sim::eu {

// What the addresses of a data port message count from.
enum class Space : uint8_t { Surface, Local, Stateless32, Stateless64 };

struct Send {
  enum class Kind : uint8_t { Read, Write, Atomic, FloatAtomic, BlockRead, BlockWrite, Fence, Image, Barrier, End };

  // Registers, as a range of the thread's storage.
  struct Range {
    uint16_t offset = 0;
    uint16_t bytes = 0;
  };

  Kind kind = Kind::Fence;
  hw::SharedFunction function = hw::SharedFunction::Null;
  uint32_t descriptor = 0;
  std::array<Range, 2> payloads;
  Range response;

  // Where the parts of the payload are. If a split falls inside one, they refer to a copy in the temporaries.
  bool needs_joined_payload = false;
  bool has_header = false;
  uint16_t header = 0;
  uint16_t addresses = 0;
  uint16_t data = 0;

  Space space = Space::Surface;
  Access access = Access::DataRead;
  uint8_t surface = 0;
  uint16_t window = 0;  // Which of the Ports' windows to try first.
  uint8_t alignment = 1;
  uint32_t address_mask = ~0U;  // Of 32-bit addresses.

  // Scattered messages. Each lane moves an element for each channel; in registers, a channel holds all its lanes.
  uint8_t simd = 8;
  uint8_t element_bytes = 4;
  uint8_t channel_count = 1;
  std::array<uint8_t, 8> channel_offsets = {};
  uint8_t header_offset_unit = 0;  // What the global offset in the header counts, if it has one.
  uint8_t address_unit = 1;
  bool header_has_lane_mask = false;

  // Block messages.
  uint16_t block_bytes = 0;
  bool is_scratch = false;
  bool masks_dwords = false;  // Otherwise any enabled lane of four enables their oword.

  unsigned slot_bytes() const { return element_bytes == 8 ? 8 : 4; }
  unsigned channel_bytes() const { return simd * slot_bytes(); }
  unsigned address_bytes() const { return space == Space::Stateless64 ? 8 : 4; }
  unsigned reach_bytes() const { return channel_offsets[channel_count - 1] + element_bytes; }
};

// The descriptors are the instruction's own, or what it found in a0. `salt` spreads stateless messages over the
// windows. Throws a Violation for a message that is malformed or unknown.
Send decode_send(const hw::Platform& platform, const isa::Instruction& instruction, const isa::Message& message,
                 unsigned salt);

// For the kinds from Read to BlockWrite. The step's table is the Send.
Handlers data_port_handlers(const Send& send, bool is_observed);

inline const Send& send_of(const Step& step) { return *static_cast<const Send*>(step.table); }

}  // namespace cruller::sim::eu
