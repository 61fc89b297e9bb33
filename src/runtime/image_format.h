// OpenCL's image formats, and the surface formats that carry them.
#pragma once

#include <CL/cl_ext.h>

#include <array>
#include <cstddef>
#include <span>

#include "hw/surface_formats.h"

namespace cruller::runtime {

inline constexpr size_t kMaxPixelBytes = 16;

struct ImageFormat {
  cl_image_format api;
  const hw::FormatLayout* sampled;
  const hw::FormatLayout* stored;  // Null if kernels cannot write the format.

  size_t pixel_bytes() const { return sampled->pixel_bytes(); }
  // NV12, which has the layout of its luma plane. Only images made from its planes can be used.
  bool is_planar() const { return api.image_channel_order == CL_NV12_INTEL; }
  bool supports(cl_mem_object_type type, cl_mem_flags flags) const;

  // `color` is as clEnqueueFillImage takes it.
  std::array<std::byte, kMaxPixelBytes> pack(const void* color) const;
};

std::span<const ImageFormat> image_formats();

// Null if the format is not supported.
const ImageFormat* find_image_format(const cl_image_format& format);

// Whether OpenCL defines the format at all.
bool is_valid_image_format(const cl_image_format& format);

}  // namespace cruller::runtime
