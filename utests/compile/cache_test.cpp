#include "src/compile/cache.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "utests/abi/samples.h"

namespace cruller::compile {
namespace {

namespace fs = std::filesystem;

class CacheTest : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "cruller-cache-XXXXXX";
    root = mkdtemp(pattern.data());
  }
  void TearDown() override { fs::remove_all(root); }

  Cache cache(CacheLimits limits = {}) const { return Cache(root / "new/cache", limits); }

  std::vector<fs::path> entries() const {
    std::vector<fs::path> found;
    for (const auto& entry : fs::recursive_directory_iterator(root / "new")) {
      if (entry.is_regular_file()) found.push_back(entry);
    }
    return found;
  }

  fs::path root;
  abi::Response response{abi::sample_program(), "a warning"};
};

TEST_F(CacheTest, FindsWhatWasStoredForTheSameRequestOnly) {
  cache().store("request", response);
  EXPECT_EQ(cache().find("request"), response);
  EXPECT_FALSE(cache().find("another"));
}

TEST_F(CacheTest, NoticesAHeaderThatAppearsChangesOrGoes) {
  const fs::path header = root / "a.h";
  const std::function<void()> edits[] = {[&] { std::ofstream(header) << "1"; }, [&] { std::ofstream(header) << "2"; },
                                         [&] { fs::remove(header); }};
  for (const auto& edit : edits) {
    std::string contents;
    response.dependencies = {abi::observe(header, contents)};
    cache().store("request", response);
    EXPECT_TRUE(cache().find("request"));
    edit();
    EXPECT_FALSE(cache().find("request"));
  }
}

TEST_F(CacheTest, ACorruptEntryIsAMissAndIsReplaced) {
  cache().store("request", response);
  std::fstream(entries().at(0)).seekp(100) << "garbage";
  EXPECT_FALSE(cache().find("request"));
  cache().store("request", response);
  EXPECT_EQ(cache().find("request"), response);
}

TEST_F(CacheTest, IsPrivateOrElseUnused) {
  cache().store("request", response);
  const fs::path entry = entries().at(0);
  EXPECT_EQ(fs::status(entry).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(fs::status(entry.parent_path()).permissions(), fs::perms::owner_all);
  fs::permissions(entry.parent_path(), fs::perms::all);
  EXPECT_FALSE(cache().find("request"));
}

TEST_F(CacheTest, StaysWithinItsLimits) {
  constexpr size_t kShards = 16;
  cache().store("first", response);
  const size_t entry_bytes = fs::file_size(entries().at(0));
  for (int i = 0; i < 200; ++i) cache({.shard_entries = 3}).store(std::to_string(i), response);
  EXPECT_EQ(entries().size(), 3 * kShards);
  for (int i = 200; i < 400; ++i) cache({.shard_bytes = 2 * entry_bytes}).store(std::to_string(i), response);
  EXPECT_EQ(entries().size(), 2 * kShards);
  EXPECT_TRUE(cache().find("399"));
}

TEST_F(CacheTest, AnUnusableDirectoryIsOnlyAMiss) {
  std::ofstream(root / "new") << "a file";
  cache().store("request", response);
  EXPECT_FALSE(cache().find("request"));
}

}  // namespace
}  // namespace cruller::compile
