// Every supported GPU, by PCI id.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "hw/platform.h"

namespace cruller::hw {

inline constexpr uint16_t kIntelVendorId = 0x8086;

// A part with nothing fused off. From Gen8 the kernel reports what a GPU really has.
struct Topology {
  uint8_t slices = 0;
  uint8_t subslices_per_slice = 0;
  uint8_t eus_per_subslice = 0;
  uint8_t threads_per_eu = 0;
  uint8_t l3_banks = 0;

  constexpr unsigned subslices() const { return slices * subslices_per_slice; }
  constexpr unsigned eus() const { return subslices() * eus_per_subslice; }
  constexpr unsigned threads() const { return eus() * threads_per_eu; }
};

struct Device {
  uint16_t pci_id = 0;
  std::string_view name;  // "Intel(R) HD Graphics 530"
  const Platform* platform = nullptr;
  Topology topology;
};

std::span<const Device> devices();

// Both give null for a GPU that is not supported. A name is a family's short name ("skl") or a PCI id ("0x1912").
const Device* find_device(uint32_t pci_id);
const Device* find_device(std::string_view name);

}  // namespace cruller::hw
