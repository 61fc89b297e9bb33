// What the instruction rules ask about an instruction, and how a rule is written down.
#pragma once

#include <algorithm>
#include <span>

#include "backend/isa/instruction.h"
#include "sim/rules/violation.h"

namespace cruller::sim {

class InstructionFacts {
 public:
  InstructionFacts(const hw::Platform& gpu, const isa::Instruction& instruction);
  InstructionFacts(const InstructionFacts&) = delete;
  InstructionFacts& operator=(const InstructionFacts&) = delete;

  const hw::Platform& platform;
  const isa::Instruction& encoded;
  const isa::Instruction in;  // In Align1, if it has such a form.
  const isa::Operand& dst = in.dst;
  const std::span<const isa::Operand> sources;

  bool is(isa::Opcode opcode) const { return in.opcode == opcode; }
  bool is_ternary() const { return sources.size() == 3; }
  bool is_gen7() const { return platform.isa < hw::Isa::Gen8; }
  bool has_condition() const { return in.condition != isa::Condition::None; }
  bool has_predicate() const { return in.predicate != isa::Predicate::None; }

  template <typename Test>
  bool any_source(Test test) const {
    return std::ranges::any_of(sources, test);
  }
  template <typename Test>
  bool any_operand(Test test) const {
    return test(dst) || any_source(test);
  }
  // Whether any source and the destination satisfy the two tests of their types, either way round.
  bool converts_between(bool (*one)(isa::Type), bool (*other)(isa::Type)) const;

  // The width in which it computes: that of its widest source, and at least a word.
  unsigned execution_bytes() const;
  // The size in which an operand's region counts.
  unsigned element_bytes(const isa::Operand& operand) const;
  // A lane's distance from the start of the operand's first register. For direct operands.
  unsigned offset_of(const isa::Operand& operand, unsigned lane) const;
  // How many registers an operand reaches into; 0 if it is null, immediate or indirect.
  unsigned registers_of(const isa::Operand& operand) const;

  bool is_raw_move() const;
  bool mixes_floats() const;
  bool multiplies_dwords() const;
  bool divides_integers() const;
};

struct InstructionRule {
  Rule rule;
  std::string_view requirement;
  bool (*is_broken)(const InstructionFacts&);
};

// For everything; for sends; for branches; and the three others for instructions that compute.
std::span<const InstructionRule> control_rules();
std::span<const InstructionRule> send_rules();
std::span<const InstructionRule> branch_rules();
std::span<const InstructionRule> type_rules();
std::span<const InstructionRule> opcode_rules();
std::span<const InstructionRule> region_rules();

namespace cited {
inline constexpr std::string_view kRegions = "Ivy Bridge PRM vol4 part3, 3.3.9 Register Region Restrictions";
inline constexpr std::string_view kRegisters = "Ivy Bridge PRM vol4 part3, 3.3.3 ARF Registers";
inline constexpr std::string_view kReference = "Ivy Bridge PRM vol4 part3, 6 Instruction Set Reference";
inline constexpr std::string_view kMesaOld = "Mesa 24.3, elk_eu_validate.c";
inline constexpr std::string_view kMesaNew = "Mesa 24.3, brw_eu_validate.c";
inline constexpr std::string_view kMesaWidths = "Mesa 24.3, get_fpu_lowered_simd_width() in elk_fs.cpp";
}  // namespace cited

constexpr bool is_integer(isa::Type type) { return !isa::is_float(type); }
constexpr bool is_byte(isa::Type type) { return isa::size_bytes(type) == 1; }
constexpr bool is_dword_integer(isa::Type type) { return type == isa::Type::D || type == isa::Type::UD; }
constexpr bool is_64_bit(isa::Type type) { return isa::size_bytes(type) == 8; }
constexpr bool is_half(isa::Type type) { return type == isa::Type::HF; }
constexpr bool is_accumulator(const isa::Operand& operand) { return operand.file == isa::File::Accumulator; }
constexpr bool is_indirect(const isa::Operand& operand) { return operand.indirect; }
constexpr bool has_modifier(const isa::Operand& operand) { return operand.negate || operand.absolute; }

}  // namespace cruller::sim
