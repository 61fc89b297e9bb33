// Writes the steps of one instruction, as operations on values that lie in the thread's storage.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "sim/eu/operations.h"
#include "sim/eu/program.h"

namespace cruller::sim::eu {

struct LaneOffsets;

// Contiguous lanes, or one element that stands for all of them.
struct Value {
  isa::Type type = isa::Type::UD;
  uint16_t offset = 0;
  bool is_scalar = false;
  bool is_immediate = false;
  uint64_t bits = 0;  // Of an immediate; a signed one is extended to 64.

  static Value immediate(isa::Type type, uint64_t bits);

  unsigned bytes() const { return isa::size_bytes(type); }
  Value as(isa::Type other) const;
};

// A step with the instruction's lanes, mask and predicate.
Step& add_masked_step(Program& program, Handler handler, const isa::Instruction& instruction);

// Adds the step that evaluates a predicate, if there is one. Returns the mask that enables the instruction's lanes.
Mask add_predicate(Program& program, const isa::Instruction& instruction);

// Where a directly addressed register starts.
uint16_t storage_offset(const isa::Operand& operand);

// From the start of a source to the element of a lane.
unsigned source_lane_bytes(const isa::Instruction& instruction, const isa::Operand& operand, unsigned lane);

class Builder {
 public:
  // For the lanes from `first_lane` on, as many as a step takes. `mask` enables them.
  Builder(Program& program, const isa::Instruction& instruction, unsigned first_lane, Mask mask);

  const isa::Instruction& instruction() const { return instruction_; }
  const hw::Platform& platform() const { return *program_.target().platform; }
  bool must_be_wrong() const { return instruction_.opcode == program_.target().wrong_opcode; }

  // Without its modifiers.
  Value read(const isa::Operand& operand);
  // The value has the operand's type, or is 64 bits wide for the accumulator. Returns where it can be read again.
  Value write(const isa::Operand& operand, Value value);

  // The accumulator that an instruction uses without naming it.
  isa::Operand implicit_accumulator(isa::Type type) const;
  Value read_wide_accumulator(const isa::Operand& operand) const;

  Value apply(const Handlers& handlers, isa::Type result, std::initializer_list<Value> sources);
  Value apply(IntegerOperation operation, std::initializer_list<Value> sources);
  Value apply(FloatOperation operation, std::initializer_list<Value> sources);

  // Integers wrap unless `saturate` is set; from floats they always saturate.
  Value convert(Value value, isa::Type to, bool saturate = false);

  // Sets Mask::Choice, and the instruction's flag if asked to.
  void compare(isa::Condition condition, Value a, Value b, bool writes_flag);
  Value select(Value chosen, Value other);

  // Whether conversions of HF obey its denormal mode.
  void set_arithmetic(bool is_arithmetic) { is_arithmetic_ = is_arithmetic; }
  void restrict_lanes(uint32_t lanes) { lanes_ &= lanes; }

 private:
  Value temporary(isa::Type type);
  Step& add(const Handlers& handlers, unsigned lane_count, std::initializer_list<Value> sources);
  Step& add(Handler handler, unsigned element_bytes);
  void enable(Step& step) const;
  Value copy(Value value, unsigned lane_count);
  Value read_packed(const isa::Operand& operand);
  Value read_region(const isa::Operand& operand, uint16_t base);
  LaneOffsets indirect_offsets(const isa::Operand& operand, bool is_destination) const;
  Value write_contiguous(uint16_t offset, Value value);
  Value write_strided(const isa::Operand& operand, Value value);
  Value convert_integer(Value value, isa::Type to);
  Value clamp(Value value, isa::Type to);

  Program& program_;
  const isa::Instruction& instruction_;
  unsigned first_lane_;
  unsigned lane_count_;
  uint32_t lanes_;
  Mask mask_;
  unsigned temporaries_ = 0;
  bool is_arithmetic_ = false;
  // If the last step fills a temporary with every lane, and so could write a register instead: its element size.
  unsigned movable_bytes_ = 0;
};

}  // namespace cruller::sim::eu
