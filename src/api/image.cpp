// Creates images.
#include "src/runtime/image.h"

#include "base/bits.h"
#include "src/api/call.h"
#include "src/api/image_info.h"
#include "src/api/memory_flags.h"
#include "src/api/sharing.h"
#include "src/i915/drm.h"

using namespace cruller;
using namespace cruller::api;

namespace {

// What the four entry points have in common. The older two have other codes for a bad size or pitch.
struct Request {
  cl_mem_flags flags;
  const cl_image_format* format;
  const cl_image_desc* descriptor;
  void* host_pointer;
  const cl_mem_properties* properties = nullptr;
  cl_int descriptor_error = CL_INVALID_IMAGE_DESCRIPTOR;
};

const ImageFormat& checked_format(const Request& request, cl_mem_flags flags) {
  const ImageFormat* format = find_image_format(*request.format);
  // Programs written for Intel's driver ask for read-only NV12, only to take its planes.
  if (format && format->is_planar() && (flags & CL_MEM_READ_ONLY)) flags = CL_MEM_NO_ACCESS_INTEL;
  require(format && format->supports(request.descriptor->image_type, flags), CL_IMAGE_FORMAT_NOT_SUPPORTED,
          "channel order {:#x} with channel type {:#x} is not supported for this type of image and these flags",
          request.format->image_channel_order, request.format->image_channel_data_type);
  return *format;
}

gen::ImageExtent checked_extent(const Device& device, const Request& request) {
  const cl_image_desc& given = *request.descriptor;
  gen::ImageExtent extent{given.image_width, 1, 1};
  gen::ImageExtent limit{gen::kMaxImageSide, gen::kMaxImageSide, gen::kMaxImageDepth};
  switch (given.image_type) {
    case CL_MEM_OBJECT_IMAGE1D_BUFFER: limit[0] = max_image_buffer_pixels(device); break;
    case CL_MEM_OBJECT_IMAGE1D_ARRAY: extent[2] = given.image_array_size; break;
    case CL_MEM_OBJECT_IMAGE2D: extent[1] = given.image_height; break;
    case CL_MEM_OBJECT_IMAGE2D_ARRAY: extent = {given.image_width, given.image_height, given.image_array_size}; break;
    case CL_MEM_OBJECT_IMAGE3D:
      extent = {given.image_width, given.image_height, given.image_depth};
      limit.fill(gen::kMaxImageDepth);
      break;
    default: break;
  }
  for (size_t axis = 0; axis < extent.size(); ++axis) {
    require(extent[axis] != 0, request.descriptor_error, "one of the image's sizes is zero");
    require(extent[axis] <= limit[axis], CL_INVALID_IMAGE_SIZE, "a size of {} exceeds the limit of {}", extent[axis],
            limit[axis]);
  }
  return extent;
}

Pitches checked_pitches(const Request& request, const gen::ImageExtent& extent, size_t pixel_bytes, bool has_memory) {
  const cl_image_desc& given = *request.descriptor;
  const size_t given_slice = has_slices(given.image_type) ? given.image_slice_pitch : 0;
  const cl_int code = request.descriptor_error;
  require(has_memory || (given.image_row_pitch == 0 && given_slice == 0), code,
          "a pitch is given, but no memory that it could describe");
  const size_t row_bytes = extent[0] * pixel_bytes;
  const size_t row = given.image_row_pitch ? given.image_row_pitch : row_bytes;
  require(row >= row_bytes && row % pixel_bytes == 0 && row <= SIZE_MAX / extent[1], code,
          "a row pitch of {} does not suit rows of {} pixels of {} bytes", row, extent[0], pixel_bytes);
  const size_t slice = given_slice ? given_slice : row * extent[1];
  require(slice >= row * extent[1] && slice % row == 0 && slice <= SIZE_MAX / extent[2], code,
          "a slice pitch of {} does not suit {} rows of {} bytes", slice, extent[1], row);
  return {row, slice};
}

// The second plane of an NV12 image, which follows the first.
gen::ImageLayout chroma_layout(gen::ImageLayout layout) {
  layout.pixel_bytes = 2;
  layout.extent = {layout.extent[0] / 2, layout.extent[1] / 2, 1};
  layout.slice_rows = align_up(layout.extent[1], 4);
  return layout;
}

Ref<Image> with_own_memory(Context& context, const Request& request, Memory::Description description,
                           Image::Shape shape) {
  Device& device = context.device();
  const gen::ImageExtent extent = shape.layout.extent;
  const size_t packed_bytes = extent[0] * extent[1] * extent[2] * shape.layout.pixel_bytes;
  require(packed_bytes <= device.max_allocation_bytes(), CL_MEM_OBJECT_ALLOCATION_FAILURE,
          "an image of {} bytes exceeds the limit of {}", packed_bytes, device.max_allocation_bytes());
  shape.layout = gen::choose_image_layout(device.family().isa, device.drm().swizzles_tiles(), description.type,
                                          shape.layout.pixel_bytes, extent);
  size_t bytes = shape.layout.size_bytes();
  if (shape.format->is_planar()) {
    require(description.flags & CL_MEM_HOST_NO_ACCESS, CL_INVALID_VALUE, "an NV12 image needs CL_MEM_HOST_NO_ACCESS");
    require(extent[0] % 4 == 0 && extent[1] % 4 == 0, CL_INVALID_IMAGE_DESCRIPTOR,
            "the sizes of an NV12 image must be multiples of 4");
    bytes += chroma_layout(shape.layout).size_bytes();
    description.size += description.size / 2;
  }
  if (description.flags & CL_MEM_USE_HOST_PTR) description.host_pointer = request.host_pointer;
  auto image = make_ref<Image>(context, std::move(description), device.allocate(bytes), shape);
  if (!request.host_pointer) return image;

  const auto [row_pitch, slice_pitch] = shape.host_pitches;
  auto* pixels = static_cast<std::byte*>(request.host_pointer);
  image->write({{}, extent}, {pixels, row_pitch, slice_pitch});
  if (shape.format->is_planar()) {
    const gen::ImageLayout chroma = chroma_layout(shape.layout);
    gen::write_pixels(chroma, image->data() + shape.layout.size_bytes(), {{}, chroma.extent},
                      {pixels + slice_pitch, row_pitch});
  }
  return image;
}

Ref<Image> in_dma_buf(Context& context, const MemoryProperties& properties, Memory::Description description,
                      Image::Shape shape) {
  const auto [row_pitch, slice_pitch] = shape.host_pitches;
  require(!shape.format->is_planar(), CL_IMAGE_FORMAT_NOT_SUPPORTED, "an NV12 image cannot lie in a dma-buf");
  shape.layout.row_pitch = row_pitch;
  shape.layout.slice_rows = slice_pitch / row_pitch;
  require(gen::is_usable(shape.layout, 0), CL_INVALID_IMAGE_DESCRIPTOR,
          "the GPU needs a row pitch of at most {} bytes, and slices of the height rounded up to 4 rows",
          gen::kMaxImagePitch);
  Allocation memory = properties.import(context.device(), description, shape.layout.size_bytes());
  return make_ref<Image>(context, std::move(description), std::move(memory), shape);
}

// The descriptor's depth says which.
Ref<Image> over_plane(Image& image, const Request& request, Memory::Description description) {
  const size_t plane = request.descriptor->image_depth;
  require(plane <= 1, CL_INVALID_IMAGE_DESCRIPTOR, "an NV12 image has no plane {}", plane);
  const auto [order, type] = *request.format;
  require(order == (plane == 0 ? CL_R : CL_RG) && (type == CL_UNORM_INT8 || type == CL_UNSIGNED_INT8),
          CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the planes of an NV12 image are CL_R and CL_RG, of unsigned bytes");
  Image::Shape shape{find_image_format(*request.format), image.layout(), image.shape().host_pitches};
  description.host_pointer = image.host_pointer();
  if (plane == 1) {
    if (description.host_pointer) description.host_pointer = image.host_pointer() + shape.host_pitches.slice;
    shape.layout = chroma_layout(shape.layout);
    shape.host_pitches.slice /= 2;
  }
  description.size = shape.host_pitches.slice;
  return make_ref<Image>(image, std::move(description), plane * image.layout().size_bytes(), shape);
}

Ref<Image> over_buffer(Buffer& buffer, Memory::Description description, Image::Shape shape) {
  const size_t pixel_bytes = shape.layout.pixel_bytes;
  const size_t pitch = shape.host_pitches.row;
  if (description.type == CL_MEM_OBJECT_IMAGE2D) {
    require(pitch % (kImagePitchAlignment * pixel_bytes) == 0 && pitch <= gen::kMaxImagePitch,
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "a row pitch of {} bytes is not a multiple of {} pixels, up to {} bytes", pitch, kImagePitchAlignment,
            gen::kMaxImagePitch);
    require(reinterpret_cast<uintptr_t>(buffer.host_pointer()) % (kImageBaseAlignment * pixel_bytes) == 0,
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the buffer's host pointer is not aligned to {} pixels",
            kImageBaseAlignment);
  }
  require(description.size <= buffer.size(), CL_INVALID_IMAGE_DESCRIPTOR,
          "an image of {} bytes does not fit a buffer of {}", description.size, buffer.size());
  require(buffer.address() % pixel_bytes == 0, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
          "the buffer's host pointer is not aligned to a pixel of {} bytes", pixel_bytes);
  shape.layout.row_pitch = pitch;
  shape.layout.slice_rows = shape.layout.extent[1];
  return make_ref<Image>(buffer, std::move(description), 0, shape);
}

// The same pixels under another channel order.
Ref<Image> over_image(Image& image, const Request& request, Memory::Description description, Image::Shape shape) {
  require(image.type() == CL_MEM_OBJECT_IMAGE2D && image.layout().extent == shape.layout.extent &&
              (request.descriptor->image_row_pitch == 0 || shape.host_pitches.row == image.shape().host_pitches.row),
          CL_INVALID_IMAGE_DESCRIPTOR, "the descriptor does not match the image that it names");
  require(image.format().sampled->channels == shape.format->sampled->channels &&
              image.format().api.image_channel_data_type == shape.format->api.image_channel_data_type,
          CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
          "the format is not compatible with that of the image that it is made from");
  description.size = image.size();
  return make_ref<Image>(image, std::move(description), 0,
                         Image::Shape{shape.format, image.layout(), image.shape().host_pitches});
}

// The buffer or image whose memory the new one shares, if any.
Memory* checked_parent(const Context& context, const cl_image_desc& descriptor) {
  const bool needs_buffer = descriptor.image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER;
  if (!descriptor.mem_object && !needs_buffer) return nullptr;
  Memory& parent = lookup<Memory>(descriptor.mem_object, CL_INVALID_IMAGE_DESCRIPTOR);
  require(&parent.context() == &context, CL_INVALID_IMAGE_DESCRIPTOR, "the memory object belongs to another context");
  require(needs_buffer ? Buffer::includes(parent) : descriptor.image_type == CL_MEM_OBJECT_IMAGE2D,
          CL_INVALID_IMAGE_DESCRIPTOR, "this type of image cannot be made from this memory object");
  return &parent;
}

cl_mem create_image(cl_context handle, const Request& request) {
  Context& context = lookup<Context>(handle);
  const MemoryProperties properties(context, request.properties);
  Memory::Description description{.properties = properties.list()};
  check_memory_flags(request.flags);
  require(request.format && is_valid_image_format(*request.format), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
          "the image format is missing or not one that OpenCL defines");
  require(request.descriptor && is_image_type(request.descriptor->image_type), CL_INVALID_IMAGE_DESCRIPTOR,
          "the image descriptor is missing or names no type of image");
  require(request.descriptor->num_mip_levels == 0 && request.descriptor->num_samples == 0, CL_INVALID_IMAGE_DESCRIPTOR,
          "mip levels and samples must be zero");
  Memory* parent = checked_parent(context, *request.descriptor);
  description.type = request.descriptor->image_type;
  const cl_mem_flags own_flags = request.flags == 0 ? CL_MEM_READ_WRITE : request.flags;
  description.flags = parent ? inherit_memory_flags(*parent, request.flags) : own_flags;
  check_host_pointer(request.flags, request.host_pointer);

  require(!parent || !properties.has_dma_buf(), CL_INVALID_PROPERTY, "both a dma-buf and a memory object are given");
  if (auto* image = try_lookup<Image>(request.descriptor->mem_object); image && image->format().is_planar()) {
    return publish(over_plane(*image, request, std::move(description)));
  }

  const gen::ImageExtent extent = checked_extent(context.device(), request);
  const ImageFormat& format = checked_format(request, description.flags);
  const Image::Shape shape{.format = &format,
                           .layout = {.type = description.type, .pixel_bytes = format.pixel_bytes(), .extent = extent},
                           .host_pitches = checked_pitches(request, extent, format.pixel_bytes(),
                                                           request.host_pointer || parent || properties.has_dma_buf())};
  description.size = shape.host_pitches.slice * extent[2];
  if (properties.has_dma_buf()) return publish(in_dma_buf(context, properties, std::move(description), shape));
  if (!parent) return publish(with_own_memory(context, request, std::move(description), shape));
  require(!format.is_planar(), CL_IMAGE_FORMAT_NOT_SUPPORTED, "an NV12 image cannot be made from another object");
  description.host_pointer = parent->host_pointer();
  if (Buffer::includes(*parent))
    return publish(over_buffer(static_cast<Buffer&>(*parent), std::move(description), shape));
  return publish(over_image(static_cast<Image&>(*parent), request, std::move(description), shape));
}

}  // namespace

cl_mem clCreateImageWithProperties(cl_context context, const cl_mem_properties* properties, cl_mem_flags flags,
                                   const cl_image_format* format, const cl_image_desc* descriptor, void* host_pointer,
                                   cl_int* error) {
  return api_create(error,
                    [&] { return create_image(context, {flags, format, descriptor, host_pointer, properties}); });
}

cl_mem clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                     const cl_image_desc* descriptor, void* host_pointer, cl_int* error) {
  return api_create(error, [&] { return create_image(context, {flags, format, descriptor, host_pointer}); });
}

cl_mem clCreateImage2D(cl_context context, cl_mem_flags flags, const cl_image_format* format, size_t width,
                       size_t height, size_t row_pitch, void* host_pointer, cl_int* error) {
  return api_create(error, [&] {
    const cl_image_desc descriptor{CL_MEM_OBJECT_IMAGE2D, width, height, 0, 0, row_pitch};
    return create_image(context, {flags, format, &descriptor, host_pointer, nullptr, CL_INVALID_IMAGE_SIZE});
  });
}

cl_mem clCreateImage3D(cl_context context, cl_mem_flags flags, const cl_image_format* format, size_t width,
                       size_t height, size_t depth, size_t row_pitch, size_t slice_pitch, void* host_pointer,
                       cl_int* error) {
  return api_create(error, [&] {
    // This older call has no 3D images of one slice.
    const cl_image_desc descriptor{
        CL_MEM_OBJECT_IMAGE3D, width, height, depth > 1 ? depth : 0, 0, row_pitch, slice_pitch};
    return create_image(context, {flags, format, &descriptor, host_pointer, nullptr, CL_INVALID_IMAGE_SIZE});
  });
}
