// One sweep decides what to spill, and a second rewrites the code.
//
// Where too much is live, the sweep evicts the web that frees the most for the longest at the least
// cost: Belady's rule, weighted by loop depth. An evicted web lives in scratch from then on. It is
// stored after each definition, and its life is split into pieces that never leave a block, so no
// edge needs code. That only lowers the pressure at places that the sweep has passed.
#include "backend/regalloc/spill.h"

#include <algorithm>
#include <map>
#include <optional>
#include <queue>

#include "backend/mir/builder.h"
#include "backend/mir/control_flow.h"
#include "backend/mir/uses.h"
#include "backend/regalloc/pressure.h"
#include "base/bits.h"

namespace cruller::regalloc {
namespace {

using namespace mir;

constexpr float kConstantCost = 0.125F;  // Of remaking a constant, where a scratch message costs 1.

struct Reference {
  uint32_t instruction;
  BlockIndex block;
  bool reads;
  bool evicted_before = false;
};

struct Web {
  std::vector<Reference> references;  // In order. Phis do not count.
  size_t next = 0;                    // The first that the sweep has not passed.
  unsigned definitions = 0;
  std::optional<Instruction> constant;  // Its only definition, if that can simply be repeated.
  float spill_cost = 0;
  bool spilled = false;
  uint32_t active_index = kNone;
  uint32_t slot = 0;
};

class Spiller {
 public:
  Spiller(Function& function, const Occupancy& occupancy, const hw::Platform& platform, uint32_t budget_bytes)
      : function_(function),
        occupancy_(occupancy),
        platform_(platform),
        budget_bytes_(budget_bytes),
        webs_(function.values.size()) {}

  void run() {
    collect_references();
    sweep();
    assign_slots();
    for (Web& web : webs_) web.next = 0;
    pieces_.resize(webs_.size());
    uint32_t number = 0;
    for (BlockIndex block = 0; block < function_.blocks.size(); ++block) {
      rewrite_block(function_, function_.blocks[block], [&](Builder& builder, Instruction& instruction) {
        rewrite(builder, instruction, block, number++);
      });
    }
  }

 private:
  Value web_of(Value value) const { return function_.values[value].web; }
  uint32_t bytes_of(Value web) const { return total_bytes(function_.values[web], function_.simd_width); }

  template <typename Visit>
  void for_each_web(const Instruction& instruction, Visit visit) {
    if (instruction.opcode == Opcode::Phi) return;
    for (const Operand& operand : instruction.operands) {
      if (operand.is_value() && !function_.is_flag(operand)) visit(web_of(operand.value), true);
    }
    for (const Value result : instruction.results) {
      if (!function_.values[result].is_flag()) visit(web_of(result), false);
    }
  }

  void collect_references() {
    uint32_t number = 0;
    for_each_instruction(function_, [&](const Instruction& instruction, BlockIndex block) {
      for_each_web(instruction, [&](Value index, bool reads) {
        Web& web = webs_[index];
        const bool first_in_block = web.references.empty() || web.references.back().block != block;
        if (!reads || first_in_block) web.spill_cost += frequency(function_, block);
        if (web.references.empty() || web.references.back().instruction != number) {
          web.references.push_back({number, block, reads});
        }
        if (reads) return;
        const bool is_constant = instruction.opcode == Opcode::Mov && instruction.operands[0].is_immediate();
        web.constant = ++web.definitions == 1 && is_constant ? std::optional(instruction) : std::nullopt;
      });
      ++number;
    });
  }

  void set_active(Value index, bool active) {
    Web& web = webs_[index];
    if (active == (web.active_index != kNone)) return;
    if (active) {
      web.active_index = active_.size();
      active_.push_back(index);
      active_bytes_ += bytes_of(index);
    } else {
      webs_[active_.back()].active_index = web.active_index;
      active_[web.active_index] = active_.back();
      active_.pop_back();
      web.active_index = kNone;
      active_bytes_ -= bytes_of(index);
    }
  }

  void sweep() {
    struct Event {
      uint32_t position;
      bool starts;
      Value web;
      auto operator<=>(const Event&) const = default;
    };
    std::vector<Event> events;
    for (const Value web : webs_.indices()) {
      for (const Segment& segment : occupancy_.of(web)) {
        events.push_back({segment.start, true, web});
        events.push_back({segment.end, false, web});
      }
    }
    std::ranges::sort(events);

    auto event = events.begin();
    uint32_t number = 0;
    for_each_instruction(function_, [&](const Instruction& instruction, BlockIndex block) {
      const uint32_t working = working_bytes(function_, instruction, platform_, function_.simd_width);
      for_each_web(instruction, [&](Value web, bool) {
        if (webs_[web].spilled) set_active(web, true);
      });
      for (const uint32_t position : {before(number), before(number) + 1}) {
        for (; event != events.end() && event->position == position; ++event) {
          if (!webs_[event->web].spilled) set_active(event->web, event->starts);
        }
        while (active_bytes_ + working > budget_bytes_ && evict_one(number, block)) {
        }
      }
      for_each_web(instruction, [&](Value index, bool) {
        Web& web = webs_[index];
        if (web.next < web.references.size() && web.references[web.next].instruction == number) ++web.next;
        if (web.spilled && !is_read_next_in(web, block)) set_active(index, false);
      });
      ++number;
    });
  }

  static bool is_read_next_in(const Web& web, BlockIndex block) {
    return web.next < web.references.size() && web.references[web.next].block == block &&
           web.references[web.next].reads;
  }

  bool evict_one(uint32_t number, BlockIndex block) {
    std::optional<Value> best;
    float best_score = 0;
    for (const Value index : active_) {
      const Web& web = webs_[index];
      const uint32_t next = web.next < web.references.size()
                                ? web.references[web.next].instruction
                                : std::max(number + 1, occupancy_.of(index).back().end / 2);
      float cost = (web.spilled ? 0 : web.spill_cost) + (is_read_next_in(web, block) ? frequency(function_, block) : 0);
      if (web.constant) cost *= kConstantCost;
      const float score = static_cast<float>(next - number) * static_cast<float>(bytes_of(index)) / (cost + 1);
      if (score > best_score) {
        best = index;
        best_score = score;
      }
    }
    if (!best) return false;
    Web& web = webs_[*best];
    web.spilled = true;
    if (web.next < web.references.size()) web.references[web.next].evicted_before = true;
    set_active(*best, false);
    return true;
  }

  // A linear scan, in which a slot is reused only at its own size.
  void assign_slots() {
    std::vector<Value> spilled;
    for (const Value web : webs_.indices()) {
      if (webs_[web].spilled && !webs_[web].constant) spilled.push_back(web);
    }
    std::ranges::sort(spilled, {}, [&](Value web) { return occupancy_.of(web).front().start; });
    using Taken = std::pair<uint32_t, uint32_t>;  // Until when, and the slot.
    std::map<uint32_t, std::priority_queue<Taken, std::vector<Taken>, std::greater<>>> slots_by_size;
    for (const Value web : spilled) {
      const uint32_t bytes = align_up(bytes_of(web), hw::kRegisterBytes);
      auto& slots = slots_by_size[bytes];
      if (!slots.empty() && slots.top().first <= occupancy_.of(web).front().start) {
        webs_[web].slot = slots.top().second;
        slots.pop();
      } else {
        webs_[web].slot = std::exchange(function_.spill_bytes, function_.spill_bytes + bytes);
      }
      slots.emplace(occupancy_.of(web).back().end, webs_[web].slot);
    }
  }

  void rewrite(Builder& builder, Instruction& instruction, BlockIndex block, uint32_t number) {
    const auto is_spilled = [&](Value value) { return webs_[web_of(value)].spilled; };
    if (instruction.opcode == Opcode::Phi && is_spilled(instruction.result())) return;
    for (Operand& operand : instruction.operands) {
      if (operand.is_value() && is_spilled(operand.value)) {
        operand.value = piece_for_reading(builder, web_of(operand.value), block, number);
      }
    }
    std::vector<std::pair<Value, Value>> to_store;
    for (Value& result : instruction.results) {
      if (!is_spilled(result)) continue;
      const Value web = web_of(result);
      result = function_.add_value_like(result);
      pieces_[web] = {result, block, number};
      if (instruction.opcode != Opcode::Undefined && !webs_[web].constant) to_store.emplace_back(web, result);
    }
    builder.add(std::move(instruction));
    for (const auto& [web, piece] : to_store) {
      builder.add({.opcode = must_merge(web, block, number) ? Opcode::MergeSpill : Opcode::Spill,
                   .operands = {Operand::number(webs_[web].slot), Operand::of(piece, Type::UB)}});
    }
  }

  // Whether lanes that are not running may have their own values in the web's slot.
  bool must_merge(Value web, BlockIndex block, uint32_t number) const {
    if (function_.values[web].uniform || function_.blocks[block].next_join == kNone) return false;
    return webs_[web].definitions > 1 || occupancy_.of(web).front().start < before(number);
  }

  Value piece_for_reading(Builder& builder, Value index, BlockIndex block, uint32_t number) {
    Web& web = webs_[index];
    Piece& piece = pieces_[index];
    while (web.references[web.next].instruction < number) ++web.next;
    if (piece.block == block && (piece.made_at == number || !web.references[web.next].evicted_before))
      return piece.value;
    piece = {function_.add_value_like(index), block, number};
    if (web.constant) {
      builder.add(*web.constant).results = {piece.value};
    } else {
      builder.define(piece.value, Opcode::Fill, Type::UD, {Operand::number(web.slot)});
    }
    return piece.value;
  }

  // The register in which a spilled web was last put.
  struct Piece {
    Value value{};
    BlockIndex block = kNone;
    uint32_t made_at = 0;
  };

  Function& function_;
  const Occupancy& occupancy_;
  const hw::Platform& platform_;
  const uint32_t budget_bytes_;
  IndexVector<Value, Web> webs_;
  IndexVector<Value, Piece> pieces_;
  std::vector<Value> active_;
  uint32_t active_bytes_ = 0;
};

}  // namespace

void spill(Function& function, const Occupancy& occupancy, const hw::Platform& platform, uint32_t budget_bytes) {
  Spiller(function, occupancy, platform, budget_bytes).run();
}

}  // namespace cruller::regalloc
