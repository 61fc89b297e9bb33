// Reads, writes, copies, fills and maps images.
#include "src/runtime/image_transfers.h"

#include <memory>

#include "src/api/enqueue.h"
#include "src/api/image_info.h"
#include "src/api/memory_flags.h"

using namespace cruller;
using namespace cruller::api;

namespace {

// The API gives the layer of a 1D array as its second coordinate; the layout has it third.
gen::ImageExtent in_layout_order(const Image& image, const size_t* given) {
  if (image.type() == CL_MEM_OBJECT_IMAGE1D_ARRAY) return {given[0], given[2], given[1]};
  return {given[0], given[1], given[2]};
}

gen::ImageBox checked_box(const Image& image, const size_t* origin, const size_t* region) {
  require(!image.format().is_planar(), CL_IMAGE_FORMAT_NOT_SUPPORTED, "an NV12 image is used through its planes");
  require(origin && region, CL_INVALID_VALUE, "the origin or the region is null");
  const gen::ImageBox box{in_layout_order(image, origin), in_layout_order(image, region)};
  for (size_t axis = 0; axis < box.extent.size(); ++axis) {
    const size_t size = image.layout().extent[axis];
    require(box.extent[axis] != 0, CL_INVALID_VALUE, "the region is empty");
    require(box.origin[axis] < size && box.extent[axis] <= size - box.origin[axis], CL_INVALID_VALUE,
            "origin {} + region {} exceeds the image's size of {}", box.origin[axis], box.extent[axis], size);
  }
  return box;
}

gen::LinearPixels checked_host_pixels(const Image& image, const gen::ImageBox& box, size_t row_pitch,
                                      size_t slice_pitch, const void* pointer) {
  require(pointer, CL_INVALID_VALUE, "the host pointer is null");
  const size_t row_bytes = box.extent[0] * image.layout().pixel_bytes;
  if (row_pitch == 0) row_pitch = row_bytes;
  require(row_pitch >= row_bytes && row_pitch <= SIZE_MAX / box.extent[1], CL_INVALID_VALUE,
          "a row pitch of {} does not suit rows of {} bytes", row_pitch, row_bytes);
  require(slice_pitch == 0 || has_slices(image.type()), CL_INVALID_VALUE,
          "a slice pitch is given for an image without slices");
  if (slice_pitch == 0) slice_pitch = row_pitch * box.extent[1];
  require(slice_pitch >= row_pitch * box.extent[1], CL_INVALID_VALUE,
          "a slice pitch of {} is too small for {} rows of {} bytes", slice_pitch, box.extent[1], row_pitch);
  return {static_cast<std::byte*>(const_cast<void*>(pointer)), row_pitch, slice_pitch};
}

gen::ImageBox checked_buffer_copy(const Image& image, const size_t* origin, const size_t* region, const Buffer& buffer,
                                  size_t offset) {
  require(image.parent() != &buffer, CL_INVALID_MEM_OBJECT, "the image is made from this buffer");
  const gen::ImageBox box = checked_box(image, origin, region);
  check_range(buffer, offset, image.packed_bytes(box));
  return box;
}

bool overlap(const gen::ImageBox& a, const gen::ImageBox& b) {
  for (size_t axis = 0; axis < a.extent.size(); ++axis) {
    if (a.origin[axis] >= b.origin[axis] + b.extent[axis] || b.origin[axis] >= a.origin[axis] + a.extent[axis]) {
      return false;
    }
  }
  return true;
}

// Where a mapped region appears to the application.
struct MappedPixels {
  MappedPixels(const Image& image, const gen::ImageBox& box) {
    if (image.shadows_host_memory()) {
      pixels = image.in_host_memory(box.origin);
    } else if (image.layout().tiling == gen::Tiling::Linear) {
      pixels = image.in_place(box.origin);
      is_copy = false;
    } else {
      const size_t bytes = image.packed_bytes(box);
      staging = std::make_shared<Allocation>(image.context().device().allocate(bytes));
      pixels = image.packed(box, staging->data_to_overwrite(bytes));
    }
  }

  gen::LinearPixels pixels;
  bool is_copy = true;
  std::shared_ptr<Allocation> staging;
};

}  // namespace

cl_int clEnqueueReadImage(cl_command_queue queue_handle, cl_mem handle, cl_bool blocking, const size_t* origin,
                          const size_t* region, size_t row_pitch, size_t slice_pitch, void* pointer, cl_uint wait_count,
                          const cl_event* waits, cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup<Queue>(queue_handle);
    const Ref image(lookup_memory<Image>(queue, handle));
    const gen::ImageBox box = checked_box(*image, origin, region);
    const gen::LinearPixels target = checked_host_pixels(*image, box, row_pitch, slice_pitch, pointer);
    check_host_may_read(*image);
    enqueue(queue, CL_COMMAND_READ_IMAGE, host_command([=] { image->read(box, target); }), {wait_count, waits, event},
            blocking);
  });
}

cl_int clEnqueueWriteImage(cl_command_queue queue_handle, cl_mem handle, cl_bool blocking, const size_t* origin,
                           const size_t* region, size_t row_pitch, size_t slice_pitch, const void* pointer,
                           cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup<Queue>(queue_handle);
    const Ref image(lookup_memory<Image>(queue, handle));
    const gen::ImageBox box = checked_box(*image, origin, region);
    const gen::LinearPixels source = checked_host_pixels(*image, box, row_pitch, slice_pitch, pointer);
    check_host_may_write(*image);
    enqueue(queue, CL_COMMAND_WRITE_IMAGE, host_command([=] { image->write(box, source); }), {wait_count, waits, event},
            blocking);
  });
}

cl_int clEnqueueFillImage(cl_command_queue queue_handle, cl_mem handle, const void* color, const size_t* origin,
                          const size_t* region, cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup<Queue>(queue_handle);
    const Ref image(lookup_memory<Image>(queue, handle));
    require(color, CL_INVALID_VALUE, "the fill colour is null");
    const gen::ImageBox box = checked_box(*image, origin, region);
    enqueue(queue, CL_COMMAND_FILL_IMAGE, make_image_fill(queue, *image, box, image->format().pack(color)),
            {wait_count, waits, event});
  });
}

cl_int clEnqueueCopyImage(cl_command_queue queue_handle, cl_mem source_handle, cl_mem target_handle,
                          const size_t* source_origin, const size_t* target_origin, const size_t* region,
                          cl_uint wait_count, const cl_event* waits, cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup<Queue>(queue_handle);
    const Ref source(lookup_memory<Image>(queue, source_handle));
    const Ref target(lookup_memory<Image>(queue, target_handle));
    require(&source->format() == &target->format(), CL_IMAGE_FORMAT_MISMATCH, "the images have different formats");
    const gen::ImageBox from = checked_box(*source, source_origin, region);
    const gen::ImageBox to = checked_box(*target, target_origin, region);
    require(source_handle != target_handle || !overlap(from, to), CL_MEM_COPY_OVERLAP,
            "source and destination share pixels");
    enqueue(queue, CL_COMMAND_COPY_IMAGE, make_image_copy(queue, *source, from, *target, to),
            {wait_count, waits, event});
  });
}

cl_int clEnqueueCopyImageToBuffer(cl_command_queue queue_handle, cl_mem image_handle, cl_mem buffer_handle,
                                  const size_t* origin, const size_t* region, size_t offset, cl_uint wait_count,
                                  const cl_event* waits, cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup<Queue>(queue_handle);
    Image& image = lookup_memory<Image>(queue, image_handle);
    Buffer& buffer = lookup_memory<Buffer>(queue, buffer_handle);
    const gen::ImageBox box = checked_buffer_copy(image, origin, region, buffer, offset);
    enqueue(queue, CL_COMMAND_COPY_IMAGE_TO_BUFFER, make_copy_to_buffer(queue, image, box, buffer, offset),
            {wait_count, waits, event});
  });
}

cl_int clEnqueueCopyBufferToImage(cl_command_queue queue_handle, cl_mem buffer_handle, cl_mem image_handle,
                                  size_t offset, const size_t* origin, const size_t* region, cl_uint wait_count,
                                  const cl_event* waits, cl_event* event) {
  return api_call([&] {
    Queue& queue = lookup<Queue>(queue_handle);
    Image& image = lookup_memory<Image>(queue, image_handle);
    Buffer& buffer = lookup_memory<Buffer>(queue, buffer_handle);
    const gen::ImageBox box = checked_buffer_copy(image, origin, region, buffer, offset);
    enqueue(queue, CL_COMMAND_COPY_BUFFER_TO_IMAGE, make_copy_from_buffer(queue, buffer, offset, image, box),
            {wait_count, waits, event});
  });
}

void* clEnqueueMapImage(cl_command_queue queue_handle, cl_mem handle, cl_bool blocking, cl_map_flags flags,
                        const size_t* origin, const size_t* region, size_t* row_pitch, size_t* slice_pitch,
                        cl_uint wait_count, const cl_event* waits, cl_event* event, cl_int* error) {
  return api_create(error, [&]() -> void* {
    Queue& queue = lookup<Queue>(queue_handle);
    Image& image = lookup_memory<Image>(queue, handle);
    const gen::ImageBox box = checked_box(image, origin, region);
    require(row_pitch && (slice_pitch || !has_slices(image.type())), CL_INVALID_VALUE,
            "there is nowhere to return a pitch");
    check_host_may_map(image, flags);

    const MappedPixels mapped(image, box);
    std::unique_ptr<Command> fetch;
    if (mapped.is_copy && map_reads(flags)) {
      fetch = host_command([=, source = Ref(image)] { source->read(box, mapped.pixels); });
    }
    // Even when it writes nothing back, the mapping is what keeps the staging memory.
    Mapping mapping{mapped.pixels.data};
    if (mapped.is_copy) {
      mapping.write_back = [=, &image] {
        if (map_writes(flags)) image.write(box, mapped.pixels);
      };
    }
    enqueue(queue, CL_COMMAND_MAP_IMAGE, std::move(fetch), {wait_count, waits, event}, blocking);
    image.add_mapping(std::move(mapping));
    *row_pitch = mapped.pixels.row_pitch;
    if (slice_pitch) *slice_pitch = has_slices(image.type()) ? mapped.pixels.slice_pitch : 0;
    return mapped.pixels.data;
  });
}
