// An entry is DIRECTORY/S/KEY, where KEY is the request's digest and S its first digit. The least
// recently used entries of a shard make room for new ones.
#include "src/compile/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <tuple>
#include <vector>

#include "abi/serialize.h"
#include "src/support/log.h"
#include "src/support/settings.h"

namespace cruller::compile {
namespace {

constexpr abi::Magic kEntryMagic = {'C', 'R', 'U', 'L', 'C', 'A', 'C', 'H'};
constexpr size_t kKeyLength = 32;

std::string key_of(std::string_view request) {
  const abi::Digest digest = abi::digest(request);
  return fmt::format("{:016x}{:016x}", digest[0], digest[1]);
}

void make_directories(const std::string& path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), S_IRWXU);
  }
}

// Entries hold the user's programs and code that will run, so nobody else may have a hand in them.
Descriptor open_shard(const std::string& path) {
  Descriptor shard(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status{};
  if (!shard || fstat(shard.get(), &status) != 0) return {};
  if (status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0) return shard;
  support::log("not using the cache in {}: it is not private to this user", path);
  return {};
}

bool is_current(const abi::Dependency& dependency) {
  std::string contents;
  return abi::observe(dependency.path, contents) == dependency;
}

// Writing past this limit would raise SIGXFSZ in the application.
bool may_write_file_of(size_t bytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes <= limit.rlim_cur;
}

// The directory is the user's choice, and may hold files that are not ours to delete.
bool is_entry_or_draft(std::string_view name) {
  return name.size() >= kKeyLength && name.find_first_not_of("0123456789abcdef") >= kKeyLength;
}

void make_room(const Descriptor& shard, const CacheLimits& limits, size_t bytes) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(fdopendir(fcntl(shard.get(), F_DUPFD_CLOEXEC, 0)), closedir);
  if (!listing) return;
  std::vector<std::tuple<time_t, long, std::string, size_t>> entries;
  while (const dirent* entry = readdir(listing.get())) {
    struct stat status{};
    if (!is_entry_or_draft(entry->d_name) || fstatat(shard.get(), entry->d_name, &status, 0) != 0) continue;
    entries.emplace_back(status.st_mtim.tv_sec, status.st_mtim.tv_nsec, entry->d_name, status.st_size);
    bytes += status.st_size;
  }
  std::ranges::sort(entries);
  size_t count = entries.size() + 1;
  for (const auto& [seconds, nanoseconds, name, size] : entries) {
    if (bytes <= limits.shard_bytes && count <= limits.shard_entries) return;
    unlinkat(shard.get(), name.c_str(), 0);
    bytes -= size;
    --count;
  }
}

std::string default_directory() {
  // The XDG Base Directory Specification has relative paths ignored.
  const char* cache_home = secure_getenv("XDG_CACHE_HOME");
  if (cache_home && cache_home[0] == '/') return std::string(cache_home) + "/cruller";
  const char* home = secure_getenv("HOME");
  return home && home[0] == '/' ? std::string(home) + "/.cache/cruller" : "";
}

}  // namespace

std::optional<abi::Response> Cache::find(std::string_view request) const {
  const std::optional<std::string> bytes = read(request);
  std::optional<abi::Response> response = bytes ? abi::deserialize<abi::Response>(*bytes) : std::nullopt;
  if (!response || !std::ranges::all_of(response->dependencies, is_current)) return std::nullopt;
  return response;
}

void Cache::store(std::string_view request, const abi::Response& response) const {
  if (response.program && response.is_repeatable) write(request, abi::serialize(response));
}

std::optional<std::string> Cache::read(std::string_view request) const {
  const std::string key = key_of(request);
  const Descriptor shard = open_shard(directory_ + '/' + key[0]);
  const Descriptor file(openat(shard.get(), key.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  std::string bytes;
  if (!file || !read_up_to(file.get(), limits_.shard_bytes, bytes)) return std::nullopt;

  const std::optional<std::string_view> payload = abi::unseal(kEntryMagic, bytes);
  if (!payload || !payload->starts_with(key)) return std::nullopt;
  futimens(file.get(), nullptr);
  return std::string(payload->substr(kKeyLength));
}

void Cache::write(std::string_view request, std::string_view answer) const {
  const std::string key = key_of(request);
  const std::string bytes = abi::seal(kEntryMagic, std::string(key).append(answer));
  if (bytes.size() > limits_.shard_bytes || !may_write_file_of(bytes.size())) return;

  const std::string path = directory_ + '/' + key[0];
  if (access(path.c_str(), F_OK) != 0) make_directories(path);
  const Descriptor shard = open_shard(path);
  if (!shard) return;
  make_room(shard, limits_, bytes.size());

  // The checksum catches what a crash leaves half written, so there is no need to wait for the disk.
  const std::string draft = fmt::format("{}.{}", key, gettid());
  const Descriptor file(openat(shard.get(), draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file || !write_all(file.get(), bytes) || renameat(shard.get(), draft.c_str(), shard.get(), key.c_str()) != 0) {
    unlinkat(shard.get(), draft.c_str(), 0);
  }
}

std::optional<Cache> configured_cache() {
  const support::Settings& settings = support::settings();
  std::string directory = settings.cache_directory.empty() ? default_directory() : settings.cache_directory;
  if (!settings.cache || directory.empty()) return std::nullopt;
  return Cache(std::move(directory));
}

}  // namespace cruller::compile
