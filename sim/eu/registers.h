// Handlers for the operands that are not plain runs of lanes: odd regions, indirect ones, and architecture registers.
#pragma once

#include <array>
#include <cstdint>

#include "sim/eu/thread.h"

namespace cruller::sim::eu {

// Where each lane of an operand lies. Steps find it through Step::table.
struct LaneOffsets {
  std::array<uint16_t, kStepLanes> bytes = {};
  // For an indirect operand, `bytes` are added to these address subregisters and to the displacement.
  std::array<uint8_t, kStepLanes> address_subregisters = {};
  int16_t displacement = 0;
  bool drops_carry = false;  // Before Gen8, the displacement's low five bits do not carry into the register number.
};

// The lanes of a packed immediate.
using LaneConstants = std::array<std::byte, kStepLanes * 4>;

// These take the element size from the step. The first three write `dst`; the last two read src[0].
Handler load_constants_handler();
Handler gather_handler(unsigned element_bytes);
Handler gather_indirect_handler();
Handler scatter_handler();
Handler scatter_indirect_handler();

// Sets Mask::Choice to the step's predicate, and Mask::Predicated to that and the step's own mask.
Handler predicate_handler();

// Fills storage::kComputed with ce0, ip or tm0.
Handler computed_register_handler(isa::File file);

// Follows any write to cr0.
Handler control_changed_handler();

// Sets Thread::float_mode from cr0, and the host's rounding from that.
void apply_control_register(Thread& thread);

// Takes the encoding of cr0.0[5:4], in which 0 is to nearest.
void set_host_rounding(unsigned mode);
inline unsigned rounding_of(const Thread& thread) { return thread.float_mode >> control::kRoundingShift & 3; }

uint32_t combine_flags(uint32_t flags, isa::Predicate predicate);

// The step's predicate, with a bit for each channel.
inline uint32_t predicate_of(const Thread& thread, const Step& step) {
  if (step.predicate == isa::Predicate::None) return ~0U;
  uint32_t bits = thread.read<uint32_t>(storage::kFlags + step.flag / 2 * 4);
  if (step.flag % 2 != 0) bits = bits >> 16 | bits << 16;
  if (step.predicate != isa::Predicate::Normal) [[unlikely]] {
    bits = combine_flags(bits, step.predicate);
  }
  return step.invert ? ~bits : bits;
}

}  // namespace cruller::sim::eu
