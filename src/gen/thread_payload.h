// The registers that a work-group's threads start with, as they lie in memory (see abi/kernel.h).
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace cruller::gen {

struct GroupShape {
  std::array<uint32_t, 3> size{};
  uint32_t simd_width = 0;
  uint32_t local_id_dimensions = 0;
  // Where the size allows, each eight lanes are two work-items wide and four high, since a cache line of a Y tile is
  // four rows high. Otherwise they follow the rows.
  bool prefers_blocks = false;

  uint32_t items() const { return size[0] * size[1] * size[2]; }
  uint32_t threads() const { return (items() + simd_width - 1) / simd_width; }
  bool operator==(const GroupShape&) const = default;
};

// In memory the shared registers come first, then each thread's own: its local ids, and a copy of those constants
// that are not shared. A thread receives its own first.
struct PayloadLayout {
  PayloadLayout(const GroupShape& shape, size_t constant_bytes, bool can_share);

  uint32_t id_registers;
  uint32_t shared_registers;
  uint32_t thread_registers;
  uint32_t bytes;
};

// Remembers the local ids of the last shape, since launches repeat.
class PayloadWriter {
 public:
  // `constants` is a whole number of registers.
  void write(std::byte* target, const PayloadLayout& layout, const GroupShape& shape,
             std::span<const std::byte> constants);

 private:
  void compute_local_ids(const GroupShape& shape);

  GroupShape shape_;
  std::vector<uint16_t> local_ids_;
};

}  // namespace cruller::gen
