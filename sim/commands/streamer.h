// The render engine's command streamer.
#pragma once

#include <cstdint>

#include "sim/machine/context_state.h"
#include "sim/machine/machine.h"
#include "sim/memory/address_space.h"

namespace cruller::sim {

struct Batch {
  uint64_t address = 0;
  bool may_write_registers = true;  // False for a Gen7 batch that the command parser did not pass.
};

// In dwords, from a command's first.
unsigned command_length(uint32_t header);

// The bits of a command's first dword that name it, as in its layout's kHeader.
uint32_t command_opcode(uint32_t header);

// Runs a batch to its end. `launches` counts the process's kernel launches. Throws a Violation or a GpuHang.
void run_batch(const Machine& machine, ContextState& state, AddressSpace& memory, const Batch& batch,
               uint64_t& launches);

}  // namespace cruller::sim
