#include "sim/commands/recording.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <unordered_set>

#include "base/descriptor.h"
#include "sim/eu/program.h"

namespace cruller::sim {
namespace {

template <typename T>
std::string_view as_text(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

bool is_new(size_t digest) {
  struct Seen {
    std::mutex mutex;
    std::unordered_set<size_t> digests;
  };
  static Seen& seen = *new Seen;  // Never destroyed: a batch may run while the process exits.
  const std::lock_guard lock(seen.mutex);
  return seen.digests.insert(digest).second;
}

std::string path_of(const Machine& machine, std::string_view name) {
  const auto folder = std::filesystem::path(machine.settings.record_path) / machine.platform.short_name;
  std::error_code reported_by_the_write;
  std::filesystem::create_directories(folder, reported_by_the_write);
  return folder / name;
}

void write_to_file(const std::string& path, int mode, std::string_view bytes) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | mode, 0666));
  if (!file || !write_all(file.get(), bytes)) stop(fmt::format("cannot write to {}: {}", path, std::strerror(errno)));
}

}  // namespace

void record_kernel(const Machine& machine, const eu::Launch& launch) {
  const std::shared_ptr<const eu::Program> program = eu::Program::of(launch);
  const std::string_view code = as_text(program->code());
  const size_t digest = std::hash<std::string_view>()(code);
  if (is_new(digest)) write_to_file(path_of(machine, fmt::format("{:016x}.isa", digest)), 0, code);
}

void record_command(const Machine& machine, std::span<const uint32_t> words, std::string_view description) {
  if (is_new(std::hash<std::string_view>()(as_text(words.first(std::min<size_t>(words.size(), 3)))))) {
    append_to_file(path_of(machine, "commands.txt"), fmt::format("{}\n", description));
  }
}

void append_to_file(const std::string& path, std::string_view bytes) { write_to_file(path, O_APPEND, bytes); }

}  // namespace cruller::sim
