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

enum Scan { REDUCE, INCLUSIVE, EXCLUSIVE };

// Each sub-group leaves its total in `scratch`, and then combines those that it needs in a second reduction.
#define SCAN(OPERATION, CODE, T, COMBINE, IDENTITY)                                            \
  T scan_##OPERATION##_##CODE(T value, enum Scan kind, local T* scratch) {                     \
    scratch[get_sub_group_id()] = sub_group_reduce_##OPERATION(value);                         \
    barrier(CLK_LOCAL_MEM_FENCE);                                                              \
    const uint count = kind == REDUCE ? get_num_sub_groups() : get_sub_group_id();             \
    T total = IDENTITY;                                                                        \
    for (uint first = 0; first < count; first += get_sub_group_size()) {                       \
      const uint slot = first + get_sub_group_local_id();                                      \
      total = COMBINE(total, slot < count ? scratch[slot] : IDENTITY);                         \
    }                                                                                          \
    total = sub_group_reduce_##OPERATION(total);                                               \
    barrier(CLK_LOCAL_MEM_FENCE);                                                              \
    if (kind == REDUCE) return total;                                                          \
    if (kind == INCLUSIVE) return COMBINE(total, sub_group_scan_inclusive_##OPERATION(value)); \
    return COMBINE(total, sub_group_scan_exclusive_##OPERATION(value));                        \
  }

#define ADD(a, b) ((a) + (b))
#define SCANS(CODE, T, LEAST, GREATEST) \
  SCAN(add, CODE, T, ADD, 0)            \
  SCAN(min, CODE, T, min, GREATEST)     \
  SCAN(max, CODE, T, max, LEAST)

SCANS(i, int, INT_MIN, INT_MAX)
SCANS(j, uint, 0, UINT_MAX)
SCANS(l, long, LONG_MIN, LONG_MAX)
SCANS(m, ulong, 0, ULONG_MAX)
SCANS(f, float, -INFINITY, INFINITY)
SCANS(d, double, -INFINITY, INFINITY)
