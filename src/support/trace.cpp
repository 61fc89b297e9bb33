#include "src/support/trace.h"

#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <ctime>
#include <mutex>

#include "src/support/settings.h"

namespace cruller::support {
namespace {

constexpr int kGpuThreadId = 1;
constexpr std::string_view kEnding = "\n]\n";

// The file is whole JSON after every entry, so a crash loses nothing: the next entry overwrites the ending.
void end_entry(std::FILE* file) {
  if (std::ftell(file) >= 0) {
    std::fwrite(kEnding.data(), 1, kEnding.size(), file);
    std::fseek(file, -static_cast<long>(kEnding.size()), SEEK_CUR);
  }
  std::fflush(file);
}

std::FILE* open_trace() {
  const std::string& path = settings().trace;
  if (path.empty()) return nullptr;
  std::FILE* file = std::fopen(path.c_str(), "we");
  if (!file) {
    std::fprintf(stderr, "cruller: cannot open CRULLER_TRACE=%s: %m\n", path.c_str());
    return nullptr;
  }
  std::fprintf(file, R"([{"ph":"M","name":"thread_name","pid":%d,"tid":%d,"args":{"name":"GPU"}})", getpid(),
               kGpuThreadId);
  end_entry(file);
  return file;
}

std::FILE* trace_file() {
  static std::FILE* const file = open_trace();
  return file;
}

void write_field(std::FILE* file, const char* key, std::string_view text) {
  std::fprintf(file, R"("%s":")", key);
  for (const unsigned char c : text) {
    std::fprintf(file, c < ' ' || c == '"' || c == '\\' ? "\\u%04x" : "%c", c);
  }
  std::fputs("\",", file);
}

}  // namespace

uint64_t host_time_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_RAW, &now);
  return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + now.tv_nsec;
}

bool trace_is_enabled() { return trace_file() != nullptr; }

void trace(std::string_view category, std::string_view name, Track track, uint64_t start_ns, uint64_t end_ns) {
  std::FILE* file = trace_file();
  if (!file) return;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const uint64_t length_ns = end_ns - start_ns;
  std::fputs(",\n{", file);
  write_field(file, "cat", category);
  write_field(file, "name", name);
  // Integers only: the application's locale may write fractions with a comma.
  std::fprintf(file, R"("ph":"X","pid":%d,"tid":%d,"ts":%)" PRIu64 ".%03" PRIu64 R"(,"dur":%)" PRIu64 ".%03" PRIu64 "}",
               getpid(), track == Track::Gpu ? kGpuThreadId : gettid(), start_ns / 1000, start_ns % 1000,
               length_ns / 1000, length_ns % 1000);
  end_entry(file);
}

}  // namespace cruller::support
