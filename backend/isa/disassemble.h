// Instructions as text, in the syntax of Intel's assembler, iga64.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "backend/isa/instruction.h"

namespace cruller::isa {

// One instruction, with no newline. Branch targets are labels named after their offset: L128.
std::string to_string(hw::Isa isa, const Instruction& instruction, uint32_t offset_bytes = 0);

// A whole kernel with its labels, up to its padding. Throws EncodingError.
std::string disassemble(hw::Isa isa, std::span<const uint8_t> code);

}  // namespace cruller::isa
