// Moves each instruction down its block to its first user, unless that keeps more alive than it saves.
//
// This is the order of least pressure, from which the SIMD width is chosen; the scheduler then moves
// instructions up again as far as the registers allow. It also puts a loop counter's increment after the
// last use of its old value, so that the two share a register, and a comparison next to its reader.
//
// Needs: uniformity.  Cost: one visit for each operand, and a sort.
#include <algorithm>
#include <array>

#include "backend/mir/uses.h"
#include "backend/passes/passes.h"

namespace cruller::passes {
namespace {

using namespace mir;
using Effect = Message::Effect;

// In bytes, at SIMD16. A flag register is worth as much as a varying dword.
unsigned weight(const ValueInfo& value) {
  return value.is_flag() ? 64 : value.uniform ? value.bytes : value.bytes * 16;
}

class Sinker {
 public:
  explicit Sinker(Function& function) : function_(function), lives_(function.values.size()) {}

  void run() {
    IndexVector<Value, BlockIndex> homes(function_.values.size());
    for_each_instruction(function_, [&](const Instruction& instruction, BlockIndex block) {
      for (const Value result : instruction.results) homes[result] = block;
    });
    for_each_instruction(function_, [&](const Instruction& instruction, BlockIndex block) {
      for (const Operand& operand : instruction.operands) {
        if (!operand.is_value() || (homes[operand.value] == block && instruction.opcode != Opcode::Phi)) continue;
        lives_[operand.value].crosses_blocks = true;
      }
    });
    for (Block& block : function_.blocks) sink(block.instructions);
  }

 private:
  // Places are indices of instructions that do not move.
  struct Life {
    bool crosses_blocks = false;  // Then it is taken to be alive anyway.
    uint32_t first_use = kNone;
    uint32_t last_use = 0;
  };

  void sink(std::vector<Instruction>& code) {
    const uint32_t end = code.size() - 1;
    std::vector<std::pair<uint32_t, uint32_t>> places;  // Where it goes, and where it was.
    std::array<uint32_t, 3> next_write = {end, end, end};
    for (uint32_t index = code.size(); index-- > 0;) {
      const Instruction& instruction = code[index];
      uint32_t& space_limit = next_write[static_cast<size_t>(instruction.message.space)];
      const uint32_t place =
          place_of(instruction, index, instruction.message.effect == Effect::Read ? space_limit : end);
      places.emplace_back(place, index);
      if (instruction.message.effect == Effect::Write) {
        space_limit = index;
      } else if (instruction.has_effect()) {
        next_write.fill(index);
      }
      if (instruction.opcode == Opcode::Phi) continue;
      for (const Operand& operand : instruction.operands) {
        if (!operand.is_value()) continue;
        Life& life = lives_[operand.value];
        life.first_use = std::min(life.first_use, place);
        life.last_use = std::max(life.last_use, place);
      }
    }

    std::ranges::sort(places);
    std::vector<Instruction> order;
    order.reserve(code.size());
    for (const auto& [place, index] : places) order.push_back(std::move(code[index]));
    code = std::move(order);
  }

  uint32_t place_of(const Instruction& instruction, uint32_t index, uint32_t limit) const {
    if (instruction.has_effect() || instruction.has(kPreloaded) || instruction.opcode == Opcode::Phi) return index;
    uint32_t place = limit;
    unsigned saved = 0;
    for (const Value result : instruction.results) {
      place = std::min(place, lives_[result].first_use);
      saved += weight(function_.values[result]);
    }
    unsigned kept = 0;
    for (const Operand& operand : instruction.operands) {
      if (!operand.is_value() || lives_[operand.value].crosses_blocks || lives_[operand.value].last_use >= place)
        continue;
      kept += weight(function_.values[operand.value]);
    }
    return kept <= saved ? place : index;
  }

  Function& function_;
  IndexVector<Value, Life> lives_;  // Blocks are visited in order, so a value's own is the first to use it.
};

}  // namespace

void sink(Function& function) { Sinker(function).run(); }

}  // namespace cruller::passes
