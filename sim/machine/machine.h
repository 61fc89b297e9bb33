// The simulated GPU: which units it has, how it numbers its threads, and its clock.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "hw/devices.h"
#include "sim/machine/settings.h"

namespace cruller::sim {

inline constexpr int kPciRevision = 9;

struct Subslice {
  unsigned slice;
  unsigned index;
  uint16_t eu_mask;
  std::vector<uint32_t> thread_ids;
};

// The simulator tells generations apart by itself, so that a wrong property in the GPU table shows as a broken rule.
class Machine {
 public:
  explicit Machine(Settings chosen);
  Machine(const Machine&) = delete;

  bool is(std::string_view short_name) const { return platform.short_name == short_name; }
  bool is_gen7() const { return isa <= hw::Isa::Gen75; }
  bool has_llc() const { return !is("byt") && !is("chv") && !is("bxt") && !is("glk"); }
  uint64_t address_space_bytes() const;

  // The bounds of the kernel's topology masks.
  unsigned max_slices() const;
  unsigned max_subslices() const;

  std::span<const Subslice> subslices() const { return subslices_; }
  std::span<const std::span<const uint32_t>> thread_ids(unsigned thread_limit) const;
  unsigned eu_count() const;
  unsigned smallest_subslice_threads() const;

  uint32_t timestamp_hz() const;
  uint64_t timestamp() const;

  const Settings settings;
  const hw::Device& device;
  const hw::Platform& platform;
  const hw::Isa isa;

 private:
  std::vector<Subslice> subslices_;
  std::vector<std::span<const uint32_t>> thread_ids_;
  int64_t start_ns_;
};

}  // namespace cruller::sim
