#pragma once

#include "backend/mir/ir.h"

namespace cruller::mir {

// Checks the shape of the blocks, SSA form, and that no uniform value depends on a varying one.
// Throws std::logic_error, naming the block.
void verify(const Function& function);

}  // namespace cruller::mir
