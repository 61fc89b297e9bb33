// What a GPGPU_WALKER needs of the state that it finds: threads, constants, local memory and scratch.
#pragma once

#include <cstdint>
#include <string_view>

#include "hw/commands.h"
#include "hw/state.h"
#include "sim/machine/context_state.h"
#include "sim/machine/machine.h"
#include "sim/memory/address_space.h"

namespace cruller::sim {

// Each of these throws a Violation.

uint32_t scratch_bytes_per_thread(const Machine& machine, const hw::Packed<hw::MediaVfeState>& vfe);
uint32_t local_memory_bytes(const Machine& machine, const hw::Packed<hw::InterfaceDescriptorData>& descriptor);

void check_vfe_state(const Machine& machine, const hw::Packed<hw::MediaVfeState>& vfe);

// The GPU address of state that a command loads, which must be aligned and inside its heap.
uint64_t checked_heap_address(const Heap& heap, std::string_view name, uint64_t offset, uint64_t size);

void check_curbe_load(const ContextState& state, uint64_t bytes);

hw::Packed<hw::InterfaceDescriptorData> checked_descriptor(const Machine& machine, const ContextState& state,
                                                           const hw::Packed<hw::GpgpuWalker>& walker);

void check_constants(uint64_t needed_bytes, uint64_t given_bytes);
void check_empty_walker(const Machine& machine);
void check_dispatch(const Machine& machine, const ContextState& state, const AddressSpace& memory,
                    const hw::Packed<hw::InterfaceDescriptorData>& descriptor, unsigned simd, unsigned threads);

}  // namespace cruller::sim
