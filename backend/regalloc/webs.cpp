// Makes phis free, following Boissinot et al., "Revisiting Out-of-SSA Translation" (2009).
//
// First every phi gets operands and a result of its own, joined to the old ones by copies; those
// cannot interfere, so they form a web. Then each copy merges its two webs unless they are live at
// once with different values. No edge is split, so the thread's control flow stays as analysed.
//
// Varying values interfere only along the edges that a lane follows: a write leaves waiting lanes
// alone, so the two arms of a branch can build their results in one register. Uniform values
// interfere whenever the thread holds both.
#include <algorithm>
#include <map>
#include <utility>

#include "backend/mir/builder.h"
#include "backend/mir/control_flow.h"
#include "backend/mir/uses.h"
#include "backend/regalloc/occupancy.h"
#include "backend/regalloc/regalloc.h"

namespace cruller::regalloc {
namespace {

using namespace mir;

size_t phi_count(const Block& block) {
  return std::ranges::find_if(block.instructions, [](const Instruction& each) { return each.opcode != Opcode::Phi; }) -
         block.instructions.begin();
}

// An order for one edge's copies in which a phi's old value is read before its new one is written.
std::vector<size_t> copy_order(std::span<const Instruction> phis, size_t edge, const std::map<Value, size_t>& indices) {
  std::vector<size_t> source(phis.size(), kNone);
  std::vector<unsigned> readers(phis.size());
  for (size_t i = 0; i < phis.size(); ++i) {
    const Operand& operand = phis[i].operands[edge];
    const auto found = operand.is_value() ? indices.find(operand.value) : indices.end();
    if (found != indices.end() && found->second != i) ++readers[source[i] = found->second];
  }
  std::vector<size_t> order;
  std::vector<bool> done(phis.size());
  for (const bool break_cycles : {false, true}) {
    for (size_t start = 0; start < phis.size(); ++start) {
      if (readers[start] != 0 && !break_cycles) continue;
      for (size_t i = start; i != kNone && !done[i];) {
        done[i] = true;
        order.push_back(i);
        i = source[i] != kNone && --readers[source[i]] == 0 ? source[i] : kNone;
      }
    }
  }
  return order;
}

void isolate_phis(Function& function, BlockIndex index) {
  Block& block = function.blocks[index];
  const size_t count = phi_count(block);
  if (count == 0) return;
  std::vector<Instruction> phis(std::make_move_iterator(block.instructions.begin()),
                                std::make_move_iterator(block.instructions.begin() + count));
  std::map<Value, size_t> indices;
  for (size_t i = 0; i < count; ++i) indices[phis[i].result()] = i;

  for (size_t edge = 0; edge < block.predecessors.size(); ++edge) {
    append_to_block(function, function.blocks[block.predecessors[edge]], [&](Builder& builder) {
      for (const size_t i : copy_order(phis, edge, indices)) {
        Operand& operand = phis[i].operands[edge];
        const Value copy = function.add_value_like(phis[i].result());
        if (operand.kind == Operand::Kind::Undefined) {
          builder.define(copy, Opcode::Undefined, phis[i].type, {});
        } else {
          builder.define(copy, Opcode::Mov, phis[i].type, {operand});
        }
        operand = Operand::of(copy, phis[i].type);
      }
    });
  }

  std::vector<Instruction> copies;
  Builder builder(function, copies);
  for (size_t i = 0; i < count; ++i) {
    const Value own = function.add_value_like(phis[i].result());
    builder.define(std::exchange(phis[i].results[0], own), Opcode::Mov, phis[i].type, {Operand::of(own, phis[i].type)});
  }
  std::ranges::move(phis, block.instructions.begin());
  block.instructions.insert(block.instructions.begin() + count, std::make_move_iterator(copies.begin()),
                            std::make_move_iterator(copies.end()));
}

class Coalescer {
 public:
  explicit Coalescer(Function& function)
      : function_(function),
        uses_(function),
        occupancy_(function),
        origins_(function.values.size()),
        lives_(function.values.size()),
        live_until_(function.blocks.size()) {}

  void run() {
    for (const Value value : function_.values.indices()) origins_[value] = value;
    std::vector<Uses::Site> copies;
    for_each_instruction(function_, [&](const Instruction& instruction, BlockIndex block) {
      if (!function_.is_copy(instruction)) return;
      const Value source = instruction.operands[0].value;
      origins_[instruction.result()] = origins_[source];
      const auto& [definition, home] = uses_.definition(source);
      const bool harms_others = definition->writes_waiting_lanes() && function_.blocks[home].next_join != kNone;
      if (!definition->has(kPreloaded) && !harms_others) copies.push_back({&instruction, block});
    });
    for_each_instruction(function_, [&](const Instruction& phi, BlockIndex) {
      if (phi.opcode != Opcode::Phi) return;
      for (const Operand& operand : phi.operands) merge(web_of(phi.result()), web_of(operand.value));
    });

    std::ranges::sort(copies, std::greater(), [&](const Uses::Site& copy) {
      return std::pair(loop_depth(function_, copy.block), number_of(copy.instruction, copy.block));
    });
    for (const Uses::Site& copy : copies) {
      const Value a = web_of(copy.instruction->result());
      const Value b = web_of(copy.instruction->operands[0].value);
      if (a != b && !interfere(life_of(a), life_of(b))) merge(a, b);
    }
    for (const Value value : function_.values.indices()) function_.values[value].web = web_of(value);
  }

 private:
  struct Stretch {
    uint32_t end;
    Value origin;  // What the web holds meanwhile, seen through copies.
  };
  using Life = std::map<uint32_t, Stretch>;  // By start; they do not overlap.

  Value web_of(Value value) {
    while (function_.values[value].web != value) {
      Value& parent = function_.values[value].web;
      value = parent = function_.values[parent].web;
    }
    return value;
  }

  static Life::const_iterator first_ending_after(const Life& life, uint32_t position) {
    const auto next = life.upper_bound(position);
    return next != life.begin() && std::prev(next)->second.end > position ? std::prev(next) : next;
  }

  static bool interfere(const Life& a, const Life& b) {
    const auto& [small, large] = a.size() < b.size() ? std::tie(a, b) : std::tie(b, a);
    for (const auto& [start, stretch] : small) {
      for (auto it = first_ending_after(large, start); it != large.end() && it->first < stretch.end; ++it) {
        if (it->second.origin != stretch.origin) return true;
      }
    }
    return false;
  }

  void merge(Value a, Value b) {
    if (life_of(a).size() < life_of(b).size()) std::swap(a, b);
    Life& life = lives_[a];
    for (auto [first, stretch] : std::exchange(lives_[b], {})) {
      uint32_t start = first;
      for (auto it = first_ending_after(life, start); it != life.end() && it->first < stretch.end;
           it = life.erase(it)) {
        start = std::min(start, it->first);
        stretch.end = std::max(stretch.end, it->second.end);
      }
      life.emplace(start, stretch);
    }
    function_.values[b].web = a;
  }

  const Life& life_of(Value web) {
    Life& life = lives_[web];
    if (!life.empty()) return life;
    const auto add = [&](std::span<const Segment> segments) {
      for (const Segment& segment : segments)
        life.emplace_hint(life.end(), segment.start, Stretch{segment.end, origins_[web]});
    };
    if (function_.values[web].uniform) {
      add(occupancy_.of(web));
    } else {
      add(lane_segments(web));
    }
    return life;
  }

  uint32_t number_of(const Instruction* instruction, BlockIndex block) const {
    return occupancy_.first_instruction(block) + (instruction - function_.blocks[block].instructions.data());
  }

  // Where some lane that is running may still read the value.
  std::vector<Segment> lane_segments(Value value) {
    const auto start_of = [&](BlockIndex block) { return before(occupancy_.first_instruction(block)); };
    const auto& [definition, home] = uses_.definition(value);
    const uint32_t number = number_of(definition, home);
    std::vector<BlockIndex> blocks = {home};
    live_until_[home] = after(number);
    const auto extend = [&](BlockIndex block, uint32_t end) {
      if (live_until_[block] == 0) blocks.push_back(block);
      live_until_[block] = std::max(live_until_[block], end);
    };
    for (const auto& [user, block] : uses_.of(value)) {
      if (user->opcode == Opcode::Phi) {
        extend(block, start_of(block + 1));
        continue;
      }
      for (const Operand& operand : user->operands) {
        if (operand.is_value() && operand.value == value)
          extend(block, read_end(function_, *user, operand, number_of(user, block)));
      }
    }
    for (size_t i = 1; i < blocks.size(); ++i) {
      for (const BlockIndex predecessor : function_.blocks[blocks[i]].predecessors) {
        extend(predecessor, start_of(predecessor + 1));
      }
    }

    std::vector<Segment> segments;
    segments.reserve(blocks.size());
    for (const BlockIndex block : blocks) segments.push_back({start_of(block), std::exchange(live_until_[block], 0)});
    if (definition->opcode != Opcode::Phi) segments.front().start = write_position(*definition, number);
    normalize(segments);
    return segments;
  }

  Function& function_;
  const Uses uses_;
  const Occupancy occupancy_;  // Of single values.
  IndexVector<Value, Value> origins_;
  IndexVector<Value, Life> lives_;    // Filled on demand.
  std::vector<uint32_t> live_until_;  // For lane_segments; all zero between calls.
};

// Removes each mov of what its web holds already: a copy within the web, or a constant that the
// block before it loaded, as happens before a loop and before the branch round that loop.
void remove_idle_moves(Function& function) {
  IndexVector<Value, Value> names(function.values.size());
  for (const Value value : function.values.indices()) names[value] = value;
  std::map<Value, std::pair<Operand, Value>> constants;  // By web.
  for (BlockIndex index = 0; index < function.blocks.size(); ++index) {
    Block& block = function.blocks[index];
    if (block.predecessors != std::vector{index - 1}) constants.clear();
    std::erase_if(block.instructions, [&](const Instruction& instruction) {
      if (instruction.results.empty()) return false;
      const Value web = function.values[instruction.result()].web;
      if (function.is_copy(instruction) && function.values[instruction.operands[0].value].web == web) {
        names[instruction.result()] = names[instruction.operands[0].value];
        return true;
      }
      if (instruction.opcode != Opcode::Mov || !instruction.operands[0].is_immediate() ||
          instruction.operands[0].type != instruction.type) {
        for (const Value result : instruction.results) constants.erase(function.values[result].web);
        return false;
      }
      auto& [constant, holder] = constants[web];
      if (constant == instruction.operands[0]) {
        names[instruction.result()] = holder;
        return true;
      }
      constant = instruction.operands[0];
      holder = instruction.result();
      return false;
    });
  }
  for_each_instruction(function, [&](Instruction& instruction, BlockIndex) {
    for (Operand& operand : instruction.operands) {
      if (operand.is_value()) operand.value = names[operand.value];
    }
  });
}

}  // namespace

void form_webs(Function& function) {
  if (std::ranges::all_of(function.blocks, [](const Block& block) { return phi_count(block) == 0; })) return;
  for (BlockIndex block = 0; block < function.blocks.size(); ++block) isolate_phis(function, block);
  Coalescer(function).run();
  remove_idle_moves(function);
}

}  // namespace cruller::regalloc
