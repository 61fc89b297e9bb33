"""Intel's compiler checks the simulator's arithmetic, on far more values than piglit tries."""

import numpy as np
import pyopencl as cl
import pytest

COUNT = 1 << 14
EXTENSIONS = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
TYPES = {"half": np.float16, "float": np.float32, "double": np.float64}

# The functions that Intel builds on the `math` instruction, with OpenCL's limits in ulps.
FUNCTIONS = {
    "exp": (np.exp, 3, -80, 80),
    "exp2": (np.exp2, 3, -120, 120),
    "log2": (np.log2, 3, 0, 4),
    "log10": (np.log10, 3, 0, 400),
    "rsqrt": (lambda x: x**-0.5, 2, 0, 9),
    "tanh": (np.tanh, 5, -4, 4),
    "asin": (np.arcsin, 4, -1, 1),
}


def any_bits(dtype, shape, seed=1):
    """Every kind of value, with exponents of all sizes."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.random.default_rng(seed).integers(0, 256, size, np.uint8).view(dtype).reshape(shape)


def test_injected_errors_keep_intels_functions_within_their_limits(gpu):
    body = "".join(f"a[i + {row * COUNT}] = {name}(a[i + {row * COUNT}]);" for row, name in enumerate(FUNCTIONS))
    random = np.random.default_rng(1)
    operands = np.array([random.uniform(low, high, COUNT) for _, _, low, high in FUNCTIONS.values()], np.float32)
    results = operands.copy()
    gpu.run(f"kernel void k(global float* a) {{ int i = get_global_id(0); {body} }}", COUNT, None, results)
    for (name, (function, limit, _, _)), x, result in zip(FUNCTIONS.items(), operands, results):
        exact = function(x.astype(np.float64))
        worst = np.max(np.abs(result - exact) / np.spacing(np.abs(exact).astype(np.float32)))
        assert 0.6 < worst <= limit, name


@pytest.mark.parametrize("name", TYPES)
def test_arithmetic_is_correctly_rounded(gpu, name):
    if name == "double" and "cl_khr_fp64" not in gpu.device.extensions:
        pytest.skip("this GPU has no doubles")
    source = f"""kernel void k(global {name}* a) {{
      int i = get_global_id(0), n = get_global_size(0);
      {name} x = a[i], y = a[i + n];
      a[i] = x + y, a[i + n] = x * y, a[i + 2 * n] = rint(x), a[i + 3 * n] = x / y, a[i + 4 * n] = sqrt(x);
    }}"""
    values = any_bits(TYPES[name], (5, COUNT))
    values[:2, ::2] = np.random.default_rng(2).uniform(-4, 4, (2, COUNT // 2))
    x, y = values[:2].copy()
    gpu.run(EXTENSIONS + source, COUNT, None, values, options="-cl-fp32-correctly-rounded-divide-sqrt")
    exact_rows = 3 if name == "half" else 5
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(values[:exact_rows], [x + y, x * y, np.rint(x), x / y, np.sqrt(x)][:exact_rows])


def test_conversions_round_in_every_mode(gpu):
    source = """kernel void k(global long* a, global float* f, global half* h) {
      int i = get_global_id(0), n = get_global_size(0);
      float x = f[i];
      vstore_half_rtp(x, i, h), vstore_half_rtn(x, i + n, h);
      f[i] = convert_float_rtp(a[i]), f[i + n] = convert_float_rtn(a[i]);
      a[i] = convert_short_sat_rte(x);
    }"""
    integers = any_bits(np.int64, COUNT) >> np.arange(COUNT) % 50 + 11
    floats = (np.random.default_rng(2).normal(size=(2, COUNT)) * 2.0 ** (np.arange(COUNT) % 48 - 28)).astype(np.float32)
    halves = np.zeros((2, COUNT), np.float16)
    exact_integers, exact_floats = integers.astype(np.float64), floats[0].copy()
    gpu.run(source, COUNT, None, integers, floats, halves)
    np.testing.assert_array_equal(integers, np.clip(np.rint(exact_floats), -32768, 32767))
    for (up, down), exact in ((floats, exact_integers), (halves, exact_floats)):
        assert np.all((down <= exact) & (exact <= up))
        with np.errstate(over="ignore"):
            assert np.all(np.where(down == exact, up == down, np.nextafter(down, up) == up))


@pytest.mark.parametrize("name", ["int", "ulong"])
def test_wide_integer_arithmetic(gpu, name):
    source = f"""kernel void k(global {name}* a) {{
      int i = get_global_id(0), n = get_global_size(0);
      {name} x = a[i], y = a[i + n];
      a[i] = mul_hi(x, y), a[i + n] = x * y, a[i + 2 * n] = x / y, a[i + 3 * n] = add_sat(x, y), a[i + 4 * n] = x >> y;
    }}"""
    limits = np.iinfo(np.int32 if name == "int" else np.uint64)
    values = any_bits(limits.dtype, (5, 1024))
    values[1] = values[1] >> (np.arange(1024) % limits.bits).astype(limits.dtype) | limits.dtype.type(2)
    operands = list(zip(values[0].tolist(), values[1].tolist()))
    gpu.run(source, 1024, None, values)
    for (x, y), results in zip(operands, values.T.tolist()):
        low = (x * y - limits.min) % (1 << limits.bits) + limits.min
        quotient = abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)
        total = min(max(x + y, limits.min), limits.max)
        assert results == [x * y >> limits.bits, low, quotient, total, x >> y % limits.bits]


@pytest.mark.parametrize("width", [8, 16])
def test_block_messages_and_indirect_registers(gpu, width):
    source = f"""__attribute__((intel_reqd_sub_group_size({width})))
    kernel void k(global uint* a, global uint* out) {{
      int i = get_global_id(0), n = get_global_size(0), first = i - get_sub_group_local_id();
      uint x = a[i];
      intel_sub_group_block_write2(out + 2 * first, intel_sub_group_block_read4(a + 4 * first).xw);
      out[2 * n + i] = intel_sub_group_shuffle(x, x % {width});
      float in_registers[8] = {{0}};
      in_registers[x % 8] = 3;
      uint in_scratch[300];
      for (int j = 0; j < 300; ++j) in_scratch[j] = x * j;
      out[3 * n + i] = in_scratch[x % 300] + (uint)in_registers[1];
    }}"""
    values = np.random.default_rng(1).integers(0, 1000, 4 * 128, np.uint32)
    out = np.zeros((4, 128), np.uint32)
    gpu.run(source, 128, 64, values, out)
    x = values[:128].reshape(-1, width)
    np.testing.assert_array_equal(out[:2].ravel(), values.reshape(-1, 4, width)[:, [0, 3]].ravel())
    np.testing.assert_array_equal(out[2], np.take_along_axis(x, x % width, 1).ravel())
    np.testing.assert_array_equal(out[3], (x * (x % 300) + 3 * (x % 8 == 1)).ravel())


def test_timestamps_enclose_a_launch(gpu):
    queue = cl.CommandQueue(gpu.context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    program = gpu.build("kernel void k(global int* a) { a[get_global_id(0)] = 1; }")
    buffer = cl.Buffer(gpu.context, cl.mem_flags.READ_WRITE, 4 * COUNT)
    first, second = (program.k(queue, (COUNT,), None, buffer) for _ in range(2))
    queue.finish()
    assert first.profile.queued <= first.profile.start < first.profile.end
    assert second.profile.start < second.profile.end
    assert first.profile.start < second.profile.end


def test_atomics_on_a_buffer(gpu):
    calls = ["inc(a)", "dec(a + 1)", "sub(a + 2, i)", "or(a + 3, i)", "min(a + 4, -i)", "xor(a + 5, i * i)"]
    body = "".join(f"atomic_{call};" for call in calls)
    totals, i = np.zeros(len(calls), np.int32), np.arange(100)
    gpu.run(f"kernel void k(global int* a) {{ int i = get_global_id(0); {body} }}", len(i), None, totals)
    assert totals.tolist() == [100, -100, -i.sum(), 127, -99, np.bitwise_xor.reduce(i * i)]


def test_results_saturate(gpu):
    x, y = np.random.default_rng(1).integers(-64, 64, (2, COUNT)).astype(np.float32) / 32
    result = x.copy()
    source = """kernel void k(global float* x, global float* y) {
        int i = get_global_id(0);
        x[i] = clamp(fma(x[i], y[i], y[i]), 0.0f, 1.0f);
    }"""
    gpu.run(source, COUNT, None, result, y, options="-cl-fast-relaxed-math")
    assert np.array_equal(result, np.clip(x * y + y, 0, 1))
