// The operations of the machine IR and their properties.
#pragma once

#include <cstdint>
#include <string_view>

#include "backend/isa/instruction.h"

namespace cruller::mir {

// Operands marked # are immediates.
enum class Opcode : uint8_t {
  Phi,        // One operand for each predecessor, in their order.
  Undefined,  // Some value; no code.

  // What the thread starts with. These come first in the entry block.
  Constant,      // (#byte offset in the launch's shared constants)
  ThreadHeader,  // (#dword of r0)
  LocalId,       // (#dimension)

  Lane,          // In the entry block, since it writes every lane.
  SimdWidth,     // Replaced by a number in the end, as are the next two.
  SpillBytes,    // How much of the thread's scratch the spills take.
  ScratchBytes,  // The size of the thread's scratch.

  // Arithmetic converts its operands to the instruction's type. Mov, And, Or and Xor work on flags too.
  // With a condition the first result is a flag. Cmp may have a second, all ones or zero; And tests its result.
  Mov,
  Select,  // (if true, if false, flag)
  Min,
  Max,
  Cmp,
  CmpAnd,  // (a, b, flag): flag && a OP b
  CmpOr,   // (a, b, flag): flag || a OP b
  Not,
  And,
  Or,
  Xor,
  Shl,
  Shr,
  Asr,
  Add,
  Mul,
  RotateLeft,
  Insert,  // (mask, a, b): a, shifted to the mask's lowest bit, where the mask is set, and b elsewhere.
  Mad,     // a * b + c, rounded once.
  Fraction,
  Floor,
  Ceil,
  Trunc,
  RoundEven,
  LeadingZeros,
  LowestBit,  // All ones for zero.
  CountBits,
  ReverseBits,
  Reciprocal,
  Sqrt,
  ReciprocalSqrt,
  Exp2,
  Log2,
  Sin,
  Cos,
  Pow,
  Divide,
  Quotient,
  Remainder,
  MulHigh,  // The top 32 bits of a product.
  MulWord,  // (a, word b, word c): a * b + (c << 16)
  Pack,     // (low, high)

  Shuffle,  // (word or dword, lane): that lane's, modulo the SIMD width.
  Ballot,   // (integer): a flag to work in, and one bit for each running lane whose integer is not zero.
  Scan,     // (dword, #Add, Min or Max): of the lanes up to each one, all of which must run.
  Reduce,   // (dword, #Add, Min or Max, #identity): lane 0 has that of the running lanes.
  // Between lanes and the packed elements of whole registers.
  Spread,   // (for each run of lanes: #first, #count, where their elements start in a register)
  Collect,  // (for each run of lanes: #first, #count, value, #byte at which their elements start): a register.

  DwordSteps,  // The eight words 0, 4, ... 28, as one uniform value.
  AddToEach,   // (such words, uniform dword): eight dwords, as one uniform value.

  Header,   // (#HeaderStart, then for each field: #dword, value, #addend). A varying value gives its lane 0.
  Send,     // See Message.
  Barrier,  // The result is a register to work in.
  Fence,    // (#message control[, #shared function]). The result is a register to work in.
  Await,    // (a result of a Send): waits for the response.

  Fill,        // (#scratch offset)
  Spill,       // (#scratch offset, value): writes every lane.
  MergeSpill,  // The same, but keeps what waiting lanes have there.

  Jump,
  Branch,  // (flag): to the first successor if true.
  End,
};

enum class HeaderStart : uint8_t { Zeros, ThreadHeader, Anything };

enum Trait : uint16_t {
  kCommutes = 1 << 0,     // In its first two operands.
  kModifiers = 1 << 1,    // Operands may be negated, or made absolute.
  kStrided = 1 << 2,      // Operands may be part of a wider value.
  kMixedWidths = 1 << 3,  // Integer operands may be narrower than the instruction.
  kSaturates = 1 << 4,    // A floating-point result may be clamped to [0, 1].
  kEarlyWrite = 1 << 5,   // It may write a result before it has read every operand.
  kEffect = 1 << 6,       // It matters even if no result is used.
  kPreloaded = 1 << 7,    // The result is in the thread's payload.
  kAlwaysVarying = 1 << 8,
  kTerminator = 1 << 9,
  kAcrossLanes = 1 << 10,  // The result can be uniform although operands are not. Only a shuffle's lane makes it vary.
  kThreeSources = 1 << 11,
  kEightLanes = 1 << 12,  // The hardware runs at most eight lanes at once.
  kUnmasked = 1 << 13,    // It writes waiting lanes too.
};

struct OpcodeInfo {
  Opcode opcode;
  std::string_view name;
  uint16_t traits = 0;
  // Set where the operation is one hardware instruction with the same operands.
  isa::Opcode native = isa::Opcode::Illegal;
  isa::MathFunction math = isa::MathFunction::None;
};

const OpcodeInfo& info(Opcode opcode);
inline constexpr unsigned kOpcodeCount = static_cast<unsigned>(Opcode::End) + 1;

}  // namespace cruller::mir
