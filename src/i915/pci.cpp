#include "src/i915/pci.h"

#include <xf86drm.h>

#include <system_error>

namespace cruller::i915 {

PciIdentity pci_identity(int descriptor) {
  drmDevicePtr device = nullptr;
  if (const int error = drmGetDevice2(descriptor, DRM_DEVICE_GET_PCI_REVISION, &device)) {
    throw std::system_error(-error, std::generic_category(), "drmGetDevice2");
  }
  const drmPciBusInfo& place = *device->businfo.pci;
  const PciIdentity identity{place.domain, place.bus, place.dev, place.func, device->deviceinfo.pci->revision_id};
  drmFreeDevice(&device);
  return identity;
}

}  // namespace cruller::i915
