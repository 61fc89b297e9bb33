#pragma once

#include <cstdint>

#include "hw/platform.h"

namespace cruller::gen {

// One GPU, as far as its commands depend on it.
struct Gpu {
  const hw::Platform& family;
  unsigned slice_ids;  // One more than the highest slice.
  unsigned subslices;
  unsigned eus;
  unsigned threads;
};

// Whether this layer can write the family's commands.
bool can_drive(const hw::Platform& family);

// What the hardware sets aside for a thread that needs `bytes` of scratch, and how many such slots it may index.
uint32_t scratch_slot_bytes(const hw::Platform& family, uint32_t bytes);
uint32_t scratch_slots(const Gpu& gpu);

// The cache policy of surfaces and heaps: in L3, and in the CPU's cache where that is shared.
uint32_t cached_mocs(const hw::Platform& family);

}  // namespace cruller::gen
