#include <fmt/core.h>
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <system_error>
#include <vector>

#include "src/i915/buffer_object.h"
#include "src/i915/drm.h"
#include "tools/doctor/checks.h"

namespace cruller::doctor {
namespace {

namespace fs = std::filesystem;

struct PciGpu {
  uint16_t vendor_id;
  uint16_t device_id;
  std::string kernel_driver;  // Empty if none is bound.

  const hw::Device* model() const { return i915::served_model(vendor_id, device_id); }
  std::string id() const { return fmt::format("{:04x}:{:04x}", vendor_id, device_id); }
};

// From the bus, because a GPU whose kernel driver has not loaded is unknown to libdrm.
std::vector<PciGpu> gpus_on_the_bus() {
  constexpr unsigned kDisplayClass = 3;
  std::vector<PciGpu> gpus;
  std::error_code ignored;
  for (const fs::path& device : fs::directory_iterator("/sys/bus/pci/devices", ignored)) {
    const auto number = [&](const char* name) {
      return std::strtoul(read_file(device / name, 4096).value_or("").c_str(), nullptr, 16);
    };
    if (number("class") >> 16 != kDisplayClass) continue;
    gpus.push_back({static_cast<uint16_t>(number("vendor")), static_cast<uint16_t>(number("device")),
                    fs::canonical(device / "driver", ignored).filename()});
  }
  return gpus;
}

Finding no_served_gpu(const std::vector<PciGpu>& gpus) {
  const auto intel = std::ranges::find(gpus, hw::kIntelVendorId, &PciGpu::vendor_id);
  if (intel != gpus.end()) {
    return failure(fmt::format("Intel GPU {} is not supported", intel->id()),
                   "Cruller serves Gen7 to Gen11: Ivy Bridge to Ice Lake and Jasper Lake.\n"
                   "For Tiger Lake and later, install Intel's driver: sudo apt install intel-opencl-icd\n"
                   "Sandy Bridge and earlier GPUs cannot run OpenCL.");
  }
  std::string text = "no Intel GPU found";
  for (const PciGpu& gpu : gpus) text += fmt::format("; {} is another maker's", gpu.id());
  return failure(text,
                 "If the processor has graphics, enable them in the firmware's settings.\n"
                 "To try Cruller without a GPU: cruller simulate -- cruller doctor");
}

Finding no_node(const PciGpu& gpu) {
  if (gpu.kernel_driver == "i915") {
    return failure("i915 drives the GPU, but /dev/dri has no node for it",
                   "In a container, pass the node in, as with: docker run --device /dev/dri");
  }
  if (!gpu.kernel_driver.empty()) {
    return failure(fmt::format("{} drives the GPU, in place of i915", gpu.kernel_driver),
                   "Give the GPU back to i915; see /etc/modprobe.d and the kernel's command line.");
  }
  return failure("no kernel driver has taken the GPU",
                 "Load it: sudo modprobe i915\nRemove nomodeset and i915.modeset=0 from the kernel's command line.");
}

Finding cannot_open(const i915::RenderNode& node, std::error_code error) {
  const std::string text = fmt::format("cannot open {}: {}", node.path, error.message());
  if (error != std::errc::permission_denied) {
    return failure(text, "In a container or sandbox, allow the device. Otherwise see: sudo dmesg | grep i915");
  }
  struct stat status{};
  const group* owners = stat(node.path.c_str(), &status) == 0 && status.st_gid != 0 ? getgrgid(status.st_gid) : nullptr;
  return failure(text, fmt::format("Join its group, and then log in again: sudo usermod -aG {} \"$USER\"",
                                   owners ? owners->gr_name : "render"));
}

Finding describe_kernel(i915::Drm& drm) {
  const i915::Topology topology = drm.topology();
  const std::string text = fmt::format("i915 offers {} EUs in {} subslices", topology.eus, topology.subslices);
  try {
    alignas(i915::kPageBytes) static std::byte page[i915::kPageBytes];
    i915::BufferObject::wrap(drm, page, sizeof page);
    return ok(text);
  } catch (const std::system_error& error) {
    return warning(fmt::format("{}\nIt cannot use a program's memory in place ({})", text, error.what()),
                   "CL_MEM_USE_HOST_PTR works, on a copy. A kernel built with CONFIG_DRM_I915_USERPTR saves that.");
  }
}

}  // namespace

bool check_machine(Report& report) {
  const std::vector<PciGpu> gpus = gpus_on_the_bus();
  const auto gpu = std::ranges::find_if(gpus, &PciGpu::model);
  const bool has_gpu = report.check("GPU", [&] {
    if (gpu == gpus.end()) return no_served_gpu(gpus);
    return ok(fmt::format("{} ({}), of the {} family", gpu->model()->name, gpu->id(), gpu->model()->platform->name));
  });
  if (!has_gpu) return false;

  std::unique_ptr<i915::Drm> drm;
  std::string objection;
  const bool has_node = report.check("render node", [&] {
    for (const i915::RenderNode& node : i915::render_nodes()) {
      if (node.vendor_id != gpu->vendor_id || node.device_id != gpu->device_id) continue;
      try {
        drm = i915::Drm::open(node);
      } catch (const std::system_error& error) {
        return cannot_open(node, error.code());
      } catch (const std::runtime_error& error) {
        objection = error.what();
      }
      return ok(node.path + (geteuid() == 0 ? " opens for root; run this as each user who needs it" : " opens"));
    }
    return no_node(*gpu);
  });
  return has_node && report.check("kernel", [&] {
    return drm ? describe_kernel(*drm) : failure(objection, "Use a current Linux, with its i915 driver.");
  });
}

}  // namespace cruller::doctor
