// The restrictions on machine code that hardware does not report: it hangs, or computes something else.
#pragma once

#include <cstdint>
#include <span>

#include "backend/isa/instruction.h"
#include "sim/rules/violation.h"

namespace cruller::sim {

// How far past the end of a kernel the EU may read.
inline constexpr size_t kPrefetchBytes = 128;

// Throws a Violation if the instruction, as decoded, is illegal by itself.
void check_instruction(const hw::Platform& platform, const isa::Instruction& instruction);

// Checks every instruction that can be reached from the start of `code`, and the rules that span several: branch
// targets, flags left unread, padding. `code` runs to the end of what the GPU may read. Throws a Violation that names
// the instruction. Code that only a jump through a register reaches is not seen.
void check_program(const hw::Platform& platform, std::span<const uint8_t> code);

}  // namespace cruller::sim
