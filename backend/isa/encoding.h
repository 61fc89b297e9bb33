// Instructions to machine code and back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

#include "backend/isa/instruction.h"

namespace cruller::isa {

// An instruction that has no encoding on this generation, or bits that are no instruction.
class EncodingError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class Compaction : bool { Never, WherePossible };

// Encodes a whole kernel. On the way in, branch offsets count 16 bytes for every instruction, so
// jip = (target index - own index) * kInstructionBytes; they are corrected for the instructions that shrink.
// The result is a multiple of 16 bytes long, and has no prefetch padding. Throws EncodingError.
std::vector<uint8_t> encode(hw::Isa isa, std::span<const Instruction> program,
                            Compaction compaction = Compaction::WherePossible);

// Decodes the instruction at the start of `code`; its size_bytes() leads to the next. Throws EncodingError.
Instruction decode(hw::Isa isa, std::span<const uint8_t> code);

// Decodes up to the end of `code`, or to the `illegal` opcode (zeros) with which padding starts.
std::vector<Instruction> decode_all(hw::Isa isa, std::span<const uint8_t> code);

}  // namespace cruller::isa
