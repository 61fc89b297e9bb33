// The kernels of kernels/runtime, which are built into the driver.
#pragma once

#include <memory>
#include <string_view>

#include "src/runtime/kernel.h"

namespace cruller::runtime {

std::shared_ptr<BuiltProgram> load_own_kernels(Device& device);

// `name` is that of one of the program's kernels.
KernelCall call_of(const std::shared_ptr<BuiltProgram>& program, std::string_view name);

}  // namespace cruller::runtime
