// Translates `send` and `wait`, and runs the messages that move no data: barriers, fences and the end of the thread.
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <utility>

#include "base/bits.h"
#include "sim/eu/builder.h"
#include "sim/eu/message.h"
#include "sim/eu/observer.h"
#include "sim/eu/ports.h"
#include "sim/eu/registers.h"
#include "sim/eu/rules.h"

namespace cruller::sim::eu {
namespace {

using Kind = Send::Kind;

void join_payload(Thread& thread, const Step& step) {
  const auto [first, second] = send_of(step).payloads;
  std::memmove(thread.storage + storage::kTemporaries, thread.storage + first.offset, first.bytes);
  std::memmove(thread.storage + storage::kTemporaries + first.bytes, thread.storage + second.offset, second.bytes);
}

// Haswell takes the place of a group's local memory from sr0, where the kernel has to put it.
void check_local_memory_index(Thread& thread, const Step& step) {
  thread.current = &step;
  const uint32_t index = thread.read<uint32_t>(storage::kState + 4) >> 8 & 0xf;
  if (index == thread.local_memory) return;
  throw Violation(kLocalMemoryIndex,
                  fmt::format("sr0.1[11:8] is {}, and r0.0[27:24] was {}", index, thread.local_memory));
}

void send_image(Thread& thread, const Step& step) {
  thread.current = &step;
  const Send& send = send_of(step);
  const auto dwords = [&](unsigned offset, unsigned bytes) {
    return std::span(reinterpret_cast<uint32_t*>(thread.storage + offset), bytes / 4);
  };
  const Message message{.shared_function = static_cast<uint32_t>(send.function),
                        .descriptor = send.descriptor,
                        .execution_size = thread.program->instruction_of(step).exec_size,
                        .lanes = thread.enabled(step),
                        .first_channel = step.first_channel,
                        .payload = dwords(storage::kTemporaries, send.payloads[0].bytes + send.payloads[1].bytes),
                        .response = dwords(send.response.offset, send.response.bytes)};
  if (message.lanes == 0) return;
  const unsigned rounding = rounding_of(thread);
  if (rounding != 0) set_host_rounding(0);
  const unsigned lines = thread.ports->image_unit().execute(message);
  if (rounding != 0) set_host_rounding(rounding);
  if (thread.observer != nullptr) thread.observer->touch_lines(lines);
}

// Every access is complete when its step ends, so only the host's own ordering is left to do.
void send_fence(Thread&, const Step&) { std::atomic_thread_fence(std::memory_order_seq_cst); }

void signal_barrier(Thread& thread, const Step& step) {
  if (thread.enabled(step) == 0) return;
  thread.current = &step;
  const Launch& launch = *thread.launch;
  Barrier& barrier = *thread.barrier;
  if (!launch.barrier_enabled) throw Violation(kBarrierDisabled, "the interface descriptor does not enable barriers");
  const auto id = thread.read<uint32_t>(send_of(step).header + 8);
  if (id != barrier.id) {
    throw Violation(kBarrierId,
                    fmt::format("dword 2 of the payload is {:#x}, and the group's barrier is {:#x}", id, barrier.id));
  }
  if (thread.barriers_signalled != barrier.completed) {
    throw Violation(kBarrierOrder, "the thread signals a barrier again before the others have arrived");
  }
  ++thread.barriers_signalled;
  if (++barrier.arrived < launch.threads_per_group) return;
  barrier.arrived = 0;
  ++barrier.completed;
}

const Step* wait_for_barrier(Thread& thread, const Step* step) {
  if (thread.barriers_seen == thread.barrier->completed) return thread.stop(Status::Waiting, step);
  ++thread.barriers_seen;
  return step + 1;
}

const Step* end_thread(Thread& thread, const Step* step) {
  thread.current = step;
  if (thread.parked_count != 0) {
    const Parked& parked = thread.parked[0];
    throw Violation(kLostChannels, fmt::format("the thread ends while channels {:#x} wait at {}", parked.channels,
                                               thread.program->describe(parked.step->instruction)));
  }
  if ((thread.read<uint32_t>(send_of(*step).header + 20) & 0x3ff) != thread.hardware_id) {
    throw Violation(kEndOfThread, "the payload is not a copy of r0");
  }
  return thread.stop(Status::Ended, step);
}

Handler handler_of(const Send& send, unsigned lane_count, const Target& target) {
  switch (send.kind) {
    case Kind::Fence: return then_next<send_fence>;
    case Kind::Image: return then_next<send_image>;
    case Kind::Barrier: return then_next<signal_barrier>;
    case Kind::End: return end_thread;
    default: return data_port_handlers(send, target.observed).choose(lane_count, target.use_avx2);
  }
}

// Calls `add` with each step of a message. `model` has the instruction's lanes and mask.
template <typename Add>
void make_steps(const Target& target, const Send* send, Step model, Add add) {
  model.table = send;
  if (send->kind <= Kind::FloatAtomic) model.lanes &= static_cast<uint32_t>(low_bits(send->simd));
  const auto add_with = [&](Handler handler) {
    model.run = handler;
    add(model);
  };
  if (send->needs_joined_payload) add_with(then_next<join_payload>);
  if (send->space == Space::Local && target.platform->has(hw::kLocalMemoryIndexInState)) {
    add_with(then_next<check_local_memory_index>);
  }
  add_with(handler_of(*send, std::popcount(model.lanes), target));
}

// A descriptor in a0 is known only now, so the message is translated each time.
const Step* send_indirect(Thread& thread, const Step* step) {
  if (thread.enabled(*step) == 0) return step + 1;
  thread.current = step;
  const isa::Instruction& instruction = thread.program->instruction_of(*step);
  isa::Message message = instruction.message;
  if (message.descriptor_in_register) message.descriptor = thread.read<uint32_t>(storage::kAddress);
  if (message.extended_descriptor_in_register) {
    const auto extended = thread.read<uint32_t>(storage::kAddress + 4 * message.extended_descriptor_subregister);
    message.second_payload_registers = hw::msg::kSecondPayloadRegisters.get<uint8_t>(extended);
  }
  const Send send = decode_send(*thread.launch->platform, instruction, message, step->instruction);
  if (thread.observer != nullptr) thread.observer->set_message(message);
  if (send.kind == Kind::End) throw Violation(kUnsupported, "ending a thread with a descriptor in a register");

  std::array<Step, 4> steps;
  Step* end = steps.data();
  make_steps(thread.program->target(), &send, *step, [&](const Step& made) { *end++ = made; });
  end->run = [](Thread&, const Step*) -> const Step* { return nullptr; };
  try {
    steps[0].run(thread, steps.data());
  } catch (const Violation&) {
    thread.current = step;
    throw;
  }
  thread.current = step;
  return step + 1;
}

}  // namespace

void translate_send(Program& program, const isa::Instruction& instruction) {
  const Mask mask = add_predicate(program, instruction);
  Step& step = add_masked_step(program, send_indirect, instruction);
  step.mask = mask;
  const isa::Message& message = instruction.message;
  if (message.descriptor_in_register || message.extended_descriptor_in_register) return;

  const Send* send = program.keep(decode_send(*program.target().platform, instruction, message, step.instruction));
  if (send->space == Space::Stateless32) program.note_stateless_message(send->is_scratch);
  bool is_first = true;
  make_steps(program.target(), send, step, [&](const Step& made) {
    (std::exchange(is_first, false) ? program.last_step() : program.add_step(made.run)) = made;
  });
}

void translate_wait(Program& program, const isa::Instruction& instruction) {
  if (storage_offset(instruction.src[0]) != storage::kNotification)
    throw Violation(kUnsupported, "waiting on other than n0");
  program.add_step(wait_for_barrier);
}

}  // namespace cruller::sim::eu
