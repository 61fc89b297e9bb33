#include "src/support/log.h"

#include <cstdio>

#include "src/support/settings.h"

namespace cruller::support {
namespace {

std::FILE* open_log() {
  const std::string& target = settings().log;
  if (target.empty() || target == "0") return nullptr;
  if (target == "1") return stderr;
  if (std::FILE* file = std::fopen(target.c_str(), "ae")) return file;
  std::fprintf(stderr, "cruller: cannot open CRULLER_LOG=%s (%m); logging here\n", target.c_str());
  return stderr;
}

std::FILE* log_file() {
  static std::FILE* const file = open_log();
  return file;
}

}  // namespace

bool log_is_enabled() { return log_file() != nullptr; }

void write_log_line(std::string_view line) {
  std::FILE* file = log_file();
  if (!file) return;
  std::fprintf(file, "cruller: %.*s\n", static_cast<int>(line.size()), line.data());
  std::fflush(file);
}

}  // namespace cruller::support
