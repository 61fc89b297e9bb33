#include "src/i915/render_nodes.h"

#include <xf86drm.h>

#include <algorithm>
#include <array>
#include <span>

namespace cruller::i915 {
namespace {

struct DeviceList {
  std::array<drmDevicePtr, 64> entries{};
  // With no flags, libdrm reads nothing that would wake a sleeping GPU.
  int count = std::clamp(drmGetDevices2(0, entries.data(), entries.size()), 0, static_cast<int>(entries.size()));

  ~DeviceList() { drmFreeDevices(entries.data(), count); }
};

}  // namespace

std::vector<RenderNode> render_nodes() {
  const DeviceList list;
  std::vector<RenderNode> nodes;
  for (const drmDevice* device : std::span(list.entries).first(list.count)) {
    if (device->bustype != DRM_BUS_PCI || (device->available_nodes & 1 << DRM_NODE_RENDER) == 0) continue;
    const drmPciDeviceInfo& pci = *device->deviceinfo.pci;
    nodes.push_back({device->nodes[DRM_NODE_RENDER], pci.vendor_id, pci.device_id, pci.subvendor_id, pci.subdevice_id});
  }
  return nodes;
}

const hw::Device* served_model(uint16_t vendor_id, uint16_t device_id) {
  return vendor_id == hw::kIntelVendorId ? hw::find_device(device_id) : nullptr;
}

}  // namespace cruller::i915
