// The machine IR: SSA over scalar values, the same for every SIMD width.
//
// thread    One hardware thread, which runs 8, 16 or 32 work-items.
// lane      One of those work-items. A lane that is not running waits at a later block.
// varying   A value with one element for each lane. Writing it leaves waiting lanes alone.
// uniform   A value that the thread holds once. Writing it ignores which lanes run.
// flag      A boolean, with one bit for each lane.
// join      A block at which lanes may wait.
// web       Values that share a register, so that the phis between them need no code.
//
// Blocks are in the order in which the thread visits them. Every edge leads forward, except the one
// from a loop's last block, its latch, to its header. A latch that branches has the next block as its
// other successor. The last block, and no other, ends the thread.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "backend/mir/opcode.h"
#include "base/index_vector.h"

namespace cruller::mir {

using isa::Condition;
using isa::Type;

enum class Value : uint32_t {};
using BlockIndex = uint32_t;
using LoopIndex = uint32_t;
inline constexpr uint32_t kNone = std::numeric_limits<uint32_t>::max();

struct ValueInfo {
  // The room for one element: 2, 4 or 8, up to a whole register if uniform, and 0 for a flag.
  // A narrower result, such as an 8-bit integer, lies at the start and leaves the rest undefined.
  uint8_t bytes = 0;
  bool uniform = false;
  bool all_lanes = false;     // It is uniform, but repeated: a flag in every lane's bit, a double through a register.
  Value web{};                // The value that stands for its web.
  uint32_t location = kNone;  // Once allocated: its byte address in the register file, or its flag register.
  uint16_t upper_offset = 0;  // At SIMD32: how many bytes above lanes 0-15 it keeps lanes 16-31.

  bool is_flag() const { return bytes == 0; }
};

struct Operand {
  enum class Kind : uint8_t { Undefined, Value, Immediate };

  Kind kind = Kind::Undefined;
  Type type = Type::UD;
  uint8_t offset_bytes = 0;  // Within each element of the value.
  bool negate = false;       // For a flag, its logical opposite.
  bool absolute = false;
  std::optional<uint8_t> lane;  // Every lane reads this lane's element, modulo the SIMD width.
  Value value{};
  uint64_t bits = 0;  // Of an immediate, zero-extended from its type. A flag is 0 or all ones.

  static Operand of(Value value, Type type) { return {.kind = Kind::Value, .type = type, .value = value}; }
  static Operand immediate(Type type, uint64_t bits) {
    return {.kind = Kind::Immediate, .type = type, .bits = isa::immediate(type, bits).immediate};
  }
  static Operand number(uint32_t number) { return immediate(Type::UD, number); }

  bool is_value() const { return kind == Kind::Value; }
  bool is_immediate() const { return kind == Kind::Immediate; }
  bool has_modifier() const { return negate || absolute; }
  // An integer immediate, extended as its type says.
  int64_t integer() const;

  // The same bits read as another type, which starts `offset` bytes in. It must have no modifier.
  Operand as(Type new_type, unsigned offset = 0) const;
  Operand operator-() const;
  Operand operator!() const;  // Of a flag.

  bool operator==(const Operand&) const = default;
};

// What a Send does. Its operands are the payload, with the header first if it has one, and its results the response.
// Each takes at least a dword for each lane. Sends of more lanes than `max_lanes` are repeated.
struct Message {
  enum class Effect : uint8_t {
    None,  // Reads memory that never changes.
    Read,
    Write,
    Ordered,  // Keeps its place among all other messages that are not None.
  };
  enum class Space : uint8_t { Global, Local, Private };  // Messages to different spaces are independent.

  hw::SharedFunction function = hw::SharedFunction::Null;
  Effect effect = Effect::None;
  Space space = Space::Global;
  bool has_header = false;
  bool per_lane = false;      // It runs for each lane even if its operands are uniform.
  bool reads_dwords = false;  // An untyped read whose bounds the hardware checks.
  bool is_block = false;      // It is sent once, unmasked, and a word takes only a word for each lane.
  uint8_t uniform_lanes = 1;  // How many dwords of its registers a uniform message uses; a block's execution size.
  uint8_t max_lanes = 16;     // 8 or 16
  uint8_t first_payload = 0;  // How many operands go in the first payload of a split send. Zero means all.
  // The descriptor without its lengths and header bit: for lanes 0-7 of a sixteen, for 8-15, and for all sixteen.
  std::array<uint32_t, 3> control{};

  bool operator==(const Message&) const = default;
};

struct Instruction {
  Opcode opcode = Opcode::Undefined;
  Type type = Type::UD;  // Of the result, or of what a comparison compares.
  Condition condition = Condition::None;
  bool saturate = false;
  std::vector<Value> results;
  std::vector<Operand> operands;
  Message message;
  // Once allocated, the first register of a Send's first payload, second payload and response.
  std::array<uint8_t, 3> area_registers{};

  bool has(Trait trait) const { return (info(opcode).traits & trait) != 0; }
  bool is_native() const { return info(opcode).native != isa::Opcode::Illegal; }
  bool has_effect() const { return has(kEffect) || message.effect >= Message::Effect::Write; }
  bool writes_waiting_lanes() const { return has(kUnmasked) || message.is_block; }
  Value result() const { return results.front(); }
};

struct Block {
  std::vector<Instruction> instructions;  // Phis first, and a terminator last.
  std::vector<BlockIndex> predecessors;   // The edges that a lane follows.
  std::vector<BlockIndex> successors;
  LoopIndex loop = kNone;  // The innermost.

  // The thread's own edges, which uniformity analysis finds.
  bool is_join = false;
  BlockIndex next_join = kNone;  // The nearest block at which lanes may be waiting while this one runs.

  const Instruction& terminator() const { return instructions.back(); }
  // For a block that branches: the flag that is true for the lanes that go to this successor.
  Operand condition_of_edge(BlockIndex successor) const {
    return successor == successors[0] ? terminator().operands[0] : !terminator().operands[0];
  }
};

struct Loop {
  BlockIndex header = 0;
  BlockIndex latch = 0;
  LoopIndex parent = kNone;
  uint32_t depth = 1;
  bool divergent = false;  // Lanes may leave it in different iterations.

  bool contains(BlockIndex block) const { return header <= block && block <= latch; }
};

struct Function {
  std::vector<Block> blocks;
  std::vector<Loop> loops;  // By header.
  IndexVector<Value, ValueInfo> values;

  uint32_t narrowest_simd = 8;
  uint32_t widest_simd = 32;
  bool flushes_denormals = false;  // Those of float.

  uint32_t simd_width = 0;  // Zero until chosen.
  uint32_t spill_bytes = 0;
  uint32_t scratch_surface = kNone;  // Its place in the binding table, if messages must reach scratch through one.
  uint32_t upper_offset = 0;         // That of every varying value that is not preloaded.

  Value add_value(unsigned bytes, bool uniform = false);
  Value add_value_like(Value model);
  void add_edge(BlockIndex from, BlockIndex to);

  bool is_uniform(const Operand& operand) const { return !operand.is_value() || values[operand.value].uniform; }
  bool is_flag(const Operand& operand) const { return operand.is_value() && values[operand.value].is_flag(); }
  // Whether it runs once for the thread, and not once for each lane.
  bool is_uniform(const Instruction& instruction) const;
  // Whether it is a Mov that changes no bit of a value and no part of its layout.
  bool is_copy(const Instruction& instruction) const;
};

// The room that a value of this type takes. A byte takes a word, since the hardware computes with no less.
constexpr unsigned storage_bytes(Type type) { return isa::size_bytes(type) == 1 ? 2 : isa::size_bytes(type); }

constexpr Type integer_type(unsigned bytes, bool is_signed) {
  switch (bytes) {
    case 1: return is_signed ? Type::B : Type::UB;
    case 2: return is_signed ? Type::W : Type::UW;
    case 8: return is_signed ? Type::Q : Type::UQ;
    default: return is_signed ? Type::D : Type::UD;
  }
}

// The condition that holds of (b, a) when this one holds of (a, b).
Condition swapped(Condition condition);
// The condition that holds of two integers when this one does not.
Condition inverted(Condition condition);

}  // namespace cruller::mir
