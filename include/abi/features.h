// What a device offers to OpenCL C: the one list behind both the compiler's macros and the device's queries.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "hw/platform.h"

namespace cruller::abi {

struct Feature {
  std::string_view name;
  uint32_t major = 1;  // Of the extension's version.
  uint32_t minor = 0;
};

// Extensions, such as cl_khr_fp64.
std::vector<Feature> extensions(const hw::Platform& platform);

// Optional features of OpenCL C 3.0, such as __opencl_c_images.
std::vector<Feature> language_features(const hw::Platform& platform);

// Whether either list has this name.
bool offers(const hw::Platform& platform, std::string_view name);

}  // namespace cruller::abi
