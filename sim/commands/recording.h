// Keeps what a driver submitted, for CRULLER_SIM_RECORD: each distinct kernel and command, under the GPU's name.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "sim/eu/launch.h"
#include "sim/machine/machine.h"

namespace cruller::sim {

void record_kernel(const Machine& machine, const eu::Launch& launch);

// Commands that start with the same three dwords count as one.
void record_command(const Machine& machine, std::span<const uint32_t> words, std::string_view description);

// One appending write, so that processes can share the file. Stops the run if it fails.
void append_to_file(const std::string& path, std::string_view bytes);

}  // namespace cruller::sim
