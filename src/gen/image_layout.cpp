#include "src/gen/image_layout.h"

#include <algorithm>
#include <cstring>

#include "base/bits.h"

namespace cruller::gen {
namespace {

constexpr size_t kTileBytes = 4096;
constexpr size_t kLineBytes = 64;
constexpr size_t kSliceAlignmentRows = 4;  // VALIGN_4

struct XTile {
  static constexpr size_t kWidth = 512;
  static constexpr size_t kRows = 8;
  static constexpr size_t kRunBytes = kLineBytes;  // Contiguous even when swizzled.
  static constexpr size_t kRunsPerLine = 1;
  static size_t row_offset(size_t row) { return row % kRows * kWidth; }
  static size_t column_offset(size_t column) { return column / kWidth * kTileBytes + column % kWidth; }
  static size_t flip(size_t offset) { return offset >> 3 ^ offset >> 4; }
};

struct YTile {
  static constexpr size_t kWidth = 128;
  static constexpr size_t kRows = 32;
  static constexpr size_t kRunBytes = 16;
  static constexpr size_t kRunsPerLine = kLineBytes / kRunBytes;
  static size_t row_offset(size_t row) { return row % kRows * kRunBytes; }
  static size_t column_offset(size_t column) { return column / kRunBytes * kRunBytes * kRows + column % kRunBytes; }
  static size_t flip(size_t offset) { return offset >> 3; }
};

size_t row_alignment(Tiling tiling) {
  return tiling == Tiling::Linear ? 1 : tiling == Tiling::X ? XTile::kRows : YTile::kRows;
}

enum class Direction : uint8_t { Read, Write };

template <Direction Way>
[[gnu::always_inline]] inline void move_bytes(std::byte* image, std::byte* linear, size_t count) {
  std::memcpy(Way == Direction::Read ? linear : image, Way == Direction::Read ? image : linear, count);
}

// Rows of one slice. Columns are in bytes.
struct Rectangle {
  size_t left;
  size_t right;
  size_t top;
  size_t bottom;
};

template <Direction Way>
void move_linear(const ImageLayout& layout, std::byte* image, const Rectangle& area, std::byte* linear, size_t pitch) {
  for (size_t row = area.top; row < area.bottom; ++row, linear += pitch) {
    move_bytes<Way>(image + row * layout.row_pitch + area.left, linear, area.right - area.left);
  }
}

// Takes together the rows that share a cache line of the tile, so that each line is visited once.
template <Direction Way, typename Tile>
void move_tiled(const ImageLayout& layout, std::byte* image, const Rectangle& area, std::byte* linear, size_t pitch) {
  const size_t swizzle = layout.is_swizzled ? kLineBytes : 0;
  const size_t body_start = std::min(align_up(area.left, Tile::kRunBytes), area.right);
  const size_t body_end = std::max(align_down(area.right, Tile::kRunBytes), body_start);
  for (size_t top = area.top; top < area.bottom;) {
    const size_t rows = std::min(align_up(top + 1, Tile::kRunsPerLine), area.bottom) - top;
    const size_t start = align_down(top, Tile::kRows) * layout.row_pitch + Tile::row_offset(top);
    const auto move_runs = [=](size_t column, size_t bytes, size_t count) __attribute__((always_inline)) {
      const size_t offset = start + Tile::column_offset(column);
      std::byte* line = image + (offset ^ (Tile::flip(offset) & swizzle));
      for (size_t i = 0; i < count; ++i) {
        move_bytes<Way>(line + i * Tile::kRunBytes, linear + i * pitch + (column - area.left), bytes);
      }
    };
    if (area.left < body_start) move_runs(area.left, body_start - area.left, rows);
    if (rows == Tile::kRunsPerLine) {
      for (size_t x = body_start; x < body_end; x += Tile::kRunBytes) move_runs(x, Tile::kRunBytes, Tile::kRunsPerLine);
    } else {
      for (size_t x = body_start; x < body_end; x += Tile::kRunBytes) move_runs(x, Tile::kRunBytes, rows);
    }
    if (body_end < area.right) move_runs(body_end, area.right - body_end, rows);
    top += rows;
    linear += rows * pitch;
  }
}

template <Direction Way>
void move_pixels(const ImageLayout& layout, std::byte* image, const ImageBox& box, const LinearPixels& linear) {
  const auto move = layout.tiling == Tiling::Linear ? move_linear<Way>
                    : layout.tiling == Tiling::X    ? move_tiled<Way, XTile>
                                                    : move_tiled<Way, YTile>;
  const size_t left = box.origin[0] * layout.pixel_bytes;
  for (size_t slice = 0; slice < box.extent[2]; ++slice) {
    const size_t top = (box.origin[2] + slice) * layout.slice_rows + box.origin[1];
    move(layout, image, {left, left + box.extent[0] * layout.pixel_bytes, top, top + box.extent[1]},
         linear.data + slice * linear.slice_pitch, linear.row_pitch);
  }
}

}  // namespace

size_t ImageLayout::size_bytes() const { return row_pitch * align_up(slice_rows * extent[2], row_alignment(tiling)); }

// Y tiles keep a pixel's neighbours in its cache line, which is what the sampler is built for. An image that would
// fill less than half of its tiles stays linear.
ImageLayout choose_image_layout(hw::Isa isa, bool swizzles, cl_mem_object_type type, size_t pixel_bytes,
                                const ImageExtent& extent) {
  const size_t row_bytes = extent[0] * pixel_bytes;
  // The sampler may fetch up to the next multiple of four pixels and rows (Broadwell PRM vol. 5, Surface Padding).
  const ImageLayout linear{.type = type,
                           .pixel_bytes = pixel_bytes,
                           .extent = extent,
                           .row_pitch = align_up(row_bytes, kLineBytes),
                           .slice_rows = type == CL_MEM_OBJECT_IMAGE1D ? 1 : align_up(extent[1], kSliceAlignmentRows)};
  if (extent[1] == 1) return linear;

  ImageLayout tiled = linear;
  tiled.tiling = Tiling::Y;
  tiled.is_swizzled = swizzles;
  tiled.row_pitch = align_up(row_bytes, YTile::kWidth);
  // From Gen9, the slices of a tiled 3D surface start on tile rows (Broxton PRM vol. 2c, Surface QPitch).
  if (type == CL_MEM_OBJECT_IMAGE3D && isa >= hw::Isa::Gen9) tiled.slice_rows = align_up(extent[1], YTile::kRows);
  return tiled.size_bytes() <= 2 * linear.size_bytes() ? tiled : linear;
}

bool is_usable(const ImageLayout& layout, size_t offset) {
  const auto [width, height, slices] = layout.extent;
  const bool is_linear = layout.tiling == Tiling::Linear;
  const size_t pitch_unit = is_linear ? layout.pixel_bytes : layout.tiling == Tiling::X ? XTile::kWidth : YTile::kWidth;
  return std::min(width, height) > 0 && std::max(width, height) <= kMaxImageSide &&
         layout.row_pitch >= width * layout.pixel_bytes && layout.row_pitch <= kMaxImagePitch &&
         layout.row_pitch % pitch_unit == 0 && offset % (is_linear ? layout.pixel_bytes : kTileBytes) == 0 &&
         (slices == 1 || layout.slice_rows == align_up(height, kSliceAlignmentRows));
}

void read_pixels(const ImageLayout& layout, std::byte* image, const ImageBox& box, const LinearPixels& target) {
  move_pixels<Direction::Read>(layout, image, box, target);
}

void write_pixels(const ImageLayout& layout, std::byte* image, const ImageBox& box, const LinearPixels& source) {
  move_pixels<Direction::Write>(layout, image, box, source);
}

}  // namespace cruller::gen
