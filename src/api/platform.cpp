#include <CL/cl_ext.h>

#include <string>
#include <vector>

#include "src/api/call.h"
#include "src/api/identity.h"
#include "src/api/sharing.h"
#include "src/support/trace.h"

using namespace cruller;
using namespace cruller::api;

namespace cruller::api {

void reply_with_names(const InfoReply& reply, std::span<const abi::Feature> features) {
  std::string names;
  for (const abi::Feature& feature : features) names.append(names.empty() ? "" : " ").append(feature.name);
  reply.text(names);
}

void reply_with_versions(const InfoReply& reply, std::span<const abi::Feature> features) {
  std::vector<cl_name_version> list;
  for (const abi::Feature& feature : features) {
    list.push_back({.version = CL_MAKE_VERSION(feature.major, feature.minor, 0)});
    feature.name.copy(list.back().name, sizeof list.back().name - 1);
  }
  reply.array(list);
}

Platform& lookup_platform(cl_platform_id handle) { return handle ? lookup<Platform>(handle) : Platform::instance(); }

Device& device_of_type(cl_device_type type) {
  constexpr cl_device_type kOurs = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_GPU;
  constexpr cl_device_type kKnown = kOurs | CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;
  require(type == CL_DEVICE_TYPE_ALL || (type != 0 && !(type & ~kKnown)), CL_INVALID_DEVICE_TYPE,
          "{:#x} is not a device type", type);
  require(type & kOurs, CL_DEVICE_NOT_FOUND, "this platform has only GPUs");
  Device* device = Platform::instance().device();
  require(device, CL_DEVICE_NOT_FOUND, "this machine has no GPU that the driver can use");
  return *device;
}

}  // namespace cruller::api

namespace {

// A platform lists the extensions that all its devices have. The ICD loader asks before any device is wanted, so
// this must not look for one.
std::vector<abi::Feature> platform_extensions() {
  std::vector<abi::Feature> common = abi::extensions(hw::platforms().front());
  for (const hw::Platform& family : hw::platforms()) {
    std::erase_if(common, [&](const abi::Feature& feature) { return !abi::offers(family, feature.name); });
  }
  return common;
}

}  // namespace

cl_int clGetPlatformIDs(cl_uint capacity, cl_platform_id* platforms, cl_uint* count) {
  return api_call([&] {
    require(platforms ? capacity != 0 : count != nullptr, CL_INVALID_VALUE, "there is nowhere to put the answer");
    if (platforms) *platforms = Platform::instance().handle();
    if (count) *count = 1;
  });
}

[[gnu::visibility("default")]] cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, size_t capacity,
                                                        void* value, size_t* size) {
  return api_call([&] {
    lookup_platform(platform);
    const InfoReply reply(capacity, value, size);
    switch (name) {
      case CL_PLATFORM_PROFILE: return reply.text(kProfile);
      case CL_PLATFORM_VERSION: return reply.text(kOpenClVersion);
      case CL_PLATFORM_NUMERIC_VERSION: return reply.value<cl_version>(kNumericVersion);
      case CL_PLATFORM_NAME:
      case CL_PLATFORM_VENDOR: return reply.text("Cruller");
      case CL_PLATFORM_ICD_SUFFIX_KHR: return reply.text("CRULLER");
      case CL_PLATFORM_EXTENSIONS: return reply_with_names(reply, platform_extensions());
      case CL_PLATFORM_EXTENSIONS_WITH_VERSION: return reply_with_versions(reply, platform_extensions());
      case CL_PLATFORM_HOST_TIMER_RESOLUTION: return reply.value<cl_ulong>(1);
      default:
        if (!sharing_platform_info(name, reply)) reject_query(name);
    }
  });
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint capacity, cl_device_id* devices,
                      cl_uint* count) {
  return api_call([&] {
    lookup_platform(platform);
    require(devices ? capacity != 0 : count != nullptr, CL_INVALID_VALUE, "there is nowhere to put the answer");
    if (count) *count = 0;
    Device& device = device_of_type(type);
    if (devices) *devices = device.handle();
    if (count) *count = 1;
  });
}

cl_int clRetainDevice(cl_device_id device) {
  return api_call([&] { lookup<Device>(device); });
}

cl_int clReleaseDevice(cl_device_id device) {
  return api_call([&] { lookup<Device>(device); });
}

cl_int clGetHostTimer(cl_device_id device, cl_ulong* host_time) {
  return api_call([&] {
    lookup<Device>(device);
    require(host_time, CL_INVALID_VALUE, "there is nowhere to put the time");
    *host_time = support::host_time_ns();
  });
}

// Profiling reports the GPU's timestamps on the host's clock, so that is the device's clock too.
cl_int clGetDeviceAndHostTimer(cl_device_id device, cl_ulong* device_time, cl_ulong* host_time) {
  return api_call([&] {
    lookup<Device>(device);
    require(device_time && host_time, CL_INVALID_VALUE, "there is nowhere to put a time");
    *device_time = *host_time = support::host_time_ns();
  });
}
