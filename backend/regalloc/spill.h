#pragma once

#include "backend/regalloc/occupancy.h"
#include "hw/platform.h"

namespace cruller::regalloc {

// Moves webs to scratch until at most `budget_bytes` are in use at each instruction, or only what it
// needs itself. Sets Function::spill_bytes.
void spill(mir::Function& function, const Occupancy& occupancy, const hw::Platform& platform, uint32_t budget_bytes);

}  // namespace cruller::regalloc
