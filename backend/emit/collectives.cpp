// Operations between the lanes of a thread.
#include "backend/emit/assembler.h"
#include "backend/regalloc/layout.h"

namespace cruller::emit {

using mir::Operand;
using mir::Type;
using regalloc::kBankLanes;

// Starts from a packed immediate, and doubles what it has.
void emit_lane(Assembler& assembler, const mir::Instruction& instruction) {
  const Operand lane = Operand::of(instruction.result(), Type::UW);
  assembler.mov(Lanes::unmasked(8), assembler.destination(lane, {}), isa::immediate(Type::UV, 0x76543210));
  for (unsigned done = 8; done < assembler.function.simd_width; done *= 2) {
    assembler.add(isa::Opcode::Add, Lanes::unmasked(done), assembler.destination(lane, {done, done}),
                  assembler.source(lane, {done, 0}), isa::immediate(Type::UW, done));
  }
}

// The addresses are computed for every lane, since the hardware may read those of lanes that do not run
// (Mesa 24.3, generate_shuffle() in brw_fs_generator.cpp).
void emit_shuffle(Assembler& assembler, const mir::Instruction& instruction) {
  const mir::Function& function = assembler.function;
  const Operand& value = instruction.operands[0];
  const Operand index = instruction.operands[1].as(Type::UW);
  const Operand result = Operand::of(instruction.result(), Type::UD);
  const Lanes whole = function.is_uniform(instruction) ? kOneLane : assembler.all_lanes();
  const bool is_direct = function.is_uniform(value) || index.is_immediate();

  Assembler::split(whole, assembler.platform.has_wide_regions ? kBankLanes : 8, [&](Lanes lanes) {
    if (is_direct) {
      const auto lane = static_cast<unsigned>(index.bits % function.simd_width);
      assembler.mov(lanes, assembler.destination(result, lanes), assembler.source(value, {1, lane}));
      return;
    }
    const mir::ValueInfo& source = function.values[value.value];
    const isa::Operand to_address = isa::reg(isa::File::Address, 0, 0, Type::UW, isa::stride(1));
    const isa::Operand address = to_address.with_region(packed(0, Type::UW, lanes.count).region);
    const auto word = [](unsigned number) { return isa::immediate(Type::UW, number); };
    const Lanes every = Lanes::unmasked(lanes.count);
    assembler.add(isa::Opcode::And, every, to_address, assembler.source(index, lanes),
                  word(std::min(function.simd_width, kBankLanes) - 1));
    assembler.add(isa::Opcode::Shl, every, to_address, address, word(2));
    assembler.add(isa::Opcode::Add, every, to_address, address, word(source.location));
    if (function.simd_width > kBankLanes) {
      const Operand bank = result.as(Type::UW);
      assembler.add(isa::Opcode::And, lanes, assembler.destination(bank, lanes), assembler.source(index, lanes),
                    word(kBankLanes));
      assembler.add(isa::Opcode::Mul, lanes, assembler.destination(bank, lanes), assembler.source(bank, lanes),
                    word(source.upper_offset / kBankLanes));
      assembler.add(isa::Opcode::Add, lanes, to_address, address, assembler.source(bank, lanes));
    }
    const isa::Region rows = lanes.count == 1 ? isa::kScalar : isa::Region{isa::kAddressPerRow, 1, 0};
    assembler.mov(lanes, assembler.destination(result, lanes), isa::indirect(0, 0, Type::UD, rows));
  });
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
