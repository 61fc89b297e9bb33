// The four flag registers (two at SIMD32) are a cache, local to each block.
//
// A flag's home is a mask: a uniform word with one bit for each lane. Most flags never need it. One
// is written to its mask when another block uses it, or when it is evicted, furthest next use first.
#include <algorithm>
#include <array>
#include <optional>

#include "backend/mir/builder.h"
#include "backend/mir/control_flow.h"
#include "backend/mir/uses.h"
#include "backend/regalloc/layout.h"
#include "backend/regalloc/regalloc.h"

namespace cruller::regalloc {
namespace {

using namespace mir;

constexpr unsigned kFlagRegisters = 4;

bool is_flag_logic(const Function& function, const Instruction& instruction) {
  return instruction.condition == Condition::None && instruction.results.size() == 1 &&
         function.values[instruction.result()].is_flag();
}

// A uniform comparison runs in one lane, unless something that runs in all of them will read it.
void widen_uniform_flags(Function& function, const hw::Platform& platform) {
  for (BlockIndex index = function.blocks.size(); index-- > 0;) {
    const Block& block = function.blocks[index];
    for (auto it = block.instructions.rbegin(); it != block.instructions.rend(); ++it) {
      for (const Operand& operand : it->operands) {
        if (!function.is_flag(operand)) continue;
        function.values[operand.value].all_lanes |=
            it->opcode == Opcode::Branch
                ? lanes_wait(function, index, std::ranges::max(block.successors)) ||
                      (!platform.has_goto && block.next_join != kNone)
                : !function.is_uniform(*it) || (!it->results.empty() && function.values[it->result()].all_lanes);
      }
    }
  }
}

class FlagAllocator {
 public:
  FlagAllocator(Function& function, const hw::Platform& platform)
      : function_(function),
        platform_(platform),
        flags_(function.values.size()),
        step_(bank_count(function.simd_width)),
        mask_type_(step_ == 2 ? Type::UD : Type::UW) {}

  void run() {
    IndexVector<Value, BlockIndex> homes(function_.values.size());
    for_each_instruction(function_, [&](const Instruction& instruction, BlockIndex block) {
      for (const Value result : instruction.results) homes[result] = block;
      for (const Operand& operand : instruction.operands) {
        if (function_.is_flag(operand) && homes[operand.value] != block) flags_[operand.value].leaves_block = true;
      }
    });
    for (Block& block : function_.blocks) {
      if (!note_uses(block)) continue;
      registers_ = {};
      rewrite_block(function_, block,
                    [&](Builder& builder, Instruction& instruction) { allocate(builder, instruction); });
    }
  }

 private:
  struct Flag {
    bool leaves_block = false;
    std::optional<Value> mask;
    std::vector<uint32_t> uses;  // Those still to come in this block, last first.
  };
  struct Resident {
    Value flag;
    Value name;  // Each load from a mask makes a new value.
  };

  // Returns whether the block has anything to do with flags.
  bool note_uses(const Block& block) {
    bool found = false;
    for (uint32_t index = block.instructions.size(); index-- > 0;) {
      const Instruction& instruction = block.instructions[index];
      found |= !instruction.results.empty() && function_.values[instruction.result()].is_flag();
      for (const Operand& operand : instruction.operands) {
        if (!function_.is_flag(operand)) continue;
        flags_[operand.value].uses.push_back(index);
        found = true;
      }
    }
    return found;
  }

  void allocate(Builder& builder, Instruction& instruction) {
    std::optional<unsigned> tied;
    if (is_flag_logic(function_, instruction)) {
      place_logic_operands(builder, instruction);
    } else if (!instruction.operands.empty() && function_.is_flag(instruction.operands.back())) {
      Operand& predicate = instruction.operands.back();
      tied = load(builder, predicate.value);
      flags_[predicate.value].uses.pop_back();
      predicate.value = registers_[*tied]->name;
    }
    if (instruction.results.empty() || !function_.values[instruction.result()].is_flag()) {
      builder.add(std::move(instruction));
      return;
    }
    const Value result = instruction.result();
    const unsigned index = tied ? *tied : least_needed();
    evict(builder, index);
    builder.add(std::move(instruction));
    occupy(index, result, result);
    if (flags_[result].leaves_block) mask_of(builder, result);
  }

  // Only the first source of an instruction may be a flag register.
  void place_logic_operands(Builder& builder, Instruction& instruction) {
    std::vector<Operand>& operands = instruction.operands;
    instruction.type = mask_type_;
    if (operands.size() == 2 && !flags_[operands[1].value].mask) std::swap(operands[0], operands[1]);
    for (size_t i = operands.size(); i-- > 0;) {
      Operand& operand = operands[i];
      operand = operand.as(mask_type_);
      if (!operand.is_value()) continue;
      const Value flag = operand.value;
      const std::optional<unsigned> index = find(flag);
      operand.value = i == 0 && index ? registers_[*index]->name : mask_of(builder, flag);
      flags_[flag].uses.pop_back();
      if (operand.negate && !platform_.has_logic_negate) {
        const Value inverse = function_.add_value(4, true);
        builder.define(inverse, Opcode::Not, mask_type_, {!operand});
        operand = Operand::of(inverse, mask_type_);
      }
    }
  }

  std::optional<unsigned> find(Value flag) const {
    for (unsigned index = 0; index < kFlagRegisters; index += step_) {
      if (registers_[index] && registers_[index]->flag == flag) return index;
    }
    return std::nullopt;
  }

  unsigned load(Builder& builder, Value flag) {
    if (const std::optional<unsigned> index = find(flag)) return *index;
    const unsigned index = least_needed();
    evict(builder, index);
    const Value name = function_.add_value_like(flag);
    builder.define(name, Opcode::Mov, mask_type_, {Operand::of(*flags_[flag].mask, mask_type_)});
    occupy(index, flag, name);
    return index;
  }

  // Free registers are taken in turn, so that one comparison need not wait for the reader of the last.
  unsigned least_needed() {
    const auto next_use = [&](unsigned index) {
      return !registers_[index] || flags_[registers_[index]->flag].uses.empty()
                 ? kNone
                 : flags_[registers_[index]->flag].uses.back();
    };
    unsigned best = (last_ + step_) % kFlagRegisters;
    for (unsigned offset = 2 * step_; offset <= kFlagRegisters; offset += step_) {
      const unsigned index = (last_ + offset) % kFlagRegisters;
      if (next_use(index) > next_use(best)) best = index;
    }
    return last_ = best;
  }

  void evict(Builder& builder, unsigned index) {
    if (registers_[index] && !flags_[registers_[index]->flag].uses.empty()) mask_of(builder, registers_[index]->flag);
    registers_[index].reset();
  }

  void occupy(unsigned index, Value flag, Value name) {
    registers_[index] = {flag, name};
    function_.values[name].location = index;
  }

  Value mask_of(Builder& builder, Value flag) {
    std::optional<Value>& mask = flags_[flag].mask;
    if (!mask) {
      mask = function_.add_value(4, true);
      builder.define(*mask, Opcode::Mov, mask_type_, {Operand::of(flag, mask_type_)});
    }
    return *mask;
  }

  Function& function_;
  const hw::Platform& platform_;
  IndexVector<Value, Flag> flags_;
  const unsigned step_;
  const Type mask_type_;
  std::array<std::optional<Resident>, kFlagRegisters> registers_;
  unsigned last_ = 0;
};

}  // namespace

void allocate_flags(Function& function, const hw::Platform& platform) {
  widen_uniform_flags(function, platform);
  FlagAllocator(function, platform).run();
}

}  // namespace cruller::regalloc
