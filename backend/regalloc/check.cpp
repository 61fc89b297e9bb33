// Checks an allocation against what the hardware will do, sharing no reasoning with Occupancy.
//
// At each write there are two kinds of value to protect: those that the running lanes will still
// read, and those of lanes that wait at a later block. A waiting lane's value survives only a masked
// write of exactly its own layout.
#include <algorithm>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>

#include "backend/mir/control_flow.h"
#include "backend/mir/uses.h"
#include "backend/regalloc/layout.h"
#include "backend/regalloc/regalloc.h"

namespace cruller::regalloc {
namespace {

using namespace mir;
using ValueSet = std::set<Value>;

// Flag registers are given addresses after the general ones.
constexpr uint32_t kFlagAddress = 2 * hw::kRegisterCount * hw::kRegisterBytes;

struct Range {
  uint32_t start;
  uint32_t end;

  bool overlaps(const Range& other) const { return start < other.end && other.start < end; }
  bool operator==(const Range&) const = default;
};

class Checker {
 public:
  Checker(const Function& function, const hw::Platform& platform)
      : function_(function),
        platform_(platform),
        origins_(function.values.size()),
        live_in_(function.blocks.size()),
        waiting_(function.blocks.size()) {}

  void run() {
    find_origins();
    find_live_values();
    find_waiting_values();
    for (block_ = 0; block_ < function_.blocks.size(); ++block_) check_block();
  }

 private:
  void require(bool condition, const std::string& message) const {
    if (!condition) throw std::logic_error("b" + std::to_string(block_) + ": " + message);
  }

  Range range_of(Value index) const {
    const ValueInfo& value = function_.values[index];
    if (value.location == kNone) require(false, "a value has no register");
    if (!value.is_flag()) return {value.location, value.location + bank_bytes(value, function_.simd_width)};
    return {kFlagAddress + value.location, kFlagAddress + value.location + bank_count(function_.simd_width)};
  }

  void find_origins() {
    for (const Value value : function_.values.indices()) origins_[value] = value;
    for_each_instruction(function_, [&](const Instruction& instruction, BlockIndex) {
      if (function_.is_copy(instruction)) origins_[instruction.result()] = origins_[instruction.operands[0].value];
    });
  }

  void find_live_values() {
    const Uses uses(function_);
    for (const Value value : function_.values.indices()) {
      std::vector<BlockIndex> pending;
      for (const Uses::Site& use : uses.of(value)) pending.push_back(use.block);
      while (!pending.empty()) {
        const BlockIndex block = pending.back();
        pending.pop_back();
        if (block == uses.definition(value).block || !live_in_[block].insert(value).second) continue;
        const std::vector<BlockIndex>& predecessors = function_.blocks[block].predecessors;
        pending.insert(pending.end(), predecessors.begin(), predecessors.end());
      }
    }
  }

  ValueSet live_on_edge(BlockIndex from, BlockIndex to) const {
    ValueSet live = live_in_[to];
    for (const Instruction& phi : function_.blocks[to].instructions) {
      if (phi.opcode != Opcode::Phi) break;
      for_each_use(function_, to, phi, [&](const Operand& operand, BlockIndex source) {
        if (source == from) live.insert(operand.value);
      });
    }
    return live;
  }

  void find_waiting_values() {
    for (BlockIndex from = 0; from < function_.blocks.size(); ++from) {
      for (const BlockIndex to : function_.blocks[from].successors) {
        if (!lanes_wait(function_, from, to)) continue;
        const LoopIndex loop = outermost_divergent_loop_between(function_, from, to);
        const ValueSet live = live_on_edge(from, to);
        for (BlockIndex block = loop == kNone ? from + 1 : function_.loops[loop].header; block < to; ++block) {
          waiting_[block].insert(live.begin(), live.end());
        }
      }
    }
  }

  void check_block() {
    const Block& block = function_.blocks[block_];
    ValueSet live;
    for (const BlockIndex successor : block.successors) live.merge(live_on_edge(block_, successor));
    for (auto it = block.instructions.rbegin(); it != block.instructions.rend(); ++it) {
      if (it->opcode == Opcode::Phi) {
        for (const Operand& operand : it->operands) {
          require(range_of(operand.value) == range_of(it->result()), "a phi's operand is in another register");
        }
        continue;
      }
      check_instruction(*it, live);
      for (const Value result : it->results) {
        if (!it->has(kPreloaded)) live.erase(result);
      }
      for (const Operand& operand : it->operands) {
        if (operand.is_value()) live.insert(operand.value);
      }
    }
  }

  void check_instruction(const Instruction& instruction, const ValueSet& live_after) const {
    if (instruction.opcode == Opcode::Undefined) return;
    const bool masked = !instruction.writes_waiting_lanes() && !function_.is_uniform(instruction);
    for (const Value result : instruction.results) {
      check_write(instruction, range_of(result), live_after, result, masked);
      for (const Operand& operand : instruction.operands) {
        if (!operand.is_value() || function_.is_flag(operand)) continue;
        const bool lane_for_lane =
            !operand.lane && range_of(operand.value) == range_of(result) && has_layout(operand.value, result);
        const bool harmless = !instruction.has(kEarlyWrite) && (lane_for_lane || function_.is_uniform(instruction));
        require(harmless || !range_of(operand.value).overlaps(range_of(result)), "a result overlaps an operand");
      }
    }
    if (instruction.opcode == Opcode::CmpAnd || instruction.opcode == Opcode::CmpOr) {
      require(range_of(instruction.operands[2].value) == range_of(instruction.result()), "a tied flag has moved");
    }
    if (instruction.opcode == Opcode::Send) check_areas(instruction, live_after);
  }

  void check_areas(const Instruction& send, ValueSet live) const {
    for (const Operand& operand : send.operands) {
      if (operand.is_value()) live.insert(operand.value);
    }
    const SendLayout layout(function_, send, platform_, function_.simd_width);
    for (const SendLayout::Slot& slot : layout.slots) {
      if (layout.is_in_place(function_, send, slot)) continue;
      const SendLayout::Area& area = layout.areas[slot.area];
      for (unsigned piece = 0; piece < area.registers; piece += area.piece_registers) {
        const unsigned first = send.area_registers[slot.area] + piece + slot.offset;
        check_write(send, {first * hw::kRegisterBytes, (first + slot.registers) * hw::kRegisterBytes}, live,
                    std::nullopt, false);
      }
    }
  }

  bool has_layout(Value a, Value b) const {
    return function_.values[a].bytes == function_.values[b].bytes &&
           function_.values[a].uniform == function_.values[b].uniform;
  }

  void check_write(const Instruction& instruction, Range range, const ValueSet& running, std::optional<Value> result,
                   bool masked) const {
    const auto fail = [&](const char* whose) {
      require(false, std::string(info(instruction.opcode).name) + " destroys a value of " + whose + " lanes at byte " +
                         std::to_string(range.start));
    };
    const auto rewrites = [&](Value value) {
      return result && origins_[value] == origins_[*result] && range == range_of(value);
    };
    for (const Value value : running) {
      if (range.overlaps(range_of(value)) && !rewrites(value)) fail("running");
    }
    for (const Value value : waiting_[block_]) {
      if (!range.overlaps(range_of(value))) continue;
      const bool spares_it = masked && range == range_of(value) && has_layout(value, *result);
      if (!spares_it && !(value != result && rewrites(value))) fail("waiting");
    }
  }

  const Function& function_;
  const hw::Platform& platform_;
  IndexVector<Value, Value> origins_;  // Values with one origin are copies of each other.
  std::vector<ValueSet> live_in_;
  std::vector<ValueSet> waiting_;
  BlockIndex block_ = 0;
};

}  // namespace

void check_allocation(const Function& function, const hw::Platform& platform) { Checker(function, platform).run(); }

}  // namespace cruller::regalloc
