// The rules of cl_mem_flags and cl_map_flags, which buffers and images share.
#pragma once

#include <vector>

#include "src/runtime/memory.h"

namespace cruller::api {

// Rejects unknown and contradictory flags.
void check_memory_flags(cl_mem_flags flags);

// A pointer must be given exactly when the flags call for one.
void check_host_pointer(cl_mem_flags flags, const void* host_pointer);

// Checks the flags of a sub-buffer, or of an image made from another object, and adds those that it inherits.
cl_mem_flags inherit_memory_flags(const runtime::Memory& parent, cl_mem_flags flags);

// The list to report as CL_MEM_PROPERTIES.
std::vector<cl_mem_properties> checked_memory_properties(const cl_mem_properties* properties);

// Enforce CL_MEM_HOST_READ_ONLY and its kin.
void check_host_may_read(const runtime::Memory& memory);
void check_host_may_write(const runtime::Memory& memory);
void check_map_flags(cl_map_flags flags);
void check_host_may_map(const runtime::Memory& memory, cl_map_flags flags);  // Includes check_map_flags.

inline bool map_writes(cl_map_flags flags) { return flags != CL_MAP_READ; }
inline bool map_reads(cl_map_flags flags) { return flags != CL_MAP_WRITE_INVALIDATE_REGION; }

}  // namespace cruller::api
