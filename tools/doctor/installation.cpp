#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include "abi/serialize.h"
#include "hw/platform.h"
#include "src/compile/cache.h"
#include "src/compile/client.h"
#include "src/support/settings.h"
#include "tools/console/environment.h"
#include "tools/console/lines.h"
#include "tools/doctor/checks.h"

namespace cruller::doctor {
namespace {

namespace fs = std::filesystem;

constexpr char kReinstall[] = "Install Cruller again: its package, or `sudo cmake --install build`.";

Finding check_library(const std::string& name, const char* fix) {
  return dlopen(name.c_str(), RTLD_NOW) ? ok(name) : failure(dlerror(), fix);
}

// The variables and their order are those of libOpenCL(7).
Finding unregistered(const fs::path& driver) {
  const char* name = console::variable("OCL_ICD_VENDORS").empty() ? "OPENCL_VENDOR_PATH" : "OCL_ICD_VENDORS";
  const std::string chosen = console::variable(name);
  std::error_code ignored;
  if (!chosen.empty() && !fs::is_directory(chosen, ignored)) {
    return failure(fmt::format("{}={} does not lead to Cruller", name, chosen),
                   fmt::format("Unset it, or: export OCL_ICD_VENDORS=\"{}\"", driver.string()));
  }
  const fs::path folder = chosen.empty() ? "/etc/OpenCL/vendors" : chosen;
  const std::string file = folder / "cruller.icd";
  std::string fix =
      fmt::format("sudo mkdir -p \"{}\"\necho \"{}\" | sudo tee \"{}\"", folder.string(), driver.string(), file);
  if (!chosen.empty()) fix += fmt::format("\nOr unset {}, which chooses that folder.", name);
  return failure(fs::exists(file, ignored) ? file + " does not lead to Cruller, which may have been moved"
                                           : file + " is missing, so programs do not find Cruller",
                 fix);
}

// The loader itself is asked, since only it knows what programs will get.
Finding check_registration(const fs::path& driver, const Probe& probe) {
  console::set_variable("OCL_ICD_PLATFORM_SORT", "none");  // Sorting would open every driver's devices.
  const Probe::Outcome outcome = probe.run("drivers");
  if (outcome.verdict != probe::Verdict::Passed) {
    return failure("listing the platforms failed:\n" + outcome.errors,
                   "Another OpenCL driver may be at fault. Take its file out of /etc/OpenCL/vendors, and try again.");
  }
  const std::vector<std::string> offered = console::lines_of(outcome.output);
  if (offered.empty()) return unregistered(driver);
  for (const std::string& file : offered) {
    std::error_code ignored;
    if (fs::equivalent(file, driver, ignored)) continue;
    return warning("programs are offered another copy of Cruller, " + file,
                   fmt::format("Remove that one, or choose this one: export OCL_ICD_VENDORS=\"{}\"", driver.string()));
  }
  return ok("the loader offers Cruller");
}

Finding check_compiler(const fs::path& compiler) {
  const abi::Request request{
      .source = abi::Source{.file = {"doctor.cl", "kernel void test(global int* p) { *p = 1; }"}},
      .gpu = std::string(hw::platforms().front().short_name)};
  const abi::Response response = compile::Client(compiler).run(abi::serialize(request));
  if (response.program) return ok(compiler.string());
  return failure("the compiler is missing or does not work\n" + response.log, kReinstall);
}

Finding check_translator() {
  const fs::path translator = CRULLER_SPIRV_TRANSLATOR;
  if (access(translator.c_str(), X_OK) == 0) return ok(translator);
  return warning(translator.string() + " is missing, so SPIR-V programs cannot be built",
                 "Install it: sudo apt install " + translator.filename().string());
}

Finding check_cache() {
  constexpr char kCost[] = "; every program is compiled on every run";
  if (!support::settings().cache) return ok(std::string("CRULLER_CACHE turns it off") + kCost);
  const std::optional<compile::Cache> cache = compile::configured_cache();
  if (!cache) return warning(std::string("there is no home directory") + kCost, "Set HOME or CRULLER_CACHE_DIR.");
  const std::string token = std::to_string(std::chrono::system_clock::now().time_since_epoch().count());
  cache->write("doctor", token);
  if (cache->read("doctor") == token) return ok(cache->directory());
  return warning(fmt::format("nothing can be kept in {}{}", cache->directory(), kCost),
                 "Set CRULLER_CACHE_DIR to a folder that has room, and that you alone can write to.");
}

}  // namespace

bool check_installation(Report& report, const fs::path& driver, const Probe& probe) {
  const bool has_loader = report.check(
      "ICD loader", [] { return check_library("libOpenCL.so.1", "Install it: sudo apt install ocl-icd-libopencl1"); });
  const bool has_driver = report.check("driver", [&] {
    if (access(probe.executable.c_str(), X_OK) == 0) return check_library(driver, kReinstall);
    return failure(probe.executable.string() + " is missing", kReinstall);
  });
  if (has_loader && has_driver) report.check("registration", [&] { return check_registration(driver, probe); });
  const bool has_compiler =
      report.check("compiler", [&] { return check_compiler(driver.parent_path() / "cruller-compiler"); });
  report.check("SPIR-V", check_translator);
  report.check("cache", check_cache);
  return has_loader && has_driver && has_compiler;
}

}  // namespace cruller::doctor
