// Operations between the lanes of a thread.
#include <bit>

#include "backend/emit/assembler.h"
#include "backend/regalloc/layout.h"

namespace cruller::emit {

using mir::Operand;
using mir::Type;
using regalloc::kBankLanes;

namespace {

// An indirect operand adds this much at most to its address.
constexpr int kMaxAddressOffset = 511;

// The elements of a shuffled vector usually lie close together, and then share their addresses.
std::optional<int> distance_from_addresses(const Assembler& assembler, mir::Value value, const Operand& index,
                                           Lanes lanes) {
  const std::optional<Assembler::LaneAddresses>& known = assembler.lane_addresses;
  if (!known || known->index != index || known->first_lane != lanes.first || known->lanes != lanes.count)
    return std::nullopt;
  const mir::ValueInfo& from = assembler.function.values[known->source];
  const mir::ValueInfo& to = assembler.function.values[value];
  const int distance = static_cast<int>(to.location) - static_cast<int>(from.location);
  const bool is_alike = to.bytes == from.bytes && to.upper_offset == from.upper_offset;
  return is_alike && distance >= 0 && distance <= kMaxAddressOffset ? std::optional(distance) : std::nullopt;
}

// They are computed for every lane, since the hardware may read those of lanes that do not run
// (Mesa 24.3, generate_shuffle() in brw_fs_generator.cpp).
void compute_addresses(Assembler& assembler, mir::Value value, const Operand& index, Lanes lanes,
                       const Operand& spare) {
  const unsigned width = assembler.function.simd_width;
  const mir::ValueInfo& source = assembler.function.values[value];
  const isa::Operand to_address = isa::reg(isa::File::Address, 0, 0, Type::UW, isa::stride(1));
  const isa::Operand address = to_address.with_region(packed(0, Type::UW, lanes.count).region);
  const auto word = [](unsigned number) { return isa::immediate(Type::UW, number); };
  const Lanes every = Lanes::unmasked(lanes.count);
  assembler.add(isa::Opcode::And, every, to_address, assembler.source(index, lanes),
                word(std::min(width, kBankLanes) - 1));
  assembler.add(isa::Opcode::Shl, every, to_address, address, word(std::countr_zero(source.bytes)));
  assembler.add(isa::Opcode::Add, every, to_address, address, word(source.location));
  if (width > kBankLanes) {
    assembler.add(isa::Opcode::And, lanes, assembler.destination(spare, lanes), assembler.source(index, lanes),
                  word(kBankLanes));
    assembler.add(isa::Opcode::Mul, lanes, assembler.destination(spare, lanes), assembler.source(spare, lanes),
                  word(source.upper_offset / kBankLanes));
    assembler.add(isa::Opcode::Add, lanes, to_address, address, assembler.source(spare, lanes));
  }
  assembler.lane_addresses = {index, lanes.first, lanes.count, value};
}

// Works on the result of a Scan or Reduce in place, whichever lanes run.
class LaneCombiner {
 public:
  LaneCombiner(Assembler& assembler, const mir::Instruction& instruction)
      : assembler_(assembler),
        result_(Operand::of(instruction.result(), instruction.type)),
        operation_(static_cast<mir::Opcode>(instruction.operands[1].bits)) {}

  // The bits are copied, so that no NaN or denormal changes.
  void fill(const Operand& source, bool masked) {
    Assembler::split(assembler_.all_lanes(), kBankLanes, [&](Lanes lanes) {
      assembler_.mov(masked ? lanes : Lanes::unmasked(lanes.count), assembler_.destination(result_.as(Type::UD), lanes),
                     assembler_.source(source.as(Type::UD), lanes));
    });
  }

  // For each i below `count`, takes lane `from + i * from_stride` into lane `to + i * to_stride`.
  void combine(unsigned count, unsigned to, unsigned to_stride, unsigned from, unsigned from_stride) {
    const auto region = [&](unsigned first, unsigned stride) {
      const isa::Operand run = assembler_.source(result_, {stride == 0 ? 1 : count, first});
      return stride > 1 ? run.with_region({static_cast<uint8_t>(stride), 1, 0}) : run;
    };
    const isa::Operand own = region(to, to_stride);
    isa::Instruction& native = assembler_.add(mir::info(operation_).native, Lanes::unmasked(count),
                                              own.with_region(isa::stride(to_stride)), own, region(from, from_stride));
    native.condition = selecting_condition(operation_);
  }

 private:
  Assembler& assembler_;
  Operand result_;
  mir::Opcode operation_;
};

Lanes run_at(const mir::Instruction& instruction, size_t operand) {
  return {.count = static_cast<unsigned>(instruction.operands[operand + 1].bits),
          .first = static_cast<unsigned>(instruction.operands[operand].bits)};
}

}  // namespace

// Starts from a packed immediate, and doubles what it has.
void emit_lane(Assembler& assembler, const mir::Instruction& instruction) {
  const Operand lane = Operand::of(instruction.result(), Type::UW);
  assembler.mov(Lanes::unmasked(8), assembler.destination(lane, {}), isa::immediate(Type::UV, 0x76543210));
  for (unsigned done = 8; done < assembler.function.simd_width; done *= 2) {
    assembler.add(isa::Opcode::Add, Lanes::unmasked(done), assembler.destination(lane, {done, done}),
                  assembler.source(lane, {done, 0}), isa::immediate(Type::UW, done));
  }
}

void emit_shuffle(Assembler& assembler, const mir::Instruction& instruction) {
  const mir::Function& function = assembler.function;
  const Type type = mir::integer_type(isa::size_bytes(instruction.type), false);
  const Operand value = instruction.operands[0].as(type);
  const Operand index = instruction.operands[1].as(Type::UW);
  const Operand result = Operand::of(instruction.result(), type);
  const Lanes whole = function.is_uniform(instruction) ? kOneLane : assembler.all_lanes();

  Assembler::split(whole, assembler.platform.has_wide_regions ? kBankLanes : 8, [&](Lanes lanes) {
    if (function.is_uniform(value) || index.is_immediate()) {
      const auto lane = static_cast<unsigned>(index.bits % function.simd_width);
      assembler.mov(lanes, assembler.destination(result, lanes), assembler.source(value, {1, lane}));
      return;
    }
    const std::optional<int> distance = distance_from_addresses(assembler, value.value, index, lanes);
    if (!distance) compute_addresses(assembler, value.value, index, lanes, result.as(Type::UW));
    const isa::Region rows = lanes.count == 1 ? isa::kScalar : isa::Region{isa::kAddressPerRow, 1, 0};
    assembler.mov(lanes, assembler.destination(result, lanes), isa::indirect(0, distance.value_or(0), type, rows));
  });
}

// Sklansky's scan: within pairs, then fours, and so on, the upper half takes in the last lane of the lower.
void emit_scan(Assembler& assembler, const mir::Instruction& instruction) {
  const unsigned width = assembler.function.simd_width;
  LaneCombiner lanes(assembler, instruction);
  lanes.fill(instruction.operands[0], true);
  for (unsigned first = 0; first < width; first += 8) lanes.combine(4, first + 1, 2, first, 2);
  for (const unsigned upper : {2, 3}) {
    for (unsigned first = 0; first < width; first += 8) lanes.combine(2, first + upper, 4, first + 1, 4);
  }
  for (unsigned half = 4; half < width; half *= 2) {
    for (unsigned first = half; first < width; first += 2 * half) lanes.combine(half, first, 1, first - 1, 0);
  }
}

void emit_reduce(Assembler& assembler, const mir::Instruction& instruction) {
  LaneCombiner lanes(assembler, instruction);
  lanes.fill(instruction.operands[2], false);
  lanes.fill(instruction.operands[0], true);
  for (unsigned half = assembler.function.simd_width / 2; half != 0; half /= 2) lanes.combine(half, 0, 1, half, 1);
}

void emit_spread(Assembler& assembler, const mir::Instruction& instruction) {
  const Operand result = Operand::of(instruction.result(), instruction.type);
  for (size_t i = 0; i < instruction.operands.size(); i += 3) {
    const Lanes lanes = run_at(instruction, i);
    const Operand& start = instruction.operands[i + 2];
    assembler.copy_bits(Lanes::unmasked(lanes.count), assembler.destination(result, lanes),
                        assembler.source(start, kOneLane).with_region(packed(0, start.type, lanes.count).region));
  }
}

void emit_collect(Assembler& assembler, const mir::Instruction& instruction) {
  for (size_t i = 0; i < instruction.operands.size(); i += 4) {
    Lanes lanes = run_at(instruction, i);
    Operand value = instruction.operands[i + 2];
    // There are no byte immediates.
    if (value.is_immediate() && value.type == Type::UB) {
      value = Operand::immediate(Type::UW, value.bits * 0x101);
      lanes.count /= 2;
    }
    const Operand start = Operand::of(instruction.result(), Type::UD).as(value.type, instruction.operands[i + 3].bits);
    assembler.copy_bits(Lanes::unmasked(lanes.count), assembler.destination(start, kOneLane),
                        assembler.source(value, lanes));
  }
}

void emit_ballot(Assembler& assembler, const mir::Instruction& instruction) {
  const unsigned flag = assembler.function.values[instruction.results[0]].location;
  assembler.clear_flag(flag);
  Assembler::split(assembler.all_lanes(), kBankLanes, [&](Lanes lanes) {
    assembler.compare(lanes, isa::Condition::NotEqual, flag, assembler.source(instruction.operands[0], lanes),
                      isa::immediate(Type::D, 0));
  });
  assembler.mov(kOneLane, assembler.destination(Operand::of(instruction.results[1], Type::UD), kOneLane),
                assembler.flag_register(flag));
}

}  // namespace cruller::emit
