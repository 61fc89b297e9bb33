// Each family is described by how it differs from its nearest relative, and Skylake by Platform's default values.
// Source: Mesa 24.3, intel_device_info.c; Linux 6.11, i915_pci.c; the workaround volumes of Intel's manuals.
#include "hw/platform.h"

#include <algorithm>

namespace cruller::hw {
namespace {

constexpr Platform named(Platform p, std::string_view name, std::string_view short_name, uint16_t default_pci_id) {
  p.name = name;
  p.short_name = short_name;
  p.default_pci_id = default_pci_id;
  return p;
}

constexpr Platform low_power(Platform p) {
  p.has_llc = false;
  p.has_dword_multiply = false;
  p.restricts_64_bit_regions = true;
  return p;
}

constexpr Platform skylake() { return {}; }

constexpr Platform apollo_lake() {
  Platform p = low_power(skylake());
  p.max_group_threads = 36;
  p.scratch_ids_per_subslice = 36;
  p.timestamp_hz = 19'200'000;
  return p;
}

constexpr Platform gemini_lake() {
  Platform p = apollo_lake();
  p.errata |= kBarrierModeAfterSelect;
  return p;
}

constexpr Platform ice_lake() {
  Platform p = skylake();
  p.isa = Isa::Gen11;
  p.has_int64 = false;
  p.has_fp64 = false;
  p.has_dword_multiply = false;
  p.has_align16 = false;
  p.goto_takes_true_lanes = true;
  p.has_byte_second_source = false;
  p.has_rotate = true;
  p.has_separate_local_memory = true;
  p.barrier_id_mask = 0x7f000000;
  p.l3_bank_kib = 384;
  p.max_group_threads = 56;
  p.scratch_ids_per_subslice = 64;
  p.scratch_subslices_per_slice = 8;
  p.errata = kNoOverlappingSendToR127;
  return p;
}

constexpr Platform jasper_lake() {
  Platform p = ice_lake();
  p.l3_bank_kib = 320;
  p.timestamp_hz = 19'200'000;
  p.max_group_threads = 28;
  return p;
}

constexpr Platform broadwell() {
  Platform p = skylake();
  p.isa = Isa::Gen8;
  p.has_split_send = false;
  p.has_simd16_a64_messages = false;
  p.has_lod_zero_sampling = false;
  p.barrier_id_mask = 0x0f000000;
  p.timestamp_hz = 12'500'000;
  p.min_local_memory_bytes = 4096;
  p.scratch_subslices_per_slice = 0;
  p.errata = kNoOverlappingSendToR127 | kClearColorStateBeforeSelect | kReadFlagsBeforeEnd | kNoStatelessByteScatter;
  return p;
}

constexpr Platform cherryview() {
  Platform p = low_power(broadwell());
  p.errata = kNoOverlappingSendToR127 | kClearColorStateBeforeSelect | kReadFlagsBeforeEnd;
  return p;
}

constexpr Platform haswell() {
  Platform p = broadwell();
  p.isa = Isa::Gen75;
  p.has_int64 = false;
  p.has_fp64 = false;
  p.has_fp16 = false;
  p.has_dword_multiply = false;
  p.has_goto = false;
  p.has_wide_regions = false;
  p.has_logic_negate = false;
  p.has_denormal_control = false;
  p.has_fused_mad = false;
  p.has_a64_messages = false;
  p.has_private_address_space = false;
  p.has_command_parser = true;
  p.l3_bank_kib = 128;
  p.max_group_threads = 64;
  p.min_scratch_bytes = 2048;
  p.scratch_ids_per_subslice = 128;
  p.errata = kNullCompareNeedsSwitch | kLocalMemoryIndexInState | kNarrowBitFieldInsert;
  return p;
}

constexpr Platform ivy_bridge() {
  Platform p = haswell();
  p.isa = Isa::Gen7;
  p.has_simd16_three_source = false;
  p.has_data_port1 = false;
  p.max_group_threads = 36;
  p.has_linear_scratch_sizes = true;
  p.min_scratch_bytes = 1024;
  p.max_scratch_bytes = 12 * 1024;
  p.scratch_ids_per_subslice = 0;
  p.errata = kNullCompareNeedsSwitch | kSplitWideCompare | kDoubleRegionsCountFloats | kNoSecondQuarterAccumulator;
  return p;
}

constexpr Platform bay_trail() {
  Platform p = ivy_bridge();
  p.has_llc = false;
  p.l3_bank_kib = 192;
  p.max_group_threads = 32;
  p.errata |= kNoConstantCacheDwordReads;
  return p;
}

constexpr Platform kPlatforms[] = {
    named(ivy_bridge(), "Ivy Bridge", "ivb", 0x0162),
    named(bay_trail(), "Bay Trail", "byt", 0x0f31),
    named(haswell(), "Haswell", "hsw", 0x0412),
    named(broadwell(), "Broadwell", "bdw", 0x1616),
    named(cherryview(), "Cherryview", "chv", 0x22b0),
    named(skylake(), "Skylake", "skl", 0x1912),
    named(apollo_lake(), "Apollo Lake", "bxt", 0x5a84),
    named(skylake(), "Kaby Lake", "kbl", 0x5912),
    named(gemini_lake(), "Gemini Lake", "glk", 0x3184),
    named(skylake(), "Coffee Lake", "cfl", 0x3e92),  // With Whiskey and Comet Lake.
    named(ice_lake(), "Ice Lake", "icl", 0x8a52),
    named(jasper_lake(), "Jasper Lake", "jsl", 0x4e71),  // With Elkhart Lake.
};

}  // namespace

std::span<const Platform> platforms() { return kPlatforms; }

const Platform* find_platform(std::string_view short_name) {
  const Platform* found = std::ranges::find(kPlatforms, short_name, &Platform::short_name);
  return found == std::end(kPlatforms) ? nullptr : found;
}

}  // namespace cruller::hw
