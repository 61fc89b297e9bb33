#pragma once

namespace llvm {
class Function;
}

namespace cruller::middle {

// Gives each loop that has several entries a single header, which switches on where a lane was going.
//
//   a: br x          a: br head      head: %to = phi [0, a], [1, b], [1, x], [0, y]
//   b: br y    =>    b: br head            switch %to, 0: x, 1: y
//   x: br y          x: br head
//   y: br x          y: br head
//
// LLVM's FixIrreducible miscompiles some nests of such loops, and its phis grow with the square of the entries.
//
// Needs: no unreachable blocks.  Returns whether it added a switch.
bool make_reducible(llvm::Function& function);

}  // namespace cruller::middle
