// Instructions of the execution unit itself, each repeated until it has covered the thread's lanes.
#include <algorithm>

#include "backend/emit/assembler.h"

namespace cruller::emit {
namespace {

using mir::Opcode;
using mir::Operand;
using mir::Type;

unsigned lane_limit(const Assembler& assembler, const mir::Instruction& instruction) {
  unsigned widest = isa::size_bytes(instruction.type);
  const auto include = [&](mir::Value index) {
    const mir::ValueInfo& value = assembler.function.values[index];
    if (!value.uniform) widest = std::max<unsigned>(widest, value.bytes);
  };
  include(instruction.result());
  for (const Operand& operand : instruction.operands) {
    widest = std::max(widest, isa::size_bytes(operand.type));
    if (operand.is_value()) include(operand.value);
  }
  // Mixed precision with a float result is SIMD8 only (Mesa 24.3, brw_eu_validate.c).
  const bool mixes_floats = instruction.type == Type::F && instruction.operands[0].type == Type::HF;
  return instruction.has(mir::kEightLanes) || mixes_floats ? 8 : assembler.lane_limit(widest);
}

Lanes lanes_of(const Assembler& assembler, const mir::Instruction& instruction) {
  const mir::ValueInfo& result = assembler.function.values[instruction.result()];
  // Logic on flags works on all their bits at once.
  if (result.is_flag() && instruction.condition == isa::Condition::None) return kOneLane;
  if (!result.uniform) return assembler.all_lanes();
  return result.all_lanes ? Lanes::unmasked(assembler.function.simd_width) : kOneLane;
}

void emit_part(Assembler& assembler, const mir::Instruction& instruction, Lanes lanes) {
  const mir::OpcodeInfo& info = mir::info(instruction.opcode);
  const std::vector<Operand>& operands = instruction.operands;
  const bool compares = info.native == isa::Opcode::Cmp;
  const bool has_predicate = operands.size() == 3 && instruction.opcode != Opcode::Mad;

  isa::Instruction& native = assembler.add(info.native, lanes);
  native.math = info.math;
  native.saturate = instruction.saturate;
  unsigned execution_bytes = 0;
  for (size_t i = 0; i < operands.size() - has_predicate; ++i) {
    native.src[i] = assembler.source(operands[i], lanes);
    execution_bytes = std::max(execution_bytes, isa::size_bytes(operands[i].type));
  }
  if (has_predicate) assembler.predicate(native, operands[2]);

  if (compares) {
    native.dst = isa::null_destination(instruction.type);
    native.condition = instruction.condition;
    native.flag = assembler.function.values[instruction.result()].location;
    if (instruction.opcode == Opcode::CmpOr) native.invert_predicate = true;
    return;
  }
  native.dst = assembler.destination(Operand::of(instruction.result(), instruction.type), lanes);
  if (lanes.count == 1)
    native.dst.region = isa::stride(std::max(1U, execution_bytes / isa::size_bytes(instruction.type)));
  if (instruction.opcode == Opcode::Min) native.condition = isa::Condition::Less;
  if (instruction.opcode == Opcode::Max) native.condition = isa::Condition::GreaterEqual;
  // The hardware has the addend first.
  if (instruction.opcode == Opcode::Mad) std::swap(native.src[0], native.src[2]);
}

}  // namespace

void emit_arithmetic(Assembler& assembler, const mir::Instruction& instruction) {
  const mir::Function& function = assembler.function;
  if (function.is_copy(instruction) &&
      function.values[instruction.result()].location == function.values[instruction.operands[0].value].location) {
    return;
  }
  Assembler::split(lanes_of(assembler, instruction), lane_limit(assembler, instruction),
                   [&](Lanes lanes) { emit_part(assembler, instruction, lanes); });
}

void emit_pack(Assembler& assembler, const mir::Instruction& instruction) {
  for (unsigned half = 0; half < 2; ++half) {
    const Operand target = Operand::of(instruction.result(), Type::UQ).as(Type::UD, 4 * half);
    Assembler::split(lanes_of(assembler, instruction), assembler.lane_limit(8), [&](Lanes lanes) {
      assembler.mov(lanes, assembler.destination(target, lanes),
                    assembler.source(instruction.operands[half].as(Type::UD), lanes));
    });
  }
}

// Starts from a packed immediate, and doubles what it has.
void emit_lane(Assembler& assembler, const mir::Instruction& instruction) {
  const Operand lane = Operand::of(instruction.result(), Type::UW);
  assembler.mov(Lanes::unmasked(8), assembler.destination(lane, {}), isa::immediate(Type::UV, 0x76543210));
  for (unsigned done = 8; done < assembler.function.simd_width; done *= 2) {
    assembler.add(isa::Opcode::Add, Lanes::unmasked(done), assembler.destination(lane, {done, done}),
                  assembler.source(lane, {done, 0}), isa::immediate(Type::UW, done));
  }
}

}  // namespace cruller::emit
