#pragma once

#include "backend/spirv/module.h"

namespace cruller::spirv {

// Drops the functions that no kernel reaches, and what describes them. Translation is most of a
// build's time, and a compiler keeps every function of every header in case the module is linked.
void prune_functions(Module& module);

}  // namespace cruller::spirv
