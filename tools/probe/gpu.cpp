#include "tools/probe/gpu.h"

#include <stdexcept>
#include <string_view>

namespace cruller::probe {
namespace {

cl::Device find_device() {
  for (const cl::Platform& platform : cruller_platforms()) {
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_GPU, &devices);
    if (!devices.empty()) return devices.front();
  }
  throw std::runtime_error("the driver offers no device");
}

void CL_CALLBACK note_fault(const char* message, const void*, size_t, void*) {
  if (std::string_view(message).find("reset") != std::string_view::npos) Gpu::was_reset = true;
}

}  // namespace

std::vector<cl::Platform> cruller_platforms() {
  std::vector<cl::Platform> platforms;
  try {
    cl::Platform::get(&platforms);
  } catch (const cl::Error& error) {
    if (error.err() != CL_PLATFORM_NOT_FOUND_KHR) throw;
  }
  std::erase_if(platforms, [](const cl::Platform& one) { return one.getInfo<CL_PLATFORM_NAME>() != "Cruller"; });
  return platforms;
}

Gpu::Gpu() : device(find_device()), context(device, nullptr, note_fault), queue(context, device) {}

}  // namespace cruller::probe
