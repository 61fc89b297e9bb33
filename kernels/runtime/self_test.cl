// The first-use check: one kernel that passes a value through each kind of unit. src/runtime/self_test.cpp has the
// same sum for the CPU.

#define GROUP_SIZE 64

__attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
kernel void self_test(global uint* values, global uint* total, uint factor) {
  const uint id = get_global_id(0), lane = get_local_id(0);
  uint value = values[id];
  for (uint round = 0; round < lane % 4; ++round) value = value * factor + (value >> 7);
  value += value / (lane + 1);
  value ^= (uint)((float)(value & 0x3ff) * (float)lane + 5.0f);

  volatile uint in_scratch[GROUP_SIZE];
  in_scratch[lane] = value;
  local uint shared[GROUP_SIZE];
  shared[lane] = in_scratch[lane];
  barrier(CLK_LOCAL_MEM_FENCE);

  values[id] = shared[GROUP_SIZE - 1 - lane];
  atomic_add(total, value);
}
