// cruller doctor: says whether programs can use the GPU, and if not, what to do.
#include <fmt/core.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "tools/commands.h"
#include "tools/console/lines.h"
#include "tools/doctor/checks.h"
#include "tools/product.h"

namespace cruller::tools {
namespace {

using doctor::Report;

// See os-release(5).
std::string distribution() {
  constexpr std::string_view kKey = "PRETTY_NAME=";
  for (std::string line : console::lines_of(read_file("/etc/os-release", 1 << 16).value_or(""))) {
    std::erase(line, '"');
    if (line.starts_with(kKey)) return line.substr(kKey.size());
  }
  return "an unknown distribution";
}

void print_heading() {
  utsname system{};
  uname(&system);
  Report::print(
      fmt::format("Cruller {} on Linux {} {}, {}\n", version(), system.release, system.machine, distribution()));
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view setting = *entry;
    if (setting.starts_with("CRULLER_") || setting.starts_with("OCL_ICD_") || setting.starts_with("OPENCL_")) {
      Report::print(fmt::format("  {}\n", setting));
    }
  }
}

std::string counted(unsigned count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace

int diagnose(const DoctorArguments& arguments) {
  const std::filesystem::path driver = private_directory() / "libcruller.so";
  const doctor::Probe probe{private_directory() / "cruller-probe", std::chrono::seconds(arguments.timeout_seconds)};
  Report report;
  print_heading();
  Report::print("\nMachine\n");
  const bool has_gpu = doctor::check_machine(report);
  Report::print("\nInstallation\n");
  const bool is_installed = doctor::check_installation(report, driver, probe);
  Report::print("\nSelf-test\n");
  if (has_gpu && is_installed) {
    doctor::run_self_test(report, driver, probe);
  } else {
    Report::print("  It cannot run until the above is fixed.\n");
  }

  if (report.failures() != 0) {
    Report::print(fmt::format("\n{} failed.\n", counted(report.failures(), "check")));
    return 1;
  }
  Report::print(report.warnings() == 0
                    ? "\nAll is well.\n"
                    : fmt::format("\nCruller works, with {}.\n", counted(report.warnings(), "warning")));
  return 0;
}

}  // namespace cruller::tools
