#pragma once

#include <vector>

#include "backend/isa/instruction.h"

namespace cruller::emit {

// Lets every `jmpi` reach its target, on a GPU where it may not. Needs the branches' offsets, and keeps them right.
void relay_far_jumps(hw::Isa isa, std::vector<isa::Instruction>& program);

}  // namespace cruller::emit
