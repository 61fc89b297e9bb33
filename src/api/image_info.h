// What clGetDeviceInfo says of images.
#pragma once

#include <CL/cl.h>

#include "src/api/info.h"

namespace cruller::runtime {
class Device;
}

namespace cruller::api {

// In pixels, of an image made from a buffer: its rows, and the start of the application's memory.
inline constexpr cl_uint kImagePitchAlignment = 4;
inline constexpr cl_uint kImageBaseAlignment = 4;

// False if the query is not about images.
bool image_device_info(const runtime::Device& device, cl_device_info name, const InfoReply& reply);

// The most pixels in a 1D image made from a buffer.
size_t max_image_buffer_pixels(const runtime::Device& device);

bool is_image_type(cl_mem_object_type type);
bool has_slices(cl_mem_object_type type);

}  // namespace cruller::api
