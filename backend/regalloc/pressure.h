#pragma once

#include "backend/regalloc/layout.h"
#include "backend/regalloc/occupancy.h"

namespace cruller::regalloc {

// The bytes that an instruction needs beyond its values: the parts of a message that must be copied into place.
uint32_t working_bytes(const mir::Function& function, const mir::Instruction& instruction, const hw::Platform& platform,
                       unsigned simd_width);

// The bytes of the register file that are in use at each instruction.
std::vector<uint32_t> pressure(const mir::Function& function, const Occupancy& occupancy, const hw::Platform& platform,
                               unsigned simd_width);

}  // namespace cruller::regalloc
