// The checks that buffers, images and SVM share: of flags, ranges and patterns.
#pragma once

#include <vector>

#include "src/runtime/memory.h"
#include "src/runtime/region.h"

namespace cruller::api {

// Rejects unknown and contradictory flags.
void check_memory_flags(cl_mem_flags flags);

// A pointer must be given exactly when the flags call for one.
void check_host_pointer(cl_mem_flags flags, const void* host_pointer);

// Checks the flags of a sub-buffer, or of an image made from another object, and adds those that it inherits.
cl_mem_flags inherit_memory_flags(const runtime::Memory& parent, cl_mem_flags flags);

// Enforce CL_MEM_HOST_READ_ONLY and its kin.
void check_host_may_read(const runtime::Memory& memory);
void check_host_may_write(const runtime::Memory& memory);
void check_map_flags(cl_map_flags flags);
void check_host_may_map(const runtime::Memory& memory, cl_map_flags flags);  // Includes check_map_flags.

void check_migration_flags(cl_mem_migration_flags flags);
void check_range(const runtime::Memory& buffer, size_t offset, size_t size);
// `offset` and `size` are multiples of the pattern's size, which is a power of two up to 128.
runtime::Pattern checked_pattern(const void* pattern, size_t pattern_size, size_t offset, size_t size);

inline bool map_writes(cl_map_flags flags) { return flags != CL_MAP_READ; }
inline bool map_reads(cl_map_flags flags) { return flags != CL_MAP_WRITE_INVALIDATE_REGION; }

}  // namespace cruller::api
