// The opcodes of Gen7 to Gen11 and their properties.
#pragma once

#include <cstdint>
#include <string_view>

#include "hw/platform.h"

namespace cruller::isa {

// clang-format off
enum class Opcode : uint8_t {
  Illegal, Mov, Sel, Movi, Not, And, Or, Xor, Shr, Shl, Dim, Smov, Asr, Ror, Rol, Cmp, Cmpn, Csel, F32to16, F16to32,
  Bfrev, Bfe, Bfi1, Bfi2, Jmpi, Brd, If, Brc, Else, Endif, While, Break, Cont, Halt, Calla, Call, Ret, Goto, Join,
  Wait, Send, Sendc, Sends, Sendsc, Math, Add, Mul, Avg, Frc, Rndu, Rndd, Rnde, Rndz, Mac, Mach, Lzd, Fbh, Fbl, Cbit,
  Addc, Subb, Sad2, Sada2, Dp4, Dph, Dp3, Dp2, Line, Pln, Mad, Lrp, Madm, Nop,
};
// clang-format on

enum OpcodeProperty : uint16_t {
  kWrites = 1 << 0,  // Has a destination.
  kIntegerOnly = 1 << 1,
  kFloatOnly = 1 << 2,
  kLogic = 1 << 3,  // From Gen8, negating a source inverts its bits.
  kCommutes = 1 << 4,
  kNoSourceModifier = 1 << 5,
  kNoSaturate = 1 << 6,
  kNoCondition = 1 << 7,
  kReadsAccumulator = 1 << 8,
  kBranch = 1 << 9,
  kHasJip = 1 << 10,
  kHasUip = 1 << 11,
  kSend = 1 << 12,
};

struct OpcodeInfo {
  Opcode opcode;
  std::string_view name;
  uint8_t encoding;
  uint8_t sources;  // For `math`, ask source_count().
  uint16_t properties;
  hw::Isa first = hw::Isa::Gen7;
  hw::Isa last = hw::Isa::Gen11;

  constexpr bool has(OpcodeProperty property) const { return (properties & property) != 0; }
  constexpr bool exists_on(hw::Isa isa) const { return first <= isa && isa <= last; }
};

// In the order of Opcode. Source: Ivy Bridge PRM vol4 part3, section 5; Mesa 24.3, brw_eu.c and elk_eu.c.
inline constexpr OpcodeInfo kOpcodes[] = {
    {Opcode::Illegal, "illegal", 0, 0, 0},
    {Opcode::Mov, "mov", 1, 1, kWrites},
    {Opcode::Sel, "sel", 2, 2, kWrites},
    {Opcode::Movi, "movi", 3, 1, kWrites, hw::Isa::Gen75},
    {Opcode::Not, "not", 4, 1, kWrites | kIntegerOnly | kLogic},
    {Opcode::And, "and", 5, 2, kWrites | kIntegerOnly | kLogic | kCommutes},
    {Opcode::Or, "or", 6, 2, kWrites | kIntegerOnly | kLogic | kCommutes},
    {Opcode::Xor, "xor", 7, 2, kWrites | kIntegerOnly | kLogic | kCommutes},
    {Opcode::Shr, "shr", 8, 2, kWrites | kIntegerOnly},
    {Opcode::Shl, "shl", 9, 2, kWrites | kIntegerOnly},
    {Opcode::Dim, "dim", 10, 1, kWrites | kFloatOnly, hw::Isa::Gen75, hw::Isa::Gen75},
    {Opcode::Smov, "smov", 10, 2, kWrites, hw::Isa::Gen8},
    {Opcode::Asr, "asr", 12, 2, kWrites | kIntegerOnly},
    {Opcode::Ror, "ror", 14, 2, kWrites | kIntegerOnly | kNoSourceModifier | kNoSaturate | kNoCondition,
     hw::Isa::Gen11},
    {Opcode::Rol, "rol", 15, 2, kWrites | kIntegerOnly | kNoSourceModifier | kNoSaturate | kNoCondition,
     hw::Isa::Gen11},
    {Opcode::Cmp, "cmp", 16, 2, kWrites | kNoSaturate},
    {Opcode::Cmpn, "cmpn", 17, 2, kWrites | kNoSaturate},
    {Opcode::Csel, "csel", 18, 3, kWrites, hw::Isa::Gen8},
    {Opcode::F32to16, "f32to16", 19, 1, kWrites, hw::Isa::Gen7, hw::Isa::Gen75},
    {Opcode::F16to32, "f16to32", 20, 1, kWrites, hw::Isa::Gen7, hw::Isa::Gen75},
    {Opcode::Bfrev, "bfrev", 23, 1, kWrites | kIntegerOnly | kNoSourceModifier | kNoSaturate | kNoCondition},
    {Opcode::Bfe, "bfe", 24, 3, kWrites | kIntegerOnly | kNoSourceModifier | kNoSaturate | kNoCondition},
    {Opcode::Bfi1, "bfi1", 25, 2, kWrites | kIntegerOnly | kNoSourceModifier | kNoSaturate | kNoCondition},
    {Opcode::Bfi2, "bfi2", 26, 3, kWrites | kIntegerOnly | kNoSourceModifier | kNoSaturate | kNoCondition},
    {Opcode::Jmpi, "jmpi", 32, 0, kBranch | kHasJip},
    {Opcode::Brd, "brd", 33, 0, kBranch | kHasJip},
    {Opcode::If, "if", 34, 0, kBranch | kHasJip | kHasUip},
    {Opcode::Brc, "brc", 35, 0, kBranch | kHasJip | kHasUip},
    {Opcode::Else, "else", 36, 0, kBranch | kHasJip | kHasUip},
    {Opcode::Endif, "endif", 37, 0, kBranch | kHasJip},
    {Opcode::While, "while", 39, 0, kBranch | kHasJip},
    {Opcode::Break, "break", 40, 0, kBranch | kHasJip | kHasUip},
    {Opcode::Cont, "cont", 41, 0, kBranch | kHasJip | kHasUip},
    {Opcode::Halt, "halt", 42, 0, kBranch | kHasJip | kHasUip},
    {Opcode::Calla, "calla", 43, 0, kWrites | kBranch | kHasJip, hw::Isa::Gen75},
    {Opcode::Call, "call", 44, 0, kWrites | kBranch | kHasJip},
    {Opcode::Ret, "ret", 45, 1, kBranch},
    {Opcode::Goto, "goto", 46, 0, kBranch | kHasJip | kHasUip, hw::Isa::Gen8},
    {Opcode::Join, "join", 47, 0, kBranch | kHasJip, hw::Isa::Gen8},
    {Opcode::Wait, "wait", 48, 1, 0},
    {Opcode::Send, "send", 49, 1, kWrites | kSend},
    {Opcode::Sendc, "sendc", 50, 1, kWrites | kSend},
    {Opcode::Sends, "sends", 51, 2, kWrites | kSend, hw::Isa::Gen9},
    {Opcode::Sendsc, "sendsc", 52, 2, kWrites | kSend, hw::Isa::Gen9},
    {Opcode::Math, "math", 56, 2, kWrites | kNoCondition},
    {Opcode::Add, "add", 64, 2, kWrites | kCommutes},
    {Opcode::Mul, "mul", 65, 2, kWrites | kCommutes},
    {Opcode::Avg, "avg", 66, 2, kWrites | kIntegerOnly | kCommutes},
    {Opcode::Frc, "frc", 67, 1, kWrites | kFloatOnly},
    {Opcode::Rndu, "rndu", 68, 1, kWrites | kFloatOnly},
    {Opcode::Rndd, "rndd", 69, 1, kWrites | kFloatOnly},
    {Opcode::Rnde, "rnde", 70, 1, kWrites | kFloatOnly},
    {Opcode::Rndz, "rndz", 71, 1, kWrites | kFloatOnly},
    {Opcode::Mac, "mac", 72, 2, kWrites | kReadsAccumulator},
    {Opcode::Mach, "mach", 73, 2, kWrites | kIntegerOnly | kReadsAccumulator},
    {Opcode::Lzd, "lzd", 74, 1, kWrites | kIntegerOnly},
    {Opcode::Fbh, "fbh", 75, 1, kWrites | kIntegerOnly | kNoSourceModifier | kNoSaturate | kNoCondition},
    {Opcode::Fbl, "fbl", 76, 1, kWrites | kIntegerOnly | kNoSourceModifier | kNoSaturate | kNoCondition},
    {Opcode::Cbit, "cbit", 77, 1, kWrites | kIntegerOnly | kNoSourceModifier | kNoSaturate | kNoCondition},
    {Opcode::Addc, "addc", 78, 2, kWrites | kIntegerOnly | kNoSourceModifier},
    {Opcode::Subb, "subb", 79, 2, kWrites | kIntegerOnly | kNoSourceModifier},
    {Opcode::Sad2, "sad2", 80, 2, kWrites | kIntegerOnly, hw::Isa::Gen7, hw::Isa::Gen9},
    {Opcode::Sada2, "sada2", 81, 2, kWrites | kIntegerOnly | kReadsAccumulator, hw::Isa::Gen7, hw::Isa::Gen9},
    {Opcode::Dp4, "dp4", 84, 2, kWrites | kFloatOnly, hw::Isa::Gen7, hw::Isa::Gen9},
    {Opcode::Dph, "dph", 85, 2, kWrites | kFloatOnly, hw::Isa::Gen7, hw::Isa::Gen9},
    {Opcode::Dp3, "dp3", 86, 2, kWrites | kFloatOnly, hw::Isa::Gen7, hw::Isa::Gen9},
    {Opcode::Dp2, "dp2", 87, 2, kWrites | kFloatOnly, hw::Isa::Gen7, hw::Isa::Gen9},
    {Opcode::Line, "line", 89, 2, kWrites | kFloatOnly, hw::Isa::Gen7, hw::Isa::Gen9},
    {Opcode::Pln, "pln", 90, 2, kWrites | kFloatOnly, hw::Isa::Gen7, hw::Isa::Gen9},
    {Opcode::Mad, "mad", 91, 3, kWrites},
    {Opcode::Lrp, "lrp", 92, 3, kWrites | kFloatOnly, hw::Isa::Gen7, hw::Isa::Gen9},
    {Opcode::Madm, "madm", 93, 3, kWrites | kFloatOnly, hw::Isa::Gen8},
    {Opcode::Nop, "nop", 126, 0, 0},
};
inline constexpr unsigned kOpcodeCount = static_cast<unsigned>(Opcode::Nop) + 1;

constexpr const OpcodeInfo& info(Opcode opcode) { return kOpcodes[static_cast<unsigned>(opcode)]; }

}  // namespace cruller::isa
