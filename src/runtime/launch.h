#pragma once

#include <memory>

#include "src/runtime/command.h"
#include "src/runtime/kernel.h"
#include "src/runtime/nd_range.h"

namespace cruller::runtime {

// A launch of the kernel with its present arguments, which the call is then free to change. The range is checked and
// not empty. Throws CL_INVALID_KERNEL_ARGS and CL_OUT_OF_RESOURCES.
std::unique_ptr<Command> make_launch(Context& context, const KernelCall& call, const NdRange& range);

}  // namespace cruller::runtime
