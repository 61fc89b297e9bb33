#include "src/gen/gpu.h"

#include <algorithm>
#include <bit>

#include "base/bits.h"
#include "hw/registers.h"

namespace cruller::gen {
namespace {

template <typename Register>
RegisterWrite write_of(const hw::Packed<Register>& value) {
  return {Register::kOffset, value.dwords()[0]};
}

// Source: Mesa 24.3, intel_l3_config.c and emit_l3_config() in vulkan_hasvk/genX_state.c.
std::vector<RegisterWrite> gen7_l3_partition(const hw::Platform& family, bool has_local_memory) {
  using Queue = hw::L3SuperQueueControl1;
  using Ways = hw::L3Control2;
  const hw::Isa isa = family.isa;
  const bool is_haswell = isa == hw::Isa::Gen75;
  // Its URB has 32 ways that the register does not count, and they are all that local memory leaves.
  const bool is_bay_trail = !family.has_llc;
  const unsigned urb_beside_local_memory = is_bay_trail ? 0 : 16;
  const unsigned gen7_credits = is_bay_trail ? 0xd : 0x7;
  std::vector writes{write_of(hw::Packed<Queue>(isa)
                                  .set(Queue::kL3sqGeneralPriorityCreditInitialization, is_haswell ? 0xc : gen7_credits)
                                  .set(Queue::kL3sqHighPriorityCreditInitialization, is_haswell ? 0x4 : 0x3)),
                     write_of(hw::Packed<Ways>(isa)
                                  .set(Ways::kSlmEnable, has_local_memory)
                                  .set(Ways::kUrbLowBandwidth, has_local_memory && !is_bay_trail)
                                  .set(Ways::kUrbAllocation, has_local_memory ? urb_beside_local_memory : 32)
                                  .set(Ways::kDcAllocation, 16)
                                  .set(Ways::kRoAllocation, 16)),
                     write_of(hw::Packed<hw::L3Control3>(isa))};
  if (is_haswell) {
    // Atomics in L3 are safe now that the data cache has a share of it.
    writes.push_back(write_of(hw::Packed<hw::Scratch1>(isa)));
    writes.push_back(write_of(hw::Packed<hw::RowChicken3>(isa).set(hw::RowChicken3::kL3AtomicDisableMask, 1)));
  }
  return writes;
}

}  // namespace

std::vector<RegisterWrite> l3_partition(const hw::Platform& family, bool has_local_memory) {
  if (family.isa < hw::Isa::Gen8) return gen7_l3_partition(family, has_local_memory);
  // The values of NEO 24.35, reg_configs.h.
  const uint32_t shared = has_local_memory ? 0x60000321 : 0x80000340;
  return {{hw::L3Control::kOffset, family.has_separate_local_memory ? 0xa0000720 : shared}};
}

uint32_t scratch_slot_bytes(const hw::Platform& family, uint32_t bytes) {
  const uint32_t rounded = align_up(bytes, family.min_scratch_bytes);
  return family.has_linear_scratch_sizes ? rounded : std::bit_ceil(rounded);
}

uint32_t scratch_slots(const Gpu& gpu) {
  const unsigned subslice_ids = std::max(gpu.subslices, gpu.slice_ids * gpu.family.scratch_subslices_per_slice);
  return std::max(gpu.threads, subslice_ids * gpu.family.scratch_ids_per_subslice);
}

// The top bit of a surface's size counts only from Gen9: NEO 24.35, getMaxMemAllocSize(); Mesa 24.3, isl_device_init().
uint64_t max_buffer_bytes(const hw::Platform& family) {
  return uint64_t{family.isa >= hw::Isa::Gen9 ? 4U : family.isa == hw::Isa::Gen8 ? 2U : 1U} << 30;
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
