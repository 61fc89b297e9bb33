#include "sim/eu/observer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "base/bits.h"
#include "sim/eu/lanes.h"
#include "sim/eu/program.h"

namespace cruller::sim::eu {
namespace {

constexpr unsigned kLineBytes = 64;

}  // namespace

Handler Observer::handler() { return then_next<begin_instruction>; }

void Observer::begin_instruction(Thread& thread, const Step& step) {
  Observer& observer = *thread.observer;
  observer.finish_instruction(thread);
  observer.instruction_ = step.instruction;
  observer.active_ = thread.mask(Mask::Active);
}

// Addresses mostly rise with the lane, and then there is nothing to search.
inline void Observer::add_lines(uintptr_t first, uintptr_t last) {
  for (uintptr_t line = first; line <= last; ++line) {
    if (line == highest_line_ || (line < highest_line_ && std::ranges::find(lines_, line) != lines_.end())) continue;
    lines_.push_back(line);
    highest_line_ = std::max(highest_line_, line);
  }
}

void Observer::touch(const std::byte* host, unsigned bytes) {
  const auto address = reinterpret_cast<uintptr_t>(host);
  if (is_scratch(address)) counters_.scratch_bytes += bytes;
  add_lines(address / kLineBytes, (address + bytes - 1) / kLineBytes);
}

void Observer::touch_lanes(const std::byte* window, const Offsets& offsets, uint32_t lanes, unsigned bytes) {
  const auto base = reinterpret_cast<uintptr_t>(window);
  const uint32_t first = offsets[std::countr_zero(lanes)];
  if (is_scratch(base + first)) counters_.scratch_bytes += std::popcount(lanes) * bytes;
  const uintptr_t line = (base + first) / kLineBytes;
  const auto line_start = static_cast<uint32_t>(line * kLineBytes - base);
  uint32_t elsewhere = 0;
  for (unsigned lane = 0; lane < kStepLanes; ++lane) {
    elsewhere |= static_cast<uint32_t>(offsets[lane] - line_start > kLineBytes - bytes) << lane;
  }
  add_lines(line, line);
  for_each_lane(lanes & elsewhere, [&](unsigned lane) {
    add_lines((base + offsets[lane]) / kLineBytes, (base + offsets[lane] + bytes - 1) / kLineBytes);
  });
}

void Observer::finish_instruction(Thread& thread) {
  if (!instruction_) return;
  if (launch_.options.traced_thread == thread.number) trace(thread);
  const isa::Instruction& instruction = thread.program->instructions()[*instruction_].instruction;
  ++counters_.instructions;
  counters_.messages += instruction.is(isa::kSend);
  const auto lines = static_cast<uint32_t>(lines_.size()) + other_lines_;
  counters_.memory_lines += lines;
  if (message_) {
    isa::Instruction resolved = instruction;
    resolved.message = *message_;
    thread.timing->step(timing::cost_of(resolved), lines);
  } else {
    thread.timing->step(thread.program->cost_of(*instruction_), lines);
  }
  message_.reset();
  instruction_.reset();
  lines_.clear();
  highest_line_ = 0;
  other_lines_ = 0;
}

void Observer::finish_group(std::span<timing::ThreadClock> clocks) {
  for (timing::ThreadClock& clock : clocks) clock_.end_thread(clock);
  clock_.end_group();
  counters_.threads += clocks.size();
}

void Observer::merge(const Observer& other) {
  counters_.threads += other.counters_.threads;
  counters_.instructions += other.counters_.instructions;
  counters_.messages += other.counters_.messages;
  counters_.memory_lines += other.counters_.memory_lines;
  counters_.scratch_bytes += other.counters_.scratch_bytes;
  clock_.merge(other.clock_);
}

Counters Observer::counters() const {
  Counters counters = counters_;
  counters.issue_cycles = clock_.issue_cycles();
  counters.modelled_cycles = clock_.modelled_cycles(launch_.topology, launch_.local_memory_bytes);
  return counters;
}

// The instruction under its execution mask, then the registers that it wrote.
void Observer::trace(Thread& thread) const {
  const isa::Instruction& instruction = thread.program->instructions()[*instruction_].instruction;
  const isa::Operand& dst = instruction.dst;
  std::string text = fmt::format("{:08x} {}\n", active_, thread.program->describe(*instruction_));
  if (dst.is_general() && !dst.indirect) {
    const unsigned reach = ((instruction.exec_size - 1) * dst.region.horizontal + 1) * isa::size_bytes(dst.type);
    const unsigned count = instruction.is(isa::kSend)
                               ? hw::msg::kResponseRegisters.get(message_.value_or(instruction.message).descriptor)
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
