// What each family of GPUs can do. Code asks for a property, never for a generation.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace cruller::hw {

inline constexpr unsigned kRegisterBytes = 32;
inline constexpr unsigned kRegisterCount = 128;

// Selects bit layouts, and nothing else.
enum class Isa : uint8_t { Gen7, Gen75, Gen8, Gen9, Gen11 };

// Errata that change the code or the commands. Each has a rule in the simulator, which cites its source.
enum Erratum : uint32_t {
  kNullCompareNeedsSwitch = 1 << 0,  // A `cmp` to null must be {Switch}.
  kSplitWideCompare = 1 << 1,        // A SIMD16 `cmp` may not write a register.
  kNoConstantCacheDwordReads = 1 << 2,
  kLocalMemoryIndexInState = 1 << 3,  // Copy r0.0[27:24] to sr0.1[11:8] before using local memory.
  kNarrowBitFieldInsert = 1 << 4,     // bfi1 and bfi2 run at SIMD8 only.
  kNoOverlappingSendToR127 = 1 << 5,
  kClearColorStateBeforeSelect = 1 << 6,  // Invalidate 3DSTATE_CC_STATE_POINTERS before selecting GPGPU.
  kReadFlagsBeforeEnd = 1 << 7,           // Read every written flag register before the thread ends.
  kNoStatelessByteScatter = 1 << 8,       // With 32-bit addresses.
  kStallBeforePostSync = 1 << 9,
  kBarrierModeAfterSelect = 1 << 10,
  kDoubleRegionsCountFloats = 1 << 11,    // With :df, the execution size and regions are in 32-bit units.
  kNoSecondQuarterAccumulator = 1 << 12,  // `mach` in lanes 8-15 would use acc1, which holds no integers.
};

// The default values are Skylake's.
struct Platform {
  std::string_view name;        // "Skylake"
  std::string_view short_name;  // "skl", as typed after --gpu
  Isa isa = Isa::Gen9;
  uint16_t default_pci_id = 0;  // The device that `short_name` stands for.

  // Instructions.
  bool has_int64 = true;
  bool has_fp64 = true;  // Gen7's, which lacks the division macros and 64-bit immediates, is not counted.
  bool has_fp16 = true;
  bool has_dword_multiply = true;  // `mul` takes two 32-bit sources.
  // With a 64-bit type or a dword multiply, operands keep one stride and offset, and are direct and general.
  bool restricts_64_bit_regions = false;
  bool has_goto = true;
  bool goto_takes_true_lanes = false;  // Otherwise a forward `goto` parks the lanes whose predicate is false.
  bool has_wide_regions = true;        // A source may span fewer registers than its destination.
  bool has_logic_negate = true;        // Negating the source of a logic instruction inverts its bits.
  bool has_byte_second_source = true;
  bool has_denormal_control = true;
  bool has_fused_mad = true;  // Without it, `mad` may round its product, and `math` is less accurate.
  bool has_align16 = true;    // Without it, three-source instructions are Align1.
  bool has_simd16_three_source = true;
  bool has_rotate = false;

  // Messages.
  bool has_split_send = true;
  bool has_a64_messages = true;
  bool has_simd16_a64_messages = true;
  bool has_data_port1 = true;  // Without it, untyped messages use data port 0 and typed ones the render cache.
  bool has_lod_zero_sampling = true;
  bool has_separate_local_memory = false;  // Outside L3, with a fence of its own.
  uint32_t barrier_id_mask = 0x8f000000;   // The bits of r0.2 that a barrier message repeats.

  // Memory and submission.
  bool has_llc = true;  // The GPU shares the CPU's last-level cache.
  bool has_private_address_space = true;
  bool has_command_parser = false;
  uint16_t l3_bank_kib = 192;
  uint32_t timestamp_hz = 12'000'000;

  // Dispatch.
  uint16_t max_group_threads = 42;         // Hardware threads in one work-group, on every part of the family.
  uint32_t min_local_memory_bytes = 1024;  // Sizes are powers of two from here.
  bool has_linear_scratch_sizes = false;   // Multiples of the minimum, not powers of two.
  uint32_t min_scratch_bytes = 1024;       // For each thread.
  uint32_t max_scratch_bytes = 2 << 20;
  // Scratch is indexed by hardware thread id, and ids have gaps. Zero means as many as the device has.
  // Source: Mesa 24.3, init_max_scratch_ids() in intel_device_info.c.
  uint16_t scratch_ids_per_subslice = 56;
  uint8_t scratch_subslices_per_slice = 4;

  uint32_t errata =
      kNoOverlappingSendToR127 | kClearColorStateBeforeSelect | kReadFlagsBeforeEnd | kStallBeforePostSync;

  // Too small for what kernels need, so they divide the scratch space among themselves, by thread id.
  constexpr bool has_small_scratch_slots() const { return has_linear_scratch_sizes; }
  constexpr bool has(Erratum erratum) const { return (errata & erratum) != 0; }
};

// Every family, oldest first. The table is in platform.cpp; hw/devices.h has the devices.
std::span<const Platform> platforms();

// Null if no family has this short name.
const Platform* find_platform(std::string_view short_name);

}  // namespace cruller::hw
