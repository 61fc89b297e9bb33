#pragma once

#include <cstdint>

namespace cruller::i915 {

struct PciIdentity {
  uint16_t domain = 0;
  uint8_t bus = 0;
  uint8_t device = 0;
  uint8_t function = 0;
  uint8_t revision = 0;
};

// Of the GPU behind an open node. Reading the revision may wake it. Throws std::system_error.
PciIdentity pci_identity(int descriptor);

}  // namespace cruller::i915
