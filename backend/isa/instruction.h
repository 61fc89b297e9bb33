// One Gen instruction, the same for every generation. The compiler fills it in and the simulator reads it.
#pragma once

#include <array>
#include <cstdint>

#include "backend/isa/opcode.h"
#include "backend/isa/operand.h"
#include "hw/messages.h"

namespace cruller::isa {

inline constexpr unsigned kInstructionBytes = 16;
inline constexpr unsigned kCompactInstructionBytes = 8;

// clang-format off
// The values up to All32H are the Align1 encodings. The rest exist only in Align16.
enum class Predicate : uint8_t {
  None, Normal, AnyV, AllV, Any2H, All2H, Any4H, All4H, Any8H, All8H, Any16H, All16H, Any32H, All32H,
  ReplicateX, ReplicateY, ReplicateZ, ReplicateW,
};

// The values of the next three are their encodings.
enum class Condition : uint8_t {
  None, Equal, NotEqual, Greater, GreaterEqual, Less, LessEqual, Overflow = 8, Unordered = 9,
};

enum class MathFunction : uint8_t {
  None, Inv, Log, Exp, Sqrt, Rsqrt, Sin, Cos,
  Fdiv = 9, Pow, IntDivide /* quotient, then remainder */, IntQuotient, IntRemainder, Invm, Rsqrtm,
};
// clang-format on

enum class ThreadControl : uint8_t { Normal, Atomic, Switch, NoPreempt };

// The fields of `send` and `sends`. The payloads are src[0] and, for `sends`, src[1].
struct Message {
  hw::SharedFunction function = hw::SharedFunction::Null;
  bool end_of_thread = false;
  bool descriptor_in_register = false;           // It is a0.0:ud, and `descriptor` is 0.
  bool extended_descriptor_in_register = false;  // It is a0.N:ud, which then gives the length of src[1].
  uint8_t extended_descriptor_subregister = 0;   // That N.
  uint8_t second_payload_registers = 0;          // The length of src[1].
  uint16_t extended_function_control = 0;        // Bits 31:16 of the extended descriptor.
  uint32_t descriptor = 0;                       // See hw/messages.h.

  constexpr bool operator==(const Message&) const = default;
};

// Three-source instructions before Gen11, and the macros, are Align16 in hardware. The encoder also takes them with
// `align16` false and regions that are scalar or contiguous, and translates. The decoder reports what the bits say:
// a replicated source is <0;1,0>, and any other <4;4,1> with its swizzle. On Gen11 every source has a whole region.
struct Instruction {
  Opcode opcode = Opcode::Illegal;
  uint8_t exec_size = 1;
  uint8_t first_lane = 0;  // The 8 of (8|M8): where its lanes start in the execution mask and the flags.
  bool no_mask = false;    // (W): runs whatever the execution mask.

  Predicate predicate = Predicate::None;
  bool invert_predicate = false;
  Condition condition = Condition::None;
  uint8_t flag = 0;  // Serves the predicate and the condition. 0 to 3 are f0.0, f0.1, f1.0 and f1.1.
  bool saturate = false;
  MathFunction math = MathFunction::None;  // Invm and Rsqrtm always write their early-out to `flag`.

  bool align16 = false;
  bool write_accumulator = false;  // {AccWrEn}
  bool branch_control = false;     // The .b of goto, if and else.
  bool no_dependency_clear = false;
  bool no_dependency_check = false;
  bool no_source_dependency = false;  // {NoSrcDepSet}, on a send from Gen9.
  bool breakpoint = false;
  bool compacted = false;  // Set by the decoder; the encoder ignores it.
  ThreadControl thread_control = ThreadControl::Normal;

  // Bytes from the start of this instruction, on every generation and for `jmpi` too. For `calla`, jip is absolute.
  // Branches leave their operands null, except: the destination of `call`, src[0] of `ret`, and src[0] of a branch
  // whose target is in a register (which holds what the hardware wants: for `jmpi`, a distance from the next one).
  int32_t jip = 0;
  int32_t uip = 0;

  Message message;
  Operand dst = null_destination();
  std::array<Operand, 3> src;

  constexpr bool operator==(const Instruction&) const = default;

  constexpr bool is(OpcodeProperty property) const { return info(opcode).has(property); }
  constexpr bool is_split_send() const { return opcode == Opcode::Sends || opcode == Opcode::Sendsc; }
  constexpr bool is_macro() const { return opcode == Opcode::Madm || math >= MathFunction::Invm; }
  constexpr unsigned size_bytes() const { return compacted ? kCompactInstructionBytes : kInstructionBytes; }
  constexpr unsigned source_count() const {
    if (opcode == Opcode::Math) return math < MathFunction::Fdiv || math == MathFunction::Rsqrtm ? 1 : 2;
    if (is(kHasJip)) return src[0].is_null() ? 0 : 1;
    return info(opcode).sources;
  }
};

}  // namespace cruller::isa
