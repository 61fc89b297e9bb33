// Branches. Each channel has its own instruction pointer, and runs while that equals the thread's.
//
// A channel that branches away from the others is parked at its target. It wakes only if the thread arrives there by
// a branch, or finds an `endif`, `while` or `join` there. The thread goes where JIP says and nowhere else, so a wrong
// JIP or a missing `join` strands channels, which the end of the thread reports.
// Source: Ivy Bridge PRM vol4 part3, section 6; for `goto`, IGC's FlowGraph::processGoto.
#include <fmt/core.h>

#include "sim/eu/builder.h"
#include "sim/eu/registers.h"
#include "sim/eu/rules.h"

namespace cruller::sim::eu {
namespace {

using isa::Opcode;

uint32_t& active(Thread& thread) { return thread.mask(Mask::Active); }

void park(Thread& thread, uint32_t channels, const Step* step) {
  if (channels == 0) return;
  active(thread) &= ~channels;
  for (unsigned index = 0; index < thread.parked_count; ++index) {
    if (thread.parked[index].step != step) continue;
    thread.parked[index].channels |= channels;
    return;
  }
  thread.parked[thread.parked_count++] = {step, channels};
}

void wake(Thread& thread, const Step* step) {
  for (unsigned index = 0; index < thread.parked_count; ++index) {
    if (thread.parked[index].step != step) continue;
    active(thread) |= thread.parked[index].channels;
    thread.parked[index] = thread.parked[--thread.parked_count];
    return;
  }
}

const Step* jump(Thread& thread, const Step* from, const Step* to) {
  wake(thread, to);
  if (to > from) return to;
  thread.budget -= static_cast<int32_t>(from->instruction - to->instruction) + 1;
  return thread.budget > 0 ? to : thread.stop(Status::Ready, to);
}

// To the next instruction if any channel is there, or else to JIP.
const Step* go_on(Thread& thread, const Step* step) {
  wake(thread, step + 1);
  return active(thread) != 0 ? step + 1 : jump(thread, step, step + step->targets.jip);
}

// The first step of a branch's own instruction, where channels park.
const Step* start_of(const Thread& thread, const Step* step) { return step - thread.program->target().observed; }

uint32_t covered(const Step& step) { return step.lanes << step.first_channel; }

// The active channels whose predicate holds. A branch of one lane decides for all of them.
uint32_t agreeing(Thread& thread, const Step& step) {
  const uint32_t predicate = predicate_of(thread, step);
  if (step.lanes == 1) return predicate >> step.first_channel & 1 ? active(thread) : 0;
  return active(thread) & predicate & covered(step);
}

// The same, for the branches that must cover every channel.
uint32_t all_agreeing(Thread& thread, const Step& step) {
  if (step.lanes != 1 && (active(thread) & ~covered(step)) != 0) [[unlikely]] {
    thread.current = &step;
    throw Violation(kBranchWidth, fmt::format("channels {:#x} are active, but the branch covers only {:#x}",
                                              active(thread), covered(step)));
  }
  return agreeing(thread, step);
}

const Step* run_if(Thread& thread, const Step* step) {
  park(thread, active(thread) & ~agreeing(thread, *step), step + step->targets.jip);
  return go_on(thread, step);
}

const Step* run_else(Thread& thread, const Step* step) {
  park(thread, active(thread), step + step->targets.uip);
  return go_on(thread, step);
}

const Step* run_join(Thread& thread, const Step* step) {
  wake(thread, start_of(thread, step));
  return active(thread) != 0 ? step + 1 : jump(thread, step, step + step->targets.jip);
}

const Step* run_while(Thread& thread, const Step* step) {
  wake(thread, start_of(thread, step));
  const uint32_t looping = all_agreeing(thread, *step);
  if (looping == 0) return jump(thread, step, step + 1);
  park(thread, active(thread) & ~looping, step + 1);
  return jump(thread, step, step + step->targets.jip);
}

// break, cont, halt, and Gen11's forward goto.
const Step* run_leave(Thread& thread, const Step* step) {
  park(thread, all_agreeing(thread, *step), step + step->targets.uip);
  return go_on(thread, step);
}

const Step* run_goto_unless(Thread& thread, const Step* step) {
  park(thread, active(thread) & ~all_agreeing(thread, *step), step + step->targets.uip);
  return go_on(thread, step);
}

// With branch control, the thread follows the channels that jump.
const Step* run_goto_back(Thread& thread, const Step* step) {
  const uint32_t jumping = all_agreeing(thread, *step);
  if (jumping == 0) return go_on(thread, step);
  park(thread, active(thread) & ~jumping, step + 1);
  return jump(thread, step, step + step->targets.uip);
}

bool is_taken(Thread& thread, const Step& step) {
  return (predicate_of(thread, step) & thread.mask(step.mask)) >> step.first_channel & 1;
}

const Step* run_jmpi(Thread& thread, const Step* step) {
  return is_taken(thread, *step) ? jump(thread, step, step + step->targets.jip) : step + 1;
}

const Step* step_at(Thread& thread, const Step* from, int64_t offset) {
  if (const Step* target = thread.program->step_at(offset)) return target;
  thread.current = from;
  throw Violation(kBranchTarget, fmt::format("no instruction of the kernel starts at offset {}", offset));
}

const Step* run_jmpi_register(Thread& thread, const Step* step) {
  if (!is_taken(thread, *step)) return step + 1;
  const int64_t unit = thread.launch->platform->isa == hw::Isa::Gen7 ? 8 : 1;
  const int64_t next = thread.program->offset_of(step[1]);
  return jump(thread, step, step_at(thread, step, next + unit * thread.read<int32_t>(step->src[0])));
}

const Step* call(Thread& thread, const Step* step, const Step* target) {
  const uint32_t calling =
      step->mask == Mask::All ? (is_taken(thread, *step) ? active(thread) : 0) : all_agreeing(thread, *step);
  if (calling == 0) return step + 1;
  const auto return_address = static_cast<uint32_t>(thread.launch->kernel_offset + thread.program->offset_of(step[1]));
  thread.write(step->dst, std::array<uint32_t, 2>{return_address, thread.call_mask});
  thread.call_mask = calling;
  park(thread, active(thread) & ~calling, step + 1);
  return jump(thread, step, target);
}

const Step* run_call(Thread& thread, const Step* step) { return call(thread, step, step + step->targets.jip); }

const Step* run_call_register(Thread& thread, const Step* step) {
  const int64_t offset = int64_t{thread.program->offset_of(*step)} + thread.read<int32_t>(step->src[0]);
  return call(thread, step, step_at(thread, step, offset));
}

const Step* run_ret(Thread& thread, const Step* step) {
  const uint32_t returning =
      step->mask == Mask::All ? (is_taken(thread, *step) ? active(thread) : 0) : all_agreeing(thread, *step);
  const auto [address, outer_mask] = thread.read<std::array<uint32_t, 2>>(step->src[0]);
  const Step* target = step_at(thread, step, address - static_cast<uint32_t>(thread.launch->kernel_offset));
  park(thread, returning, target);
  thread.call_mask &= ~returning;
  if (thread.call_mask != 0) return jump(thread, step, step + 1);
  thread.call_mask = outer_mask;
  return jump(thread, step, target);
}

Handler handler_of(const isa::Instruction& instruction, const hw::Platform& platform) {
  const bool in_register = !instruction.src[0].is_null();
  switch (instruction.opcode) {
    case Opcode::If:
      if (instruction.branch_control) break;
      return run_if;
    case Opcode::Else: return run_else;
    case Opcode::Endif:
    case Opcode::Join: return run_join;
    case Opcode::While: return run_while;
    case Opcode::Break:
    case Opcode::Cont:
    case Opcode::Halt: return run_leave;
    case Opcode::Goto:
      if (instruction.branch_control) return run_goto_back;
      return platform.isa >= hw::Isa::Gen11 ? run_leave : run_goto_unless;
    case Opcode::Jmpi: return in_register ? run_jmpi_register : run_jmpi;
    case Opcode::Call: return in_register ? run_call_register : run_call;
    case Opcode::Ret: return run_ret;
    default: break;
  }
  throw Violation(kUnsupported, "this kind of branch");
}

}  // namespace

void translate_branch(Program& program, const isa::Instruction& instruction) {
  Step& step = add_masked_step(program, handler_of(instruction, *program.target().platform), instruction);
  if (instruction.dst.is_general()) step.dst = storage_offset(instruction.dst);
  if (!instruction.src[0].is_null()) step.src[0] = storage_offset(instruction.src[0]);
}

}  // namespace cruller::sim::eu
