// Turns a GPGPU_WALKER, and the state that it finds, into a launch for the execution units.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "hw/commands.h"
#include "sim/eu/launch.h"
#include "sim/machine/context_state.h"
#include "sim/machine/machine.h"
#include "sim/memory/address_space.h"

namespace cruller::sim {

struct Dispatch {
  eu::Launch launch;
  std::vector<std::byte> constants;  // The launch points into these.
};

// Empty if the walker has no groups. Throws a Violation.
std::optional<Dispatch> prepare_dispatch(const Machine& machine, const ContextState& state, AddressSpace& memory,
                                         const hw::Packed<hw::GpgpuWalker>& walker);

// Appends a line to the --stats file.
void write_stats(const std::string& path, const eu::Launch& launch, const eu::Counters& counters);

}  // namespace cruller::sim
