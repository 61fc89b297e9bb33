#include "backend/passes/pipeline.h"

#include <stdexcept>
#include <string>

#include "abi/compile_error.h"
#include "backend/emit/emit.h"
#include "backend/mir/verify.h"
#include "backend/passes/passes.h"
#include "backend/regalloc/regalloc.h"

namespace cruller::passes {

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
  run("legalize", legalize, platform);
  run("sink", sink);
  run("place_uniform_messages", place_uniform_messages);
  run("form_webs", regalloc::form_webs);
  const std::vector<uint32_t> widths = choose_simd_widths(function, kernel, platform, options.simd_width);
  for (const uint32_t width : widths) {
    const bool is_last = width == widths.back();
    mir::Function unscheduled = is_last ? mir::Function() : function;
    function.simd_width = width;
    run("schedule", schedule, platform);
    run("allocate_flags", regalloc::allocate_flags, platform);
    if (!options.force_spills && regalloc::allocate_without_spills(function, platform)) break;
    if (is_last || options.force_spills) {
      run("allocate_with_spills", regalloc::allocate_with_spills, platform, options.force_spills);
      break;
    }
    function = std::move(unscheduled);
  }
  check("register allocation", [&] { regalloc::check_allocation(function, platform); });
  return emit::emit_code(function, kernel, platform);
}

}  // namespace cruller::passes
