// Asynchronous copies and collectives. backend/middle/builtins/memory.cpp calls these by name.
#include "common.h"

HELPER uint group_size(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }

// Local memory is small, so a count fits in 32 bits. Elements have their natural alignment.
#define COPIES(BYTES, T)                                                                               \
  void gather_##BYTES(local T* to, const global T* from, size_t count, size_t stride) {                \
    for (uint i = get_local_linear_id(); i < (uint)count; i += group_size()) to[i] = from[i * stride]; \
  }                                                                                                    \
  void scatter_##BYTES(global T* to, const local T* from, size_t count, size_t stride) {               \
    for (uint i = get_local_linear_id(); i < (uint)count; i += group_size()) to[i * stride] = from[i]; \
  }

COPIES(1, uchar)
COPIES(2, ushort)
COPIES(4, uint)
COPIES(8, uint2)
COPIES(16, uint4)
COPIES(32, uint8)
COPIES(64, uint16)
COPIES(128, ulong16)

void wait(void) { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }

ulong broadcast(ulong value, uint x, uint y, uint z, local ulong* scratch) {
  if (get_local_id(0) == x && get_local_id(1) == y && get_local_id(2) == z) *scratch = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  value = *scratch;
  barrier(CLK_LOCAL_MEM_FENCE);
  return value;
}

#define SLOTS 128
enum Scan { REDUCE, INCLUSIVE, EXCLUSIVE };

// Hillis and Steele's scan, over SLOTS work-items at a time.
#define SCAN(NAME, T, COMBINE, IDENTITY)                                                                \
  T scan_##NAME(T value, enum Scan kind, local T* scratch) {                                            \
    T total = IDENTITY;                                                                                 \
    T result = IDENTITY;                                                                                \
    for (uint first = 0; first < group_size(); first += SLOTS) {                                        \
      const uint count = min(group_size() - first, (uint)SLOTS);                                        \
      const uint slot = get_local_linear_id() - first;                                                  \
      for (uint distance = 1;; distance *= 2) {                                                         \
        if (slot < count) scratch[slot] = value;                                                        \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                   \
        if (distance >= count) break;                                                                   \
        if (slot < count && slot >= distance) value = COMBINE(scratch[slot - distance], value);         \
        barrier(CLK_LOCAL_MEM_FENCE);                                                                   \
      }                                                                                                 \
      if (slot < count && kind == INCLUSIVE) result = COMBINE(total, value);                            \
      if (slot < count && kind == EXCLUSIVE) result = slot ? COMBINE(total, scratch[slot - 1]) : total; \
      total = COMBINE(total, scratch[count - 1]);                                                       \
      barrier(CLK_LOCAL_MEM_FENCE);                                                                     \
    }                                                                                                   \
    return kind == REDUCE ? total : result;                                                             \
  }

#define ADD(a, b) ((a) + (b))
#define SCANS(CODE, T, LEAST, GREATEST) \
  SCAN(add_##CODE, T, ADD, 0)           \
  SCAN(min_##CODE, T, min, GREATEST)    \
  SCAN(max_##CODE, T, max, LEAST)

SCANS(i, int, INT_MIN, INT_MAX)
SCANS(j, uint, 0, UINT_MAX)
SCANS(l, long, LONG_MIN, LONG_MAX)
SCANS(m, ulong, 0, ULONG_MAX)
SCANS(f, float, -INFINITY, INFINITY)
SCANS(d, double, -INFINITY, INFINITY)
