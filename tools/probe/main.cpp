// The command line of cruller-probe, which verdict.h describes.
#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>

#include "tools/probe/gpu.h"
#include "tools/probe/steps.h"
#include "tools/probe/verdict.h"

namespace cruller::probe {
namespace {

void print_drivers() {
  for (const cl::Platform& platform : cruller_platforms()) {
    // A handle starts with a pointer to its driver's dispatch table: cl_khr_icd.
    Dl_info driver{};
    if (dladdr(*reinterpret_cast<void**>(platform()), &driver) != 0) fmt::print("{}\n", driver.dli_fname);
  }
}

void obey(std::string_view command, std::string_view name) {
  const auto step = std::ranges::find(steps(), name, &Step::name);
  if (command == "steps") {
    for (const Step& each : steps()) fmt::print("{}\n", each.name);
  } else if (command == "drivers") {
    print_drivers();
  } else if (command == "test" && step != steps().end()) {
    step->run();
  } else {
    throw std::runtime_error("this program is a part of `cruller doctor`");
  }
}

Verdict judge(std::string_view command, std::string_view name) {
  try {
    obey(command, name);
    return Verdict::Passed;
  } catch (const WrongResult& error) {
    fmt::print(stderr, "{}\n", error.what());
    return Verdict::WrongResult;
  } catch (const cl::BuildError& error) {
    for (const auto& [device, log] : error.getBuildLog()) fmt::print(stderr, "{}\n", log);
  } catch (const cl::Error& error) {
    fmt::print(stderr, "{} returned {}\n", error.what(), error.err());
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
  }
  return Gpu::was_reset ? Verdict::GpuReset : Verdict::Failed;
}

}  // namespace
}  // namespace cruller::probe

int main(int count, char** words) {
  return static_cast<int>(cruller::probe::judge(count > 1 ? words[1] : "", count > 2 ? words[2] : ""));
}
