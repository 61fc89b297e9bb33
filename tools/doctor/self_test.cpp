#include <fmt/core.h>

#include "tools/console/environment.h"
#include "tools/console/lines.h"
#include "tools/doctor/checks.h"

namespace cruller::doctor {
namespace {

using probe::Verdict;

bool is_hang(const Probe::Outcome& outcome) { return outcome.has_timed_out || outcome.verdict == Verdict::GpuReset; }

Finding explain(const Probe::Outcome& outcome) {
  if (is_hang(outcome)) {
    return failure("the GPU hung\n" + outcome.errors,
                   "Close other programs that use the GPU, and try again; --timeout allows a step more time.\n"
                   "If it hangs again, report a bug with this text and that of: sudo dmesg | grep i915");
  }
  if (outcome.verdict == Verdict::WrongResult) {
    return failure("wrong result\n" + outcome.errors,
                   "Do not trust this GPU's results. Undo any overclocking or undervolting, and try again.\n"
                   "If it is still wrong, report a bug with this text.");
  }
  return failure("it could not be run\n" + outcome.errors, "Report a bug with this text.");
}

// This driver alone, registered or not; nothing remembered from earlier runs; and its reasons for any error.
void prepare_environment(const std::filesystem::path& driver) {
  console::set_variable("OCL_ICD_VENDORS", driver);
  console::set_variable("OCL_ICD_FILENAMES", driver);  // For Khronos's loader.
  console::set_variable("CRULLER_CACHE", "0");
  console::set_variable("CRULLER_SELF_TEST", "0");
  console::set_variable("CRULLER_LOG", "1");
}

}  // namespace

void run_self_test(Report& report, const std::filesystem::path& driver, const Probe& probe) {
  prepare_environment(driver);
  Probe::Outcome outcome = probe.run("steps");
  if (outcome.verdict != Verdict::Passed) report.check("start", [&] { return explain(outcome); });
  for (const std::string& step : console::lines_of(outcome.output)) {
    report.check(step, [&] {
      const auto start = std::chrono::steady_clock::now();
      outcome = probe.run("test", step.c_str());
      const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
      return outcome.verdict == Verdict::Passed ? ok(fmt::format("{:.2f} s", time.count())) : explain(outcome);
    });
    // Each hang freezes the desktop for seconds.
    if (is_hang(outcome)) return Report::print("  The remaining steps are not run.\n");
  }
}

}  // namespace cruller::doctor
