// Rules on masks and flags, on branches and on sends.
#include "sim/rules/instruction_facts.h"

namespace cruller::sim {
namespace {

using hw::SharedFunction;
using isa::Opcode;
using isa::Operand;
using Facts = InstructionFacts;
namespace msg = hw::msg;

constexpr unsigned kLanes = 32;
constexpr unsigned kFirstEndOfThreadRegister = 112;

constexpr InstructionRule kControlRules[] = {
    {{"illegal-opcode", cited::kReference},
     "the thread does not reach `illegal`",
     [](const Facts& f) { return f.is(Opcode::Illegal); }},
    {{"lane-group", "Ivy Bridge PRM vol4 part3, QtrCtrl and NibCtrl"},
     "the first lane is a multiple of the execution size",
     [](const Facts& f) {
       const bool counts_floats = f.platform.has(hw::kDoubleRegionsCountFloats) &&
                                  f.any_operand([](const Operand& o) { return o.type == isa::Type::DF; });
       const bool uses_lanes = !f.in.no_mask || f.has_predicate() || f.has_condition();
       return uses_lanes && f.in.first_lane % std::max(f.encoded.exec_size / (counts_floats ? 2 : 1), 1) != 0;
     }},
    {{"flag-range", cited::kRegisters},
     "the lanes' flag bits lie within one flag register",
     [](const Facts& f) {
       const bool uses_flag = f.has_predicate() || (f.has_condition() && !f.is(Opcode::Sel) && !f.is(Opcode::Csel));
       return uses_flag && f.in.flag % 2 * 16U + f.in.first_lane + f.in.exec_size > kLanes;
     }},
    {{"wait-form", cited::kReference},
     "`wait` is on n0, for one lane, with no predicate",
     [](const Facts& f) {
       return f.is(Opcode::Wait) &&
              (f.in.src[0].file != isa::File::Notification || f.in.exec_size != 1 || f.has_predicate());
     }},
};

constexpr InstructionRule kBranchRules[] = {
    {{"jump-form", cited::kReference},
     "`jmpi` is for one lane, with no mask",
     [](const Facts& f) { return f.is(Opcode::Jmpi) && (f.in.exec_size != 1 || !f.in.no_mask); }},
    {{"branch-predicate", cited::kReference},
     "`else` and `endif` have no predicate",
     [](const Facts& f) { return (f.is(Opcode::Else) || f.is(Opcode::Endif)) && f.has_predicate(); }},
    {{"branch-direction", cited::kReference},
     "`while` goes backwards, and `if`, `else`, `break` and `cont` forwards",
     [](const Facts& f) {
       if (f.is(Opcode::While)) return f.in.jip > 0;
       return (f.is(Opcode::If) || f.is(Opcode::Else) || f.is(Opcode::Break) || f.is(Opcode::Cont)) &&
              (f.in.jip <= 0 || f.in.uip < 0);
     }},
};

struct Registers {
  unsigned first;
  unsigned count;

  unsigned end() const { return first + count; }
  bool overlaps(Registers other) const {
    return count != 0 && other.count != 0 && first < other.end() && other.first < end();
  }
};

// A length that is in a register counts as the least it can be.
Registers registers(const Operand& operand, bool length_is_known, unsigned length) {
  return {operand.number, !operand.is_general() ? 0 : length_is_known ? length : 1};
}
Registers payload(const Facts& f) {
  const isa::Message& m = f.in.message;
  return registers(f.in.src[0], !m.descriptor_in_register, msg::kPayloadRegisters.get(m.descriptor));
}
Registers second_payload(const Facts& f) {
  const isa::Message& m = f.in.message;
  return registers(f.in.src[1], !m.extended_descriptor_in_register, m.second_payload_registers);
}
Registers response(const Facts& f) {
  const isa::Message& m = f.in.message;
  return registers(f.dst, !m.descriptor_in_register, msg::kResponseRegisters.get(m.descriptor));
}

bool is_port_message(const Facts& f, SharedFunction function, msg::Port0 type) {
  const isa::Message& m = f.in.message;
  return m.function == function && !m.descriptor_in_register && msg::kType.get<msg::Port0>(m.descriptor) == type;
}

constexpr InstructionRule kSendRules[] = {
    {{"send-operands", cited::kMesaNew},
     "a send has a payload, and uses general registers or null",
     [](const Facts& f) {
       return payload(f).count == 0 ||
              f.any_operand([](const Operand& o) { return o.is_architecture() && !o.is_null(); }) ||
              (f.in.message.second_payload_registers != 0 && f.in.src[1].is_null());
     }},
    {{"send-controls", cited::kReference}, "a send does not saturate", [](const Facts& f) { return f.in.saturate; }},
    {{"send-register-end", cited::kRegions},
     "payloads and response end within r127",
     [](const Facts& f) {
       return std::max({payload(f).end(), second_payload(f).end(), response(f).end()}) > hw::kRegisterCount;
     }},
    {{"split-payload-overlap", cited::kMesaNew},
     "the two payloads do not overlap",
     [](const Facts& f) { return payload(f).overlaps(second_payload(f)); }},
    {{"send-overlap-r127", cited::kMesaOld},
     "a send whose payload and response overlap does not return into r127",
     [](const Facts& f) {
       return f.platform.has(hw::kNoOverlappingSendToR127) && response(f).end() == hw::kRegisterCount &&
              (response(f).overlaps(payload(f)) || response(f).overlaps(second_payload(f)));
     }},
    {{"eot-payload", cited::kReference},
     "the send that ends a thread reads r112 to r127",
     [](const Facts& f) {
       return f.in.message.end_of_thread &&
              f.any_source([](const Operand& s) { return s.is_general() && s.number < kFirstEndOfThreadRegister; });
     }},
    {{"eot-form", cited::kReference},
     "the send that ends a compute thread goes to the spawner and has no response",
     [](const Facts& f) {
       return f.in.message.end_of_thread &&
              (f.in.message.function != SharedFunction::Spawner || response(f).count != 0);
     }},
    {{"missing-shared-function", "Mesa 24.3, elk_eu.h"},
     "the GPU has data port 1, and its 64-bit messages, if they are used",
     [](const Facts& f) {
       const isa::Message& m = f.in.message;
       const auto type = msg::kType.get<msg::Port1>(m.descriptor);
       return m.function == SharedFunction::DataPort1 &&
              (!f.platform.has_data_port1 || (!f.platform.has_a64_messages && type >= msg::Port1::A64ScatteredRead));
     }},
    {{"stateless-byte-scatter", "Broadwell PRM vol15, Byte Scattered Read/Write"},
     "byte scattered messages are not stateless",
     [](const Facts& f) {
       const uint32_t surface = msg::kSurface.get(f.in.message.descriptor);
       return f.platform.has(hw::kNoStatelessByteScatter) &&
              (surface == msg::kStatelessSurface || surface == msg::kStatelessIncoherentSurface) &&
              (is_port_message(f, SharedFunction::DataPort0, msg::Port0::ByteScatteredRead) ||
               is_port_message(f, SharedFunction::DataPort0, msg::Port0::ByteScatteredWrite));
     }},
    {{"constant-cache-dwords", "Beignet, the Bay Trail workaround in its encoder"},
     "dwords are not gathered through the constant cache",
     [](const Facts& f) {
       return f.platform.has(hw::kNoConstantCacheDwordReads) &&
              is_port_message(f, SharedFunction::ConstantCache, msg::Port0::DwordScatteredRead);
     }},
};

}  // namespace

std::span<const InstructionRule> control_rules() { return kControlRules; }
std::span<const InstructionRule> branch_rules() { return kBranchRules; }
std::span<const InstructionRule> send_rules() { return kSendRules; }

}  // namespace cruller::sim
