#include "src/runtime/image.h"

#include <algorithm>
#include <memory>

#include "src/gen/gpu.h"
#include "src/gen/image_state.h"

namespace cruller::runtime {

void Image::write_surface_state(abi::SurfaceKind kind, std::byte* out) const {
  // A format that cannot be written belongs to a read-only image, which no kernel that writes will accept.
  const bool is_written = kind == abi::SurfaceKind::StorageImage;
  const hw::FormatLayout& surface_format = is_written && format().stored ? *format().stored : *format().sampled;
  const hw::Platform& family = context().device().family();
  const gen::ImageSurface surface{layout(), surface_format, address(), is_written,
                                  kind == abi::SurfaceKind::BlockImage};
  gen::write_image_state(family.isa, surface, gen::cached_mocs(family), out);
}

uint32_t Image::property(abi::ConstantKind kind) const {
  switch (kind) {
    case abi::ConstantKind::ImageWidth: return static_cast<uint32_t>(layout().extent[0]);
    case abi::ConstantKind::ImageHeight: return static_cast<uint32_t>(layout().extent[1]);
    case abi::ConstantKind::ImageChannelOrder: return format().api.image_channel_order;
    case abi::ConstantKind::ImageChannelType: return format().api.image_channel_data_type;
    default: return static_cast<uint32_t>(layout().extent[2]);
  }
}

void Image::read(const gen::ImageBox& box, const gen::LinearPixels& target) const {
  gen::read_pixels(layout(), data(), box, target);
}

void Image::write(const gen::ImageBox& box, const gen::LinearPixels& source) const {
  // Padding is never seen, so a recycled block need not be cleared first.
  const bool overwrites = !parent() && !format().is_planar() && box.extent == layout().extent;
  gen::write_pixels(layout(), overwrites ? allocation().data_to_overwrite(allocation().size()) : data(), box, source);
}

void Image::fill(const gen::ImageBox& box, std::span<const std::byte> pixel) const {
  const size_t row_bytes = box.extent[0] * pixel.size();
  if (type() == CL_MEM_OBJECT_IMAGE1D_BUFFER) return fill_bytes(in_place(box.origin).data, row_bytes, pixel);
  const auto row = std::make_unique_for_overwrite<std::byte[]>(row_bytes);
  fill_bytes(row.get(), row_bytes, pixel);
  write(box, {.data = row.get()});
}

void Image::copy_to(const gen::ImageBox& box, const Image& target, const gen::ImageExtent& target_origin) const {
  if (layout().tiling == gen::Tiling::Linear) return target.write({target_origin, box.extent}, in_place(box.origin));
  if (target.layout().tiling == gen::Tiling::Linear) return read(box, target.in_place(target_origin));

  // Between tiles, through a band of rows that stays in the cache.
  constexpr size_t kBandRows = 8;
  const size_t row_bytes = box.extent[0] * layout().pixel_bytes;
  const auto band = std::make_unique_for_overwrite<std::byte[]>(row_bytes * kBandRows);
  for (size_t z = 0; z < box.extent[2]; ++z) {
    for (size_t y = 0; y < box.extent[1]; y += kBandRows) {
      const auto part = [&](const gen::ImageExtent& origin) {
        return gen::ImageBox{{origin[0], origin[1] + y, origin[2] + z},
                             {box.extent[0], std::min(kBandRows, box.extent[1] - y), 1}};
      };
      read(part(box.origin), {band.get(), row_bytes});
      target.write(part(target_origin), {band.get(), row_bytes});
    }
  }
}

gen::LinearPixels Image::in_place(const gen::ImageExtent& origin) const {
  return locate(data(), {layout().row_pitch, layout().slice_pitch()}, origin);
}

gen::LinearPixels Image::in_host_memory(const gen::ImageExtent& origin) const {
  return locate(host_pointer(), shape_.host_pitches, origin);
}

gen::LinearPixels Image::packed(const gen::ImageBox& box, std::byte* data) const {
  const size_t row_bytes = box.extent[0] * layout().pixel_bytes;
  return {data, row_bytes, row_bytes * box.extent[1]};
}

gen::LinearPixels Image::locate(std::byte* start, Pitches pitches, const gen::ImageExtent& origin) const {
  return {start + origin[0] * layout().pixel_bytes + origin[1] * pitches.row + origin[2] * pitches.slice, pitches.row,
          pitches.slice};
}

}  // namespace cruller::runtime
