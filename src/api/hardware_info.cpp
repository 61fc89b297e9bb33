#include "src/api/hardware_info.h"

#include <CL/cl_ext.h>

#include <array>
#include <charconv>
#include <optional>

#include "abi/program.h"
#include "base/bits.h"
#include "src/gen/gpu.h"
#include "src/i915/drm.h"
#include "src/i915/pci.h"
#include "src/runtime/device.h"

namespace cruller::api {
namespace {

using runtime::Device;

// The layout that Intel's drivers share, so that an application can match this device with Vulkan's or OpenGL's.
// Source: Mesa 24.3, intel_uuid.c; NEO 24.35, generateUuidFromPciBusInfo().
struct DeviceUuid {
  uint16_t vendor_id;
  uint16_t device_id;
  uint16_t revision;
  uint16_t domain;
  uint8_t bus;
  uint8_t device;
  uint8_t function;
  std::array<uint8_t, 5> zeros{};
};
static_assert(sizeof(DeviceUuid) == CL_UUID_SIZE_KHR);

DeviceUuid device_uuid(const Device& device) {
  const i915::PciIdentity pci = i915::pci_identity(device.drm().descriptor());
  return {hw::kIntelVendorId, device.pci_id(), pci.revision, pci.domain, pci.bus, pci.device, pci.function};
}

// The start of the digest that CL_DRIVER_VERSION ends with.
std::array<cl_uchar, CL_UUID_SIZE_KHR> driver_uuid() {
  std::array<cl_uchar, CL_UUID_SIZE_KHR> uuid{};
  const char* digits = abi::compiler_id();
  for (cl_uchar& byte : uuid) digits = std::from_chars(digits, digits + 2, byte, 16).ptr;
  return uuid;
}

cl_version ip_version(hw::Isa isa) {
  switch (isa) {
    case hw::Isa::Gen7: return CL_MAKE_VERSION(7, 0, 0);
    case hw::Isa::Gen75: return CL_MAKE_VERSION(7, 5, 0);
    case hw::Isa::Gen8: return CL_MAKE_VERSION(8, 0, 0);
    case hw::Isa::Gen9: return CL_MAKE_VERSION(9, 0, 0);
    case hw::Isa::Gen11: break;
  }
  return CL_MAKE_VERSION(11, 0, 0);
}

// Counts leave out what is fused off. Where the units are uneven, they are those of the largest.
std::optional<cl_uint> uint_answer(const Device& device, cl_device_info name) {
  const gen::Gpu& gpu = device.gpu();
  const hw::Topology& whole = device.drm().model().topology;
  const unsigned slices = divide_up<unsigned>(gpu.subslices, whole.subslices_per_slice);
  switch (name) {
    case CL_DEVICE_IP_VERSION_INTEL: return ip_version(device.family().isa);
    case CL_DEVICE_ID_INTEL: return device.pci_id();
    case CL_DEVICE_NUM_SLICES_INTEL: return slices;
    case CL_DEVICE_NUM_SUB_SLICES_PER_SLICE_INTEL: return divide_up(gpu.subslices, slices);
    case CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL: return divide_up(gpu.eus, gpu.subslices);
    case CL_DEVICE_NUM_THREADS_PER_EU_INTEL: return whole.threads_per_eu;
    // Only Windows has locally unique identifiers.
    case CL_DEVICE_LUID_VALID_KHR:
    case CL_DEVICE_NODE_MASK_KHR: return 0;
    default: return std::nullopt;
  }
}

}  // namespace

bool hardware_device_info(const Device& device, cl_device_info name, const InfoReply& reply) {
  switch (name) {
    case CL_DEVICE_UUID_KHR: reply.value<DeviceUuid>(device_uuid(device)); return true;
    case CL_DRIVER_UUID_KHR: reply.array(driver_uuid()); return true;
    case CL_DEVICE_LUID_KHR: reply.array(std::array<cl_uchar, CL_LUID_SIZE_KHR>{}); return true;
    case CL_DEVICE_FEATURE_CAPABILITIES_INTEL: reply.value<cl_device_feature_capabilities_intel>(0); return true;
    case CL_DEVICE_PCI_BUS_INFO_KHR: {
      const i915::PciIdentity pci = i915::pci_identity(device.drm().descriptor());
      reply.value<cl_device_pci_bus_info_khr>({pci.domain, pci.bus, pci.device, pci.function});
      return true;
    }
    default: break;
  }
  const std::optional<cl_uint> answer = uint_answer(device, name);
  if (answer) reply.value<cl_uint>(*answer);
  return answer.has_value();
}

}  // namespace cruller::api
