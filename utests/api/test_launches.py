"""The geometry and state of launches."""

import ctypes as C
import json

import pytest
from api import scenarios
from support.bare_cl import CL, I32, PTR, U64


@pytest.mark.parametrize("items, group, offset", scenarios.GEOMETRIES)
def test_every_work_item_runs_once_and_knows_its_place(d, items, group, offset):
    scenarios.check_geometry(d, items, group, offset)


def test_splitting_is_invisible(scenario):
    result = scenario("geometries", CRULLER_BATCH_THREADS=5, CRULLER_SIM_LOG="ioctls")
    assert result.stderr.count("EXECBUFFER2") > 3 * len(scenarios.GEOMETRIES)


def test_a_long_launch_is_split_by_default(scenario):
    assert scenario("long_launch", CRULLER_SIM_LOG="ioctls").stderr.count("EXECBUFFER2") >= 2


def test_launches_share_batches(scenario):
    assert scenario("many_launches", 3000, CRULLER_SIM_LOG="ioctls").stderr.count("EXECBUFFER2") < 1000


def test_ids_beyond_32_bits(d):
    out = d.empty(16)
    program = d.build("kernel void k(global ulong *o) { o[get_local_id(0)] = get_global_id(0); }")
    d.launch(d.with_arguments(d.kernel(program, "k"), out), [2], [2], [2**32 - 1])
    assert d.read(out, U64, 2) == [2**32 - 1, 2**32]


def test_arguments_are_captured_at_enqueue_and_by_clones(d):
    first, second, gate = d.empty(4), d.empty(4), d.user_event()
    program = d.build("kernel void k(global int *o, int n, global int *none) { o[0] += none ? -1 : n; }")
    kernel = d.with_arguments(d.kernel(program, "k"), first, I32(1), PTR())
    clone = d.make("clCloneKernel", kernel)
    d.launch(kernel, [1], waits=[gate])
    d.launch(d.with_arguments(kernel, second, I32(20)), [1])
    d.launch(clone, [1])
    d.call("clSetUserEventStatus", gate, CL.COMPLETE)
    assert d.read(first, I32, 1) + d.read(second, I32, 1) == [2, 20]


def test_local_arguments_are_aligned_and_apart(d):
    program = d.build("""kernel void k(global int *o, local char *a, local int4 *b) {
        local int own[3];
        int i = get_local_id(0);
        own[i] = 1; a[i] = 10; b[i] = 100; b[4000] = 1000;
        barrier(CLK_LOCAL_MEM_FENCE);
        o[i] = own[2 - i] + a[2 - i] + b[2 - i].w + b[4000].x + (size_t)b % 16;
    }""")
    out = d.empty(12)
    kernel = d.with_arguments(d.kernel(program, "k"), out)
    d.call("clSetKernelArg", kernel, 1, 3, None)
    d.call("clSetKernelArg", kernel, 2, 4001 * 16, None)
    assert d.number("clGetKernelWorkGroupInfo", kernel, d.id, CL.KERNEL_LOCAL_MEM_SIZE) >= 15 + 4001 * 16
    d.launch(kernel, [3], [3])
    assert d.read(out, I32, 3) == [1111] * 3


def test_one_batch_switches_between_kinds_of_kernel(d):
    """Scratch that grows, local memory that comes and goes, and code in different places."""
    private = """kernel void k(global int *v, int n) {
        int a[N];
        for (int i = 0; i < N; i++) a[i * n % N] = i + get_global_id(0);
        v[get_global_id(0)] += a[v[get_global_id(0)] % 1 + n];
    }"""
    local = """kernel void k(global int *v, int n) {
        local int a[64];
        a[get_local_id(0)] = n;
        barrier(CLK_LOCAL_MEM_FENCE);
        v[get_global_id(0)] += a[63 - get_local_id(0)];
    }"""
    plain = "kernel void k(global int *v, int n) { v[get_global_id(0)] += n; }"
    programs = [d.build(plain), d.build(private, "-DN=200"), d.build(local), d.build(private, "-DN=1000")]
    buffer, gate = d.empty(512), d.user_event()
    for program in programs * 2:
        d.run(program, "k", 128, buffer, I32(1), group=64, waits=[gate])
    d.call("clSetUserEventStatus", gate, CL.COMPLETE)
    assert d.read(buffer, I32, 128) == [8 + 4 * i for i in range(128)]


def test_pointers_in_program_data_and_arguments_survive_moves(d):
    program = d.build("""
        constant int low[] = {1, 2}, high[] = {10, 20};
        constant int *constant tables[] = {low, high + 1};
        kernel void k(global int *a, global int *b, int i) { *(i ? a : b) += *tables[i]; }""")
    a, b = d.empty(4), d.empty(1 << 20)
    for i in (0, 1, 1):
        assert d.wait(d.run(program, "k", 1, a, b, I32(i))) == 0
    assert d.read(a, I32, 1) + d.read(b, I32, 1) == [40, 1]


def test_a_kernel_that_ignores_groups_takes_any_size(d):
    buffer = d.empty(4 * 1100)
    d.run(d.build(scenarios.ADD), "add", 1009, buffer, I32(1))
    assert d.read(buffer, I32, 1100) == [1] * 1009 + [0] * 91


def test_the_largest_argument_list(d):
    words = d.number("clGetDeviceInfo", d.id, CL.DEVICE_MAX_PARAMETER_SIZE) // 8 - 1
    names = [f"a{i}" for i in range(words)]
    program = d.build(f"kernel void k(global ulong *o, ulong {', ulong '.join(names)}) {{ *o = {'+'.join(names)}; }}")
    assert d.output(program, "k", 1, *map(C.c_uint64, range(words)), kind=U64) == [sum(range(words))]


def test_trace_is_a_timeline(scenario, tmp_path):
    scenario("typical", CRULLER_TRACE=tmp_path / "trace é.json")
    spans = [entry for entry in json.loads((tmp_path / "trace é.json").read_text()) if entry["ph"] == "X"]
    assert {"build", "transfer", "kernel"} <= {span["cat"] for span in spans}
    assert {"add", "read buffer"} <= {span["name"] for span in spans}
    assert all(span["ts"] > 0 and span["dur"] >= 0 for span in spans)


def test_log_explains_a_rejection(scenario):
    assert scenario("bad_read").stderr == ""
    assert "clEnqueueReadBuffer: offset 4096 + size 64 exceeds the buffer's 4096 bytes" in scenario(
        "bad_read", CRULLER_LOG=1).stderr
