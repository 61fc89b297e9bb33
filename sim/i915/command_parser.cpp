// The kernel's check of Gen7 render batches: i915_cmd_parser.c, version 10.
//
// A malformed batch is refused. One that asks for too much runs all the same, but unprivileged, and the hardware
// then drops its register writes with no error.
#include <algorithm>

#include "hw/commands.h"
#include "hw/registers.h"
#include "sim/i915/handlers.h"

namespace cruller::sim::i915 {
namespace {

using namespace hw;

struct AllowedRegisters {
  uint32_t first;
  uint32_t dwords;
  bool haswell_only = false;
  uint32_t writable_bits = ~0U;
};

constexpr AllowedRegisters kAllowed[] = {
    {0x2290, 2},   // GPGPU_THREADS_DISPATCHED
    {0x2300, 24},  // The pipeline statistics, and the timestamp.
    {kPredicateSource0Register, 4},
    {0x2420, 1},  // This and the next: 3DPRIMITIVE's parameters.
    {0x2430, 5},
    {kDispatchDimensionRegisters, 3},
    {0x5200, 8},  // This and the next two: stream output.
    {0x5240, 8},
    {0x5280, 4},
    {L3SuperQueueControl1::kOffset, 1},
    {L3Control2::kOffset, 1},
    {L3Control3::kOffset, 1},
    {kGeneralPurposeRegisters, 32, true},
    {Scratch1::kOffset, 1, true, 1U << 27},
    {RowChicken3::kOffset, 1, true, 1U << 22 | 1U << 6},
};

bool is_allowed(const Machine& machine, uint32_t offset, uint32_t written_bits) {
  return std::ranges::any_of(kAllowed, [&](const AllowedRegisters& allowed) {
    return offset - allowed.first < allowed.dwords * 4 && (!allowed.haswell_only || machine.is("hsw")) &&
           (written_bits & ~allowed.writable_bits) == 0;
  });
}

// Commands that reach the global GTT fail here too, but the command streamer stops those whatever happens.
bool is_allowed(const Machine& machine, std::span<const uint32_t> command) {
  switch (command_opcode(command[0])) {
    case MiLoadRegisterImm::kHeader:
      for (size_t i = 1; i + 1 < command.size(); i += 2) {
        if (!is_allowed(machine, command[i], command[i + 1])) return false;
      }
      return true;
    case MiLoadRegisterMem::kHeader: return is_allowed(machine, command[1], ~0U);
    case MiStoreRegisterMem::kHeader: return is_allowed(machine, command[1], 0);
    case MiBatchBufferStart::kHeader: return false;
    case PipeControl::kHeader:
      return command.size() < PipeControl::kDwords[machine.isa] ||
             Packed<PipeControl>::read(machine.isa, command.data()).get(PipeControl::kNotifyEnable) == 0;
    default: return true;
  }
}

}  // namespace

bool passes_command_parser(const Machine& machine, std::span<const uint32_t> batch) {
  if (!machine.settings.has(Feature::CommandParser)) return false;
  while (true) {
    require(!batch.empty(), EINVAL, "the batch does not end within its length");
    if (batch[0] == MiBatchBufferEnd::kHeader) return true;
    const unsigned length = command_length(batch[0]);
    require(length <= batch.size(), EINVAL, "a command runs past the batch's length");
    if (!is_allowed(machine, batch.first(length))) return false;
    batch = batch.subspan(length);
  }
}

}  // namespace cruller::sim::i915
