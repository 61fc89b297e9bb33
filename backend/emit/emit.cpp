#include "backend/emit/emit.h"

#include <algorithm>
#include <string>

#include "abi/compile_error.h"
#include "backend/emit/branches.h"
#include "backend/emit/relays.h"
#include "backend/isa/encoding.h"
#include "backend/mir/uses.h"
#include "backend/regalloc/pressure.h"
#include "base/bits.h"

namespace cruller::emit {
namespace {

using mir::Opcode;
using mir::Type;

// The bits of cr0.0 that keep half, float and double denormals (Mesa 24.3, BRW_CR0_FP*_DENORM_PRESERVE).
constexpr uint32_t kKeepFloatDenormals = 1 << 7;
constexpr uint32_t kKeepDenormals = 1 << 10 | kKeepFloatDenormals | 1 << 6;

// A thread finds its part by a 16-bit multiplication, in registers.
constexpr uint32_t kMaxSharedOutScratchBytes = UINT16_MAX * hw::kRegisterBytes;

bool computes_with_floats(const mir::Instruction& instruction) {
  const bool combines = instruction.opcode == Opcode::Scan || instruction.opcode == Opcode::Reduce;
  return (instruction.is_native() || combines) &&
         (isa::is_float(instruction.type) || isa::is_float(instruction.operands[0].type));
}

void set_denormal_mode(Assembler& assembler) {
  const isa::Operand control = isa::reg(isa::File::Control, 0, 0, Type::UD);
  const auto update = [&](isa::Opcode opcode, isa::Operand bits) {
    assembler.add(opcode, kOneLane, control.with_region(isa::stride(1)), control, bits).thread_control =
        isa::ThreadControl::Switch;
  };
  update(isa::Opcode::Or, isa::immediate(Type::UW, kKeepDenormals));
  if (assembler.function.flushes_denormals) update(isa::Opcode::And, isa::immediate(Type::UD, ~kKeepFloatDenormals));
}

// Local memory is shared out by an index that Haswell does not pass on by itself.
// Source: Mesa 24.3, run_cs() in elk_fs.cpp.
void copy_local_memory_index(Assembler& assembler) {
  assembler.mov(kOneLane, isa::reg(isa::File::State, 0, 2, Type::UW, isa::stride(1)), isa::scalar(0, 1, Type::UW));
}

// Every other flag is read in the block that writes it.
void read_unread_flags(Assembler& assembler) {
  if (!assembler.platform.has(hw::kReadFlagsBeforeEnd)) return;
  std::array<bool, 2> unread{};
  for (const isa::Instruction& instruction : assembler.program) {
    if (instruction.opcode == isa::Opcode::Cmp && !instruction.dst.is_null()) unread[instruction.flag / 2] = true;
  }
  for (const unsigned flag : {0, 1}) {
    if (unread[flag]) assembler.mov(kOneLane, isa::null_destination(), isa::reg(isa::File::Flag, flag, 0, Type::UD));
  }
}

void switch_after_null_compares(Assembler& assembler) {
  for (isa::Instruction& instruction : assembler.program) {
    if (instruction.opcode == isa::Opcode::Cmp && instruction.dst.is_null())
      instruction.thread_control = isa::ThreadControl::Switch;
  }
}

void emit_number(Assembler& assembler, const mir::Instruction& instruction, uint32_t number) {
  emit_arithmetic(assembler,
                  {.opcode = Opcode::Mov, .results = instruction.results, .operands = {mir::Operand::number(number)}});
}

void emit_instruction(Assembler& assembler, const mir::Instruction& instruction) {
  if (instruction.is_native()) return emit_arithmetic(assembler, instruction);
  switch (instruction.opcode) {
    case Opcode::Lane: return emit_lane(assembler, instruction);
    case Opcode::SimdWidth: return emit_number(assembler, instruction, assembler.function.simd_width);
    case Opcode::SpillBytes: return emit_number(assembler, instruction, assembler.function.spill_bytes);
    case Opcode::ScratchBytes: return emit_number(assembler, instruction, assembler.scratch_bytes);
    case Opcode::MulWord: return emit_mul_word(assembler, instruction);
    case Opcode::MulHigh: return emit_mul_high(assembler, instruction);
    case Opcode::Shuffle: return emit_shuffle(assembler, instruction);
    case Opcode::Scan: return emit_scan(assembler, instruction);
    case Opcode::Reduce: return emit_reduce(assembler, instruction);
    case Opcode::Spread: return emit_spread(assembler, instruction);
    case Opcode::Collect: return emit_collect(assembler, instruction);
    case Opcode::Ballot: return emit_ballot(assembler, instruction);
    case Opcode::Pack: return emit_pack(assembler, instruction);
    case Opcode::DwordSteps: return emit_dword_steps(assembler, instruction);
    case Opcode::AddToEach: return emit_add_to_each(assembler, instruction);
    case Opcode::Header: return emit_header(assembler, instruction);
    case Opcode::Send: return emit_send(assembler, instruction);
    case Opcode::Barrier: return emit_barrier(assembler, instruction);
    case Opcode::Await: return emit_await(assembler, instruction);
    case Opcode::Fence: return emit_fence(assembler, instruction);
    case Opcode::Fill: return emit_fill(assembler, instruction);
    case Opcode::Spill:
    case Opcode::MergeSpill: return emit_spill(assembler, instruction);
    case Opcode::End: read_unread_flags(assembler); return emit_end_of_thread(assembler);
    default: return;  // The rest only name a register, or are edges.
  }
}

uint32_t scratch_bytes(const mir::Function& function, const abi::Kernel& kernel, const hw::Platform& platform) {
  const uint64_t bytes = function.spill_bytes + align_up<uint64_t>(kernel.private_bytes, 4) * function.simd_width;
  const uint32_t limit = platform.has_small_scratch_slots() ? kMaxSharedOutScratchBytes : platform.max_scratch_bytes;
  if (bytes > limit) {
    throw abi::CompileError("it needs " + std::to_string(bytes / function.simd_width) +
                            " bytes of private memory for each work-item, and the limit is " +
                            std::to_string(limit / function.simd_width));
  }
  return bytes;
}

}  // namespace

abi::Code emit_code(const mir::Function& function, const abi::Kernel& kernel, const hw::Platform& platform) {
  abi::Code code{.simd_width = function.simd_width,
                 .local_id_dimensions = regalloc::local_id_dimensions(function),
                 .scratch_bytes = scratch_bytes(function, kernel, platform)};
  bool uses_floats = false;
  bool uses_local_memory = false;
  mir::for_each_instruction(function, [&](const mir::Instruction& instruction, mir::BlockIndex) {
    const Opcode opcode = instruction.opcode;
    uses_floats |= computes_with_floats(instruction);
    uses_local_memory |= instruction.message.space == mir::Message::Space::Local;
    code.uses_barrier |= opcode == Opcode::Barrier;
    code.spills += opcode == Opcode::Fill || opcode == Opcode::Spill || opcode == Opcode::MergeSpill;
  });

  Assembler assembler(function, platform, code.scratch_bytes);
  if (uses_floats && platform.has_denormal_control) set_denormal_mode(assembler);
  if (uses_local_memory && platform.has(hw::kLocalMemoryIndexInState)) copy_local_memory_index(assembler);
  const std::unique_ptr<Branches> branches =
      platform.has_goto ? make_goto_branches(assembler) : make_guarded_branches(assembler);
  for (mir::BlockIndex index = 0; index < function.blocks.size(); ++index) {
    const mir::Block& block = function.blocks[index];
    branches->enter(index);
    assembler.lane_addresses.reset();
    for (const mir::Instruction& instruction : block.instructions) emit_instruction(assembler, instruction);
    branches->leave(index);
  }
  assembler.resolve_labels();
  relay_far_jumps(platform.isa, assembler.program);
  if (platform.has(hw::kNullCompareNeedsSwitch)) switch_after_null_compares(assembler);

  code.bytes = isa::encode(platform.isa, assembler.program);
  code.instructions = assembler.program.size();
  const uint32_t peak =
      std::ranges::max(regalloc::pressure(function, regalloc::Occupancy(function), platform, function.simd_width));
  code.registers = std::min(hw::kRegisterCount, 1 + divide_up(peak, hw::kRegisterBytes));
  return code;
}

}  // namespace cruller::emit
