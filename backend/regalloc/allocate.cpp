// Spills first and then assigns. Runs of registers can fragment the file so that assignment fails
// below the limit, and then the spilling starts again with a smaller budget.
#include <algorithm>
#include <string>

#include "abi/compile_error.h"
#include "backend/regalloc/assign.h"
#include "backend/regalloc/pressure.h"
#include "backend/regalloc/regalloc.h"
#include "backend/regalloc/spill.h"
#include "hw/messages.h"

namespace cruller::regalloc {
namespace {

using namespace mir;

constexpr unsigned kForcedBudgetRegisters = 6;
constexpr uint32_t kMaxSpillBytes = (hw::msg::kScratchOffsetRegisters.max() + 1) * hw::kRegisterBytes;

bool try_to_assign(Function& function, const hw::Platform& platform, unsigned register_count, bool in_place) {
  const Occupancy occupancy(function);
  const Groups groups = form_groups(function, occupancy, platform, in_place);
  return std::ranges::any_of(
      std::array{Strategy::RoundRobin, Strategy::FirstFit, Strategy::LargestFirst},
      [&](Strategy strategy) { return assign(function, occupancy, groups, register_count, strategy); });
}

}  // namespace

bool allocate_without_spills(Function& function, const hw::Platform& platform) {
  return try_to_assign(function, platform, usable_registers(platform, false), true);
}

void allocate_with_spills(Function& function, const hw::Platform& platform, bool force_spills) {
  const Occupancy occupancy(function);
  const uint32_t peak = std::ranges::max(pressure(function, occupancy, platform, function.simd_width));
  const unsigned register_count = usable_registers(platform, true);
  const unsigned most = force_spills ? kForcedBudgetRegisters : std::min(register_count - 1, peak / hw::kRegisterBytes);
  for (unsigned slack = 2;; slack *= 2) {
    Function attempt = function;
    spill(attempt, occupancy, platform, (most - std::min(slack, most)) * hw::kRegisterBytes);
    if (attempt.spill_bytes > kMaxSpillBytes) {
      throw abi::CompileError(
          "the kernel has too many values live at once: they need " + std::to_string(attempt.spill_bytes / 1024) +
          " KiB of spill space for each thread, and the limit is " + std::to_string(kMaxSpillBytes / 1024));
    }
    if (try_to_assign(attempt, platform, register_count, true) ||
        (slack >= most && try_to_assign(attempt, platform, register_count, false))) {
      function = std::move(attempt);
      return;
    }
    if (slack >= most) throw abi::CompileError("the kernel's arguments leave too few registers for its code");
  }
}

}  // namespace cruller::regalloc
