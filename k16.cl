#define W 16
__attribute__((intel_reqd_sub_group_size(16))) kernel void k_buf8(global uint* a, global uint* b, read_only image2d_t s,
                                                                  write_only image2d_t t, int n) {
  uint g = get_group_id(0) * get_num_sub_groups() + get_sub_group_id(), i = get_global_id(0);
  for (int j = 0; j < n; j++)
    intel_sub_group_block_write8(b + (g * n + j) * 8 * W, 1 + intel_sub_group_block_read8(a + (g * n + j) * 8 * W));
}
__attribute__((intel_reqd_sub_group_size(16))) kernel void k_us8(global uint* a, global uint* b, read_only image2d_t s,
                                                                 write_only image2d_t t, int n) {
  uint g = get_group_id(0) * get_num_sub_groups() + get_sub_group_id(), i = get_global_id(0);
  for (int j = 0; j < n; j++)
    intel_sub_group_block_write_us8(
        (global ushort*)b + (g * n + j) * 8 * W,
        (ushort)1 + intel_sub_group_block_read_us8((global ushort*)a + (g * n + j) * 8 * W));
}
__attribute__((intel_reqd_sub_group_size(16))) kernel void k_uc8(global uint* a, global uint* b, read_only image2d_t s,
                                                                 write_only image2d_t t, int n) {
  uint g = get_group_id(0) * get_num_sub_groups() + get_sub_group_id(), i = get_global_id(0);
  for (int j = 0; j < n; j++)
    intel_sub_group_block_write_uc8((global uchar*)b + (g * n + j) * 8 * W,
                                    (uchar)1 + intel_sub_group_block_read_uc8((global uchar*)a + (g * n + j) * 8 * W));
}
__attribute__((intel_reqd_sub_group_size(16))) kernel void k_img8(global uint* a, global uint* b, read_only image2d_t s,
                                                                  write_only image2d_t t, int n) {
  uint g = get_group_id(0) * get_num_sub_groups() + get_sub_group_id(), i = get_global_id(0);
  for (int j = 0; j < n; j++)
    intel_sub_group_block_write8(t, (int2)(g * 4 * W, j * 8),
                                 1 + intel_sub_group_block_read8(s, (int2)(g * 4 * W, j * 8)));
}
__attribute__((intel_reqd_sub_group_size(16))) kernel void k_gemm(global uint* a, global uint* b, read_only image2d_t s,
                                                                  write_only image2d_t t, int n) {
  uint g = get_group_id(0) * get_num_sub_groups() + get_sub_group_id(), i = get_global_id(0);
  float8 r = 0;
  for (int j = 0; j < n; j++) {
    float8 x = as_float8(intel_sub_group_block_read8(s, (int2)(j * 32, g * 8))),
           y = as_float8(intel_sub_group_block_read8(a + j * 8 * W));
    r = mad(intel_sub_group_shuffle(x, 0), y.s0, r);
    r = mad(intel_sub_group_shuffle(x, 1), y.s1, r);
    r = mad(intel_sub_group_shuffle(x, 2), y.s2, r);
    r = mad(intel_sub_group_shuffle(x, 3), y.s3, r);
    r = mad(intel_sub_group_shuffle(x, 4), y.s4, r);
    r = mad(intel_sub_group_shuffle(x, 5), y.s5, r);
    r = mad(intel_sub_group_shuffle(x, 6), y.s6, r);
    r = mad(intel_sub_group_shuffle(x, 7), y.s7, r);
  }
  vstore8(r, i, (global float*)b);
}
__attribute__((intel_reqd_sub_group_size(16))) kernel void k_uniform(global uint* a, global uint* b,
                                                                     read_only image2d_t s, write_only image2d_t t,
                                                                     int n) {
  uint g = get_group_id(0) * get_num_sub_groups() + get_sub_group_id(), i = get_global_id(0);
  float4 x = vload4(i, (global float*)a), r = 0;
  for (int j = 0; j < n; j++) r = r * x + intel_sub_group_shuffle(x, j);
  vstore4(r, i, (global float*)b);
}
__attribute__((intel_reqd_sub_group_size(16))) kernel void k_varying(global uint* a, global uint* b,
                                                                     read_only image2d_t s, write_only image2d_t t,
                                                                     int n) {
  uint g = get_group_id(0) * get_num_sub_groups() + get_sub_group_id(), i = get_global_id(0);
  float4 x = vload4(i, (global float*)a);
  for (int j = 0; j < n; j++) x += intel_sub_group_shuffle(x, (i * j) % W);
  vstore4(x, i, (global float*)b);
}
__attribute__((intel_reqd_sub_group_size(16))) kernel void k_down(global uint* a, global uint* b, read_only image2d_t s,
                                                                  write_only image2d_t t, int n) {
  uint g = get_group_id(0) * get_num_sub_groups() + get_sub_group_id(), i = get_global_id(0);
  float4 x = vload4(i, (global float*)a), y = x * x;
  for (int j = 0; j < n; j++) x += intel_sub_group_shuffle_down(x, y, 3);
  vstore4(x, i, (global float*)b);
}
__attribute__((intel_reqd_sub_group_size(16))) kernel void k_xor(global uint* a, global uint* b, read_only image2d_t s,
                                                                 write_only image2d_t t, int n) {
  uint g = get_group_id(0) * get_num_sub_groups() + get_sub_group_id(), i = get_global_id(0);
  float x = as_float(a[i]);
  for (int j = 0; j < n; j++) {
    x += intel_sub_group_shuffle_xor(x, 1);
    x += intel_sub_group_shuffle_xor(x, 2);
    x += intel_sub_group_shuffle_xor(x, 4);
  }
  b[i] = as_uint(x);
}
__attribute__((intel_reqd_sub_group_size(16))) kernel void k_reduce(global uint* a, global uint* b,
                                                                    read_only image2d_t s, write_only image2d_t t,
                                                                    int n) {
  uint g = get_group_id(0) * get_num_sub_groups() + get_sub_group_id(), i = get_global_id(0);
  float x = as_float(a[i]);
  for (int j = 0; j < n; j++) x += sub_group_reduce_add(x);
  b[i] = as_uint(x);
}
__attribute__((intel_reqd_sub_group_size(16))) kernel void k_scan(global uint* a, global uint* b, read_only image2d_t s,
                                                                  write_only image2d_t t, int n) {
  uint g = get_group_id(0) * get_num_sub_groups() + get_sub_group_id(), i = get_global_id(0);
  float x = as_float(a[i]);
  for (int j = 0; j < n; j++) x += sub_group_scan_inclusive_add(x);
  b[i] = as_uint(x);
}
