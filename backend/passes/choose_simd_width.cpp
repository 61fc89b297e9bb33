// Chooses how many work-items a thread runs.
//
// A wider thread shares its uniform work, branches and message overhead among more work-items and
// keeps more loads in flight, so the widest that does not spill wins.
#include <algorithm>

#include "abi/compile_error.h"
#include "backend/passes/passes.h"
#include "backend/regalloc/pressure.h"
#include "base/bits.h"

namespace cruller::passes {
namespace {

// SIMD32 must leave room for the scheduler and for uniform registers, which are set aside for the whole kernel.
constexpr uint32_t kSimd32Registers = 100;
constexpr uint32_t kSimd16Registers = 122;

constexpr uint32_t kModestScratchBytes = 256 * 1024;

}  // namespace

uint32_t choose_simd_width(const mir::Function& function, const abi::Kernel& kernel, const hw::Platform& platform,
                           uint32_t preferred) {
  // Without goto, nothing can mask more than sixteen lanes.
  const uint32_t widest = platform.has_goto ? 32 : 16;
  if (kernel.required_simd_width > widest) {
    throw abi::CompileError("it requires a sub-group size that this GPU does not have");
  }
  if (kernel.required_simd_width != 0) return kernel.required_simd_width;
  if (preferred != 0) return std::min(preferred, widest);

  const auto& [x, y, z] = kernel.required_local_size;
  const uint64_t group_size = uint64_t{x} * y * z;
  const uint32_t payload_registers = divide_up(kernel.constant_bytes, hw::kRegisterBytes);
  const regalloc::Occupancy occupancy(function);

  const auto suits = [&](uint32_t width, uint32_t registers) {
    const uint32_t narrower = width / 2;
    if (group_size > uint64_t{narrower} * platform.max_group_threads) return true;
    if (group_size != 0 && group_size <= narrower) return false;
    // Scratch is reserved for every thread that the GPU could run.
    if (uint64_t{kernel.private_bytes} * width > kModestScratchBytes) return false;
    return std::ranges::max(regalloc::pressure(function, occupancy, platform, width)) <= registers * hw::kRegisterBytes;
  };
  if (widest == 32 && payload_registers < kSimd32Registers / 4 && suits(32, kSimd32Registers - payload_registers))
    return 32;
  return suits(16, kSimd16Registers) ? 16 : 8;
}

}  // namespace cruller::passes
