// Sends, with the copies for whatever the allocator could not leave in place.
#include "hw/messages.h"

#include "backend/emit/assembler.h"
#include "backend/regalloc/layout.h"

namespace cruller::emit {
namespace {

namespace msg = hw::msg;
using hw::SharedFunction;
using mir::Operand;
using mir::Type;
using regalloc::kBankLanes;
using regalloc::SendLayout;

constexpr Lanes kWholeRegister = Lanes::unmasked(8);
constexpr isa::Operand kThreadHeader = isa::source(0, 0, Type::UD);

unsigned register_of(const Assembler& assembler, mir::Value value) {
  return assembler.function.values[value].location / hw::kRegisterBytes;
}

class SendEmitter {
 public:
  SendEmitter(Assembler& assembler, const mir::Instruction& send)
      : assembler_(assembler),
        send_(send),
        layout_(assembler.function, send, assembler.platform, assembler.function.simd_width) {}

  // The responses are copied last, so that all the pieces are in flight together.
  void emit() {
    if (send_.message.is_block) return emit_block();
    const Lanes whole =
        assembler_.function.is_uniform(send_) ? Lanes::unmasked(send_.message.uniform_lanes) : assembler_.all_lanes();
    Assembler::split(whole, layout_.lanes, [&](Lanes lanes) {
      copy_slots(lanes, false);
      emit_message(lanes);
    });
    Assembler::split(whole, layout_.lanes, [&](Lanes lanes) { copy_slots(lanes, true); });
  }

 private:
  void emit_block() {
    const Lanes lanes = Lanes::unmasked(layout_.lanes);
    copy_slots(lanes, false);
    emit_message(Lanes::unmasked(send_.message.uniform_lanes));
    copy_slots(lanes, true);
  }

  unsigned first_register(unsigned area, Lanes lanes) const {
    const SendLayout::Area& shape = layout_.areas[area];
    if (shape.uniform) return send_.area_registers[area];
    return send_.area_registers[area] + lanes.first % kBankLanes / layout_.lanes * shape.piece_registers +
           lanes.first / kBankLanes * assembler_.function.upper_offset / hw::kRegisterBytes;
  }

  void copy_slots(Lanes piece, bool response) {
    for (const SendLayout::Slot& slot : layout_.slots) {
      if ((slot.area == SendLayout::kResponse) != response || layout_.is_in_place(assembler_.function, send_, slot))
        continue;
      const unsigned first = first_register(slot.area, piece) + slot.offset;
      if (slot.is_header || (slot.may_be_in_place && layout_.areas[slot.area].uniform)) {
        const unsigned own = register_of(assembler_, slot.operand.value);
        assembler_.mov(kWholeRegister, isa::destination(response ? own : first, 0, Type::UD),
                       isa::source(response ? first : own, 0, Type::UD));
      } else {
        copy_slot(slot.operand, first, piece, response);
      }
    }
  }

  void copy_slot(Operand operand, unsigned first, Lanes piece, bool response) {
    if (!operand.has_modifier()) operand = operand.as(mir::integer_type(isa::size_bytes(operand.type), false));
    const Type type = isa::size_bytes(operand.type) < 4 && !send_.message.is_block ? Type::UD : operand.type;
    if (operand.is_immediate()) operand = Operand::immediate(type, operand.bits);
    const bool is_wide =
        !assembler_.function.is_uniform(operand) && assembler_.function.values[operand.value].bytes == 8;
    Assembler::split(piece, assembler_.lane_limit(is_wide ? 8 : isa::size_bytes(type)), [&](Lanes lanes) {
      const unsigned at = first + (lanes.first - piece.first) * isa::size_bytes(type) / hw::kRegisterBytes;
      if (response) {
        assembler_.copy_bits(lanes, assembler_.destination(operand.as(type), lanes), packed(at, type, lanes.count));
      } else {
        assembler_.copy_bits(lanes, isa::destination(at, 0, type), assembler_.source(operand, lanes));
      }
    });
  }

  void emit_message(Lanes lanes) {
    const mir::Message& message = send_.message;
    const auto& [first, second, response] = layout_.areas;
    const uint32_t control = message.control[lanes.count == 16 ? 2 : lanes.first % kBankLanes / 8];
    isa::Instruction& send =
        assembler_.send(lanes, message.function,
                        control | msg::lengths(first.piece_registers, response.piece_registers, message.has_header),
                        first_register(0, lanes));
    if (response.registers != 0) send.dst = isa::destination(first_register(SendLayout::kResponse, lanes), 0, Type::UW);
    if (second.registers != 0) Assembler::add_second_payload(send, first_register(1, lanes), second.piece_registers);
  }

  Assembler& assembler_;
  const mir::Instruction& send_;
  const SendLayout layout_;
};

}  // namespace

void emit_dword_steps(Assembler& assembler, const mir::Instruction& instruction) {
  const Operand steps = Operand::of(instruction.result(), Type::UW);
  assembler.mov(kWholeRegister, assembler.destination(steps, kOneLane), isa::immediate(Type::UV, 0x76543210));
  assembler.add(isa::Opcode::Shl, kWholeRegister, assembler.destination(steps, kOneLane),
                assembler.source(steps, kOneLane).with_region({8, 8, 1}), isa::immediate(Type::UW, 2));
}

void emit_add_to_each(Assembler& assembler, const mir::Instruction& instruction) {
  assembler.add(isa::Opcode::Add, kWholeRegister,
                isa::destination(register_of(assembler, instruction.result()), 0, Type::D),
                assembler.source(instruction.operands[0], kOneLane).with_region({8, 8, 1}),
                assembler.source(instruction.operands[1], kOneLane));
}

void emit_header(Assembler& assembler, const mir::Instruction& instruction) {
  const unsigned header = register_of(assembler, instruction.result());
  const std::vector<Operand>& operands = instruction.operands;
  const auto start = static_cast<mir::HeaderStart>(operands[0].bits);
  if (start != mir::HeaderStart::Anything) {
    assembler.mov(kWholeRegister, isa::destination(header, 0, Type::UD),
                  start == mir::HeaderStart::ThreadHeader ? kThreadHeader : isa::immediate(Type::UD, 0));
  }
  for (size_t i = 1; i < operands.size(); i += 3) {
    const Operand& value = operands[i + 1];
    const uint64_t addend = operands[i + 2].bits;
    const isa::Operand field = isa::destination(header, 0, value.type).advanced(4 * operands[i].bits);
    if (value.is_immediate()) {
      assembler.copy_bits(kOneLane, field, isa::immediate(value.type, value.bits + addend));
    } else if (addend == 0) {
      assembler.copy_bits(kOneLane, field, assembler.source(value, kOneLane));
    } else {
      assembler.add(isa::Opcode::Add, kOneLane, field, assembler.source(value, kOneLane),
                    isa::immediate(value.type, addend));
    }
  }
}

void emit_send(Assembler& assembler, const mir::Instruction& instruction) {
  SendEmitter(assembler, instruction).emit();
}

// The sequence is that of Intel's compiler, which clears the notification count first.
void emit_barrier(Assembler& assembler, const mir::Instruction& instruction) {
  const unsigned payload = register_of(assembler, instruction.result());
  const isa::Operand notification = isa::reg(isa::File::Notification, 0, 0, Type::UD);
  assembler.add(isa::Opcode::And, kWholeRegister, isa::destination(payload, 0, Type::UD), isa::scalar(0, 2, Type::UD),
                isa::immediate(Type::UD, assembler.platform.barrier_id_mask));
  assembler.mov(kOneLane, notification.with_region(isa::stride(1)), isa::immediate(Type::UD, 0)).thread_control =
      isa::ThreadControl::Switch;
  assembler.send(kOneLane, SharedFunction::Gateway, msg::kBarrierDescriptor, payload);
  assembler.add(isa::Opcode::Wait, kOneLane, notification.with_region(isa::stride(1)), notification);
}

// The response comes once earlier writes are visible, and reading it makes the thread wait for that.
void emit_fence(Assembler& assembler, const mir::Instruction& instruction) {
  const unsigned response = register_of(assembler, instruction.result());
  const auto function = instruction.operands.size() > 1 ? static_cast<SharedFunction>(instruction.operands[1].bits)
                                                        : SharedFunction::DataPort0;
  assembler.send(kWholeRegister, function, instruction.operands[0].bits | msg::lengths(1, 1, true), 0,
                 isa::destination(response, 0, Type::UD));
  assembler.mov(kWholeRegister, isa::null_destination(), isa::source(response, 0, Type::UD));
}

void emit_await(Assembler& assembler, const mir::Instruction& instruction) {
  Assembler::split(assembler.all_lanes(), kBankLanes, [&](Lanes lanes) {
    assembler.mov(lanes, isa::null_destination(), assembler.source(instruction.operands[0].as(Type::UD), lanes));
  });
}

// The last message must come from r112 or above (Mesa 24.3, send_restrictions() in brw_eu_validate.c).
void emit_end_of_thread(Assembler& assembler) {
  constexpr unsigned kPayload = hw::kRegisterCount - 1;
  assembler.mov(kWholeRegister, isa::destination(kPayload, 0, Type::UD), kThreadHeader);
  assembler.send(kWholeRegister, SharedFunction::Spawner, msg::kEndOfThreadDescriptor, kPayload).message.end_of_thread =
      true;
}

}  // namespace cruller::emit
