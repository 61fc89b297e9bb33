#pragma once

#include "backend/spirv/module.h"
#include "hw/platform.h"

namespace cruller::spirv {

// Throws abi::CompileError, naming the first capability, model or mode of the module that the device lacks.
void check_requirements(const Module& module, const hw::Platform& platform);

}  // namespace cruller::spirv
