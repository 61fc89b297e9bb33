// Merges an instruction into the one that feeds it, where the hardware does both at once.
//
//   %a = add.f %x, %y;  %b = max.f %a, 0.0;  %c = min.f %b, 1.0    =>   %c = add.f.sat %x, %y
//   %f = cmp.lt %x, %y;  %m = select -1, 0, %f                     =>   %f, %m = cmp.lt %x, %y
//   %a = and %x, 4;  %f = cmp.ne %a, 0                             =>   %f = and.ne %x, 4
//
// The merged instruction takes the place of the later one.
//
// Needs: propagation, and no dead code.  Leaves: dead code.  Cost: one visit for each instruction.
#include "backend/mir/uses.h"
#include "backend/passes/passes.h"

namespace cruller::passes {
namespace {

using namespace mir;

bool is_constant(const Operand& operand, uint64_t bits) { return operand.is_immediate() && operand.bits == bits; }

uint64_t bits_of_one(Type type) {
  return type == Type::HF ? 0x3c00 : type == Type::F ? 0x3f800000 : 0x3ff0000000000000;
}

class Combiner {
 public:
  explicit Combiner(Function& function) : function_(function), uses_(function) {}

  void run() {
    for_each_instruction(function_, [&](Instruction& instruction, BlockIndex block) {
      block_ = block;
      if (instruction.opcode == Opcode::Min) combine_saturation(instruction);
      if (instruction.opcode == Opcode::Select) combine_mask(instruction);
      if (instruction.opcode == Opcode::Cmp && instruction.results.size() == 1) combine_test(instruction);
    });
  }

 private:
  // The instruction in this block that makes the operand for its user alone.
  const Instruction* private_definition(const Operand& operand) const {
    if (!operand.is_value() || uses_.of(operand.value).size() != 1) return nullptr;
    const Uses::Site& definition = uses_.definition(operand.value);
    return definition.block == block_ && definition.instruction->results.size() == 1 ? definition.instruction : nullptr;
  }

  // The same, if the operand is exactly its result.
  const Instruction* private_source(const Operand& operand) const {
    const Instruction* definition = private_definition(operand);
    const bool whole = definition != nullptr && !operand.has_modifier() && operand.offset_bytes == 0 &&
                       isa::size_bytes(operand.type) == isa::size_bytes(definition->type) &&
                       isa::is_float(operand.type) == isa::is_float(definition->type) &&
                       function_.values[operand.value].bytes == isa::size_bytes(operand.type);
    return whole ? definition : nullptr;
  }

  static void replace(Instruction& instruction, const Instruction& model) {
    std::vector<Value> results = std::move(instruction.results);
    instruction = model;
    instruction.results = std::move(results);
  }

  // Both turn NaN into zero.
  void combine_saturation(Instruction& min) {
    if (!isa::is_float(min.type) || !is_constant(min.operands[1], bits_of_one(min.type))) return;
    const Instruction* max = private_source(min.operands[0]);
    if (max == nullptr || max->opcode != Opcode::Max || !is_constant(max->operands[1], 0)) return;
    const Instruction* source = private_source(max->operands[0]);
    if (source != nullptr && source->has(kSaturates)) {
      replace(min, *source);
    } else {
      min.opcode = Opcode::Mov;
      min.operands = {max->operands[0]};
    }
    min.saturate = true;
  }

  void combine_mask(Instruction& select) {
    const Operand flag = select.operands[2];
    const Instruction* comparison = private_definition(flag);
    if (comparison == nullptr || comparison->opcode != Opcode::Cmp || isa::size_bytes(comparison->type) != 4 ||
        isa::size_bytes(select.type) != 4 || !is_constant(select.operands[0], UINT32_MAX) ||
        !is_constant(select.operands[1], 0) || (flag.negate && isa::is_float(comparison->type))) {
      return;
    }
    replace(select, *comparison);
    if (flag.negate) select.condition = inverted(select.condition);
    select.results.insert(select.results.begin(), function_.add_value(0, function_.is_uniform(select)));
  }

  void combine_test(Instruction& comparison) {
    const Condition condition = comparison.condition;
    if ((condition != Condition::Equal && condition != Condition::NotEqual) || !is_constant(comparison.operands[1], 0))
      return;
    const Instruction* source = private_source(comparison.operands[0]);
    if (source == nullptr || source->opcode != Opcode::And || isa::size_bytes(source->type) != 4) return;
    replace(comparison, *source);
    comparison.condition = condition;
  }

  Function& function_;
  const Uses uses_;
  BlockIndex block_ = 0;
};

}  // namespace

void combine(Function& function) { Combiner(function).run(); }

}  // namespace cruller::passes
