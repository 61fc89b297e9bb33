// Chooses how many work-items a thread runs.
//
// A wider thread shares its uniform work, branches and message overhead among more work-items and
// keeps more loads in flight, so the widest that does not spill wins. Pressure nearly always tells which
// that is. The narrower ones are offered too, in case the registers fragment.
#include <algorithm>

#include "backend/passes/passes.h"
#include "backend/regalloc/pressure.h"

namespace cruller::passes {
namespace {

constexpr uint32_t kPossibleBytes = 126 * hw::kRegisterBytes;
// Scratch is reserved for every thread that the GPU could run.
constexpr uint32_t kModestScratchBytes = 256 * 1024;

}  // namespace

SimdWidths choose_simd_widths(const mir::Function& function, const abi::Kernel& kernel, const hw::Platform& platform,
                              uint32_t preferred) {
  // Without `goto`, one register holds a block's number for every lane.
  const bool needs_wide_numbers = !platform.has_goto && function.blocks.size() > UINT16_MAX;
  const uint32_t widest = needs_wide_numbers ? function.narrowest_simd : function.widest_simd;
  if (preferred != 0 || function.narrowest_simd == widest) {
    const uint32_t fixed = std::clamp(preferred, function.narrowest_simd, widest);
    return {{fixed}, fixed};
  }

  const auto& [x, y, z] = kernel.required_local_size;
  const uint64_t group_size = uint64_t{x} * y * z;
  SimdWidths widths{.narrowest = function.narrowest_simd};
  const regalloc::Occupancy occupancy(function);
  for (uint32_t width = widest; width >= widths.narrowest; width /= 2) {
    const bool wasteful =
        (group_size != 0 && group_size <= width / 2) || uint64_t{kernel.private_bytes} * width > kModestScratchBytes;
    if (wasteful && width != widths.narrowest) continue;
    if (!widths.promising.empty() ||
        std::ranges::max(regalloc::pressure(function, occupancy, platform, width)) <= kPossibleBytes) {
      widths.promising.push_back(width);
    }
  }
  return widths;
}

}  // namespace cruller::passes
