#include <gtest/gtest.h>

#include <set>

#include "backend/isa/encoding.h"
#include "sim/rules/instruction_facts.h"
#include "sim/rules/instruction_rules.h"

namespace cruller::sim {
namespace {

using namespace isa;
using enum Opcode;
using enum Type;
using hw::SharedFunction;
namespace msg = hw::msg;

Instruction op(Opcode opcode, uint8_t size, Operand dst, Operand a = {}, Operand b = {}, Operand c = {}) {
  return {.opcode = opcode, .exec_size = size, .dst = dst, .src = {a, b, c}};
}
template <typename T, typename Value>
Instruction with(Instruction instruction, T Instruction::* member, Value value) {
  instruction.*member = static_cast<T>(value);
  return instruction;
}
Instruction less(const Instruction& in) { return with(in, &Instruction::condition, Condition::Less); }
Instruction predicated(const Instruction& in) { return with(in, &Instruction::predicate, Predicate::Normal); }
Instruction saturated(const Instruction& in) { return with(in, &Instruction::saturate, true); }
Instruction align16(const Instruction& in) { return with(in, &Instruction::align16, true); }
Instruction math(MathFunction function, uint8_t size, Operand dst, Operand a, Operand b = {}) {
  return with(op(Math, size, dst, a, b), &Instruction::math, function);
}
Instruction send(unsigned dst, unsigned payload, uint32_t descriptor,
                 SharedFunction function = SharedFunction::DataPort0) {
  return with(op(Send, 8, destination(dst, 0, UD), source(payload, 0, UD)), &Instruction::message,
              Message{.function = function, .descriptor = descriptor});
}
Instruction ending(Instruction instruction) {
  instruction.message.end_of_thread = true;
  return instruction;
}
Instruction split(Instruction instruction, unsigned second_payload) {
  instruction.opcode = Sends;
  instruction.src[1] = source(second_payload, 0, UD);
  instruction.message.second_payload_registers = 1;
  return instruction;
}

Operand d(Type type, unsigned element_stride = 1, unsigned element = 0) {
  return destination(10, element, type, element_stride);
}
Operand s(Type type, Region region = {4, 4, 1}, unsigned element = 0) { return source(20, element, type, region); }
Operand acc(Type type) { return reg(File::Accumulator, 0, 0, type, {8, 8, 1}); }
Operand rows(Type type, unsigned first = 0) { return indirect(first, 0, type, {kAddressPerRow, 1, 0}); }
Instruction end_thread() { return ending(send(0, 127, hw::msg::kEndOfThreadDescriptor, SharedFunction::Spawner)); }

struct Case {
  std::string_view rule;
  std::string_view gpu;
  Instruction instruction;
  std::string_view legal_on = {};  // For a rule that only some families have.
};

const std::vector<Case>& cases() {
  static const std::vector<Case> all = {
      {"illegal-opcode", "skl", {}},
      {"lane-group", "skl", with(op(Mov, 16, d(F), s(F)), &Instruction::first_lane, 8)},
      {"flag-range", "skl", with(predicated(op(Mov, 32, d(W), s(W))), &Instruction::flag, 1)},
      {"wait-form", "skl", op(Wait, 8, {}, reg(File::Notification, 0, 0, UD))},
      {"jump-form", "skl", {.opcode = Jmpi}},
      {"branch-predicate", "skl", predicated({.opcode = Endif})},
      {"branch-direction", "skl", {.opcode = While, .jip = 16}},

      {"send-operands", "skl", send(10, 20, msg::lengths(0, 1))},
      {"send-controls", "skl", saturated(send(10, 20, msg::lengths(1, 1)))},
      {"send-register-end", "skl", send(126, 20, msg::lengths(1, 4))},
      {"split-payload-overlap", "skl", split(send(10, 20, msg::lengths(2, 0)), 21)},
      {"send-overlap-r127", "skl", send(126, 126, msg::lengths(1, 2)), "hsw"},
      {"eot-payload", "skl", ending(send(0, 111, msg::lengths(1, 0), SharedFunction::Spawner))},
      {"eot-form", "skl", ending(send(0, 127, msg::lengths(1, 0)))},
      {"missing-shared-function", "ivb", send(10, 20, msg::lengths(1, 1), SharedFunction::DataPort1), "hsw"},
      {"stateless-byte-scatter", "bdw",
       send(10, 20, msg::lengths(1, 1) | msg::kType(msg::Port0::ByteScatteredRead) | 255), "skl"},
      {"constant-cache-dwords", "byt",
       send(10, 20, msg::lengths(1, 1) | msg::kType(msg::Port0::DwordScatteredRead), SharedFunction::ConstantCache),
       "ivb"},

      {"missing-type", "icl", op(Mov, 4, d(Q), s(Q)), "skl"},
      {"opcode-type", "skl", op(And, 8, d(F), s(F), s(F))},
      {"opcode-type", "skl", op(Mul, 4, d(Q), s(Q), s(Q))},
      {"opcode-type", "skl", op(Rndz, 4, d(DF), s(DF))},
      {"opcode-type", "bdw", math(MathFunction::Inv, 8, d(HF), s(HF)), "skl"},
      {"integer-and-float-sources", "skl", op(Add, 8, d(F), s(F), s(D))},
      {"double-and-float-sources", "skl", op(Add, 4, d(DF), s(DF), s(F))},
      {"no-direct-conversion", "skl", op(Mov, 4, d(Q), s(B))},
      {"byte-second-source", "icl", op(Add, 8, d(W), s(W), s(B)), "skl"},
      {"mixed-float-mode", "bdw", op(Add, 8, d(F), s(F), s(HF)), "chv"},
      {"mixed-float-width", "skl", op(Add, 16, d(F), s(F), s(HF))},
      {"mixed-float-indirect", "skl", op(Mov, 8, d(F), rows(HF))},
      {"half-math-width", "skl", math(MathFunction::Inv, 16, d(HF), s(HF))},

      {"null-source", "skl", op(Add, 8, d(D), s(D))},
      {"source-modifier", "skl", op(Cbit, 8, d(UD), -s(UD))},
      {"saturate", "skl", saturated(op(Or, 8, d(D), s(D), s(D)))},
      {"condition", "skl", less(op(Fbl, 8, d(UD), s(UD)))},
      {"compare-condition", "skl", op(Cmp, 8, d(D), s(D), s(D))},
      {"select-control", "skl", op(Sel, 8, d(D), s(D), s(D))},
      {"simd32", "hsw", op(Mov, 32, d(W), s(W)), "bdw"},
      {"multiply-order", "skl", op(Mul, 8, d(D), s(W), s(D))},
      {"multiply-flags", "skl", saturated(op(Mul, 8, d(D), s(D), s(W)))},
      {"dword-multiply", "icl", op(Mul, 8, d(D), s(D), s(D)), "skl"},
      {"multiply-accumulator", "skl", op(Mul, 8, d(D), acc(D), s(W))},
      {"carry-accumulator", "skl", op(Addc, 8, d(UD), s(UD), s(UD))},
      {"accumulator-width", "skl", op(Mach, 16, d(D), s(D), s(D))},
      {"second-quarter-accumulator", "ivb", with(op(Mach, 8, d(D), s(D), s(D)), &Instruction::first_lane, 8), "hsw"},
      {"accumulator-operand", "skl", op(Add, 8, d(F), s(F), acc(F)), "icl"},
      {"architecture-register", "skl", op(Mov, 1, reg(File::Flag, 0, 0, UD, stride(1)).advanced(2), immediate(UD, 0))},
      {"control-register-switch", "skl", op(Mov, 1, reg(File::Control, 0, 0, UD, stride(1)), immediate(UD, 0))},
      {"math-operands", "hsw", math(MathFunction::Pow, 8, d(F), s(F), immediate(2.0F)), "bdw"},
      {"integer-divide-width", "skl", math(MathFunction::IntQuotient, 16, d(D), s(D), s(D))},
      {"null-compare-switch", "hsw", less(op(Cmp, 8, null_destination(D), s(D), s(D))), "bdw"},
      {"wide-compare", "ivb", less(op(Cmp, 16, d(D), s(D), s(D))), "hsw"},
      {"wide-bit-field-insert", "hsw", op(Bfi1, 16, d(UD), s(UD), s(UD)), "bdw"},

      {"operand-alignment", "skl", op(Mov, 4, d(D), s(D).advanced(2))},
      {"width-over-size", "skl", op(Mov, 2, d(D), s(D))},
      {"single-row-stride", "skl", op(Mov, 4, d(D), s(D, {8, 4, 1}))},
      {"unit-width-stride", "skl", op(Mov, 4, d(D), s(D, {1, 1, 1}))},
      {"scalar-region", "skl", op(Mov, 1, d(D), s(D, kContiguous))},
      {"destination-stride", "skl", op(Mov, 4, d(D, 0), s(D))},
      {"operand-span", "skl", op(Mov, 16, d(D), s(D, {4, 4, 1}, 4))},
      {"execution-bytes", "skl", op(Mov, 16, d(D), rows(Q))},
      {"register-file-end", "skl", op(Mov, 16, destination(127, 0, D), s(D))},
      {"row-crosses-register", "skl", op(Mov, 16, d(D), s(D, {16, 16, 1}))},
      {"packed-byte-destination", "skl", op(Add, 8, d(B), s(B), s(B))},
      {"narrowing-stride", "skl", op(Mov, 8, d(W), s(D))},
      {"narrowing-alignment", "skl", op(Mov, 4, d(D, 2, 1), s(DF))},
      {"half-integer-conversion", "skl", op(Mov, 8, d(HF), s(W))},
      {"mixed-float-packed", "skl", op(Mov, 16, d(HF), s(F))},
      {"uneven-owords", "bdw", op(Mov, 4, d(D, 1, 1), s(D, {4, 1, 0})), "skl"},
      {"uneven-registers", "bdw", op(Mov, 8, d(D, 1, 2), s(D)), "skl"},
      {"halves-mismatch", "hsw", op(Mov, 16, d(W, 2), s(W, {4, 4, 1}, 4)), "bdw"},
      {"source-too-short", "hsw", op(Mov, 16, d(D), s(UB)), "bdw"},
      {"compressed-overlap", "hsw", op(Add, 16, d(D), s(D), scalar(10, 0, D)), "bdw"},
      {"vector-immediate", "skl", op(Mov, 8, d(W, 1, 2), immediate(V, 0x76543210))},
      {"row-addresses", "hsw", op(Mov, 16, d(D), rows(D)), "bdw"},
      {"address-register-end", "skl", op(Mov, 16, d(D), rows(D, 8))},
      {"qword-lanes", "bxt", op(Mov, 4, d(Q), s(D)), "skl"},
      {"qword-operands", "chv", op(Mov, 4, d(Q), rows(Q)), "bdw"},
      {"replicated-double", "skl", align16(op(Mad, 4, d(DF), s(DF, kScalar), s(DF), s(DF)))},
      {"align16-width", "ivb", align16(op(Mad, 16, d(F), s(F), s(F), s(F))), "hsw"},
  };
  return all;
}

template <typename Check>
std::string_view broken_rule(Check check) {
  try {
    check();
  } catch (const Violation& violation) {
    return violation.rule().name;
  }
  return "none";
}

std::string_view rule_broken_by(std::string_view gpu, const Instruction& instruction) {
  return broken_rule([&] { check_instruction(*hw::find_platform(gpu), instruction); });
}

TEST(InstructionRules, EachCaseTripsItsRuleAndOnlyWhereItHolds) {
  for (const Case& c : cases()) {
    EXPECT_EQ(rule_broken_by(c.gpu, c.instruction), c.rule);
    if (c.legal_on.empty()) continue;
    EXPECT_EQ(rule_broken_by(c.legal_on, c.instruction), "none") << c.rule;
  }
}

TEST(InstructionRules, EveryRuleHasACase) {
  std::set<std::string_view> tested;
  for (const Case& c : cases()) tested.insert(c.rule);
  for (const auto rules :
       {control_rules(), send_rules(), branch_rules(), type_rules(), opcode_rules(), region_rules()}) {
    for (const InstructionRule& rule : rules) EXPECT_TRUE(tested.contains(rule.rule.name)) << rule.rule.name;
  }
}

std::vector<uint8_t> code_of(std::string_view gpu, const std::vector<Instruction>& program, size_t padding = 128) {
  std::vector<uint8_t> code = encode(hw::find_platform(gpu)->isa, program, Compaction::Never);
  code.resize(code.size() + padding);
  return code;
}

std::string_view rule_broken_by_code(std::string_view gpu, const std::vector<uint8_t>& code) {
  return broken_rule([&] { check_program(*hw::find_platform(gpu), code); });
}

std::string_view rule_broken_by_program(std::string_view gpu, const std::vector<Instruction>& program) {
  return rule_broken_by_code(gpu, code_of(gpu, program));
}

TEST(ProgramRules, CodeIsPadded) {
  EXPECT_EQ(rule_broken_by_code("skl", code_of("skl", {end_thread()}, 128)), "none");
  EXPECT_EQ(rule_broken_by_code("skl", code_of("skl", {end_thread()}, 120)), "code-padding");
}

TEST(ProgramRules, ReachableBitsAreInstructions) {
  std::vector<uint8_t> code =
      code_of("skl", {{.opcode = Jmpi, .no_mask = true, .jip = 32}, {.opcode = Nop}, end_thread()});
  code[16] = 0x7f;
  EXPECT_EQ(rule_broken_by_code("skl", code), "none");
  code[32] = 0x7f;
  EXPECT_EQ(rule_broken_by_code("skl", code), "encoding");
  EXPECT_EQ(rule_broken_by_program("skl", {{.opcode = Nop}}), "illegal-opcode");
}

TEST(ProgramRules, BranchesStayInTheCode) {
  std::vector<uint8_t> code = code_of("skl", {{.opcode = Jmpi, .no_mask = true, .jip = 16}, end_thread()});
  code[13] = 1;
  EXPECT_EQ(rule_broken_by_code("skl", code), "branch-target");
}

TEST(ProgramRules, FlagsAreReadOnEveryPathToTheEnd) {
  const Instruction compare = with(less(op(Cmp, 8, null_destination(D), s(D), s(D))), &Instruction::flag, 2);
  const Instruction read = op(Mov, 1, null_destination(), reg(File::Flag, 1, 0, UD));
  const Instruction skip = predicated({.opcode = Jmpi, .no_mask = true, .jip = 32});
  EXPECT_EQ(rule_broken_by_program("skl", {compare, read, end_thread()}), "none");
  EXPECT_EQ(rule_broken_by_program("skl", {compare, skip, read, end_thread()}), "unread-flag");
  EXPECT_EQ(rule_broken_by_program("icl", {compare, end_thread()}), "none");
}

TEST(ProgramRules, HaswellCopiesItsLocalMemoryIndexFirst) {
  const Instruction load =
      send(10, 20, msg::lengths(1, 1) | msg::kSurface(msg::kLocalMemorySurface), SharedFunction::DataPort1);
  const Instruction copy = op(Mov, 1, reg(File::State, 0, 2, UW, stride(1)), scalar(0, 1, UW));
  EXPECT_EQ(rule_broken_by_program("hsw", {copy, load, end_thread()}), "none");
  EXPECT_EQ(rule_broken_by_program("hsw", {load, copy, end_thread()}), "local-memory-index");
}

}  // namespace
}  // namespace cruller::sim
