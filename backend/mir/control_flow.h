// Questions about loops, and about how the thread follows an edge.
#pragma once

#include "backend/mir/ir.h"

namespace cruller::mir {

// Fills in Function::loops and Block::loop from the edges that lead backward.
void find_loops(Function& function);

unsigned loop_depth(const Function& function, BlockIndex block);

// How often a block is guessed to run, for weighing one cost against another.
float frequency(const Function& function, BlockIndex block);

// The outermost loop that holds `inside` but not `outside`, or kNone.
LoopIndex outermost_loop_between(const Function& function, BlockIndex inside, BlockIndex outside);
// The same, among the divergent loops.
LoopIndex outermost_divergent_loop_between(const Function& function, BlockIndex inside, BlockIndex outside);

bool ends_in_divergent_branch(const Function& function, const Block& block);

// Whether the lanes that take this edge must wait at its end while the thread runs the others.
// Otherwise the thread itself follows the edge, which it may do only when it skips no waiting lane.
bool lanes_wait(const Function& function, BlockIndex from, BlockIndex to, bool divergent_branch);
inline bool lanes_wait(const Function& function, BlockIndex from, BlockIndex to) {
  return lanes_wait(function, from, to, ends_in_divergent_branch(function, function.blocks[from]));
}

}  // namespace cruller::mir
