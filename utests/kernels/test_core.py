"""The kernels that any driver must get right first. On Intel's driver they vouch for the simulator."""

import numpy as np
import pyopencl as cl
import pytest

ADD = "kernel void add(global const float* a, global const float* b, global float* c) {" \
      "  size_t i = get_global_id(0); c[i] = a[i] + b[i]; }"

REDUCE = """
kernel void reduce(global const int* values, global int* sums, local int* partial) {
  uint id = get_local_id(0);
  partial[id] = values[get_global_id(0)];
  for (uint step = get_local_size(0) / 2; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < step) partial[id] += partial[id + step];
  }
  if (id == 0) sums[get_group_id(0)] = partial[0];
}"""

TILED_PRODUCT = """
#define TILE 16
kernel void product(global const float* a, global const float* b, global float* c, int depth, int width) {
  local float left[TILE][TILE], right[TILE][TILE];
  int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int start = 0; start < depth; start += TILE) {
    left[y][x] = a[row * depth + start + x];
    right[y][x] = b[(start + y) * width + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE; ++k) sum += left[y][k] * right[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * width + column] = sum;
}"""

COLLATZ = """
kernel void collatz(global uint* values) {
  uint n = values[get_global_id(0)], steps = 0;
  while (n != 1) {
    if (++steps == 100) break;
    if (n % 2 == 0) { n /= 2; continue; }
    n = 3 * n + 1;
  }
  values[get_global_id(0)] = steps;
}"""

PRIVATE_TABLE = """
kernel void table(global uint* values) {
  uint table[300], id = get_global_id(0), seed = values[id], sum = 0;
  for (uint i = 0; i < 300; ++i) table[(i + seed) % 300] = i * id;
  for (uint i = 0; i < 300; i += 7) sum += table[i];
  values[id] = sum;
}"""


def collatz_steps(n):
    steps = 0
    while n != 1 and steps < 100:
        n, steps = (3 * n + 1 if n % 2 else n // 2), steps + 1
    return steps


@pytest.fixture(scope="module")
def add(gpu):
    return gpu.build(ADD).add


@pytest.mark.parametrize("count, group", [(1, 1), (35, 7), (4096, 256), (100_003, None)])
def test_vector_add(gpu, add, count, group):
    a, b = np.random.default_rng(count).standard_normal((2, count), np.float32)
    c = np.full(count + 64, -1, np.float32)
    gpu.launch(add, count, group, a, b, c)
    np.testing.assert_array_equal(c, np.concatenate([a + b, np.full(64, -1)]))


def test_reduction_in_local_memory(gpu):
    kernel = gpu.build(REDUCE).reduce
    for group in (2, 64, 256):
        values = np.random.default_rng(group).integers(-10**6, 10**6, 37 * group, np.int32)
        sums = np.zeros(37, np.int32)
        gpu.launch(kernel, values.size, group, values, sums, cl.LocalMemory(4 * group))
        np.testing.assert_array_equal(sums, values.reshape(37, group).sum(axis=1))


def test_tiled_matrix_product(gpu):
    random = np.random.default_rng(1)
    a = random.integers(-50, 50, (48, 80)).astype(np.float32)
    b = random.integers(-50, 50, (80, 64)).astype(np.float32)
    c = np.zeros((48, 64), np.float32)
    gpu.run(TILED_PRODUCT, (64, 48), (16, 16), a, b, c, np.int32(80), np.int32(64))
    np.testing.assert_array_equal(c, a @ b)


def test_divergent_loop(gpu):
    values = np.arange(1, 1001, dtype=np.uint32)
    gpu.run(COLLATZ, values.size, 40, values)
    assert values.tolist() == [collatz_steps(n) for n in range(1, 1001)]


def test_private_arrays_of_many_threads_stay_apart(gpu):
    seeds = np.random.default_rng(2).integers(0, 300, 8192, np.uint32)
    values = seeds.copy()
    gpu.run(PRIVATE_TABLE, values.size, 64, values)
    written_at = (np.arange(0, 300, 7) + 300 - seeds[:, None].astype(np.int64)) % 300
    np.testing.assert_array_equal(values, written_at.sum(axis=1) * np.arange(values.size))


def test_each_launch_sees_the_one_before(gpu, add):
    ones = np.ones(512, np.float32)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    older, newer = (cl.Buffer(gpu.context, flags, hostbuf=ones) for _ in range(2))
    for _ in range(20):
        add(gpu.queue, ones.shape, None, older, newer, older)
        older, newer = newer, older
    cl.enqueue_copy(gpu.queue, ones, newer)
    np.testing.assert_array_equal(ones, 17711)


def test_profiling_times_are_in_order(gpu, add):
    queue = cl.CommandQueue(gpu.context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    buffer = cl.Buffer(gpu.context, cl.mem_flags.READ_WRITE, 4 << 16)
    first, second = (add(queue, (1 << 16,), None, buffer, buffer, buffer) for _ in range(2))
    queue.finish()
    assert first.profile.start < first.profile.end
    assert second.profile.queued <= second.profile.submit <= second.profile.start < second.profile.end
