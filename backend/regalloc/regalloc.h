// Register allocation, in three steps that all keep SSA form, and a checker.
#pragma once

#include "backend/mir/ir.h"
#include "hw/platform.h"

namespace cruller::regalloc {

// Puts each phi and its operands in one web, adding copies where they cannot share a register.
// Needs uniformity, but not the SIMD width.
void form_webs(mir::Function& function);

// Gives every flag a flag register, and moves those that cross blocks or do not fit to uniform values.
void allocate_flags(mir::Function& function, const hw::Platform& platform);

// Gives every other value and every message its registers. Returns false if they do not fit.
bool allocate_without_spills(mir::Function& function, const hw::Platform& platform);

// The same, after spilling what does not fit, or all that it can if `force_spills`.
// Throws abi::CompileError if the spills exceed what scratch messages reach.
void allocate_with_spills(mir::Function& function, const hw::Platform& platform, bool force_spills);

// Checks, from liveness of its own, that no write destroys a value that a running or a waiting lane
// needs. Throws std::logic_error.
void check_allocation(const mir::Function& function, const hw::Platform& platform);

}  // namespace cruller::regalloc
