// The 64-bit form of an instruction, in which groups of fields are replaced by indices into the hardware's tables.
#pragma once

#include <cstdint>
#include <optional>

#include "backend/isa/layout.h"

namespace cruller::isa {

std::optional<uint64_t> compact(hw::Isa isa, const layout::Word& word, bool is_ternary);

// The result has layout::kCompacted clear.
layout::Word expand(hw::Isa isa, uint64_t compacted, bool is_ternary);

}  // namespace cruller::isa
