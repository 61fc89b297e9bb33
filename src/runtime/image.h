#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "abi/kernel.h"
#include "src/gen/image_layout.h"
#include "src/runtime/image_format.h"
#include "src/runtime/memory.h"
#include "src/runtime/region.h"

namespace cruller::runtime {

class Image : public Memory {
 public:
  using Family = Memory;
  static bool includes(const Memory& memory) { return memory.type() != CL_MEM_OBJECT_BUFFER; }

  struct Shape {
    const ImageFormat* format = nullptr;
    gen::ImageLayout layout;
    Pitches host_pitches;  // Of the application's memory, or else of tightly packed pixels.
  };

  Image(Context& context, Description description, Allocation allocation, const Shape& shape)
      : Memory(context, std::move(description), std::move(allocation)), shape_(shape) {}
  Image(Memory& parent, Description description, size_t offset, const Shape& shape)
      : Memory(parent, std::move(description), offset), shape_(shape) {}

  const Shape& shape() const { return shape_; }
  const ImageFormat& format() const { return *shape_.format; }
  const gen::ImageLayout& layout() const { return shape_.layout; }

  // For a launch.
  void write_surface_state(abi::SurfaceKind kind, std::byte* out) const;
  uint32_t property(abi::ConstantKind kind) const;

  // Transfers, on the CPU.
  void read(const gen::ImageBox& box, const gen::LinearPixels& target) const;
  void write(const gen::ImageBox& box, const gen::LinearPixels& source) const;
  void fill(const gen::ImageBox& box, std::span<const std::byte> pixel) const;
  void copy_to(const gen::ImageBox& box, const Image& target, const gen::ImageExtent& target_origin) const;

  // The pixels from `origin` on, in place if the layout is linear, or in the application's memory.
  gen::LinearPixels in_place(const gen::ImageExtent& origin) const;
  gen::LinearPixels in_host_memory(const gen::ImageExtent& origin) const;
  // A box's pixels with no gaps between them.
  gen::LinearPixels packed(const gen::ImageBox& box, std::byte* data) const;
  size_t packed_bytes(const gen::ImageBox& box) const { return packed(box, nullptr).slice_pitch * box.extent[2]; }

 private:
  gen::LinearPixels locate(std::byte* start, Pitches pitches, const gen::ImageExtent& origin) const;

  Shape shape_;
};

}  // namespace cruller::runtime
