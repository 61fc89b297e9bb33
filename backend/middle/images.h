#pragma once

#include "hw/platform.h"

namespace llvm {
class Function;
}  // namespace llvm

namespace cruller::middle {

class KernelInterface;

// Needs: everything inlined, variables as values, the kernel's parameters. May split blocks.
// Afterwards no image or sampler is used.
void lower_images(llvm::Function& kernel, KernelInterface& interface, const hw::Platform& platform);

}  // namespace cruller::middle
