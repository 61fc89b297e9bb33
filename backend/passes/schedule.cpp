// A list scheduler that hides latency without causing spills.
//
// It follows the block's own order, but goes past an instruction that would stall, and it takes
// loads and what they need first. Moving an instruction up lengthens the life of its results over a
// known stretch, so each move is checked against the register pressure there. Instructions that write
// flags never move up, so the few flag registers are no worse off.
//
// Needs: webs, whose order it keeps, and the SIMD width.  Cost: a fixed window for each instruction.
#include <algorithm>
#include <array>
#include <span>

#include "backend/passes/passes.h"
#include "backend/regalloc/pressure.h"

namespace cruller::passes {
namespace {

using namespace mir;
using Effect = Message::Effect;

constexpr unsigned kWindow = 96;

// In cycles. Only their order of magnitude matters.
constexpr uint32_t kAluLatency = 10;
constexpr uint32_t kMathLatency = 24;
constexpr uint32_t kLocalMemoryLatency = 60;
constexpr uint32_t kMemoryLatency = 250;

uint32_t latency(const Instruction& instruction) {
  if (instruction.opcode == Opcode::Send) {
    return instruction.message.space == Message::Space::Local ? kLocalMemoryLatency : kMemoryLatency;
  }
  return info(instruction.opcode).native == isa::Opcode::Math ? kMathLatency : kAluLatency;
}

class Scheduler {
 public:
  Scheduler(Function& function, const hw::Platform& platform, uint32_t budget_registers)
      : function_(function),
        budget_bytes_(budget_registers * hw::kRegisterBytes),
        occupancy_(function),
        pressure_(regalloc::pressure(function, occupancy_, platform, function.simd_width)),
        webs_(function.values.size()) {}

  void run() {
    for (BlockIndex index = 0; index < function_.blocks.size(); ++index) {
      std::vector<Instruction>& all = function_.blocks[index].instructions;
      const auto first = std::ranges::find_if(
          all, [](const Instruction& each) { return each.opcode != Opcode::Phi && !each.has(kPreloaded); });
      code_ = std::span(first, all.end() - 1);
      first_number_ = occupancy_.first_instruction(index) + (first - all.begin());
      if (code_.size() < 3) continue;
      build_graph(index);
      reorder();
    }
  }

 private:
  struct Edge {
    uint32_t to;
    uint32_t latency;
  };
  struct Node {
    std::vector<Edge> successors;
    uint32_t blockers = 0;
    uint32_t ready_time = 0;
    uint32_t next = 0;  // The next node that is not scheduled yet.
    bool urgent = false;
  };
  // A register or a kind of memory, whose reads must stay between the same writes.
  struct Resource {
    BlockIndex block = kNone;  // The rest is stale unless this is the current block.
    uint32_t writer = kNone;
    std::vector<uint32_t> readers;
    uint32_t readers_left = 0;
  };

  void add_edge(uint32_t from, uint32_t to, uint32_t cycles) {
    if (from == kNone || from == to) return;
    nodes_[from].successors.push_back({to, cycles});
    ++nodes_[to].blockers;
  }

  void read(Resource& resource, uint32_t node, bool waits) {
    if (resource.writer != kNone) add_edge(resource.writer, node, waits ? latency(code_[resource.writer]) : 0);
    resource.readers.push_back(node);
  }

  void write(Resource& resource, uint32_t node) {
    add_edge(resource.writer, node, 0);
    for (const uint32_t reader : resource.readers) add_edge(reader, node, 0);
    resource.readers.clear();
    resource.writer = node;
  }

  Resource& web_of(Value value) { return webs_[function_.values[value].web]; }

  void build_graph(BlockIndex block) {
    nodes_.assign(code_.size(), {});
    std::array<Resource, 3> spaces;
    const auto current = [&](Value value) -> Resource& {
      Resource& web = web_of(value);
      if (web.block != block) web = {.block = block};
      return web;
    };
    for (uint32_t node = 0; node < code_.size(); ++node) {
      const Instruction& instruction = code_[node];
      nodes_[node].next = node + 1;
      for (const Operand& operand : instruction.operands) {
        if (!operand.is_value()) continue;
        read(current(operand.value), node, true);
        ++web_of(operand.value).readers_left;
      }
      for (const Value result : instruction.results) write(current(result), node);

      Resource& space = spaces[static_cast<size_t>(instruction.message.space)];
      if (instruction.has(kEffect) || instruction.message.effect == Effect::Ordered) {
        for (Resource& each : spaces) write(each, node);
      } else if (instruction.message.effect == Effect::Write) {
        write(space, node);
      } else if (instruction.message.effect == Effect::Read) {
        read(space, node, false);
      }
    }
    for (uint32_t node = code_.size(); node-- > 0;) {
      const bool is_load = code_[node].opcode == Opcode::Send && !code_[node].results.empty();
      nodes_[node].urgent = is_load || std::ranges::any_of(nodes_[node].successors, [&](const Edge& edge) {
                              return edge.latency != 0 && nodes_[edge.to].urgent;
                            });
    }
  }

  // How many more bytes are in use between here and the node's own place, if it runs now.
  int32_t growth(uint32_t node) {
    int32_t bytes = 0;
    const auto size = [&](Value value) { return regalloc::total_bytes(function_.values[value], function_.simd_width); };
    for (const Value result : code_[node].results) bytes += size(result);
    for (const Operand& operand : code_[node].operands) {
      if (!operand.is_value() || web_of(operand.value).readers_left != 1) continue;
      const std::span<const regalloc::Segment> life = occupancy_.of(function_.values[operand.value].web);
      if (life.back().end <= regalloc::after(first_number_ + node)) bytes -= size(operand.value);
    }
    return bytes;
  }

  // Returns the node to run next, which is `first` or comes soon after it.
  uint32_t choose(uint32_t first, uint32_t now) {
    uint32_t best = first;
    const auto rank = [&](uint32_t node) {
      return std::pair(std::max(nodes_[node].ready_time, now), !nodes_[node].urgent);
    };
    uint32_t peak = 0;
    unsigned seen = 0;
    for (uint32_t node = first; node < nodes_.size() && seen < kWindow; node = nodes_[node].next, ++seen) {
      if (nodes_[node].blockers == 0 && rank(node) < rank(best) && !writes_flag(code_[node])) {
        const int32_t bytes = growth(node);
        if (bytes <= 0 || peak + bytes <= budget_bytes_) best = node;
      }
      if (rank(best) == std::pair(now, false)) break;
      peak = std::max(peak, pressure_[first_number_ + node]);
    }
    return best;
  }

  bool writes_flag(const Instruction& instruction) const {
    return !instruction.results.empty() && function_.values[instruction.result()].is_flag();
  }

  void reorder() {
    std::vector<Instruction> order;
    order.reserve(code_.size());
    uint32_t now = 0;
    for (uint32_t first = 0; first < nodes_.size();) {
      const uint32_t chosen = choose(first, now);
      const int32_t bytes = chosen == first ? 0 : growth(chosen);
      uint32_t* link = &first;
      for (; *link != chosen; link = &nodes_[*link].next) pressure_[first_number_ + *link] += bytes;
      *link = nodes_[chosen].next;

      now = std::max(now, nodes_[chosen].ready_time);
      for (const Edge& edge : nodes_[chosen].successors) {
        --nodes_[edge.to].blockers;
        nodes_[edge.to].ready_time = std::max(nodes_[edge.to].ready_time, now + edge.latency);
      }
      now += function_.is_uniform(code_[chosen]) ? 2 : function_.simd_width / 4;
      for (const Operand& operand : code_[chosen].operands) {
        if (operand.is_value()) --web_of(operand.value).readers_left;
      }
      order.push_back(std::move(code_[chosen]));
    }
    std::ranges::move(order, code_.begin());
  }

  Function& function_;
  const uint32_t budget_bytes_;
  const regalloc::Occupancy occupancy_;
  std::vector<uint32_t> pressure_;
  IndexVector<Value, Resource> webs_;
  std::span<Instruction> code_;  // The part of the current block that may move.
  uint32_t first_number_ = 0;
  std::vector<Node> nodes_;
};

}  // namespace

void schedule(Function& function, const hw::Platform& platform, uint32_t budget_registers) {
  Scheduler(function, platform, budget_registers).run();
}

}  // namespace cruller::passes
