#include "backend/mir/verify.h"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace cruller::mir {
namespace {

class Verifier {
 public:
  explicit Verifier(const Function& function)
      : function_(function), dominator_(function.blocks.size()), definitions_(function.values.size()) {}

  void run() {
    for (block_ = 0; block_ < function_.blocks.size(); ++block_) {
      check_edges();
      record_definitions();
    }
    for (block_ = 0; block_ < function_.blocks.size(); ++block_) {
      const std::vector<Instruction>& instructions = function_.blocks[block_].instructions;
      for (uint32_t index = 0; index < instructions.size(); ++index) check_operands(instructions[index], index);
    }
  }

 private:
  struct Place {
    BlockIndex block = kNone;
    uint32_t index = 0;
  };

  void require(bool condition, const char* message) const {
    if (!condition) throw std::logic_error("b" + std::to_string(block_) + ": " + message);
  }

  void check_edges() {
    const Block& block = function_.blocks[block_];
    require(!block.instructions.empty() && block.terminator().has(kTerminator), "it has no terminator");
    const Opcode terminator = block.terminator().opcode;
    require((terminator == Opcode::End) == (block_ + 1 == function_.blocks.size()), "only the last block may end");
    const size_t expected = terminator == Opcode::End ? 0 : terminator == Opcode::Jump ? 1 : 2;
    require(block.successors.size() == expected, "its successors do not match its terminator");
    if (expected == 2 && std::ranges::min(block.successors) <= block_) {
      require(std::ranges::max(block.successors) == block_ + 1, "a latch must leave for the next block");
    }

    BlockIndex dominator = kNone;
    for (const BlockIndex predecessor : block.predecessors) {
      if (predecessor >= block_) continue;
      require(enters_by_header(predecessor), "a loop is entered other than by its header");
      dominator = dominator == kNone ? predecessor : common_dominator(dominator, predecessor);
    }
    dominator_[block_] = dominator == kNone ? 0 : dominator;
  }

  bool enters_by_header(BlockIndex predecessor) const {
    LoopIndex loop = function_.blocks[block_].loop;
    if (loop != kNone && function_.loops[loop].header == block_) loop = function_.loops[loop].parent;
    return loop == kNone || function_.loops[loop].contains(predecessor);
  }

  BlockIndex common_dominator(BlockIndex a, BlockIndex b) const {
    while (a != b) {
      BlockIndex& later = a > b ? a : b;
      later = dominator_[later];
    }
    return a;
  }

  void record_definitions() {
    const std::vector<Instruction>& instructions = function_.blocks[block_].instructions;
    for (uint32_t index = 0; index < instructions.size(); ++index) {
      const Instruction& instruction = instructions[index];
      require(!instruction.has(kTerminator) || index + 1 == instructions.size(), "a terminator is not last");
      if (instruction.opcode == Opcode::Phi) {
        require(index == 0 || instructions[index - 1].opcode == Opcode::Phi, "a phi follows other instructions");
      }
      for (const Value result : instruction.results) {
        require(definitions_[result].block == kNone, "a value is defined twice");
        definitions_[result] = {block_, index};
      }
    }
  }

  void check_operands(const Instruction& instruction, uint32_t index) const {
    const std::vector<BlockIndex>& predecessors = function_.blocks[block_].predecessors;
    const bool is_phi = instruction.opcode == Opcode::Phi;
    require(!is_phi || instruction.operands.size() == predecessors.size(), "a phi does not match the predecessors");
    for (size_t i = 0; i < instruction.operands.size(); ++i) {
      const Operand& operand = instruction.operands[i];
      if (!operand.is_value()) continue;
      const ValueInfo& value = function_.values[operand.value];
      require(dominates(definitions_[operand.value], is_phi ? Place{predecessors[i], kNone} : Place{block_, index}),
              "a value is used where it may not have been defined");
      if (value.is_flag()) {
        require(!is_phi, "a flag goes through a phi");
        continue;
      }
      require(operand.offset_bytes + isa::size_bytes(operand.type) <= value.bytes, "an operand reads past its value");
      require(value.uniform || !function_.is_uniform(instruction) || instruction.has(kAcrossLanes),
              "a uniform value is made from a varying one");
    }
  }

  bool dominates(Place definition, Place use) const {
    if (definition.block == use.block) return definition.index < use.index;
    return definition.block < use.block && common_dominator(definition.block, use.block) == definition.block;
  }

  const Function& function_;
  std::vector<BlockIndex> dominator_;
  IndexVector<Value, Place> definitions_;
  BlockIndex block_ = 0;
};

}  // namespace

void verify(const Function& function) { Verifier(function).run(); }

}  // namespace cruller::mir
