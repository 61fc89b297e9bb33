// Spills and fills, as scratch block messages of one or two registers that ignore the execution mask.
// A uniform value, and a spill that must keep the data of waiting lanes, go through the staging registers.
#include "backend/emit/assembler.h"
#include "backend/regalloc/layout.h"
#include "base/bits.h"
#include "hw/messages.h"
#include "hw/thread_header.h"

namespace cruller::emit {
namespace {

namespace msg = hw::msg;
using mir::Operand;
using mir::Type;
using regalloc::kStagingRegister;

// Registers in the file, and their place in scratch.
struct Chunk {
  unsigned first_register;
  unsigned registers;
  unsigned scratch_register;

  Chunk staged() const { return {kStagingRegister, registers, scratch_register}; }
  Lanes dwords() const { return Lanes::unmasked(8 * registers); }
};

struct Block {
  uint32_t descriptor;
  unsigned header_register;
};

// Where the hardware's slots are too small, the thread finds its own in the scratch surface.
Block block_in_surface(Assembler& assembler, const Chunk& chunk, bool writes) {
  const unsigned header = regalloc::first_staging_register(assembler.platform);
  const isa::Operand offset = isa::scalar(header, 2, Type::UD);
  const auto update = [&](isa::Opcode opcode, isa::Operand a, isa::Operand b) {
    assembler.add(opcode, kOneLane, offset.with_region(isa::stride(1)), a, b);
  };
  assembler.mov(Lanes::unmasked(8), isa::destination(header, 0, Type::UD), isa::immediate(Type::UD, 0));
  update(isa::Opcode::And, isa::scalar(0, hw::kScratchHeaderDword, Type::UD),
         isa::immediate(Type::UD, hw::kThreadIdMask));
  update(isa::Opcode::Mul, offset, isa::immediate(Type::UW, assembler.scratch_bytes / hw::kRegisterBytes));
  update(isa::Opcode::Add, offset, isa::immediate(Type::UD, chunk.scratch_register));
  update(isa::Opcode::Shl, offset, isa::immediate(Type::UD, 1));  // From registers to owords.
  return {msg::kType(writes ? msg::Port0::OwordBlockWrite : msg::Port0::OwordBlockRead) |
              msg::kBlockSize(chunk.registers == 1 ? msg::BlockSize::Owords2 : msg::BlockSize::Owords4) |
              msg::kSurface(assembler.function.scratch_surface),
          header};
}

Block block_of(Assembler& assembler, const Chunk& chunk, bool writes) {
  if (assembler.platform.has_small_scratch_slots()) return block_in_surface(assembler, chunk, writes);
  return {msg::kIsScratch(1) | msg::kScratchWrite(writes) | msg::kScratchDwordChannels(writes) |
              msg::kScratchSize(chunk.registers - 1) | msg::kScratchOffsetRegisters(chunk.scratch_register),
          0};
}

void read(Assembler& assembler, const Chunk& chunk) {
  const Block block = block_of(assembler, chunk, false);
  assembler.send(chunk.dwords(), hw::SharedFunction::DataPort0,
                 block.descriptor | msg::lengths(1, chunk.registers, true), block.header_register,
                 isa::destination(chunk.first_register, 0, Type::UW));
}

void write(Assembler& assembler, const Chunk& chunk) {
  const Block block = block_of(assembler, chunk, true);
  if (assembler.platform.has_split_send) {
    isa::Instruction& send = assembler.send(chunk.dwords(), hw::SharedFunction::DataPort0,
                                            block.descriptor | msg::lengths(1, 0, true), block.header_register);
    Assembler::add_second_payload(send, chunk.first_register, chunk.registers);
    return;
  }
  const auto stage = [&](unsigned to, unsigned from, unsigned registers) {
    if (to != from)
      assembler.mov(Lanes::unmasked(8 * registers), isa::destination(to, 0, Type::UD), isa::source(from, 0, Type::UD));
  };
  const unsigned header = regalloc::first_staging_register(assembler.platform);
  stage(header, block.header_register, 1);
  stage(kStagingRegister, chunk.first_register, chunk.registers);
  assembler.send(chunk.dwords(), hw::SharedFunction::DataPort0,
                 block.descriptor | msg::lengths(1 + chunk.registers, 0, true), header);
}

// Calls visit(chunk, its lanes) for each part of a varying value.
template <typename Visit>
void for_each_chunk(const Assembler& assembler, const Operand& whole, unsigned scratch_register, Visit visit) {
  const unsigned bytes = isa::size_bytes(whole.type);
  Assembler::split(assembler.all_lanes(), assembler.lane_limit(bytes), [&](Lanes lanes) {
    const unsigned registers = divide_up(lanes.count * bytes, hw::kRegisterBytes);
    visit(Chunk{assembler.source(whole, lanes).number, registers, scratch_register}, lanes);
    scratch_register += registers;
  });
}

Operand whole_elements(const Assembler& assembler, mir::Value value) {
  return Operand::of(value, mir::integer_type(assembler.function.values[value].bytes, false));
}

void copy_uniform(Assembler& assembler, const mir::ValueInfo& value, unsigned to_address, unsigned from_address) {
  const unsigned dwords = divide_up(unsigned{value.bytes}, 4U);
  assembler.mov(Lanes::unmasked(dwords), isa::destination(0, 0, Type::UD).advanced(to_address),
                packed(0, Type::UD, dwords).advanced(from_address));
}

constexpr unsigned kStagingAddress = kStagingRegister * hw::kRegisterBytes;

}  // namespace

void emit_fill(Assembler& assembler, const mir::Instruction& instruction) {
  const unsigned slot = instruction.operands[0].bits / hw::kRegisterBytes;
  const mir::ValueInfo& value = assembler.function.values[instruction.result()];
  if (value.uniform) {
    read(assembler, {kStagingRegister, 1, slot});
    copy_uniform(assembler, value, value.location, kStagingAddress);
    return;
  }
  for_each_chunk(assembler, whole_elements(assembler, instruction.result()), slot,
                 [&](const Chunk& chunk, Lanes) { read(assembler, chunk); });
}

void emit_spill(Assembler& assembler, const mir::Instruction& instruction) {
  const unsigned slot = instruction.operands[0].bits / hw::kRegisterBytes;
  const mir::ValueInfo& value = assembler.function.values[instruction.operands[1].value];
  if (value.uniform) {
    copy_uniform(assembler, value, kStagingAddress, value.location);
    write(assembler, {kStagingRegister, 1, slot});
    return;
  }
  const Operand whole = whole_elements(assembler, instruction.operands[1].value);
  for_each_chunk(assembler, whole, slot, [&](const Chunk& chunk, Lanes lanes) {
    if (instruction.opcode == mir::Opcode::Spill) return write(assembler, chunk);
    read(assembler, chunk.staged());
    assembler.copy_bits(lanes, isa::destination(kStagingRegister, 0, whole.type), assembler.source(whole, lanes));
    write(assembler, chunk.staged());
  });
}

}  // namespace cruller::emit
