// Chooses how many work-items a thread runs.
//
// A wider thread shares its uniform work, branches and message overhead among more work-items and
// keeps more loads in flight, so the widest that does not spill wins. Pressure nearly always tells which
// that is. The narrower ones are offered too, in case the registers fragment.
#include <algorithm>

#include "abi/compile_error.h"
#include "backend/passes/passes.h"
#include "backend/regalloc/pressure.h"

namespace cruller::passes {
namespace {

constexpr uint32_t kPossibleBytes = 122 * hw::kRegisterBytes;
// Scratch is reserved for every thread that the GPU could run.
constexpr uint32_t kModestScratchBytes = 256 * 1024;

}  // namespace

std::vector<uint32_t> choose_simd_widths(const mir::Function& function, const abi::Kernel& kernel,
                                         const hw::Platform& platform, uint32_t preferred) {
  // Without goto, nothing can mask more than sixteen lanes.
  const uint32_t widest = platform.has_goto ? 32 : 16;
  if (kernel.required_simd_width > widest) {
    throw abi::CompileError("it requires a sub-group size that this GPU does not have");
  }
  if (kernel.required_simd_width != 0) return {kernel.required_simd_width};
  if (preferred != 0) return {std::min(preferred, widest)};

  const auto& [x, y, z] = kernel.required_local_size;
  const uint64_t group_size = uint64_t{x} * y * z;
  const regalloc::Occupancy occupancy(function);
  std::vector<uint32_t> widths;
  for (uint32_t width = widest;; width /= 2) {
    if (width == 8 || group_size > uint64_t{width} / 2 * platform.max_group_threads) {
      widths.push_back(width);
      return widths;
    }
    if ((group_size != 0 && group_size <= width / 2) || uint64_t{kernel.private_bytes} * width > kModestScratchBytes)
      continue;
    const uint32_t peak = std::ranges::max(regalloc::pressure(function, occupancy, platform, width));
    if (peak <= kPossibleBytes) widths.push_back(width);
  }
}

}  // namespace cruller::passes
