// The states through which kernels reach images.
#pragma once

#include <cstddef>
#include <cstdint>

#include "hw/platform.h"
#include "hw/surface_formats.h"
#include "src/gen/image_layout.h"

namespace cruller::gen {

struct ImageSurface {
  const ImageLayout& layout;
  const hw::FormatLayout& format;
  uint64_t address;
  bool is_written;
  bool is_for_blocks = false;
};

// Writes one RENDER_SURFACE_STATE.
void write_image_state(hw::Isa isa, const ImageSurface& surface, uint32_t mocs, std::byte* out);

// Writes one SAMPLER_STATE for OpenCL C's CLK_ flags. `border_offset` leads from the dynamic state base to zeros.
void write_sampler_state(hw::Isa isa, uint32_t bits, uint32_t border_offset, std::byte* out);

}  // namespace cruller::gen
