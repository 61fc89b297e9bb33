#include "sim/timing/cost.h"

#include <algorithm>

#include "backend/isa/regions.h"
#include "base/bits.h"

namespace cruller::sim::timing {
namespace {

using isa::File;
using isa::Instruction;
using isa::Opcode;
using isa::Operand;
namespace msg = hw::msg;

constexpr uint16_t kAluLatency = 12;
constexpr uint16_t kMathLatency = 20;
constexpr uint16_t kBranchStall = 12;
constexpr uint16_t kLocalMemoryLatency = 50;
constexpr uint16_t kDataPortLatency = 200;
constexpr uint16_t kSamplerLatency = 300;

uint16_t message_latency(const isa::Message& message) {
  if (message.function == hw::SharedFunction::Sampler) return kSamplerLatency;
  const bool is_scratch =
      message.function == hw::SharedFunction::DataPort0 && msg::kIsScratch.get<bool>(message.descriptor);
  const bool is_local = !is_scratch && msg::kSurface.get(message.descriptor) == msg::kLocalMemorySurface;
  return is_local ? kLocalMemoryLatency : kDataPortLatency;
}

uint16_t alu_issue_cycles(const Instruction& instruction) {
  unsigned widest = instruction.is(isa::kWrites) ? size_bytes(instruction.dst.type) : 0;
  for (unsigned i = 0; i < instruction.source_count(); ++i)
    widest = std::max(widest, size_bytes(instruction.src[i].type));
  const unsigned cycles = std::max(2U, instruction.exec_size * widest / 16);
  return static_cast<uint16_t>(instruction.opcode == Opcode::Math ? 2 * cycles : cycles);
}

class SlotList {
 public:
  explicit SlotList(Cost& cost) : cost_(cost) {}

  void add(unsigned first, unsigned count) {
    if (first >= kSlotCount || count == 0) return;
    cost_.slots.at(cost_.used++) = {static_cast<uint8_t>(first),
                                    static_cast<uint8_t>(std::min(count, kSlotCount - first))};
  }

  // `end_bytes` counts from the start of the operand's first register. An indirect one waits only for its address.
  void add(const Operand& operand, unsigned end_bytes) {
    if (operand.indirect || operand.file == File::Address) return add(kAddressSlot, 1);
    if (operand.is_general()) return add(operand.number, divide_up(end_bytes, hw::kRegisterBytes));
    if (operand.file == File::Accumulator) return add(kAccumulatorSlot, 1);
    if (operand.file == File::Flag) {
      add(kFlagSlot + operand.number % 2 * 2 + operand.offset_bytes / 2 % 2, size_bytes(operand.type) > 2 ? 2 : 1);
    }
  }

  void add_flag(const Instruction& instruction) {
    const unsigned first = instruction.flag % 2 + instruction.first_lane / 16;
    add(kFlagSlot + instruction.flag / 2 * 2 + first % 2, instruction.exec_size > 16 ? 2 : 1);
  }

  void end_results() { cost_.written = cost_.used; }

 private:
  Cost& cost_;
};

void price_send(const Instruction& instruction, Cost& cost) {
  const isa::Message& message = instruction.message;
  const unsigned sent = msg::kPayloadRegisters.get(message.descriptor);
  const unsigned returned = msg::kResponseRegisters.get(message.descriptor);
  cost.issue_cycles = static_cast<uint16_t>(2 + sent + message.second_payload_registers + returned);
  cost.latency_cycles = message_latency(message);
  SlotList slots(cost);
  slots.add(instruction.dst, returned * hw::kRegisterBytes);
  slots.end_results();
  slots.add(instruction.src[0], sent * hw::kRegisterBytes);
  slots.add(instruction.src[1], message.second_payload_registers * hw::kRegisterBytes);
  if (message.descriptor_in_register || message.extended_descriptor_in_register) slots.add(kAddressSlot, 1);
}

void price_operation(const Instruction& instruction, Cost& cost) {
  const Opcode opcode = instruction.opcode;
  const unsigned last_lane = instruction.exec_size - 1;
  cost.latency_cycles = opcode == Opcode::Math ? kMathLatency : kAluLatency;
  cost.stall_cycles = instruction.is(isa::kBranch) ? kBranchStall : 0;
  cost.waits_at_barrier = opcode == Opcode::Wait;

  SlotList slots(cost);
  const Operand& dst = instruction.dst;
  if (!dst.indirect) slots.add(dst, destination_offset(dst, last_lane) + size_bytes(dst.type));
  const bool selects = opcode == Opcode::Sel || opcode == Opcode::Csel;
  if ((instruction.condition != isa::Condition::None && !selects) || instruction.math >= isa::MathFunction::Invm) {
    slots.add_flag(instruction);
  }
  if (instruction.write_accumulator) slots.add(kAccumulatorSlot, 1);
  slots.end_results();

  if (dst.indirect) slots.add(kAddressSlot, 1);
  if (instruction.is(isa::kReadsAccumulator)) slots.add(kAccumulatorSlot, 1);
  for (unsigned i = 0; i < instruction.source_count(); ++i) {
    const Operand& source = instruction.src[i];
    slots.add(source, source_offset(source, last_lane) + size_bytes(source.type));
  }
}

}  // namespace

Cost cost_of(const Instruction& instruction) {
  Cost cost;
  if (instruction.is(isa::kSend)) {
    price_send(instruction, cost);
  } else {
    cost.issue_cycles = alu_issue_cycles(instruction);
    price_operation(as_align1(instruction).value_or(instruction), cost);
  }
  if (instruction.predicate != isa::Predicate::None) SlotList(cost).add_flag(instruction);
  return cost;
}

}  // namespace cruller::sim::timing
