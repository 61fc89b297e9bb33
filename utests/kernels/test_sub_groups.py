"""Sub-groups at each width, with a last one that is not full."""

import numpy as np
import pyopencl as cl
import pytest
from support.device_info import sub_group_sizes
from support.elementwise import PRAGMAS, TYPES, assert_same

SHAPE = (15, 5)
SIZE = SHAPE[0] * SHAPE[1]


def check(gpu, width, kind, x, expected):
    """`expected` maps a call to a function of one sub-group's values and their lanes."""
    if width not in sub_group_sizes(gpu.device):
        pytest.skip("the GPU lacks this width")
    stores = "".join(f"out[i + {row * SIZE}] = {call};" for row, call in enumerate(expected))
    source = f"""{PRAGMAS}__attribute__((intel_reqd_sub_group_size({width})))
    kernel void k(global {kind}* in, global {kind}* out) {{
      size_t i = get_local_linear_id();
      uint lane = get_sub_group_local_id(), size = get_sub_group_size();
      {kind} x = in[i];
      {stores}
    }}"""
    out = np.zeros((len(expected), SIZE), x.dtype)
    gpu.run(source, SHAPE, SHAPE, x, out, options="-cl-std=CL3.0")
    groups = np.split(x, range(width, SIZE, width))
    for got, (call, function) in zip(out, expected.items()):
        wanted = [np.broadcast_to(function(values, np.arange(len(values))), len(values)) for values in groups]
        np.testing.assert_array_equal(got, np.concatenate(wanted).astype(x.dtype), call)


@pytest.mark.parametrize("width", [8, 16, 32])
@pytest.mark.parametrize("kind", ["char", "half", "uint", "float", "long"])
def test_scans_and_shuffles(gpu, kind, width):
    x = np.random.default_rng(1).integers(0 if kind == "uint" else -20, 30, SIZE).astype(TYPES[kind])
    least, greatest = (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max) if x.dtype.kind in "iu" else (-np.inf, np.inf)
    expected = {
        "sub_group_broadcast(x, 2)": lambda v, lane: v[2],
        "sub_group_broadcast(x, size - 1)": lambda v, lane: v[-1],
        "sub_group_shuffle(x, lane * 7 % size)": lambda v, lane: v[lane * 7 % len(v)],
        "sub_group_shuffle_up(x, lane / 2)": lambda v, lane: v[lane - lane // 2],
        "sub_group_shuffle_down(x, lane + 1 < size)": lambda v, lane: v[np.minimum(lane + 1, len(v) - 1)],
        "sub_group_shuffle_xor(x, lane & 5)": lambda v, lane: v[lane & ~5],
        f"sub_group_broadcast(({kind}4)(1, 2, x, 4), 1).z": lambda v, lane: v[1],
    }
    for name, f, identity in (("add", np.add, 0), ("min", np.minimum, greatest), ("max", np.maximum, least)):
        expected[f"sub_group_reduce_{name}(x)"] = lambda v, lane, f=f: f.reduce(v)
        expected[f"sub_group_scan_inclusive_{name}(x)"] = lambda v, lane, f=f: f.accumulate(v)
        expected[f"sub_group_scan_exclusive_{name}(x)"] = lambda v, lane, f=f, first=identity: np.insert(
            f.accumulate(v), 0, first
        )[:-1]
    check(gpu, width, kind, x, expected)


@pytest.mark.parametrize("width", [8, 16, 32])
def test_queries_and_votes(gpu, width):
    x = np.arange(SIZE, dtype=np.uint32)
    expected = {
        "lane": lambda v, lane: lane,
        "size": lambda v, lane: len(v),
        "get_max_sub_group_size()": lambda v, lane: width,
        "get_sub_group_id()": lambda v, lane: v // width,
        "get_num_sub_groups() + get_enqueued_num_sub_groups()": lambda v, lane: 2 * -(-SIZE // width),
        "sub_group_all(x < 40)": lambda v, lane: (v < 40).all(),
        "sub_group_any(x == 70)": lambda v, lane: (v == 70).any(),
        "sub_group_ballot(x % 3).x": lambda v, lane: ((v % 3 != 0) << lane).sum(),
        "get_sub_group_gt_mask().x": lambda v, lane: 2**width - (2 << lane),
        "sub_group_ballot_exclusive_scan(sub_group_ballot(x & 1))": lambda v, lane: lane // 2,
        "sub_group_ballot_find_msb((uint4)~0)": lambda v, lane: width - 1,
        # Only some lanes run these. The first two are undefined, but programs count on them.
        "lane % 3 == 1 ? sub_group_reduce_add(x) : x": lambda v, lane: np.where(lane % 3 == 1, v[1::3].sum(), v),
        "lane < 3 ? sub_group_scan_inclusive_add(x) : x": lambda v, lane: np.where(lane < 3, v.cumsum(), v),
        "lane > 1 ? sub_group_elect() : 7": lambda v, lane: np.where(lane > 1, lane == 2, 7),
        "lane & 1 ? sub_group_broadcast_first(x) : 7": lambda v, lane: np.where(lane & 1, v[1], 7),
        "lane & 1 ? sub_group_non_uniform_all_equal(x & 1) : 7": lambda v, lane: np.where(lane & 1, 1, 7),
        "lane & 1 ? sub_group_ballot(1).x : 7": lambda v, lane: np.where(lane & 1, ((lane & 1) << lane).sum(), 7),
    }
    check(gpu, width, "uint", x, expected)


@pytest.mark.parametrize("value", [-0.0, np.nan, 1e-45])
def test_absent_lanes_leave_a_reduction_alone(gpu, value):
    source = """kernel void k(global float* v) {
      float x = v[0];
      v[1] = sub_group_reduce_add(x), v[2] = sub_group_reduce_min(x), v[3] = sub_group_reduce_max(x);
    }"""
    x = np.array([value, 1, 1, 1], np.float32)
    gpu.run(source, 1, 1, x)
    if value == 1e-45 and not gpu.device.single_fp_config & cl.device_fp_config.DENORM:
        pytest.skip("the GPU flushes denormals")
    assert_same("reductions", x, np.full(4, value, np.float32))


@pytest.mark.parametrize("values", [6, 14, 20])
def test_the_size_is_the_same_for_any_pointer(gpu, values):
    """A pointer into the middle of an SVM allocation needs the kernel's other variant, which takes more registers."""
    if not gpu.device.svm_capabilities:
        pytest.skip("the GPU has no SVM")
    source = f"""kernel void k(global uint* v, int n) {{
      uint at[{values}], sum = 0;
      _Pragma("unroll") for (int j = 0; j < {values}; ++j) at[j] = v[get_local_id(0) + j];
      for (int i = 0; i < n; ++i) _Pragma("unroll") for (int j = 0; j < {values}; ++j) sum += v[at[j]]++;
      v[63] = sum + get_max_sub_group_size();
    }}"""
    (kernel,) = gpu.build(source).all_kernels()
    memory = cl.csvm_empty(gpu.context, 128, np.uint32)
    memory[:] = 0
    kernel(gpu.queue, (1,), (1,), cl.SVM(memory[64:]), np.int32(0)).wait()
    promised = kernel.get_work_group_info(cl.kernel_work_group_info.PREFERRED_WORK_GROUP_SIZE_MULTIPLE, gpu.device)
    with cl.SVM(memory).map_ro(gpu.queue) as mapped:
        assert mapped[127] == promised
