// The formats of image surfaces. Source: Mesa, src/intel/isl/isl.h and isl_format.c.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "hw/platform.h"

namespace cruller::hw {

// The values of RENDER_SURFACE_STATE's format field. Channels are named from the lowest bit up.
enum class SurfaceFormat : uint16_t {
  R8Unorm = 0x140,
  R8Snorm = 0x141,
  R8Uint = 0x143,
  R8Sint = 0x142,
  R16Unorm = 0x10a,
  R16Snorm = 0x10b,
  R16Uint = 0x10d,
  R16Sint = 0x10c,
  R16Float = 0x10e,
  R32Uint = 0x0d7,
  R32Sint = 0x0d6,
  R32Float = 0x0d8,
  R8G8Unorm = 0x106,
  R8G8Snorm = 0x107,
  R8G8Uint = 0x109,
  R8G8Sint = 0x108,
  R16G16Unorm = 0x0cc,
  R16G16Snorm = 0x0cd,
  R16G16Uint = 0x0cf,
  R16G16Sint = 0x0ce,
  R16G16Float = 0x0d0,
  R32G32Uint = 0x087,
  R32G32Sint = 0x086,
  R32G32Float = 0x085,
  R8G8B8A8Unorm = 0x0c7,
  R8G8B8A8Snorm = 0x0c9,
  R8G8B8A8Uint = 0x0cb,
  R8G8B8A8Sint = 0x0ca,
  R16G16B16A16Unorm = 0x080,
  R16G16B16A16Snorm = 0x081,
  R16G16B16A16Uint = 0x083,
  R16G16B16A16Sint = 0x082,
  R16G16B16A16Float = 0x084,
  R32G32B32A32Uint = 0x002,
  R32G32B32A32Sint = 0x001,
  R32G32B32A32Float = 0x000,
  B8G8R8A8Unorm = 0x0c0,
  R8G8B8A8Srgb = 0x0c8,
  B8G8R8A8Srgb = 0x0c1,
  R10G10B10A2Unorm = 0x0c2,
  A8Unorm = 0x144,
  A16Unorm = 0x113,
  A16Float = 0x117,
  A32Float = 0x0e5,
  L8Unorm = 0x146,
  L16Unorm = 0x112,
  L16Float = 0x116,
  L32Float = 0x0e4,
  I8Unorm = 0x145,
  I16Unorm = 0x111,
  I16Float = 0x115,
  I32Float = 0x0e3,
};

enum class NumberKind : uint8_t { Unorm, Snorm, Uint, Sint, Float, Srgb };

struct FormatLayout {
  SurfaceFormat format;
  std::string_view channels;  // L is copied to red, green and blue, and I to alpha too.
  std::array<uint8_t, 4> bits;
  NumberKind kind;
  bool has_typed_write = false;
  std::optional<Isa> typed_read_since;  // The sampler reads every format.

  constexpr unsigned pixel_bytes() const { return (bits[0] + bits[1] + bits[2] + bits[3]) / 8; }
  constexpr bool is_integer() const { return kind == NumberKind::Uint || kind == NumberKind::Sint; }
};

inline constexpr FormatLayout kFormatLayouts[] = {
    {SurfaceFormat::R8Unorm, "R", {8}, NumberKind::Unorm, true, Isa::Gen11},
    {SurfaceFormat::R8Snorm, "R", {8}, NumberKind::Snorm, true, Isa::Gen11},
    {SurfaceFormat::R8Uint, "R", {8}, NumberKind::Uint, true, Isa::Gen75},
    {SurfaceFormat::R8Sint, "R", {8}, NumberKind::Sint, true, Isa::Gen9},
    {SurfaceFormat::R16Unorm, "R", {16}, NumberKind::Unorm, true, Isa::Gen11},
    {SurfaceFormat::R16Snorm, "R", {16}, NumberKind::Snorm, true, Isa::Gen11},
    {SurfaceFormat::R16Uint, "R", {16}, NumberKind::Uint, true, Isa::Gen75},
    {SurfaceFormat::R16Sint, "R", {16}, NumberKind::Sint, true, Isa::Gen9},
    {SurfaceFormat::R16Float, "R", {16}, NumberKind::Float, true, Isa::Gen9},
    {SurfaceFormat::R32Uint, "R", {32}, NumberKind::Uint, true, Isa::Gen7},
    {SurfaceFormat::R32Sint, "R", {32}, NumberKind::Sint, true, Isa::Gen7},
    {SurfaceFormat::R32Float, "R", {32}, NumberKind::Float, true, Isa::Gen7},
    {SurfaceFormat::R8G8Unorm, "RG", {8, 8}, NumberKind::Unorm, true, Isa::Gen11},
    {SurfaceFormat::R8G8Snorm, "RG", {8, 8}, NumberKind::Snorm, true, Isa::Gen11},
    {SurfaceFormat::R8G8Uint, "RG", {8, 8}, NumberKind::Uint, true, Isa::Gen75},
    {SurfaceFormat::R8G8Sint, "RG", {8, 8}, NumberKind::Sint, true, Isa::Gen9},
    {SurfaceFormat::R16G16Unorm, "RG", {16, 16}, NumberKind::Unorm, true, Isa::Gen11},
    {SurfaceFormat::R16G16Snorm, "RG", {16, 16}, NumberKind::Snorm, true, Isa::Gen11},
    {SurfaceFormat::R16G16Uint, "RG", {16, 16}, NumberKind::Uint, true, Isa::Gen75},
    {SurfaceFormat::R16G16Sint, "RG", {16, 16}, NumberKind::Sint, true, Isa::Gen9},
    {SurfaceFormat::R16G16Float, "RG", {16, 16}, NumberKind::Float, true, Isa::Gen9},
    {SurfaceFormat::R32G32Uint, "RG", {32, 32}, NumberKind::Uint, true, Isa::Gen9},
    {SurfaceFormat::R32G32Sint, "RG", {32, 32}, NumberKind::Sint, true, Isa::Gen9},
    {SurfaceFormat::R32G32Float, "RG", {32, 32}, NumberKind::Float, true, Isa::Gen9},
    {SurfaceFormat::R8G8B8A8Unorm, "RGBA", {8, 8, 8, 8}, NumberKind::Unorm, true, Isa::Gen11},
    {SurfaceFormat::R8G8B8A8Snorm, "RGBA", {8, 8, 8, 8}, NumberKind::Snorm, true, Isa::Gen11},
    {SurfaceFormat::R8G8B8A8Uint, "RGBA", {8, 8, 8, 8}, NumberKind::Uint, true, Isa::Gen75},
    {SurfaceFormat::R8G8B8A8Sint, "RGBA", {8, 8, 8, 8}, NumberKind::Sint, true, Isa::Gen9},
    {SurfaceFormat::R16G16B16A16Unorm, "RGBA", {16, 16, 16, 16}, NumberKind::Unorm, true, Isa::Gen11},
    {SurfaceFormat::R16G16B16A16Snorm, "RGBA", {16, 16, 16, 16}, NumberKind::Snorm, true, Isa::Gen11},
    {SurfaceFormat::R16G16B16A16Uint, "RGBA", {16, 16, 16, 16}, NumberKind::Uint, true, Isa::Gen75},
    {SurfaceFormat::R16G16B16A16Sint, "RGBA", {16, 16, 16, 16}, NumberKind::Sint, true, Isa::Gen9},
    {SurfaceFormat::R16G16B16A16Float, "RGBA", {16, 16, 16, 16}, NumberKind::Float, true, Isa::Gen9},
    {SurfaceFormat::R32G32B32A32Uint, "RGBA", {32, 32, 32, 32}, NumberKind::Uint, true, Isa::Gen9},
    {SurfaceFormat::R32G32B32A32Sint, "RGBA", {32, 32, 32, 32}, NumberKind::Sint, true, Isa::Gen9},
    {SurfaceFormat::R32G32B32A32Float, "RGBA", {32, 32, 32, 32}, NumberKind::Float, true, Isa::Gen9},
    {SurfaceFormat::B8G8R8A8Unorm, "BGRA", {8, 8, 8, 8}, NumberKind::Unorm, true},
    {SurfaceFormat::R8G8B8A8Srgb, "RGBA", {8, 8, 8, 8}, NumberKind::Srgb},
    {SurfaceFormat::B8G8R8A8Srgb, "BGRA", {8, 8, 8, 8}, NumberKind::Srgb},
    {SurfaceFormat::R10G10B10A2Unorm, "RGBA", {10, 10, 10, 2}, NumberKind::Unorm, true},
    {SurfaceFormat::A8Unorm, "A", {8}, NumberKind::Unorm, true, Isa::Gen11},
    {SurfaceFormat::A16Unorm, "A", {16}, NumberKind::Unorm},
    {SurfaceFormat::A16Float, "A", {16}, NumberKind::Float},
    {SurfaceFormat::A32Float, "A", {32}, NumberKind::Float},
    {SurfaceFormat::L8Unorm, "L", {8}, NumberKind::Unorm},
    {SurfaceFormat::L16Unorm, "L", {16}, NumberKind::Unorm},
    {SurfaceFormat::L16Float, "L", {16}, NumberKind::Float},
    {SurfaceFormat::L32Float, "L", {32}, NumberKind::Float},
    {SurfaceFormat::I8Unorm, "I", {8}, NumberKind::Unorm},
    {SurfaceFormat::I16Unorm, "I", {16}, NumberKind::Unorm},
    {SurfaceFormat::I16Float, "I", {16}, NumberKind::Float},
    {SurfaceFormat::I32Float, "I", {32}, NumberKind::Float},
};

// Null for a value that the table lacks.
constexpr const FormatLayout* find_layout(SurfaceFormat format) {
  for (const FormatLayout& layout : kFormatLayouts) {
    if (layout.format == format) return &layout;
  }
  return nullptr;
}

}  // namespace cruller::hw
