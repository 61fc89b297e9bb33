#include "src/i915/drm.h"

#include <fcntl.h>
#include <i915_drm.h>
#include <xf86drm.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <system_error>
#include <vector>

#include "hw/registers.h"
#include "src/support/log.h"

namespace cruller::i915 {
namespace {

bool is_driven_by_i915(int descriptor) {
  const std::unique_ptr<drmVersion, decltype(&drmFreeVersion)> version(drmGetVersion(descriptor), drmFreeVersion);
  return version && version->name && std::strcmp(version->name, "i915") == 0;
}

}  // namespace

std::unique_ptr<Drm> Drm::open_first() {
  for (const RenderNode& node : render_nodes()) {
    try {
      return open(node);
    } catch (const std::runtime_error& error) {
      support::log("{}: {}", node.path, error.what());
    }
  }
  return nullptr;
}

std::unique_ptr<Drm> Drm::open(const RenderNode& node) {
  const hw::Device* model = served_model(node.vendor_id, node.device_id);
  if (!model) {
    throw std::runtime_error(
        fmt::format("GPU {:04x}:{:04x} is not one that this driver serves", node.vendor_id, node.device_id));
  }
  Descriptor file(::open(node.path.c_str(), O_RDWR | O_CLOEXEC));
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot open it");
  if (!is_driven_by_i915(file.get())) throw std::runtime_error("its kernel driver is not i915");
  auto drm = std::make_unique<Drm>(std::move(file), *model, node);
  if (const char* missing = drm->missing_feature()) {
    throw std::runtime_error(fmt::format("the kernel does not let programs {}", missing));
  }
  return drm;
}

Drm::Drm(Descriptor file, const hw::Device& model, RenderNode node)
    : file_(std::move(file)),
      model_(model),
      node_(std::move(node)),
      addresses_(address_space_size()),
      // i915_gem_mmap_gtt_version(): version 4 brought MMAP_OFFSET.
      has_mmap_offset_(parameter(I915_PARAM_MMAP_GTT_VERSION).value_or(0) >= 4) {}

int Drm::try_request(unsigned long code, void* argument) const {
  return drmIoctl(file_.get(), code, argument) == 0 ? 0 : errno;
}

void Drm::request(unsigned long code, void* argument, const char* name) const {
  if (const int error = try_request(code, argument)) throw std::system_error(error, std::generic_category(), name);
}

std::optional<int> Drm::parameter(int name) const {
  int value = 0;
  drm_i915_getparam query{.param = name, .value = &value};
  if (try_request(DRM_IOCTL_I915_GETPARAM, &query) != 0) return std::nullopt;
  return value;
}

const char* Drm::missing_feature() const {
  if (!relocates() && parameter(I915_PARAM_HAS_EXEC_SOFTPIN).value_or(0) == 0) return "choose GPU addresses";
  // i915_cmd_parser_get_version(): without version 4, writes to the L3 registers may be dropped in silence.
  if (model_.platform->has_command_parser && parameter(I915_PARAM_CMD_PARSER_VERSION).value_or(0) < 4) {
    return "set up local memory";
  }
  return nullptr;
}

uint64_t Drm::address_space_size() const {
  drm_i915_gem_context_param query{.param = I915_CONTEXT_PARAM_GTT_SIZE};
  // Every GPU has at least 2 GiB. Addresses from 2^47 up would have to be sign-extended, so they are left out.
  if (try_request(DRM_IOCTL_I915_GEM_CONTEXT_GETPARAM, &query) != 0) return uint64_t{1} << 31;
  return std::min<uint64_t>(query.value, uint64_t{1} << 47);
}

std::optional<Topology> Drm::query_topology() const {
  drm_i915_query_item item{.query_id = DRM_I915_QUERY_TOPOLOGY_INFO};
  drm_i915_query query{.num_items = 1, .items_ptr = reinterpret_cast<uintptr_t>(&item)};
  if (try_request(DRM_IOCTL_I915_QUERY, &query) != 0 || item.length <= 0) return std::nullopt;
  std::vector<uint8_t> reply(item.length);
  item.data_ptr = reinterpret_cast<uintptr_t>(reply.data());
  if (try_request(DRM_IOCTL_I915_QUERY, &query) != 0 || item.length <= 0) return std::nullopt;

  const auto& info = *reinterpret_cast<const drm_i915_query_topology_info*>(reply.data());
  const auto count_bits = [&](unsigned offset, unsigned bytes) {
    unsigned count = 0;
    for (const uint8_t byte : std::span(info.data + offset, bytes)) count += std::popcount(byte);
    return count;
  };
  return Topology{.slice_ids = static_cast<unsigned>(std::bit_width(info.data[0])),
                  .subslices = count_bits(info.subslice_offset, info.max_slices * info.subslice_stride),
                  .eus = count_bits(info.eu_offset, info.max_slices * info.max_subslices * info.eu_stride)};
}

bool Drm::is_device_of(int descriptor) const {
  std::array<drmDevicePtr, 2> devices{};
  const bool is_same = drmGetDevice2(file_.get(), 0, &devices[0]) == 0 &&
                       drmGetDevice2(descriptor, 0, &devices[1]) == 0 && drmDevicesEqual(devices[0], devices[1]);
  for (drmDevicePtr& device : devices) drmFreeDevice(&device);
  return is_same;
}

std::optional<uint32_t> Drm::handle_of(int dma_buf) const {
  uint32_t handle = 0;
  if (drmPrimeFDToHandle(file_.get(), dma_buf, &handle) != 0) return std::nullopt;
  return handle;
}

bool Drm::swizzles_tiles() const {
  // Nothing swizzles from Gen8 on (i915, detect_bit_6_swizzle()). Before, the kernel tells only of a tiled object.
  if (model_.platform->isa >= hw::Isa::Gen8) return false;
  if (swizzle_mode_ < 0) {
    drm_i915_gem_create create{.size = 4096};
    request(DRM_IOCTL_I915_GEM_CREATE, &create, "GEM_CREATE");
    drm_i915_gem_set_tiling tiling{.handle = create.handle, .tiling_mode = I915_TILING_Y, .stride = 128};
    const int error = try_request(DRM_IOCTL_I915_GEM_SET_TILING, &tiling);
    drmCloseBufferHandle(file_.get(), create.handle);
    if (error != 0) throw std::system_error(error, std::generic_category(), "GEM_SET_TILING");
    swizzle_mode_ = static_cast<int>(tiling.swizzle_mode);
  }
  return swizzle_mode_ != I915_BIT_6_SWIZZLE_NONE;
}

Topology Drm::topology() const {
  if (const auto queried = query_topology(); queried && queried->eus != 0) return *queried;
  const auto or_else = [&](int name, unsigned whole) {
    const int value = parameter(name).value_or(0);
    return value > 0 ? static_cast<unsigned>(value) : whole;
  };
  return {.slice_ids = model_.topology.slices,
          .subslices = or_else(I915_PARAM_SUBSLICE_TOTAL, model_.topology.subslices()),
          .eus = or_else(I915_PARAM_EU_TOTAL, model_.topology.eus())};
}

uint32_t Drm::timestamp_hz() const {
  const int reported = parameter(I915_PARAM_CS_TIMESTAMP_FREQUENCY).value_or(0);
  return reported > 0 ? reported : model_.platform->timestamp_hz;
}

std::optional<uint64_t> Drm::read_timestamp() const {
  // i915_reg_read_ioctl(): without the flag, a 64-bit read of this register is garbled on some parts.
  drm_i915_reg_read read{.offset = hw::kTimestampRegister | I915_REG_READ_8B_WA};
  if (try_request(DRM_IOCTL_I915_REG_READ, &read) != 0) return std::nullopt;
  return read.val;
}

std::optional<unsigned> Drm::max_frequency_mhz() const {
  // The file is the card node's, whose number only sysfs knows if /dev/dri lacks that node, as in a container.
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::path nodes = "/sys/class/drm" / fs::path(node_.path).filename() / "device/drm";
  for (const fs::path& node : fs::directory_iterator(nodes, ignored)) {
    const std::string text = read_file(node / "gt_max_freq_mhz", 4096).value_or("");
    unsigned mhz = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), mhz).ec == std::errc{}) return mhz;
  }
  return std::nullopt;
}

}  // namespace cruller::i915
