#include "backend/passes/pipeline.h"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

#include "abi/compile_error.h"
#include "backend/emit/emit.h"
#include "backend/mir/verify.h"
#include "backend/passes/passes.h"
#include "backend/regalloc/regalloc.h"

namespace cruller::passes {
namespace {

// Registers that the scheduler may fill. Messages need runs of them, so a fuller file may fail to allocate.
constexpr uint32_t kSchedulingBudgets[] = {112, 88};

}  // namespace

abi::Code generate_code(mir::Function& function, const abi::Kernel& kernel, const hw::Platform& platform,
                        const Options& options) {
  const auto check = [&](const char* pass, auto checker) {
    try {
      if (options.verify) checker();
    } catch (const std::logic_error& error) {
      throw abi::CompileError(std::string("internal error after ") + pass + ": " + error.what());
    }
  };
  const auto run = [&](const char* name, auto pass, const auto&... arguments) {
    pass(function, arguments...);
    check(name, [&] { mir::verify(function); });
  };

  if (!platform.has_int64) run("lower_int64", lower_int64);
  run("propagate_copies", propagate_copies);
  run("remove_dead_code", remove_dead_code);
  run("combine", combine);
  run("remove_dead_code", remove_dead_code);
  run("analyze_uniformity", analyze_uniformity);
  run("capture_loop_results", capture_loop_results);
  run("merge_uniform_loads", merge_uniform_loads);
  run("remove_dead_code", remove_dead_code);
  run("legalize", legalize, platform);
  run("fold_shuffles", fold_shuffles);
  run("sink", sink);
  run("place_uniform_messages", place_uniform_messages);
  run("form_webs", regalloc::form_webs);

  const mir::Function unscheduled = std::exchange(function, {});
  const auto prepare = [&](uint32_t width, uint32_t budget_registers) {
    function = unscheduled;
    function.simd_width = width;
    run("schedule", schedule, platform, budget_registers);
    run("allocate_flags", regalloc::allocate_flags, platform);
  };
  const auto fits_at = [&](uint32_t width) {
    return std::ranges::any_of(kSchedulingBudgets, [&](uint32_t budget_registers) {
      prepare(width, budget_registers);
      return regalloc::allocate_without_spills(function, platform);
    });
  };
  const SimdWidths widths = choose_simd_widths(unscheduled, kernel, platform, options.simd_width);
  if (options.force_spills || std::ranges::none_of(widths.promising, fits_at)) {
    prepare(widths.narrowest, kSchedulingBudgets[1]);
    run("allocate_with_spills", regalloc::allocate_with_spills, platform, options.force_spills);
  }
  check("register allocation", [&] { regalloc::check_allocation(function, platform); });
  return emit::emit_code(function, kernel, platform);
}

}  // namespace cruller::passes
