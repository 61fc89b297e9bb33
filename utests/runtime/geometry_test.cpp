#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

#include "src/i915/address_space.h"
#include "src/runtime/nd_range.h"
#include "src/runtime/region.h"

namespace cruller::runtime {
namespace {

class Seeded : public testing::Test {
 protected:
  uint32_t between(uint32_t least, uint32_t most) { return least + random_() % (most - least + 1); }

 private:
  std::mt19937 random_{1};
};

// The groups of one walker, counted as the hardware counts them: ids wrap to 0.
std::vector<GroupSize> walk(const gen::GroupRange& range) {
  std::vector<GroupSize> groups;
  for (GroupSize id = range.first; id[2] < range.end[2];) {
    groups.push_back(id);
    for (unsigned d = 0; ++id[d] == range.end[d] && d < 2; ++d) id[d] = 0;
  }
  return groups;
}

TEST_F(Seeded, WalkersCoverEachGroupOnceWithItsOwnSize) {
  for (int round = 0; round < 500; ++round) {
    NdRange range{.dimensions = 3};
    for (unsigned d = 0; d < 3; ++d) {
      range.global[d] = between(1, 12);
      range.local[d] = between(1, 4);
    }
    std::set<GroupSize> seen;
    for (GroupCursor cursor(range); !cursor.is_done();) {
      const GroupSize size = cursor.group_size();
      const uint64_t left = cursor.groups_left();
      const uint32_t limit = between(1, round % 2 == 0 ? 5 : 500);
      const gen::GroupRange taken = cursor.take(limit);
      const std::vector<GroupSize> groups = walk(taken);
      ASSERT_EQ(groups.size(), group_count(taken));
      ASSERT_LE(groups.size(), std::min<uint64_t>(limit, left));
      if (groups.size() < left) {
        ASSERT_EQ(cursor.groups_left(), left - groups.size());
      }
      for (const GroupSize& id : groups) {
        ASSERT_TRUE(seen.insert(id).second);
        for (unsigned d = 0; d < 3; ++d) {
          ASSERT_EQ(size[d], std::min<uint64_t>(range.local[d], range.global[d] - uint64_t{id[d]} * range.local[d]));
        }
      }
    }
    ASSERT_EQ(seen.size(), range.group_count(0) * range.group_count(1) * range.group_count(2));
  }
}

TEST(LocalSize, FillsThreadsWhereItCan) {
  const hw::Platform& skylake = *hw::find_platform("skl");
  abi::Kernel kernel{.code = {.simd_width = 16}};
  EXPECT_EQ(choose_local_size(skylake, kernel, {1 << 20, 1, 1}, false), (GroupSize{256, 1, 1}));
  EXPECT_EQ(choose_local_size(skylake, kernel, {1920, 1080, 1}, false), (GroupSize{240, 1, 1}));
  EXPECT_EQ(choose_local_size(skylake, kernel, {4, 4, 1000}, false), (GroupSize{4, 4, 10}));
  EXPECT_EQ(choose_local_size(skylake, kernel, {1009, 1, 1}, false), (GroupSize{1, 1, 1}));
  EXPECT_EQ(choose_local_size(skylake, kernel, {1009, 1, 1}, true), (GroupSize{256, 1, 1}));
  kernel.arguments.push_back({.kind = abi::ArgumentKind::Image});
  EXPECT_EQ(choose_local_size(skylake, kernel, {1920, 1088, 1}, false), (GroupSize{16, 16, 1}));
}

TEST_F(Seeded, RegionsOverlapExactlyWhenTheyShareAByte) {
  for (int round = 0; round < 2000; ++round) {
    const Extent extent{between(1, 4), between(1, 3), between(1, 3)};
    std::map<size_t, int> uses;
    const auto place = [&] {
      const size_t row = extent[0] + between(0, 6);
      const Placement placement{between(0, 40), {row, row * (extent[1] + between(0, 2))}};
      for (size_t i = 0; i < extent[0] * extent[1] * extent[2]; ++i) {
        const size_t line = i / extent[0];
        ++uses[placement.offset + i % extent[0] + line % extent[1] * row + line / extent[1] * placement.pitches.slice];
      }
      return placement;
    };
    const Placement a = place();
    const Placement b = place();
    ASSERT_EQ(regions_overlap(a, b, extent), uses.size() < 2 * extent[0] * extent[1] * extent[2]);
  }
}

TEST_F(Seeded, GpuAddressesNeverOverlapAndAreReused) {
  constexpr uint64_t kMegabyte = 1 << 20;
  i915::AddressSpace space(128 * kMegabyte);
  std::map<uint64_t, uint64_t> ends;
  for (int round = 0; round < 2000; ++round) {
    const uint64_t size = between(1, 4) * kMegabyte;
    const auto preferred = round % 3 == 0 ? std::optional(between(0, 140) * kMegabyte) : std::nullopt;
    const uint64_t address = space.take(size, preferred).value_or(0);
    ASSERT_NE(address, 0U);
    ASSERT_LE(address + size, space.size());
    for (const auto& [start, end] : ends) ASSERT_TRUE(end <= address || address + size <= start);
    ends[address] = address + size;
    if (ends.size() < 12) continue;
    const auto victim = std::next(ends.begin(), between(0, 11));
    space.give_back(victim->first);
    ends.erase(victim);
  }
  EXPECT_FALSE(space.take(space.size(), std::nullopt));
}

}  // namespace
}  // namespace cruller::runtime
