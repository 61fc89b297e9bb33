// Responses to earlier requests, on disk. No failure here is an error: it only costs a build.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "abi/protocol.h"

namespace cruller::compile {

// The cache is split in shards, so that making room never reads more than one small directory.
struct CacheLimits {
  size_t shard_bytes = 32 << 20;
  size_t shard_entries = 512;
};

// Any number of threads and processes may share a directory.
class Cache {
 public:
  explicit Cache(std::string directory, CacheLimits limits = {}) : directory_(std::move(directory)), limits_(limits) {}

  const std::string& directory() const { return directory_; }

  // `request` is serialised, so it includes the compiler's id. Finds nothing if a header has changed.
  std::optional<abi::Response> find(std::string_view request) const;
  void store(std::string_view request, const abi::Response& response) const;

  // The same for an answer of any kind.
  std::optional<std::string> read(std::string_view request) const;
  void write(std::string_view request, std::string_view answer) const;

 private:
  std::string directory_;
  CacheLimits limits_;
};

// The one that the settings ask for. Nothing if they turn it off, or the user has no home directory.
std::optional<Cache> configured_cache();

}  // namespace cruller::compile
