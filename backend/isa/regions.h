// What the regions of an instruction mean: which bytes they reach, and their plainest equivalent.
#pragma once

#include <optional>

#include "backend/isa/instruction.h"

namespace cruller::isa {

// The distance in elements from each lane to the next, if it is the same throughout.
constexpr std::optional<unsigned> linear_stride(Region region, unsigned exec_size) {
  if (region.vertical == kAddressPerRow) return std::nullopt;
  if (exec_size == 1) return 0;
  if (region.width == 1) return region.vertical;
  if (region.width >= exec_size || region.vertical == region.width * region.horizontal) return region.horizontal;
  return std::nullopt;
}

// Where a lane's element starts, in bytes from the start of the operand's first register. Direct Align1 operands only.
constexpr unsigned source_offset(const Operand& operand, unsigned lane) {
  const Region r = operand.region;
  return operand.offset_bytes +
         (lane / r.width * r.vertical + lane % r.width * r.horizontal) * size_bytes(operand.type);
}
constexpr unsigned destination_offset(const Operand& operand, unsigned lane) {
  return operand.offset_bytes + lane * operand.region.horizontal * size_bytes(operand.type);
}

// The Align1 instruction that reads and writes the same elements as an Align16 one, if there is one. A write mask of
// one channel gives an execution size of 1, though the hardware still takes that channel's mask and flag bits.
std::optional<Instruction> as_align1(const Instruction& instruction);

// The Align16 form of a three-source instruction or macro that is written with Align1 regions. Throws EncodingError.
Instruction as_align16(const Instruction& instruction);

}  // namespace cruller::isa
