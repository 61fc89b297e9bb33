// What each family of GPUs can do. Code asks for a property, never for a generation.
#pragma once

#include <cstdint>
#include <string_view>

namespace cruller::hw {

inline constexpr unsigned kRegisterBytes = 32;
inline constexpr unsigned kRegisterCount = 128;

// Selects bit layouts, and nothing else.
enum class Isa : uint8_t { Gen7, Gen75, Gen8, Gen9, Gen11 };

struct Platform {
  std::string_view name;        // "Skylake"
  std::string_view short_name;  // "skl", as typed after --gpu
  Isa isa;
  bool has_int64;
  bool has_fp64;
  bool has_fp16;
  bool has_dword_multiply;  // `mul` takes two 32-bit sources.
  bool has_split_send;
  bool has_llc;                // The GPU shares the CPU's last-level cache.
  uint32_t barrier_id_mask;    // The bits of r0.2 that a barrier message repeats.
  uint16_t max_group_threads;  // Hardware threads in one work-group, on every part of the family.
};

}  // namespace cruller::hw
