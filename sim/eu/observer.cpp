#include "sim/eu/observer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "base/bits.h"
#include "sim/eu/program.h"

namespace cruller::sim::eu {
namespace {

constexpr unsigned kLineBytes = 64;

unsigned issue_cycles(const isa::Instruction& instruction, const isa::Message& message) {
  if (instruction.is(isa::kSend)) {
    return 2 + hw::msg::kPayloadRegisters.get(message.descriptor) + message.second_payload_registers +
           hw::msg::kResponseRegisters.get(message.descriptor);
  }
  unsigned widest = instruction.is(isa::kWrites) ? isa::size_bytes(instruction.dst.type) : 0;
  for (unsigned index = 0; index < instruction.source_count(); ++index) {
    widest = std::max(widest, isa::size_bytes(instruction.src[index].type));
  }
  return std::max(2U, instruction.exec_size * widest / 16) * (instruction.opcode == isa::Opcode::Math ? 2 : 1);
}

}  // namespace

Observer::Observer(const Launch& launch) : launch_(launch) {
  if (launch.scratch_bytes != 0) scratch_ = launch.memory->peek(launch.general_state.base + launch.scratch_offset);
}

Handler Observer::handler() { return then_next<begin_instruction>; }

void Observer::begin_instruction(Thread& thread, const Step& step) {
  Observer& observer = *thread.observer;
  observer.finish_instruction(thread);
  observer.instruction_ = step.instruction;
  observer.active_ = thread.mask(Mask::Active);
  observer.message_ = thread.program->instruction_of(step).message;
}

void Observer::touch(const std::byte* host, unsigned bytes) {
  const auto address = reinterpret_cast<uintptr_t>(host);
  if (address - reinterpret_cast<uintptr_t>(scratch_.host) < scratch_.size) counters_.scratch_bytes += bytes;
  for (uintptr_t line = address / kLineBytes; line <= (address + bytes - 1) / kLineBytes; ++line) {
    if (std::find(lines_.rbegin(), lines_.rend(), line) == lines_.rend()) lines_.push_back(line);
  }
}

void Observer::finish_instruction(Thread& thread) {
  if (!instruction_) return;
  if (launch_.options.traced_thread == thread.number) trace(thread);
  const isa::Instruction& instruction = thread.program->instructions()[*instruction_].instruction;
  ++counters_.instructions;
  counters_.messages += instruction.is(isa::kSend);
  counters_.issue_cycles += issue_cycles(instruction, message_);
  counters_.memory_lines += lines_.size() + other_lines_;
  instruction_.reset();
  lines_.clear();
  other_lines_ = 0;
}

// The instruction under its execution mask, then the registers that it wrote.
void Observer::trace(Thread& thread) const {
  const isa::Instruction& instruction = thread.program->instructions()[*instruction_].instruction;
  const isa::Operand& dst = instruction.dst;
  std::string text = fmt::format("{:08x} {}\n", active_, thread.program->describe(*instruction_));
  if (dst.is_general() && !dst.indirect) {
    const unsigned reach = ((instruction.exec_size - 1) * dst.region.horizontal + 1) * isa::size_bytes(dst.type);
    const unsigned count = instruction.is(isa::kSend) ? hw::msg::kResponseRegisters.get(message_.descriptor)
                                                      : divide_up(dst.offset_bytes + reach, hw::kRegisterBytes);
    for (unsigned number = dst.number; number < std::min(dst.number + count, hw::kRegisterCount); ++number) {
      text += fmt::format("{:>13}", fmt::format("r{}", number));
      for (const uint32_t dword : thread.read<std::array<uint32_t, 8>>(number * hw::kRegisterBytes)) {
        text += fmt::format(" {:08x}", dword);
      }
      text += '\n';
    }
  }
  if (instruction.condition != isa::Condition::None || instruction.is_macro() || dst.file == isa::File::Flag) {
    const auto flags = thread.read<std::array<uint32_t, 2>>(storage::kFlags);
    text += fmt::format("{:>13} {:08x}  f1 {:08x}\n", "f0", flags[0], flags[1]);
  }
  std::fputs(text.c_str(), stderr);
}

}  // namespace cruller::sim::eu
