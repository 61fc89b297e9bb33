// Source: Mesa 24.3, include/pci_ids and intel_device_info.c; Intel's compute runtime 24.35, devices_base.inl.
#include "hw/devices.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace cruller::hw {
namespace {

struct Configuration {
  std::string_view family;
  Topology topology;
};

constexpr Configuration kIvbGt1{"ivb", {1, 1, 6, 6, 2}};
constexpr Configuration kIvbGt2{"ivb", {1, 2, 8, 8, 4}};
constexpr Configuration kByt{"byt", {1, 1, 4, 8, 1}};
constexpr Configuration kHswGt1{"hsw", {1, 1, 10, 7, 2}};
constexpr Configuration kHswGt2{"hsw", {1, 2, 10, 7, 4}};
constexpr Configuration kHswGt3{"hsw", {2, 2, 10, 7, 8}};
constexpr Configuration kBdwGt1{"bdw", {1, 2, 6, 7, 2}};
constexpr Configuration kBdwGt2{"bdw", {1, 3, 8, 7, 4}};
constexpr Configuration kBdwGt3{"bdw", {2, 3, 8, 7, 8}};
constexpr Configuration kChv{"chv", {1, 2, 8, 7, 2}};
constexpr Configuration kSklGt1{"skl", {1, 2, 6, 7, 2}};
constexpr Configuration kSklGt2{"skl", {1, 3, 8, 7, 4}};
constexpr Configuration kSklGt3{"skl", {2, 3, 8, 7, 8}};
constexpr Configuration kSklGt4{"skl", {3, 3, 8, 7, 12}};
constexpr Configuration kBxt{"bxt", {1, 3, 6, 6, 2}};
constexpr Configuration kBxt2x6{"bxt", {1, 2, 6, 6, 1}};
constexpr Configuration kKblGt1{"kbl", {1, 2, 6, 7, 2}};
constexpr Configuration kKblGt15{"kbl", {1, 3, 6, 7, 4}};
constexpr Configuration kKblGt2{"kbl", {1, 3, 8, 7, 4}};
constexpr Configuration kKblGt3{"kbl", {2, 3, 8, 7, 8}};
constexpr Configuration kKblGt4{"kbl", {3, 3, 8, 7, 12}};
constexpr Configuration kGlk{"glk", {1, 3, 6, 6, 2}};
constexpr Configuration kGlk2x6{"glk", {1, 2, 6, 6, 2}};
constexpr Configuration kCflGt1{"cfl", {1, 2, 6, 7, 2}};
constexpr Configuration kCflGt2{"cfl", {1, 3, 8, 7, 4}};
constexpr Configuration kCflGt3{"cfl", {2, 3, 8, 7, 8}};
constexpr Configuration kIclGt05{"icl", {1, 1, 8, 7, 6}};
constexpr Configuration kIclGt1{"icl", {1, 4, 8, 7, 6}};
constexpr Configuration kIclGt15{"icl", {1, 6, 8, 7, 6}};
constexpr Configuration kIclGt2{"icl", {1, 8, 8, 7, 8}};
constexpr Configuration kJsl2x4{"jsl", {1, 2, 4, 7, 4}};
constexpr Configuration kJsl2x8{"jsl", {1, 2, 8, 7, 4}};
constexpr Configuration kJsl4x4{"jsl", {1, 4, 4, 7, 4}};
constexpr Configuration kJsl4x5{"jsl", {1, 4, 5, 7, 4}};
constexpr Configuration kJsl4x6{"jsl", {1, 4, 6, 7, 4}};
constexpr Configuration kJsl4x8{"jsl", {1, 4, 8, 7, 4}};

struct Row {
  uint16_t pci_id;
  const Configuration& configuration;
  std::string_view name;
};

constexpr Row kRows[] = {
    {0x0152, kIvbGt1, "Intel(R) HD Graphics 2500"},
    {0x0156, kIvbGt1, "Intel(R) HD Graphics 2500"},
    {0x015a, kIvbGt1, "Intel(R) HD Graphics"},
    {0x0162, kIvbGt2, "Intel(R) HD Graphics 4000"},
    {0x0166, kIvbGt2, "Intel(R) HD Graphics 4000"},
    {0x016a, kIvbGt2, "Intel(R) HD Graphics P4000"},
    {0x0155, kByt, "Intel(R) HD Graphics"},
    {0x0157, kByt, "Intel(R) HD Graphics"},
    {0x0f30, kByt, "Intel(R) HD Graphics"},
    {0x0f31, kByt, "Intel(R) HD Graphics"},
    {0x0f32, kByt, "Intel(R) HD Graphics"},
    {0x0f33, kByt, "Intel(R) HD Graphics"},
    {0x0402, kHswGt1, "Intel(R) HD Graphics"},
    {0x0406, kHswGt1, "Intel(R) HD Graphics"},
    {0x040a, kHswGt1, "Intel(R) HD Graphics"},
    {0x040b, kHswGt1, "Intel(R) HD Graphics"},
    {0x040e, kHswGt1, "Intel(R) HD Graphics"},
    {0x0412, kHswGt2, "Intel(R) HD Graphics 4600"},
    {0x0416, kHswGt2, "Intel(R) HD Graphics 4600"},
    {0x041a, kHswGt2, "Intel(R) HD Graphics P4600/P4700"},
    {0x041b, kHswGt2, "Intel(R) HD Graphics"},
    {0x041e, kHswGt2, "Intel(R) HD Graphics 4400"},
    {0x0422, kHswGt3, "Intel(R) HD Graphics"},
    {0x0426, kHswGt3, "Intel(R) HD Graphics"},
    {0x042a, kHswGt3, "Intel(R) HD Graphics"},
    {0x042b, kHswGt3, "Intel(R) HD Graphics"},
    {0x042e, kHswGt3, "Intel(R) HD Graphics"},
    {0x0a02, kHswGt1, "Intel(R) HD Graphics"},
    {0x0a06, kHswGt1, "Intel(R) HD Graphics"},
    {0x0a0a, kHswGt1, "Intel(R) HD Graphics"},
    {0x0a0b, kHswGt1, "Intel(R) HD Graphics"},
    {0x0a0e, kHswGt1, "Intel(R) HD Graphics"},
    {0x0a12, kHswGt2, "Intel(R) HD Graphics"},
    {0x0a16, kHswGt2, "Intel(R) HD Graphics 4400"},
    {0x0a1a, kHswGt2, "Intel(R) HD Graphics"},
    {0x0a1b, kHswGt2, "Intel(R) HD Graphics"},
    {0x0a1e, kHswGt2, "Intel(R) HD Graphics 4200"},
    {0x0a22, kHswGt3, "Intel(R) HD Graphics"},
    {0x0a26, kHswGt3, "Intel(R) HD Graphics 5000"},
    {0x0a2a, kHswGt3, "Intel(R) HD Graphics"},
    {0x0a2b, kHswGt3, "Intel(R) HD Graphics"},
    {0x0a2e, kHswGt3, "Intel(R) Iris(R) Graphics 5100"},
    {0x0c02, kHswGt1, "Intel(R) HD Graphics"},
    {0x0c06, kHswGt1, "Intel(R) HD Graphics"},
    {0x0c0a, kHswGt1, "Intel(R) HD Graphics"},
    {0x0c0b, kHswGt1, "Intel(R) HD Graphics"},
    {0x0c0e, kHswGt1, "Intel(R) HD Graphics"},
    {0x0c12, kHswGt2, "Intel(R) HD Graphics"},
    {0x0c16, kHswGt2, "Intel(R) HD Graphics"},
    {0x0c1a, kHswGt2, "Intel(R) HD Graphics"},
    {0x0c1b, kHswGt2, "Intel(R) HD Graphics"},
    {0x0c1e, kHswGt2, "Intel(R) HD Graphics"},
    {0x0c22, kHswGt3, "Intel(R) HD Graphics"},
    {0x0c26, kHswGt3, "Intel(R) HD Graphics"},
    {0x0c2a, kHswGt3, "Intel(R) HD Graphics"},
    {0x0c2b, kHswGt3, "Intel(R) HD Graphics"},
    {0x0c2e, kHswGt3, "Intel(R) HD Graphics"},
    {0x0d02, kHswGt1, "Intel(R) HD Graphics"},
    {0x0d06, kHswGt1, "Intel(R) HD Graphics"},
    {0x0d0a, kHswGt1, "Intel(R) HD Graphics"},
    {0x0d0b, kHswGt1, "Intel(R) HD Graphics"},
    {0x0d0e, kHswGt1, "Intel(R) HD Graphics"},
    {0x0d12, kHswGt2, "Intel(R) HD Graphics 4600"},
    {0x0d16, kHswGt2, "Intel(R) HD Graphics"},
    {0x0d1a, kHswGt2, "Intel(R) HD Graphics"},
    {0x0d1b, kHswGt2, "Intel(R) HD Graphics"},
    {0x0d1e, kHswGt2, "Intel(R) HD Graphics"},
    {0x0d22, kHswGt3, "Intel(R) Iris(R) Pro Graphics 5200"},
    {0x0d26, kHswGt3, "Intel(R) Iris(R) Pro Graphics P5200"},
    {0x0d2a, kHswGt3, "Intel(R) HD Graphics"},
    {0x0d2b, kHswGt3, "Intel(R) HD Graphics"},
    {0x0d2e, kHswGt3, "Intel(R) HD Graphics"},
    {0x1602, kBdwGt1, "Intel(R) HD Graphics"},
    {0x1606, kBdwGt1, "Intel(R) HD Graphics"},
    {0x160a, kBdwGt1, "Intel(R) HD Graphics"},
    {0x160b, kBdwGt1, "Intel(R) HD Graphics"},
    {0x160d, kBdwGt1, "Intel(R) HD Graphics"},
    {0x160e, kBdwGt1, "Intel(R) HD Graphics"},
    {0x1612, kBdwGt2, "Intel(R) HD Graphics 5600"},
    {0x1616, kBdwGt2, "Intel(R) HD Graphics 5500"},
    {0x161a, kBdwGt2, "Intel(R) HD Graphics P5700"},
    {0x161b, kBdwGt2, "Intel(R) HD Graphics"},
    {0x161d, kBdwGt2, "Intel(R) HD Graphics"},
    {0x161e, kBdwGt2, "Intel(R) HD Graphics 5300"},
    {0x1622, kBdwGt3, "Intel(R) Iris(R) Pro Graphics 6200"},
    {0x1626, kBdwGt3, "Intel(R) HD Graphics 6000"},
    {0x162a, kBdwGt3, "Intel(R) Iris(R) Pro Graphics P6300"},
    {0x162b, kBdwGt3, "Intel(R) Iris(R) Graphics 6100"},
    {0x162d, kBdwGt3, "Intel(R) HD Graphics"},
    {0x162e, kBdwGt3, "Intel(R) HD Graphics"},
    {0x22b0, kChv, "Intel(R) HD Graphics"},
    {0x22b1, kChv, "Intel(R) HD Graphics"},
    {0x22b2, kChv, "Intel(R) HD Graphics"},
    {0x22b3, kChv, "Intel(R) HD Graphics"},
    {0x1902, kSklGt1, "Intel(R) HD Graphics 510"},
    {0x1906, kSklGt1, "Intel(R) HD Graphics 510"},
    {0x190a, kSklGt1, "Intel(R) HD Graphics"},
    {0x190b, kSklGt1, "Intel(R) HD Graphics 510"},
    {0x190e, kSklGt1, "Intel(R) HD Graphics"},
    {0x1912, kSklGt2, "Intel(R) HD Graphics 530"},
    {0x1913, kSklGt2, "Intel(R) HD Graphics"},
    {0x1915, kSklGt2, "Intel(R) HD Graphics"},
    {0x1916, kSklGt2, "Intel(R) HD Graphics 520"},
    {0x1917, kSklGt2, "Intel(R) HD Graphics"},
    {0x191a, kSklGt2, "Intel(R) HD Graphics"},
    {0x191b, kSklGt2, "Intel(R) HD Graphics 530"},
    {0x191d, kSklGt2, "Intel(R) HD Graphics P530"},
    {0x191e, kSklGt2, "Intel(R) HD Graphics 515"},
    {0x1921, kSklGt2, "Intel(R) HD Graphics 520"},
    {0x1923, kSklGt3, "Intel(R) HD Graphics 535"},
    {0x1926, kSklGt3, "Intel(R) Iris(R) Graphics 540"},
    {0x1927, kSklGt3, "Intel(R) Iris(R) Graphics 550"},
    {0x192a, kSklGt4, "Intel(R) HD Graphics"},
    {0x192b, kSklGt3, "Intel(R) Iris(R) Graphics 555"},
    {0x192d, kSklGt3, "Intel(R) Iris(R) Graphics P555"},
    {0x1932, kSklGt4, "Intel(R) Iris(R) Pro Graphics 580"},
    {0x193a, kSklGt4, "Intel(R) Iris(R) Pro Graphics P580"},
    {0x193b, kSklGt4, "Intel(R) Iris(R) Pro Graphics 580"},
    {0x193d, kSklGt4, "Intel(R) Iris(R) Pro Graphics P580"},
    {0x0a84, kBxt, "Intel(R) HD Graphics"},
    {0x1a84, kBxt, "Intel(R) HD Graphics"},
    {0x1a85, kBxt2x6, "Intel(R) HD Graphics"},
    {0x5a84, kBxt, "Intel(R) HD Graphics 505"},
    {0x5a85, kBxt2x6, "Intel(R) HD Graphics 500"},
    {0x5902, kKblGt1, "Intel(R) HD Graphics 610"},
    {0x5906, kKblGt1, "Intel(R) HD Graphics 610"},
    {0x5908, kKblGt1, "Intel(R) HD Graphics"},
    {0x590a, kKblGt1, "Intel(R) HD Graphics"},
    {0x590b, kKblGt1, "Intel(R) HD Graphics 610"},
    {0x590e, kKblGt1, "Intel(R) HD Graphics"},
    {0x5912, kKblGt2, "Intel(R) HD Graphics 630"},
    {0x5913, kKblGt15, "Intel(R) HD Graphics"},
    {0x5915, kKblGt15, "Intel(R) HD Graphics"},
    {0x5916, kKblGt2, "Intel(R) HD Graphics 620"},
    {0x5917, kKblGt2, "Intel(R) UHD Graphics 620"},
    {0x591a, kKblGt2, "Intel(R) HD Graphics P630"},
    {0x591b, kKblGt2, "Intel(R) HD Graphics 630"},
    {0x591c, kKblGt2, "Intel(R) UHD Graphics 615"},
    {0x591d, kKblGt2, "Intel(R) HD Graphics P630"},
    {0x591e, kKblGt2, "Intel(R) HD Graphics 615"},
    {0x5921, kKblGt2, "Intel(R) HD Graphics 620"},
    {0x5923, kKblGt3, "Intel(R) HD Graphics 635"},
    {0x5926, kKblGt3, "Intel(R) Iris(R) Plus Graphics 640"},
    {0x5927, kKblGt3, "Intel(R) Iris(R) Plus Graphics 650"},
    {0x592a, kKblGt3, "Intel(R) HD Graphics"},
    {0x592b, kKblGt3, "Intel(R) HD Graphics"},
    {0x5932, kKblGt4, "Intel(R) HD Graphics"},
    {0x593a, kKblGt4, "Intel(R) HD Graphics"},
    {0x593b, kKblGt4, "Intel(R) HD Graphics"},
    {0x593d, kKblGt4, "Intel(R) HD Graphics"},
    {0x87c0, kKblGt2, "Intel(R) UHD Graphics 617"},
    {0x3184, kGlk, "Intel(R) UHD Graphics 605"},
    {0x3185, kGlk2x6, "Intel(R) UHD Graphics 600"},
    {0x3e90, kCflGt1, "Intel(R) UHD Graphics 610"},
    {0x3e91, kCflGt2, "Intel(R) UHD Graphics 630"},
    {0x3e92, kCflGt2, "Intel(R) UHD Graphics 630"},
    {0x3e93, kCflGt1, "Intel(R) UHD Graphics 610"},
    {0x3e94, kCflGt2, "Intel(R) UHD Graphics P630"},
    {0x3e95, kCflGt3, "Intel(R) UHD Graphics"},
    {0x3e96, kCflGt2, "Intel(R) UHD Graphics P630"},
    {0x3e98, kCflGt2, "Intel(R) UHD Graphics 630"},
    {0x3e99, kCflGt1, "Intel(R) UHD Graphics 610"},
    {0x3e9a, kCflGt2, "Intel(R) UHD Graphics P630"},
    {0x3e9b, kCflGt2, "Intel(R) UHD Graphics 630"},
    {0x3e9c, kCflGt1, "Intel(R) UHD Graphics 610"},
    {0x3ea0, kCflGt2, "Intel(R) UHD Graphics 620"},
    {0x3ea1, kCflGt1, "Intel(R) UHD Graphics 610"},
    {0x3ea2, kCflGt3, "Intel(R) UHD Graphics"},
    {0x3ea3, kCflGt2, "Intel(R) UHD Graphics"},
    {0x3ea4, kCflGt1, "Intel(R) UHD Graphics"},
    {0x3ea5, kCflGt3, "Intel(R) Iris(R) Plus Graphics 655"},
    {0x3ea6, kCflGt3, "Intel(R) Iris(R) Plus Graphics 645"},
    {0x3ea7, kCflGt3, "Intel(R) HD Graphics"},
    {0x3ea8, kCflGt3, "Intel(R) Iris(R) Plus Graphics 655"},
    {0x3ea9, kCflGt2, "Intel(R) UHD Graphics 620"},
    {0x87ca, kCflGt2, "Intel(R) UHD Graphics"},
    {0x9b21, kCflGt1, "Intel(R) UHD Graphics"},
    {0x9b41, kCflGt2, "Intel(R) UHD Graphics"},
    {0x9ba0, kCflGt1, "Intel(R) UHD Graphics"},
    {0x9ba2, kCflGt1, "Intel(R) UHD Graphics"},
    {0x9ba4, kCflGt1, "Intel(R) UHD Graphics"},
    {0x9ba5, kCflGt1, "Intel(R) UHD Graphics 610"},
    {0x9ba8, kCflGt1, "Intel(R) UHD Graphics 610"},
    {0x9baa, kCflGt1, "Intel(R) UHD Graphics"},
    {0x9bab, kCflGt1, "Intel(R) UHD Graphics"},
    {0x9bac, kCflGt1, "Intel(R) UHD Graphics"},
    {0x9bc0, kCflGt2, "Intel(R) UHD Graphics"},
    {0x9bc2, kCflGt2, "Intel(R) UHD Graphics"},
    {0x9bc4, kCflGt2, "Intel(R) UHD Graphics"},
    {0x9bc5, kCflGt2, "Intel(R) UHD Graphics 630"},
    {0x9bc6, kCflGt2, "Intel(R) UHD Graphics P630"},
    {0x9bc8, kCflGt2, "Intel(R) UHD Graphics 630"},
    {0x9bca, kCflGt2, "Intel(R) UHD Graphics"},
    {0x9bcb, kCflGt2, "Intel(R) UHD Graphics"},
    {0x9bcc, kCflGt2, "Intel(R) UHD Graphics"},
    {0x9be6, kCflGt2, "Intel(R) UHD Graphics P630"},
    {0x9bf6, kCflGt2, "Intel(R) UHD Graphics P630"},
    {0x8a50, kIclGt2, "Intel(R) HD Graphics"},
    {0x8a51, kIclGt2, "Intel(R) Iris(R) Plus Graphics"},
    {0x8a52, kIclGt2, "Intel(R) Iris(R) Plus Graphics"},
    {0x8a53, kIclGt2, "Intel(R) Iris(R) Plus Graphics"},
    {0x8a54, kIclGt15, "Intel(R) Iris(R) Plus Graphics"},
    {0x8a56, kIclGt1, "Intel(R) UHD Graphics"},
    {0x8a57, kIclGt15, "Intel(R) HD Graphics"},
    {0x8a58, kIclGt1, "Intel(R) UHD Graphics"},
    {0x8a59, kIclGt15, "Intel(R) HD Graphics"},
    {0x8a5a, kIclGt15, "Intel(R) Iris(R) Plus Graphics"},
    {0x8a5b, kIclGt1, "Intel(R) HD Graphics"},
    {0x8a5c, kIclGt15, "Intel(R) Iris(R) Plus Graphics"},
    {0x8a5d, kIclGt1, "Intel(R) HD Graphics"},
    {0x8a71, kIclGt05, "Intel(R) HD Graphics"},
    {0x4500, kJsl4x8, "Intel(R) UHD Graphics"},
    {0x4541, kJsl2x4, "Intel(R) UHD Graphics"},
    {0x4551, kJsl4x4, "Intel(R) UHD Graphics"},
    {0x4555, kJsl2x8, "Intel(R) UHD Graphics"},
    {0x4557, kJsl4x5, "Intel(R) UHD Graphics"},
    {0x4570, kJsl4x8, "Intel(R) UHD Graphics"},
    {0x4571, kJsl4x8, "Intel(R) UHD Graphics"},
    {0x4e51, kJsl4x4, "Intel(R) UHD Graphics"},
    {0x4e55, kJsl2x8, "Intel(R) UHD Graphics"},
    {0x4e57, kJsl4x5, "Intel(R) UHD Graphics"},
    {0x4e61, kJsl4x6, "Intel(R) UHD Graphics"},
    {0x4e71, kJsl4x8, "Intel(R) UHD Graphics"},
};

}  // namespace

std::span<const Device> devices() {
  static const auto table = [] {
    std::array<Device, std::size(kRows)> result;
    std::ranges::transform(kRows, result.begin(), [](const Row& row) {
      return Device{row.pci_id, row.name, find_platform(row.configuration.family), row.configuration.topology};
    });
    return result;
  }();
  return table;
}

const Device* find_device(uint32_t pci_id) {
  const auto found = std::ranges::find(devices(), pci_id, &Device::pci_id);
  return found == devices().end() ? nullptr : &*found;
}

const Device* find_device(std::string_view name) {
  if (const Platform* platform = find_platform(name)) return find_device(platform->default_pci_id);
  if (!name.starts_with("0x") && !name.starts_with("0X")) return nullptr;
  uint32_t pci_id = 0;
  const char* end = name.data() + name.size();
  const auto [stop, error] = std::from_chars(name.data() + 2, end, pci_id, 16);
  return error == std::errc{} && stop == end ? find_device(pci_id) : nullptr;
}

}  // namespace cruller::hw
