#include "sim/eu/program.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "backend/isa/disassemble.h"
#include "backend/isa/encoding.h"
#include "sim/eu/observer.h"
#include "sim/eu/rules.h"
#include "sim/eu/thread.h"
#include "sim/rules/instruction_rules.h"

namespace cruller::sim::eu {
namespace {

using isa::Opcode;

constexpr size_t kCachedInstructions = 1 << 20;

// A handler calls the next one. Unoptimised builds keep those frames, so every so often a step returns instead.
constexpr unsigned kInstructionsBetweenReturns = 128;

const Step* return_to_loop(Thread&, const Step* step) { return step + 1; }

const Step* run_illegal(Thread& thread, const Step* step) {
  thread.current = step;
  throw Violation(kIllegalInstruction, "the thread runs into bytes that are no instruction");
}

bool falls_through(const isa::Instruction& instruction) {
  if (instruction.opcode == Opcode::Illegal || instruction.message.end_of_thread) return false;
  const bool leaves = instruction.opcode == Opcode::Jmpi || instruction.opcode == Opcode::Ret;
  return !leaves || instruction.predicate != isa::Predicate::None;
}

bool host_has_avx2() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
}

}  // namespace

Program::Program(const Target& target, std::span<const uint8_t> code) : target_(target) {
  check_program(*target.platform, code);
  decode(code);
  steps_.reserve(instructions_.size() * 2);
  std::vector<size_t> branches;
  try {
    for (translating_ = 0; translating_ < instructions_.size(); ++translating_) {
      Located& located = instructions_[translating_];
      located.first_step = static_cast<uint32_t>(steps_.size());
      translate(located.instruction);
      if (located.instruction.is(isa::kHasJip) && located.instruction.src[0].is_null())
        branches.push_back(steps_.size() - 1);
    }
    for (const size_t branch : branches) {
      translating_ = steps_[branch].instruction;
      link(steps_[branch]);
    }
  } catch (Violation& violation) {
    violation.add_context("instruction", describe(translating_));
    throw;
  }
}

// Nothing gives a kernel's length, so this goes on while any instruction so far can lead further.
void Program::decode(std::span<const uint8_t> code) {
  int64_t furthest = 0;
  bool has_jump_table = false;
  size_t offset = 0;
  for (bool goes_on = true; goes_on;) {
    isa::Instruction instruction;
    try {
      if (offset < code.size()) instruction = isa::decode(target_.platform->isa, code.subspan(offset));
    } catch (const isa::EncodingError& error) {
      throw Violation(kIllegalInstruction, fmt::format("at offset {}: {}", offset, error.what()));
    }
    instructions_.push_back({instruction, static_cast<uint32_t>(offset)});
    if (instruction.is(isa::kHasJip)) {
      furthest = std::max(furthest, static_cast<int64_t>(offset) + std::max(instruction.jip, instruction.uip));
      has_jump_table = has_jump_table || !instruction.src[0].is_null();
    }
    offset = std::min(offset + instruction.size_bytes(), code.size());
    const bool may_be_in_table = has_jump_table && instruction.opcode == Opcode::Jmpi;
    goes_on = falls_through(instruction) || may_be_in_table ||
              (furthest >= static_cast<int64_t>(offset) && offset < code.size());
  }
  code_.assign(code.begin(), code.begin() + static_cast<ptrdiff_t>(offset));
  // So that every instruction has one after it.
  instructions_.push_back({{}, static_cast<uint32_t>(offset)});
}

void Program::translate(const isa::Instruction& instruction) {
  if (target_.observed) {
    add_step(Observer::handler());
    costs_.push_back(timing::cost_of(instruction));
  }
  if (instruction.opcode == Opcode::Illegal) {
    add_step(run_illegal);
    return;
  }
  if (instruction.is(isa::kBranch)) return translate_branch(*this, instruction);
  if (instruction.is(isa::kSend)) {
    translate_send(*this, instruction);
  } else if (instruction.opcode == Opcode::Wait) {
    translate_wait(*this, instruction);
  } else if (instruction.opcode != Opcode::Nop) {
    translate_arithmetic(*this, instruction);
  }
  const bool has_no_step = steps_.size() == instructions_[translating_].first_step;
  if (has_no_step || translating_ % kInstructionsBetweenReturns == kInstructionsBetweenReturns - 1) {
    add_step(return_to_loop);
  }
}

void Program::link(Step& step) {
  const Located& branch = instructions_[step.instruction];
  const isa::Instruction& instruction = branch.instruction;
  const auto target = [&](int32_t distance) {
    const Located* found = find(int64_t{branch.offset} + distance);
    if (found == nullptr)
      throw Violation(kBranchTarget, fmt::format("no instruction starts {} bytes from here", distance));
    return found;
  };
  const Located* jip = target(instruction.jip);
  // An `else` parks its channels at the `endif`, which before Gen8 only JIP names.
  const bool has_uip =
      instruction.is(isa::kHasUip) && (instruction.opcode != Opcode::Else || instruction.branch_control);
  const Located* uip = has_uip ? target(instruction.uip) : jip;
  if (instruction.opcode == Opcode::Break || instruction.opcode == Opcode::Cont) {
    if (uip->instruction.opcode != Opcode::While) throw Violation(kBranchTarget, "UIP is not the loop's `while`");
    if (instruction.opcode == Opcode::Break) ++uip;
  }
  if (instruction.opcode == Opcode::Goto) {
    const Located* parks_at = instruction.branch_control ? &branch + 1 : uip;
    if (parks_at->instruction.opcode != Opcode::Join) {
      throw Violation(kMissingJoin,
                      fmt::format("channels would wait at offset {}, which is no `join`", parks_at->offset));
    }
  }
  const auto distance = [&](const Located* to) { return static_cast<int32_t>(steps_.data() + to->first_step - &step); };
  step.targets = {distance(jip), distance(uip)};
}

Step& Program::add_step(Handler handler) {
  Step& step = steps_.emplace_back();
  step.run = handler;
  step.instruction = translating_;
  return step;
}

const Program::Located* Program::find(int64_t offset) const {
  const auto found =
      std::ranges::lower_bound(instructions_, offset, {}, [](const Located& l) { return int64_t{l.offset}; });
  return found != instructions_.end() && found->offset == offset ? &*found : nullptr;
}

const Step* Program::step_at(int64_t offset) const {
  const Located* found = find(offset);
  return found != nullptr ? &steps_[found->first_step] : nullptr;
}

// MEDIA_VFE_STATE cannot say "no scratch", but drivers that keep private arrays there never give it offset 0.
Span Program::scratch(const Launch& launch) const {
  const bool is_used = has_scratch_messages_ || (has_stateless_messages_ && launch.scratch_offset != 0);
  return is_used ? launch.memory->peek(launch.general_state.base + launch.scratch_offset) : Span{};
}

std::string Program::describe(uint32_t instruction) const {
  const Located& located = instructions_[instruction];
  return fmt::format("L{}: {}", located.offset,
                     isa::to_string(target_.platform->isa, located.instruction, located.offset));
}

std::shared_ptr<const Program> Program::of(const Launch& launch) {
  struct Cache {
    std::mutex mutex;
    std::unordered_map<uint64_t, std::shared_ptr<const Program>> by_address;
    size_t instructions = 0;
  };
  // Never destroyed: a launch may run while the process exits.
  static Cache& cache = *new Cache;

  const uint64_t address = launch.instructions.base + launch.kernel_offset;
  const Span object = launch.memory->peek(address);
  if (object.empty()) launch.memory->object_at(address, Access::Instruction);
  const std::span code(reinterpret_cast<const uint8_t*>(object.at(address)), object.address + object.size - address);
  const Target target{.platform = launch.platform,
                      .use_avx2 = !launch.options.portable && host_has_avx2(),
                      .observed = launch.wants_stats || launch.options.traced_thread.has_value(),
                      .wrong_opcode = launch.options.wrong_opcode};

  const std::lock_guard lock(cache.mutex);
  if (cache.instructions > kCachedInstructions) {
    cache.by_address.clear();
    cache.instructions = 0;
  }
  std::shared_ptr<const Program>& program = cache.by_address[address];
  const bool is_current = program && program->target_ == target && program->code_.size() <= code.size() &&
                          std::memcmp(program->code_.data(), code.data(), program->code_.size()) == 0;
  if (!is_current) {
    program = std::make_shared<const Program>(target, code);
    cache.instructions += program->instructions_.size();
  }
  launch.memory->range(address, program->code_.size(), Access::Instruction);
  return program;
}

}  // namespace cruller::sim::eu
