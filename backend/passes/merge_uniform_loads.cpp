// Reads neighbouring uniform dwords with one message, whose lanes are the dwords.
//
//   %a, %b = send.read %p             %steps = dword_steps
//   %q = add %p, 8             =>     %each = add_to_each %steps, %p
//   %c = send.read %q                 %all = send.read %each         %a is %all, %b %all+4 and %c %all+8
//
// Eight dwords then cost what one does, and arrive packed in one register. Only reads through a surface
// or of local memory are merged: the hardware checks their bounds, so the dwords in gaps are harmless.
//
// Needs: uniformity.  Leaves: dead code.  Cost: a sort of each block's uniform loads.
#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <tuple>

#include "backend/mir/builder.h"
#include "backend/mir/uses.h"
#include "backend/passes/passes.h"
#include "hw/messages.h"

namespace cruller::passes {
namespace {

using namespace mir;
using Effect = Message::Effect;

constexpr int64_t kWindowBytes = hw::kRegisterBytes;

struct Load {
  // Loads may merge if they agree in these.
  uint32_t epoch;  // Counts the writes so far that could change it.
  uint32_t control;
  std::optional<Value> base;

  int64_t offset;
  uint32_t index;
  unsigned dwords;

  auto source() const { return std::tie(epoch, control, base); }
  int64_t end() const { return offset + 4 * dwords; }
};

struct Merged {
  std::optional<Value> base;
  int64_t offset;
  unsigned dwords;
  Value result;
};

class Merger {
 public:
  explicit Merger(Function& function) : function_(function), replacements_(function.values.size()) {}

  void run() {
    std::vector<std::map<uint32_t, Merged>> plans(function_.blocks.size());  // By the first load's index.
    const Uses uses(function_);
    for (BlockIndex block = 0; block < plans.size(); ++block) plans[block] = plan(function_.blocks[block], uses);
    if (std::ranges::all_of(plans, [](const auto& plan) { return plan.empty(); })) return;

    const Value steps = function_.add_value(16, true);
    for (BlockIndex block = 0; block < plans.size(); ++block) {
      uint32_t index = 0;
      if (plans[block].empty()) continue;
      rewrite_block(function_, function_.blocks[block], [&](Builder& builder, Instruction& instruction) {
        if (const auto found = plans[block].find(index++); found != plans[block].end()) {
          add_merged(builder, found->second, instruction.message, steps);
        }
        builder.add(std::move(instruction));
      });
    }
    std::vector<Instruction>& entry = function_.blocks.front().instructions;
    entry.insert(std::ranges::find_if(entry, [](const Instruction& each) { return !each.has(kPreloaded); }),
                 {.opcode = Opcode::DwordSteps, .type = Type::UW, .results = {steps}});
    redirect_uses();
  }

 private:
  static bool is_plain(const Operand& operand) {
    return operand.is_value() && !operand.has_modifier() && operand.offset_bytes == 0 &&
           isa::size_bytes(operand.type) == 4;
  }

  // The address as a value plus a constant, which wraps as the addition does.
  static std::optional<std::pair<std::optional<Value>, int64_t>> split(Operand address, const Uses& uses) {
    if (address.is_immediate()) return std::pair(std::nullopt, static_cast<int32_t>(address.bits));
    if (!is_plain(address)) return std::nullopt;
    const Instruction& sum = *uses.definition(address.value).instruction;
    if (sum.opcode == Opcode::Add && !isa::is_float(sum.type) && is_plain(sum.operands[0]) &&
        sum.operands[1].is_immediate()) {
      return std::pair(sum.operands[0].value, static_cast<int32_t>(sum.operands[1].integer()));
    }
    return std::pair(address.value, 0);
  }

  std::vector<Load> collect(const Block& block, const Uses& uses) const {
    std::vector<Load> loads;
    std::array<uint32_t, 3> epochs{};
    for (uint32_t index = 0; index < block.instructions.size(); ++index) {
      const Instruction& instruction = block.instructions[index];
      const Message& message = instruction.message;
      uint32_t& epoch = epochs[static_cast<size_t>(message.space)];
      if (message.effect == Effect::Write) {
        epoch = index + 1;
      } else if (instruction.has_effect()) {
        epochs.fill(index + 1);
      } else if (message.reads_dwords && function_.is_uniform(instruction)) {
        const auto address = split(instruction.operands[0], uses);
        if (!address) continue;
        loads.push_back({message.effect == Effect::None ? kNone : epoch,
                         message.control[0] | hw::msg::kDisabledChannels(~0U), address->first, address->second, index,
                         static_cast<unsigned>(instruction.results.size())});
      }
    }
    return loads;
  }

  std::map<uint32_t, Merged> plan(const Block& block, const Uses& uses) {
    std::vector<Load> loads = collect(block, uses);
    std::ranges::sort(loads, {}, [](const Load& load) { return std::tuple_cat(load.source(), std::tie(load.offset)); });
    std::map<uint32_t, Merged> plans;
    for (auto first = loads.begin(); first != loads.end();) {
      const auto last = std::find_if(first, loads.end(), [&](const Load& load) {
        return load.source() != first->source() || load.end() > first->offset + kWindowBytes ||
               (load.offset - first->offset) % 4 != 0;
      });
      const std::span<const Load> group(first, last);
      first = last;
      const int64_t start = group.front().offset;
      const auto dwords = static_cast<unsigned>(std::ranges::max(group, {}, &Load::end).end() - start) / 4;
      if (dwords == 1) continue;
      const Value result = function_.add_value(hw::kRegisterBytes, true);
      plans[std::ranges::min(group, {}, &Load::index).index] = {group.front().base, start, std::bit_ceil(dwords),
                                                                result};
      for (const Load& load : group) {
        for (unsigned i = 0; i < load.dwords; ++i) {
          replacements_[block.instructions[load.index].results[i]] =
              Operand::of(result, Type::UD).as(Type::UD, load.offset - start + 4 * i);
        }
      }
    }
    return plans;
  }

  void add_merged(Builder& builder, const Merged& merged, Message message, Value steps) {
    Operand start = Operand::immediate(Type::D, merged.offset);
    if (merged.base) {
      const Operand base = Operand::of(*merged.base, Type::D);
      start = merged.offset == 0 ? base : builder.emit(Opcode::Add, Type::D, {base, start});
    }
    const Operand addresses =
        builder.emit(Opcode::AddToEach, Type::UD, {Operand::of(steps, Type::UW), start}, hw::kRegisterBytes);
    message.control[0] = (message.control[0] & ~hw::msg::kDisabledChannels(~0U)) | hw::msg::first_channels(1);
    message.uniform_lanes = merged.dwords;
    builder.define(merged.result, Opcode::Send, Type::UD, {addresses}).message = message;
  }

  void redirect_uses() {
    replacements_.resize(function_.values.size());
    for_each_instruction(function_, [&](Instruction& instruction, BlockIndex) {
      for (Operand& operand : instruction.operands) {
        if (!operand.is_value() || !replacements_[operand.value]) continue;
        operand.offset_bytes += replacements_[operand.value]->offset_bytes;
        operand.value = replacements_[operand.value]->value;
      }
    });
  }

  Function& function_;
  IndexVector<Value, std::optional<Operand>> replacements_;
};

}  // namespace

void merge_uniform_loads(Function& function) { Merger(function).run(); }

}  // namespace cruller::passes
