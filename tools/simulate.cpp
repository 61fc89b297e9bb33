// cruller simulate: runs a program with the simulator preloaded and one OpenCL driver to choose from.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "base/descriptor.h"
#include "sim/machine/settings.h"
#include "tools/commands.h"
#include "tools/console/diagnostics.h"
#include "tools/console/environment.h"
#include "tools/inputs.h"
#include "tools/product.h"

namespace cruller::tools {
namespace {

namespace fs = std::filesystem;

using console::set_variable;
using console::variable;

std::string joined(const std::string& first, const std::string& second) {
  return first.empty() || second.empty() ? first + second : first + ":" + second;
}

void choose_gpu(const std::string& gpu) {
  named_device(gpu);  // Refuses an unknown name.
  set_variable(sim::kGpuVariable, gpu);
}

// The library that an ICD file names on its only line.
std::string driver_in(const std::string& icd) {
  constexpr size_t kLongestIcdFile = 8192;
  std::optional<std::string> text = read_file(icd, kLongestIcdFile);
  if (!text) throw std::runtime_error(fmt::format("cannot read the ICD file {}: {}", icd, std::strerror(errno)));
  if (text->starts_with("\xef\xbb\xbf")) text->erase(0, 3);
  text->erase(text->find_last_not_of(" \t\r\n") + 1);
  if (text->empty() || (text->starts_with('/') && !fs::exists(*text))) {
    throw std::runtime_error(fmt::format("{} names no driver that exists: '{}'", icd, *text));
  }
  return *text;
}

// OCL_ICD_VENDORS may name one library, which is then the only one loaded: libOpenCL(7).
void choose_driver(const std::string& icd) {
  set_variable("OCL_ICD_VENDORS", icd.empty() ? (private_directory() / "libcruller.so").string() : driver_in(icd));
  unsetenv("OCL_ICD_FILENAMES");
}

void preload_simulator() {
  const fs::path library = private_directory() / "libcruller-simulator.so";
  if (!fs::exists(library)) {
    throw std::runtime_error(library.string() + " is missing: install the package cruller-simulator");
  }
  // LD_PRELOAD is split at spaces, and LD_LIBRARY_PATH is not: ld.so(8).
  const bool has_space = library.string().find(' ') != std::string::npos;
  if (has_space) set_variable("LD_LIBRARY_PATH", joined(variable("LD_LIBRARY_PATH"), library.parent_path()));
  // A sanitizer's run-time stays first. One that the program links itself must be told not to mind coming second.
  set_variable("LD_PRELOAD", joined(variable("LD_PRELOAD"), has_space ? library.filename() : library));
  set_variable("ASAN_OPTIONS", joined("verify_asan_link_order=0", variable("ASAN_OPTIONS")));
}

void choose_stats(const std::string& path) {
  unsetenv(sim::kStatsVariable);
  if (path.empty()) return;
  if (!Descriptor(open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666))) {
    throw std::runtime_error(fmt::format("cannot write {}: {}", path, std::strerror(errno)));
  }
  set_variable(sim::kStatsVariable, fs::absolute(path));
}

}  // namespace

int simulate(const SimulateArguments& arguments) {
  choose_gpu(arguments.gpu);
  choose_driver(arguments.icd);
  set_variable(sim::kNoExecuteVariable, arguments.no_execute ? "1" : "0");
  if (arguments.no_execute) set_variable("CRULLER_SELF_TEST", "0");
  sim::settings_from_environment();  // Refuses a bad setting now, and not half-way through the program.
  choose_stats(arguments.stats);
  preload_simulator();

  std::vector<char*> words;
  for (const std::string& word : arguments.command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  execvp(words[0], words.data());
  const int error = errno;
  console::print_error("cruller", fmt::format("cannot run {}: {}", words[0], std::strerror(error)));
  return error == ENOENT ? 127 : 126;  // As shells do.
}

}  // namespace cruller::tools
