// On the GPU, both sides of a transfer are images of unsigned integers. Tiling does not depend on the format, so
// those can be wider than the real pixels: up to 16 bytes for each work-item, as far as the edges allow.
#include "src/runtime/image_transfers.h"

#include <algorithm>
#include <bit>

#include "src/runtime/transfers.h"

namespace cruller::runtime {
namespace {

// By the logarithm of their size.
constexpr cl_image_format kRawFormats[] = {{CL_R, CL_UNSIGNED_INT8},
                                           {CL_R, CL_UNSIGNED_INT16},
                                           {CL_R, CL_UNSIGNED_INT32},
                                           {CL_RG, CL_UNSIGNED_INT32},
                                           {CL_RGBA, CL_UNSIGNED_INT32}};

// Where a transfer reads or writes.
struct Side {
  Memory& memory;
  size_t offset;
  gen::ImageLayout layout;
  gen::ImageExtent origin;
};

Side side_of(Image& image, const gen::ImageBox& box) { return {image, 0, image.layout(), box.origin}; }

Side side_of(Buffer& buffer, size_t offset, const Image& image, const gen::ImageBox& box) {
  const size_t pixel_bytes = image.layout().pixel_bytes;
  return {buffer,
          offset,
          {.pixel_bytes = pixel_bytes,
           .extent = box.extent,
           .row_pitch = box.extent[0] * pixel_bytes,
           .slice_rows = box.extent[1]},
          {}};
}

// The size of the widest raw pixel that suits both sides, or zero if the GPU cannot reach them as images.
size_t raw_pixel_bytes(std::initializer_list<Side> sides, const gen::ImageExtent& extent) {
  const size_t pixel_bytes = sides.begin()->layout.pixel_bytes;
  uint64_t edges = kMaxPixelBytes | extent[0] * pixel_bytes;
  for (const Side& side : sides) {
    const bool is_packed_volume = Buffer::includes(side.memory) && extent[2] > 1;
    if (side.layout.type == CL_MEM_OBJECT_IMAGE1D_BUFFER || is_packed_volume) return 0;
    edges |= (side.memory.address() + side.offset) | side.layout.row_pitch | side.origin[0] * pixel_bytes;
  }
  const size_t bytes = size_t{1} << std::countr_zero(edges);
  return bytes >= pixel_bytes ? bytes : 0;
}

// The arguments are an image and an origin for each side, the target first, and then `pixel` if it is given.
// Null if the CPU should do the transfer.
std::unique_ptr<Command> on_gpu(Queue& queue, std::initializer_list<Side> sides, const gen::ImageExtent& extent,
                                const std::byte* pixel = nullptr) {
  const size_t pixel_bytes = sides.begin()->layout.pixel_bytes;
  const size_t raw_bytes = raw_pixel_bytes(sides, extent);
  if (raw_bytes == 0) return nullptr;
  std::optional<KernelCall> call =
      transfer_kernel(queue, pixel ? "fill_image" : "copy_image", extent[0] * extent[1] * extent[2] * pixel_bytes);
  if (!call) return nullptr;

  const auto in_raw_pixels = [&](size_t pixels) { return pixels * pixel_bytes / raw_bytes; };
  std::vector<Ref<Image>> views;
  for (const Side& side : sides) {
    Image::Shape shape{find_image_format(kRawFormats[std::countr_zero(raw_bytes)]), side.layout};
    shape.layout.pixel_bytes = raw_bytes;
    shape.layout.extent[0] = in_raw_pixels(side.layout.extent[0]);
    const std::array<uint32_t, 4> origin{static_cast<uint32_t>(in_raw_pixels(side.origin[0])),
                                         static_cast<uint32_t>(side.origin[1]), static_cast<uint32_t>(side.origin[2])};
    const size_t argument = 2 * views.size();
    views.push_back(make_ref<Image>(side.memory, Memory::Description{.type = shape.layout.type}, side.offset, shape));
    call->set_memory(argument, views.back().get());
    call->set_value(argument + 1, origin.data());
  }
  if (pixel) {
    std::array<std::byte, kMaxPixelBytes> value{};
    fill_bytes(value.data(), raw_bytes, {pixel, pixel_bytes});
    call->set_value(2, value.data());
  }
  return launch_transfer(queue, *call, {in_raw_pixels(extent[0]), extent[1], extent[2]});
}

void copy_on_cpu(const Image& source, const gen::ImageBox& from, const Image& target, const gen::ImageBox& to) {
  if (from.extent == to.extent) return source.copy_to(from, target, to.origin);
  const bool from_array = source.type() == CL_MEM_OBJECT_IMAGE1D_ARRAY;
  gen::LinearPixels layers = from_array ? source.in_place(from.origin) : target.in_place(to.origin);
  layers.row_pitch = layers.slice_pitch;
  from_array ? target.write(to, layers) : source.read(from, layers);
}

}  // namespace

std::unique_ptr<Command> make_image_copy(Queue& queue, Image& source, const gen::ImageBox& from, Image& target,
                                         const gen::ImageBox& to) {
  if (from.extent == to.extent) {
    if (auto launch = on_gpu(queue, {side_of(target, to), side_of(source, from)}, to.extent)) return launch;
  }
  return host_command([=, read = Ref(source), written = Ref(target)] { copy_on_cpu(*read, from, *written, to); });
}

std::unique_ptr<Command> make_copy_to_buffer(Queue& queue, Image& source, const gen::ImageBox& box, Buffer& target,
                                             size_t offset) {
  if (auto launch = on_gpu(queue, {side_of(target, offset, source, box), side_of(source, box)}, box.extent))
    return launch;
  return host_command([=, image = Ref(source), buffer = Ref(target)] {
    image->read(box, image->packed(box, buffer->data_to_overwrite(offset, image->packed_bytes(box))));
  });
}

std::unique_ptr<Command> make_copy_from_buffer(Queue& queue, Buffer& source, size_t offset, Image& target,
                                               const gen::ImageBox& box) {
  if (auto launch = on_gpu(queue, {side_of(target, box), side_of(source, offset, target, box)}, box.extent))
    return launch;
  return host_command([=, buffer = Ref(source), image = Ref(target)] {
    image->write(box, image->packed(box, buffer->data() + offset));
  });
}

std::unique_ptr<Command> make_image_fill(Queue& queue, Image& target, const gen::ImageBox& box,
                                         const std::array<std::byte, kMaxPixelBytes>& pixel) {
  if (auto launch = on_gpu(queue, {side_of(target, box)}, box.extent, pixel.data())) return launch;
  return host_command([=, image = Ref(target)] { image->fill(box, {pixel.data(), image->layout().pixel_bytes}); });
}

}  // namespace cruller::runtime
