// Settles what is known of a kernel's sub-group size before the code generator chooses.
#pragma once

#include <cstdint>
#include <string_view>

#include "abi/kernel.h"
#include "hw/platform.h"

namespace llvm {
class Function;
}

namespace cruller::middle {

// A call of this function stands where the program called a sub-group function, and so can tell the size.
inline constexpr std::string_view kSubGroupsMark = "uses.sub_groups";

struct SimdRange {
  uint32_t narrowest = 8;
  uint32_t widest = 32;
};

// Needs everything inlined, and images lowered. If one width is left, the code has it as a constant afterwards.
SimdRange limit_sub_group_size(llvm::Function& function, const abi::Kernel& kernel, const hw::Platform& platform);

// Carry the range with the lowered function.
void set_simd_range(llvm::Function& function, SimdRange range);
SimdRange simd_range(const llvm::Function& function);

// For a lowered function whose other variant has this width, which the application may have relied on.
void honour_known_width(llvm::Function& function, uint32_t width);

}  // namespace cruller::middle
