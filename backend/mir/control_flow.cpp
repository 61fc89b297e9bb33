#include "backend/mir/control_flow.h"

#include <algorithm>

namespace cruller::mir {
namespace {

template <typename Predicate>
LoopIndex outermost_loop(const Function& function, BlockIndex inside, BlockIndex outside, Predicate counts) {
  LoopIndex found = kNone;
  for (LoopIndex loop = function.blocks[inside].loop; loop != kNone && !function.loops[loop].contains(outside);
       loop = function.loops[loop].parent) {
    if (counts(function.loops[loop])) found = loop;
  }
  return found;
}

}  // namespace

void find_loops(Function& function) {
  function.loops.clear();
  LoopIndex current = kNone;
  for (BlockIndex index = 0; index < function.blocks.size(); ++index) {
    Block& block = function.blocks[index];
    while (current != kNone && !function.loops[current].contains(index)) current = function.loops[current].parent;
    for (const BlockIndex predecessor : block.predecessors) {
      if (predecessor < index) continue;
      const uint32_t depth = current == kNone ? 1 : function.loops[current].depth + 1;
      function.loops.push_back({.header = index, .latch = predecessor, .parent = current, .depth = depth});
      current = function.loops.size() - 1;
    }
    block.loop = current;
  }
}

unsigned loop_depth(const Function& function, BlockIndex block) {
  const LoopIndex loop = function.blocks[block].loop;
  return loop == kNone ? 0 : function.loops[loop].depth;
}

float frequency(const Function& function, BlockIndex block) {
  return static_cast<float>(1U << (3 * std::min(loop_depth(function, block), 8U)));
}

LoopIndex outermost_loop_between(const Function& function, BlockIndex inside, BlockIndex outside) {
  return outermost_loop(function, inside, outside, [](const Loop&) { return true; });
}

LoopIndex outermost_divergent_loop_between(const Function& function, BlockIndex inside, BlockIndex outside) {
  return outermost_loop(function, inside, outside, [](const Loop& loop) { return loop.divergent; });
}

bool ends_in_divergent_branch(const Function& function, const Block& block) {
  return block.terminator().opcode == Opcode::Branch && !function.is_uniform(block.terminator());
}

bool lanes_wait(const Function& function, BlockIndex from, BlockIndex to, bool divergent_branch) {
  if (to <= from) return false;
  const Block& block = function.blocks[from];
  // Of a divergent branch's two ways, the thread takes the one that comes first.
  return block.next_join < to || (divergent_branch && to == std::ranges::max(block.successors));
}

}  // namespace cruller::mir
