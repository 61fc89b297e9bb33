#pragma once

#include <cstdint>
#include <vector>

#include "hw/platform.h"

namespace cruller::gen {

// One GPU, as far as its commands depend on it.
struct Gpu {
  const hw::Platform& family;
  unsigned slice_ids;  // One more than the highest slice.
  unsigned subslices;
  unsigned eus;
  unsigned threads;
  bool relocates;
};

// Whether a thread's payload comes with the walker. Otherwise it is loaded beforehand, as CURBE.
inline bool has_indirect_payload(const hw::Platform& family) { return family.isa >= hw::Isa::Gen8; }

struct RegisterWrite {
  uint32_t offset;
  uint32_t value;
};

// Divides L3 among its clients, of which local memory is one.
std::vector<RegisterWrite> l3_partition(const hw::Platform& family, bool has_local_memory);

// What the hardware sets aside for a thread that needs `bytes` of scratch, and how many such slots it may index.
uint32_t scratch_slot_bytes(const hw::Platform& family, uint32_t bytes);
uint32_t scratch_slots(const Gpu& gpu);

// The largest buffer that a surface describes.
uint64_t max_buffer_bytes(const hw::Platform& family);

// The cache policy of surfaces and heaps: in L3, and in the CPU's cache where that is shared.
uint32_t cached_mocs(const hw::Platform& family);

}  // namespace cruller::gen
