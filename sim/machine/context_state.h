// What a hardware context remembers from one batch to the next.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "hw/commands.h"

namespace cruller::sim {

struct Heap {
  std::optional<uint64_t> base;
  uint64_t size_bytes = 0;
};

struct ContextState {
  hw::PipelineSelect::Pipeline pipeline = hw::PipelineSelect::ThreeD;
  bool color_state_valid = false;
  bool predicate = false;

  Heap general;
  Heap surface;
  Heap dynamic;
  Heap indirect;
  Heap instruction;

  std::optional<hw::Packed<hw::MediaVfeState>> vfe;
  // Both are copied into the URB when they are loaded.
  std::vector<std::byte> descriptors;
  std::vector<std::byte> curbe;

  std::unordered_map<uint32_t, uint32_t> registers;

  // Zero for a register that was never written.
  template <typename Register>
  hw::Packed<Register> read(hw::Isa isa) const {
    const auto found = registers.find(Register::kOffset);
    const uint32_t value = found != registers.end() ? found->second : 0;
    return hw::Packed<Register>::read(isa, &value);
  }
};

}  // namespace cruller::sim
