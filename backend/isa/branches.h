// How branches hold their targets, shared by the encoder and the decoder.
// Source: Ivy Bridge PRM vol4 part3, section 5; IGC, the jump patching in iga's Encoder.cpp.
#pragma once

#include "backend/isa/instruction.h"

namespace cruller::isa {

// These take the target as their second source: a dword, in an immediate or a register.
constexpr bool has_target_operand(Opcode opcode) {
  return opcode == Opcode::Jmpi || opcode == Opcode::Call || opcode == Opcode::Calla;
}

constexpr int branch_unit_bytes(hw::Isa isa, Opcode opcode) {
  return isa >= hw::Isa::Gen8 || (isa == hw::Isa::Gen75 && has_target_operand(opcode)) ? 1 : 8;
}

// How far, either way, a branch with a 16-bit field reaches.
inline constexpr int32_t kShortBranchBytes = 256 * 1024;

// Gen7's `jmpi` reads only 16 bits of its dword: Ivy Bridge PRM vol4 part3, 6.34.
constexpr bool has_short_jumps(hw::Isa isa) { return isa == hw::Isa::Gen7; }

// Before Gen8, `else` goes only to its `endif`.
constexpr bool has_uip(hw::Isa isa, Opcode opcode) {
  return info(opcode).has(kHasUip) && (isa >= hw::Isa::Gen8 || opcode != Opcode::Else);
}

}  // namespace cruller::isa
