// The machine's GPUs, as libdrm lists them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hw/devices.h"

namespace cruller::i915 {

struct RenderNode {
  std::string path;
  uint16_t vendor_id = 0;
  uint16_t device_id = 0;
  uint16_t board_vendor_id = 0;
  uint16_t board_id = 0;
};

// Those of PCI devices. None is opened or woken.
std::vector<RenderNode> render_nodes();

// Null for a GPU that the driver does not serve.
const hw::Device* served_model(uint16_t vendor_id, uint16_t device_id);

}  // namespace cruller::i915
