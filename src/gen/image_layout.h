// Where an image's pixels lie in memory, and how the CPU reaches them.
#pragma once

#include <CL/cl.h>

#include <array>
#include <cstddef>
#include <cstdint>

#include "hw/platform.h"

namespace cruller::gen {

// Pixels across, rows, and slices or array layers. A 1D array has one row in each layer.
using ImageExtent = std::array<size_t, 3>;

// The limits of RENDER_SURFACE_STATE.
inline constexpr size_t kMaxImageSide = 16384;
inline constexpr size_t kMaxImageDepth = 2048;  // Also of each side of a 3D image, and of an array.
inline constexpr size_t kMaxImageBufferPixels = size_t{1} << 27;
inline constexpr size_t kMaxImagePitch = size_t{1} << 18;

// A tile is a page. An X tile is 8 rows of 512 bytes; a Y tile is 8 columns, each 32 rows of 16 bytes.
enum class Tiling : uint8_t { Linear, X, Y };

struct ImageLayout {
  cl_mem_object_type type = CL_MEM_OBJECT_IMAGE2D;
  size_t pixel_bytes = 0;
  ImageExtent extent{};
  Tiling tiling = Tiling::Linear;
  bool is_swizzled = false;  // In tiles, bit 6 of an address is flipped by bit 9, and in X tiles by bit 10 too.
  size_t row_pitch = 0;
  size_t slice_rows = 0;

  size_t slice_pitch() const { return row_pitch * slice_rows; }
  size_t size_bytes() const;
};

// The layout of an image that owns its memory.
ImageLayout choose_image_layout(hw::Isa isa, bool swizzles, cl_mem_object_type type, size_t pixel_bytes,
                                const ImageExtent& extent);

// Whether a layout that someone else chose, `offset` bytes into a page-aligned object, can be an image.
bool is_usable(const ImageLayout& layout, size_t offset);

struct ImageBox {
  ImageExtent origin{};
  ImageExtent extent{};
};

// Pixels in rows, as an application keeps them. A pitch of zero repeats a row or slice.
struct LinearPixels {
  std::byte* data = nullptr;
  size_t row_pitch = 0;
  size_t slice_pitch = 0;
};

// `image` is where the layout starts. The linear side starts at the box's origin.
void read_pixels(const ImageLayout& layout, std::byte* image, const ImageBox& box, const LinearPixels& target);
void write_pixels(const ImageLayout& layout, std::byte* image, const ImageBox& box, const LinearPixels& source);

}  // namespace cruller::gen
