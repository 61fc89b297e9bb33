#pragma once

#include "backend/regalloc/groups.h"

namespace cruller::regalloc {

enum class Strategy : uint8_t {
  RoundRobin,    // Reuses a register as late as it can, so that instructions need not wait for each other.
  FirstFit,      // Packs tightly.
  LargestFirst,  // Packs tightly, and places long runs of registers while there is most room.
};

// Sets the location of every value and message area, using the registers below `register_count`.
// Returns false if the gaps were too small.
bool assign(mir::Function& function, const Occupancy& occupancy, const Groups& groups, unsigned register_count,
            Strategy strategy);

}  // namespace cruller::regalloc
