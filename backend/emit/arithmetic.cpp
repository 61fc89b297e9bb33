// Instructions of the execution unit itself, each repeated until it has covered the thread's lanes.
#include <algorithm>

#include "backend/emit/assembler.h"

namespace cruller::emit {
namespace {

using mir::Opcode;
using mir::Operand;
using mir::Type;

constexpr unsigned kDoublesPerRegister = hw::kRegisterBytes / 8;

bool is_repeated_double(const Assembler& assembler, const Operand& operand) {
  return operand.is_value() && operand.type == Type::DF && assembler.function.values[operand.value].all_lanes;
}

unsigned lane_limit(const Assembler& assembler, const mir::Instruction& instruction) {
  const hw::Platform& platform = assembler.platform;
  unsigned widest = isa::size_bytes(instruction.type);
  unsigned narrowest = widest;
  const auto include = [&](mir::Value index) {
    const mir::ValueInfo& value = assembler.function.values[index];
    if (value.uniform || value.is_flag()) return;
    widest = std::max<unsigned>(widest, value.bytes);
    narrowest = std::min<unsigned>(narrowest, value.bytes);
  };
  include(instruction.results.back());
  for (const Operand& operand : instruction.operands) {
    if (is_repeated_double(assembler, operand)) return kDoublesPerRegister;
    widest = std::max(widest, isa::size_bytes(operand.type));
    if (operand.is_value()) include(operand.value);
  }
  const bool eight = instruction.has(mir::kEightLanes) || (narrowest < widest && !platform.has_wide_regions) ||
                     (instruction.has(mir::kThreeSources) && !platform.has_simd16_three_source) ||
                     (instruction.opcode == Opcode::Insert && platform.has(hw::kNarrowBitFieldInsert)) ||
                     (instruction.results.size() == 2 && platform.has(hw::kSplitWideCompare));
  return eight ? 8 : assembler.lane_limit(widest);
}

Lanes lanes_of(const Assembler& assembler, const mir::Instruction& instruction) {
  const mir::ValueInfo& result = assembler.function.values[instruction.result()];
  // Logic on flags works on all their bits at once.
  if (result.is_flag() && instruction.condition == isa::Condition::None) return kOneLane;
  if (!result.uniform) return assembler.all_lanes();
  if (!result.all_lanes) return kOneLane;
  return Lanes::unmasked(result.is_flag() ? assembler.function.simd_width : kDoublesPerRegister);
}

// A GPU with no half type has two opcodes that treat words as halves.
void convert_halves(isa::Instruction& mov) {
  if (mov.dst.type == Type::HF) {
    mov.opcode = isa::Opcode::F32to16;
    mov.dst.type = Type::W;
  } else if (mov.src[0].type == Type::HF) {
    mov.opcode = isa::Opcode::F16to32;
    mov.src[0].type = Type::W;
  }
}

void emit_part(Assembler& assembler, const mir::Instruction& instruction, Lanes lanes) {
  const mir::Function& function = assembler.function;
  const mir::OpcodeInfo& info = mir::info(instruction.opcode);
  const std::vector<Operand>& operands = instruction.operands;
  const bool has_predicate = operands.size() == 3 && !instruction.has(mir::kThreeSources);

  isa::Instruction& native = assembler.add(info.native, lanes, isa::null_destination(instruction.type));
  native.math = info.math;
  native.saturate = instruction.saturate;
  native.condition = instruction.condition;
  unsigned execution_bytes = 0;
  for (size_t i = 0; i < operands.size() - has_predicate; ++i) {
    native.src[i] = assembler.source(operands[i], lanes);
    if (is_repeated_double(assembler, operands[i])) native.src[i].region = packed(0, Type::DF, lanes.count).region;
    execution_bytes = std::max(execution_bytes, isa::size_bytes(operands[i].type));
  }
  if (has_predicate) assembler.predicate(native, operands[2]);
  if (instruction.condition != isa::Condition::None) native.flag = function.values[instruction.result()].location;
  if (instruction.condition == isa::Condition::None || instruction.results.size() == 2) {
    native.dst = assembler.destination(Operand::of(instruction.results.back(), instruction.type), lanes);
    if (lanes.count == 1)
      native.dst.region = isa::stride(std::max(1U, execution_bytes / isa::size_bytes(instruction.type)));
  }

  switch (instruction.opcode) {
    case Opcode::CmpOr: native.invert_predicate = true; break;
    case Opcode::Min:
    case Opcode::Max: native.condition = selecting_condition(instruction.opcode); break;
    case Opcode::Mad: std::swap(native.src[0], native.src[2]); break;  // The hardware has the addend first.
    default: break;
  }
  if (!assembler.platform.has_fp16) convert_halves(native);
}

}  // namespace

isa::Condition selecting_condition(Opcode opcode) {
  if (opcode == Opcode::Min) return isa::Condition::Less;
  return opcode == Opcode::Max ? isa::Condition::GreaterEqual : isa::Condition::None;
}

void emit_arithmetic(Assembler& assembler, const mir::Instruction& instruction) {
  const mir::Function& function = assembler.function;
  if (function.is_copy(instruction) &&
      function.values[instruction.result()].location == function.values[instruction.operands[0].value].location) {
    return;
  }
  // After lowering, the only 64-bit instruction left is a plain copy.
  const bool lacks_type = isa::size_bytes(instruction.type) == 8 && !assembler.platform.has_int64;
  Assembler::split(lanes_of(assembler, instruction), lane_limit(assembler, instruction), [&](Lanes lanes) {
    if (!lacks_type) return emit_part(assembler, instruction, lanes);
    assembler.copy_bits(lanes, assembler.destination(Operand::of(instruction.result(), instruction.type), lanes),
                        assembler.source(instruction.operands[0], lanes));
  });
}

// `mul` leaves the product with the low word in the accumulator, and `mach` completes it. On Gen7 `mul` takes
// that word from a dword by itself. Source: Mesa 24.3, lower_mulh_inst() in elk_fs.cpp.
void emit_mul_high(Assembler& assembler, const mir::Instruction& instruction) {
  const Operand& a = instruction.operands[0];
  const Operand& b = instruction.operands[1];
  Assembler::split(lanes_of(assembler, instruction), 8, [&](Lanes lanes) {
    const Lanes running =
        assembler.platform.has(hw::kNoSecondQuarterAccumulator) ? Lanes::unmasked(lanes.count) : lanes;
    assembler.add(isa::Opcode::Mul, running, isa::reg(isa::File::Accumulator, 0, 0, instruction.type, isa::stride(1)),
                  assembler.source(a, lanes),
                  assembler.source(assembler.platform.has_wide_regions ? b.as(Type::UW) : b, lanes));
    assembler
        .add(isa::Opcode::Mach, running,
             assembler.destination(Operand::of(instruction.result(), instruction.type), lanes),
             assembler.source(a, lanes), assembler.source(b, lanes))
        .write_accumulator = true;
  });
}

// Adding to the product's upper word in place saves a shift. Source: Mesa 24.3, lower_mul_dword_inst() in elk_fs.cpp.
void emit_mul_word(Assembler& assembler, const mir::Instruction& instruction) {
  const std::vector<Operand>& operands = instruction.operands;
  emit_arithmetic(assembler, {.opcode = Opcode::Mul,
                              .type = instruction.type,
                              .results = instruction.results,
                              .operands = {operands[0], operands[1]}});
  const Operand upper = Operand::of(instruction.result(), Type::UD).as(Type::UW, 2);
  Assembler::split(lanes_of(assembler, instruction), assembler.lane_limit(4), [&](Lanes lanes) {
    assembler.add(isa::Opcode::Add, lanes, assembler.destination(upper, lanes), assembler.source(upper, lanes),
                  assembler.source(operands[2], lanes));
  });
}

// Without wide regions each move writes one register. It need not be masked: there, no qword goes through a phi.
void emit_pack(Assembler& assembler, const mir::Instruction& instruction) {
  const bool is_wide = assembler.platform.has_wide_regions;
  for (unsigned half = 0; half < 2; ++half) {
    const Operand target = Operand::of(instruction.result(), Type::UQ).as(Type::UD, 4 * half);
    Assembler::split(lanes_of(assembler, instruction), assembler.lane_limit(is_wide ? 8 : 16), [&](Lanes lanes) {
      assembler.mov(is_wide ? lanes : Lanes::unmasked(lanes.count), assembler.destination(target, lanes),
                    assembler.source(instruction.operands[half].as(Type::UD), lanes));
    });
  }
}

}  // namespace cruller::emit
