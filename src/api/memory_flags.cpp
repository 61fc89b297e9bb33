#include "src/api/memory_flags.h"

#include <CL/cl_ext.h>

#include <bit>
#include <cstring>

#include "src/api/call.h"

namespace cruller::api {
namespace {

constexpr cl_mem_flags kKernelAccess =
    CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY | CL_MEM_NO_ACCESS_INTEL;
constexpr cl_mem_flags kHostAccess = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
constexpr cl_mem_flags kHostPointer = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

}  // namespace

void check_memory_flags(cl_mem_flags flags) {
  const cl_mem_flags unknown =
      flags & ~(kKernelAccess | kHostAccess | kHostPointer | CL_MEM_ACCESS_FLAGS_UNRESTRICTED_INTEL);
  require(unknown == 0, CL_INVALID_VALUE, "{:#x} is not a memory flag", unknown);
  require(std::popcount(flags & kKernelAccess) <= 1, CL_INVALID_VALUE,
          "CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY and CL_MEM_READ_ONLY exclude each other");
  require(std::popcount(flags & kHostAccess) <= 1, CL_INVALID_VALUE, "the CL_MEM_HOST_ flags exclude each other");
  require(!(flags & CL_MEM_USE_HOST_PTR) || (flags & kHostPointer) == CL_MEM_USE_HOST_PTR, CL_INVALID_VALUE,
          "CL_MEM_USE_HOST_PTR excludes CL_MEM_ALLOC_HOST_PTR and CL_MEM_COPY_HOST_PTR");
}

void check_host_pointer(cl_mem_flags flags, const void* host_pointer) {
  const bool is_needed = (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)) != 0;
  require(host_pointer || !is_needed, CL_INVALID_HOST_PTR, "the flags call for a host pointer, and it is null");
  require(!host_pointer || is_needed, CL_INVALID_HOST_PTR,
          "a host pointer needs CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR");
}

cl_mem_flags inherit_memory_flags(const Memory& parent, cl_mem_flags flags) {
  check_memory_flags(flags);
  require(!(flags & kHostPointer), CL_INVALID_VALUE, "the _HOST_PTR flags are inherited, and may not be given");
  const cl_mem_flags inherited = parent.flags();
  if (inherited & CL_MEM_ACCESS_FLAGS_UNRESTRICTED_INTEL) return flags | (inherited & kHostPointer);
  const cl_mem_flags kernel_limit = inherited & kKernelAccess & ~cl_mem_flags{CL_MEM_READ_WRITE};
  require(!kernel_limit || !(flags & kKernelAccess & ~kernel_limit), CL_INVALID_VALUE,
          "the flags give kernels more access than the parent object does");
  const cl_mem_flags host_limit = inherited & kHostAccess;
  require(!host_limit || !(flags & kHostAccess & ~(host_limit | CL_MEM_HOST_NO_ACCESS)), CL_INVALID_VALUE,
          "the flags give the host more access than the parent object does");
  if (!(flags & kKernelAccess)) flags |= inherited & kKernelAccess;
  if (!(flags & kHostAccess)) flags |= host_limit;
  return flags | (inherited & kHostPointer);
}

void check_host_may_read(const Memory& memory) {
  require(!(memory.flags() & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS)), CL_INVALID_OPERATION,
          "the object's flags forbid the host to read it");
}

void check_host_may_write(const Memory& memory) {
  require(!(memory.flags() & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS)), CL_INVALID_OPERATION,
          "the object's flags forbid the host to write it");
}

void check_map_flags(cl_map_flags flags) {
  require(flags == CL_MAP_WRITE_INVALIDATE_REGION || !(flags & ~cl_map_flags{CL_MAP_READ | CL_MAP_WRITE}),
          CL_INVALID_VALUE, "{:#x} is not a valid set of map flags", flags);
}

void check_host_may_map(const Memory& memory, cl_map_flags flags) {
  check_map_flags(flags);
  if (flags & CL_MAP_READ) check_host_may_read(memory);
  if (flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION)) check_host_may_write(memory);
}

void check_migration_flags(cl_mem_migration_flags flags) {
  constexpr cl_mem_migration_flags kKnown = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
  require(!(flags & ~kKnown), CL_INVALID_VALUE, "{:#x} is not a valid set of migration flags", flags);
}

void check_range(const Memory& buffer, size_t offset, size_t size) {
  require(offset <= buffer.size() && size <= buffer.size() - offset, CL_INVALID_VALUE,
          "offset {} + size {} exceeds the buffer's {} bytes", offset, size, buffer.size());
}

Pattern checked_pattern(const void* pattern, size_t pattern_size, size_t offset, size_t size) {
  Pattern copy{.size = pattern_size};
  require(pattern, CL_INVALID_VALUE, "the pattern is null");
  require(std::has_single_bit(pattern_size) && pattern_size <= copy.storage.size(), CL_INVALID_VALUE,
          "the pattern's size {} is not a power of two up to {}", pattern_size, copy.storage.size());
  require(offset % pattern_size == 0 && size % pattern_size == 0, CL_INVALID_VALUE,
          "the start {} and the size {} must be multiples of the pattern's {} bytes", offset, size, pattern_size);
  std::memcpy(copy.storage.data(), pattern, pattern_size);
  return copy;
}

}  // namespace cruller::api
