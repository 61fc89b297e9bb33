#include "src/gen/gpu.h"

#include <algorithm>
#include <bit>

#include "base/bits.h"

namespace cruller::gen {

bool can_drive(const hw::Platform& family) { return !family.needs_relocations && family.has_cross_thread_constants; }

uint32_t scratch_slot_bytes(const hw::Platform& family, uint32_t bytes) {
  const uint32_t rounded = align_up(bytes, family.min_scratch_bytes);
  return family.has_linear_scratch_sizes ? rounded : std::bit_ceil(rounded);
}

uint32_t scratch_slots(const Gpu& gpu) {
  const unsigned subslice_ids = std::max(gpu.subslices, gpu.slice_ids * gpu.family.scratch_subslices_per_slice);
  return std::max(gpu.threads, subslice_ids * gpu.family.scratch_ids_per_subslice);
}

// Source: Mesa 24.3, isl_device_setup_mocs(). Gen9 and later give an index into the kernel's table (intel_mocs.c).
uint32_t cached_mocs(const hw::Platform& family) {
  switch (family.isa) {
    case hw::Isa::Gen7:
    case hw::Isa::Gen75: return 1;
    case hw::Isa::Gen8: return 0x78;
    case hw::Isa::Gen9:
    case hw::Isa::Gen11: break;
  }
  return 2 << 1;
}

}  // namespace cruller::gen
