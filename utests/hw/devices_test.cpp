#include "hw/devices.h"

#include <gtest/gtest.h>

#include <set>

namespace cruller::hw {
namespace {

TEST(Devices, EveryFamilyHasItsDefaultDevice) {
  EXPECT_EQ(platforms().size(), 12U);
  for (const Platform& platform : platforms()) {
    const Device* device = find_device(platform.short_name);
    ASSERT_NE(device, nullptr) << platform.name;
    EXPECT_EQ(device->platform, &platform);
  }
}

TEST(Devices, IdsAreUniqueAndNameAFamily) {
  std::set<uint16_t> ids;
  for (const Device& device : devices()) {
    EXPECT_TRUE(ids.insert(device.pci_id).second) << device.pci_id;
    EXPECT_NE(device.platform, nullptr) << device.pci_id;
  }
}

TEST(Devices, TheLargestGroupFitsEveryPartsSubslice) {
  for (const Device& device : devices()) {
    EXPECT_LE(device.platform->max_group_threads, device.topology.eus_per_subslice * device.topology.threads_per_eu)
        << device.pci_id;
  }
}

TEST(Devices, AreFoundByIdAsTyped) {
  ASSERT_NE(find_device("0x191B"), nullptr);
  EXPECT_EQ(find_device("0x191B")->name, "Intel(R) HD Graphics 530");
  EXPECT_EQ(find_device("0x191b")->topology.eus(), 24U);
  for (const char* name : {"", "0x", "1912", "0x1912 ", "0x11912", "0x9a49", "tgl"})
    EXPECT_EQ(find_device(name), nullptr) << name;
}

}  // namespace
}  // namespace cruller::hw
