// What the platform and its device both say of themselves.
#pragma once

#include <CL/cl.h>

#include <span>
#include <string_view>

#include "abi/features.h"
#include "src/api/info.h"
#include "src/runtime/device.h"

namespace cruller::api {

inline constexpr std::string_view kProfile = "FULL_PROFILE";
inline constexpr std::string_view kOpenClVersion = "OpenCL 3.0 Cruller " CRULLER_VERSION;
inline constexpr cl_version kNumericVersion = CL_MAKE_VERSION(3, 0, 0);

// As one string, and as an array of cl_name_version.
void reply_with_names(const InfoReply& reply, std::span<const abi::Feature> features);
void reply_with_versions(const InfoReply& reply, std::span<const abi::Feature> features);

// A null handle means this platform.
runtime::Platform& lookup_platform(cl_platform_id handle);

// Throws CL_INVALID_DEVICE_TYPE or CL_DEVICE_NOT_FOUND.
runtime::Device& device_of_type(cl_device_type type);

}  // namespace cruller::api
