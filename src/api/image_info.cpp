#include "src/api/image_info.h"

#include <CL/cl_ext.h>

#include <algorithm>

#include "abi/sampler.h"
#include "src/api/call.h"
#include "src/api/memory_flags.h"
#include "src/api/sharing.h"
#include "src/runtime/image.h"

namespace cruller::api {

bool is_image_type(cl_mem_object_type type) {
  return type >= CL_MEM_OBJECT_IMAGE2D && type <= CL_MEM_OBJECT_IMAGE1D_BUFFER;
}

bool has_slices(cl_mem_object_type type) {
  return type == CL_MEM_OBJECT_IMAGE3D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY || type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
}

size_t max_image_buffer_pixels(const Device& device) {
  return std::min<size_t>(gen::kMaxImageBufferPixels, device.max_allocation_bytes() / kMaxPixelBytes);
}

bool image_device_info(const Device& device, cl_device_info name, const InfoReply& reply) {
  switch (name) {
    case CL_DEVICE_IMAGE_SUPPORT: reply.value<cl_bool>(CL_TRUE); break;
    // The specification's minimums, which leave room in the binding table for buffers.
    case CL_DEVICE_MAX_READ_IMAGE_ARGS: reply.value<cl_uint>(128); break;
    case CL_DEVICE_MAX_WRITE_IMAGE_ARGS:
    case CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS: reply.value<cl_uint>(64); break;
    case CL_DEVICE_MAX_SAMPLERS: reply.value<cl_uint>(abi::kMaxSamplers); break;
    case CL_DEVICE_IMAGE2D_MAX_WIDTH:
    case CL_DEVICE_IMAGE2D_MAX_HEIGHT: reply.value<size_t>(gen::kMaxImageSide); break;
    case CL_DEVICE_IMAGE3D_MAX_WIDTH:
    case CL_DEVICE_IMAGE3D_MAX_HEIGHT:
    case CL_DEVICE_IMAGE3D_MAX_DEPTH:
    case CL_DEVICE_IMAGE_MAX_ARRAY_SIZE: reply.value<size_t>(gen::kMaxImageDepth); break;
    case CL_DEVICE_IMAGE_MAX_BUFFER_SIZE: reply.value<size_t>(max_image_buffer_pixels(device)); break;
    case CL_DEVICE_IMAGE_PITCH_ALIGNMENT: reply.value<cl_uint>(kImagePitchAlignment); break;
    case CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT: reply.value<cl_uint>(kImageBaseAlignment); break;
    case CL_DEVICE_PLANAR_YUV_MAX_WIDTH_INTEL:
    case CL_DEVICE_PLANAR_YUV_MAX_HEIGHT_INTEL: reply.value<size_t>(gen::kMaxImageSide); break;
    default: return sharing_device_info(name, reply);
  }
  return true;
}

}  // namespace cruller::api

using namespace cruller::api;

cl_int clGetSupportedImageFormats(cl_context context, cl_mem_flags flags, cl_mem_object_type type, cl_uint capacity,
                                  cl_image_format* formats, cl_uint* count_out) {
  return api_call([&] {
    lookup<Context>(context);
    check_memory_flags(flags & ~cl_mem_flags{CL_MEM_KERNEL_READ_AND_WRITE});
    require(is_image_type(type), CL_INVALID_VALUE, "{:#x} is not a type of image", type);
    require(capacity != 0 || !formats, CL_INVALID_VALUE, "the list has room for no formats");
    cl_uint count = 0;
    for (const ImageFormat& format : image_formats()) {
      if (!format.supports(type, flags)) continue;
      if (formats && count < capacity) formats[count] = format.api;
      ++count;
    }
    if (count_out) *count_out = count;
  });
}

cl_int clGetImageInfo(cl_mem handle, cl_image_info name, size_t capacity, void* target, size_t* size_out) {
  return api_call([&] {
    const Image& image = lookup<Image>(handle);
    const InfoReply reply(capacity, target, size_out);
    const auto [width, height, slices] = image.layout().extent;
    const Pitches pitches = image.shape().host_pitches;
    const bool is_3d = image.type() == CL_MEM_OBJECT_IMAGE3D;
    const bool has_rows = is_3d || image.type() == CL_MEM_OBJECT_IMAGE2D || image.type() == CL_MEM_OBJECT_IMAGE2D_ARRAY;
    switch (name) {
      case CL_IMAGE_FORMAT: return reply.value<cl_image_format>(image.format().api);
      case CL_IMAGE_ELEMENT_SIZE: return reply.value<size_t>(image.format().pixel_bytes());
      case CL_IMAGE_ROW_PITCH: return reply.value<size_t>(pitches.row);
      case CL_IMAGE_SLICE_PITCH: return reply.value<size_t>(has_slices(image.type()) ? pitches.slice : 0);
      case CL_IMAGE_WIDTH: return reply.value<size_t>(width);
      case CL_IMAGE_HEIGHT: return reply.value<size_t>(has_rows ? height : 0);
      case CL_IMAGE_DEPTH: return reply.value<size_t>(is_3d ? slices : 0);
      case CL_IMAGE_ARRAY_SIZE: return reply.value<size_t>(has_slices(image.type()) && !is_3d ? slices : 0);
      case CL_IMAGE_BUFFER: return reply.value<cl_mem>(image.parent() ? image.parent()->handle() : nullptr);
      case CL_IMAGE_NUM_MIP_LEVELS:
      case CL_IMAGE_NUM_SAMPLES: return reply.value<cl_uint>(0);
      default:
        if (!sharing_image_info(image, name, reply)) reject_query(name);
    }
  });
}
