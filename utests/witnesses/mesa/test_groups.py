"""Shaders whose invocations work together: ids, buffers, local memory, barriers, atomics and sub-groups."""

import numpy as np
import pytest
from support.vulkan import UNIFORM_BUFFER, Resource

BUFFERS = """
    layout(binding = 0) buffer Inputs { uint inputs[]; };
    layout(binding = 1) buffer Results { uint results[]; };
    #define I gl_GlobalInvocationID.x
    #define L gl_LocalInvocationID.x
"""


def numbers(count):
    return np.random.default_rng(3).integers(0, 2**32, count, np.uint32)


def run(vulkan, text, group, inputs, results=None, preamble=""):
    results = np.zeros_like(inputs) if results is None else results
    source = f"{preamble}\nlayout(local_size_x = {group}) in;\n{BUFFERS}\n{text}"
    vulkan.run(source, (len(inputs) // group, 1, 1), inputs, results)
    return results


@pytest.mark.parametrize("shape", [(1, 1, 1), (5, 3, 2), (8, 8, 4)])
def test_ids(vulkan, shape):
    groups = (3, 2, 4)
    size = np.multiply(shape, groups)
    results = np.zeros((*size[::-1], 4), np.uint32)
    source = f"""
        layout(local_size_x = {shape[0]}, local_size_y = {shape[1]}, local_size_z = {shape[2]}) in;
        layout(binding = 0) buffer Results {{ uvec4 results[]; }};
        void main() {{
          uvec3 id = gl_GlobalInvocationID, size = gl_NumWorkGroups * gl_WorkGroupSize;
          results[(id.z * size.y + id.y) * size.x + id.x] = uvec4(gl_WorkGroupID, gl_LocalInvocationIndex);
        }}"""
    vulkan.run(source, groups, results)
    z, y, x = np.indices(size[::-1])
    index = (z % shape[2] * shape[1] + y % shape[1]) * shape[0] + x % shape[0]
    np.testing.assert_array_equal(results, np.stack([x // shape[0], y // shape[1], z // shape[2], index], -1))


def test_vector_loads_and_stores(vulkan):
    data = numbers(256).reshape(64, 4)
    expected = data[:, ::-1] + data[:, :1]
    source = """
        layout(local_size_x = 32) in;
        layout(binding = 0) buffer Data { uvec4 data[]; };
        void main() { uvec4 v = data[gl_GlobalInvocationID.x]; data[gl_GlobalInvocationID.x] = v.wzyx + v.x; }"""
    vulkan.run(source, (2, 1, 1), data)
    np.testing.assert_array_equal(data, expected)


def test_uniform_buffer(vulkan):
    table, indices = numbers(1024).reshape(256, 4), numbers(64) % 256
    expected = table[indices, 2] + table[200, 1] + table[indices[0], 3]
    source = """
        layout(local_size_x = 64) in;
        layout(binding = 0) uniform Table { uvec4 table[256]; };
        layout(binding = 1) buffer Indices { uint indices[]; };
        layout(binding = 2) buffer Results { uint results[]; };
        void main() {
          uint i = gl_GlobalInvocationID.x;
          results[i] = table[indices[i]].z + table[200].y + table[indices[0]].w;
        }"""
    results = np.zeros_like(indices)
    vulkan.run(source, (1, 1, 1), Resource(table, UNIFORM_BUFFER), indices, results)
    np.testing.assert_array_equal(results, expected)


# The largest needs SIMD32, and so the second half of the masks.
@pytest.mark.parametrize("group", [8, 100, 512, 1024])
def test_reversal_in_local_memory(vulkan, group):
    text = f"shared uint s[{group}]; void main() {{ s[L] = inputs[I]; barrier(); results[I] = s[{group - 1}u - L]; }}"
    inputs = numbers(5 * group)
    np.testing.assert_array_equal(run(vulkan, text, group, inputs), inputs.reshape(5, group)[:, ::-1].ravel())


@pytest.mark.parametrize("group", [128, 1024])
def test_scan_with_barriers_in_a_loop(vulkan, group):
    text = f"""
        shared uint s[{group}];
        void main() {{
          s[L] = inputs[I];
          for (uint step = 1u; step < gl_NumWorkGroups.x * {group // 4}u; step *= 2u) {{
            barrier();
            uint left = 0u;
            if (L >= step) left = s[L - step];
            barrier();
            s[L] += left;
          }}
          results[I] = s[L];
        }}"""
    inputs = numbers(4 * group)
    np.testing.assert_array_equal(run(vulkan, text, group, inputs), inputs.reshape(4, -1).cumsum(1, np.uint32).ravel())


def test_all_of_local_memory(vulkan):
    text = """
        shared uvec4 s[4096];
        void main() {
          for (uint k = L; k < 4096u; k += 64u) s[k] = uvec4(k, inputs[I], 0, gl_WorkGroupID.x);
          barrier();
          uvec4 v = s[4095u - L];
          results[I] = v.x + v.y + v.w;
        }"""
    inputs = numbers(192).reshape(3, 64)
    expected = inputs[:, ::-1] + (4095 - np.arange(64)) + np.arange(3)[:, None]
    np.testing.assert_array_equal(run(vulkan, text, 64, inputs.ravel()), expected.astype(np.uint32).ravel())


def test_barrier_orders_global_memory(vulkan):
    text = """
        layout(binding = 0) coherent buffer Shared { uint mailbox[]; };
        void main() { mailbox[I] += 1u; memoryBarrierBuffer(); barrier(); results[I] = mailbox[I ^ 63u]; }"""
    inputs = numbers(256)
    expected = inputs[np.arange(256) ^ 63] + 1
    np.testing.assert_array_equal(run(vulkan, text, 64, inputs), expected)


# The operation, the value to start from, and the same in NumPy.
ATOMICS = {
    "Add": (5, np.add),
    "Min": (0xFFFFFFFF, np.minimum),
    "Max": (0, np.maximum),
    "And": (0xFFFFFFFF, np.bitwise_and),
    "Or": (0, np.bitwise_or),
    "Xor": (9, np.bitwise_xor),
}


@pytest.mark.parametrize("place", ["buffer", "shared"])
@pytest.mark.parametrize("name", ATOMICS)
def test_atomic(vulkan, name, place):
    start, operation = ATOMICS[name]
    text = {
        "buffer": f"void main() {{ atomic{name}(results[L % 32u], inputs[I]); }}",
        "shared": f"""
            shared uint s[32];
            void main() {{
              if (L < 32u) s[L] = results[L];
              barrier();
              atomic{name}(s[L % 32u], inputs[I]);
              barrier();
              if (L < 32u) results[L] = s[L];
            }}""",
    }[place]
    inputs = numbers(96)
    expected = operation.reduce(inputs.reshape(-1, 32), 0, np.uint32, initial=start)
    np.testing.assert_array_equal(run(vulkan, text, 96, inputs, np.full(32, start, np.uint32)), expected)


def test_signed_atomics(vulkan):
    text = """
        layout(binding = 1) buffer Signed { int extremes[]; };
        void main() { atomicMin(extremes[0], int(inputs[I])); atomicMax(extremes[1], int(inputs[I])); }"""
    inputs = numbers(128)
    signed = inputs.view(np.int32)
    assert run(vulkan, text, 32, inputs, np.zeros(2, np.int32)).tolist() == [signed.min(), signed.max()]


def test_atomic_increment_hands_out_each_ticket_once(vulkan):
    results = run(vulkan, "void main() { results[I] = atomicAdd(inputs[0], 1u); }", 40, np.zeros(400, np.uint32))
    assert sorted(results) == list(range(400))


def test_atomic_exchange_loses_nothing(vulkan):
    inputs = np.zeros(128, np.uint32)
    results = run(vulkan, "void main() { results[I] = atomicExchange(inputs[0], I + 1u); }", 32, inputs)
    assert sorted([*results, inputs[0]]) == list(range(129))


def test_compare_and_swap_loop(vulkan):
    text = """
        void main() {
          for (uint seen = 0u, old = 1u; old != seen;) {
            old = seen;
            seen = atomicCompSwap(results[0], old, old + inputs[I]);
          }
        }"""
    inputs = numbers(96) % 1000 + 1
    assert run(vulkan, text, 32, inputs, np.zeros(1, np.uint32))[0] == inputs.sum()


# An expression of the invocation's input `v`, and its value for each lane of a sub-group with those inputs.
SUBGROUPS = {
    "broadcast": ("subgroupBroadcastFirst(v)", lambda v: np.full_like(v, v[0])),
    "vote": ("uint(subgroupAny(v % 16u == 0u))", lambda v: np.full_like(v, (v % 16 == 0).any())),
    "ballot": ("subgroupBallot(v % 2u == 1u).x", lambda v: np.full_like(v, (v % 2 << np.arange(len(v))).sum())),
    "shuffle": ("subgroupShuffle(v, v % 8u)", lambda v: v[v % 8]),
}


@pytest.mark.parametrize("name", SUBGROUPS)
def test_subgroup(vulkan, name):
    expression, reference = SUBGROUPS[name]
    preamble = "".join(f"#extension GL_KHR_shader_subgroup_{x} : require\n" for x in ("vote", "ballot", "shuffle"))
    text = f"void main() {{ uint v = inputs[I]; results[I] = {expression}; results[64u + I] = gl_NumSubgroups; }}"
    inputs = numbers(64)
    results = run(vulkan, text, 64, inputs, np.zeros(128, np.uint32), preamble)
    expected = np.concatenate([reference(v) for v in inputs.reshape(results[64], -1)])
    np.testing.assert_array_equal(results[:64], expected)
