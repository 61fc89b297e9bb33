"""Atomics, old and C11, and the functions that a work-group calls together."""

import numpy as np
import pytest
from support.elementwise import PRAGMAS, TYPES, random_values

COUNT = 100
OPERATIONS = {
    "add": np.add,
    "sub": np.subtract,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


def contend(gpu, kind, space, statements, values, cells, atomic=""):
    """One work-group runs the statements, with x its value and p the cells. Returns what each left in x."""
    if values.itemsize == 8 and "cl_khr_int64_base_atomics" not in gpu.device.extensions:
        pytest.skip("the GPU has no 64-bit atomics")
    source = f"""kernel void k(global {kind}* values, global {kind}* cells) {{
      local {kind} shared[{len(cells)}];
      size_t i = get_local_id(0);
      if (i < {len(cells)}) shared[i] = cells[i];
      barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
      {space} {atomic}{kind}* p = ({space} {atomic}{kind}*){"shared" if space == "local" else "cells"};
      {kind} x = values[i];
      {statements}
      values[i] = x;
      barrier(CLK_LOCAL_MEM_FENCE);
      if ({int(space == "local")} && i < {len(cells)}) cells[i] = shared[i];
    }}"""
    values = values.copy()
    gpu.run(source, len(values), len(values), values, cells, options="-cl-std=CL3.0")
    return values


@pytest.mark.parametrize("space", ["global", "local"])
@pytest.mark.parametrize("kind", ["int", "uint", "long", "ulong"])
@pytest.mark.parametrize("style", ["old", "C11"])
def test_arithmetic(gpu, style, kind, space):
    values = random_values(np.random.default_rng(1), kind, COUNT)
    cells = values[: len(OPERATIONS)].copy()
    expected = [f.reduce(np.append(cell, values), dtype=values.dtype) for f, cell in zip(OPERATIONS.values(), cells)]
    call = "atom_{}(p + {}, x);"
    if style == "C11":
        call = "atomic_fetch_{}_explicit(p + {}, x, memory_order_relaxed, memory_scope_work_group);"
    statements = "".join(call.format(name, index) for index, name in enumerate(OPERATIONS))
    contend(gpu, kind, space, statements, values, cells, "atomic_" if style == "C11" else "")
    assert cells.tolist() == expected


@pytest.mark.parametrize("space", ["global", "local"])
def test_counters_give_each_value_once(gpu, space):
    cells = np.array([5, 5, 5], np.int32)
    statements = "x = atomic_inc(p); atomic_dec(p + 1); for (int old = 0, seen; "
    statements += "(seen = atomic_cmpxchg(p + 2, old, old + 2)) != old; old = seen);"
    tickets = contend(gpu, "int", space, statements, np.zeros(COUNT, np.int32), cells)
    assert sorted(tickets) == list(range(5, 5 + COUNT))
    assert cells.tolist() == [5 + COUNT, 5 - COUNT, 5 + 2 * COUNT]


@pytest.mark.parametrize("space", ["global", "local"])
@pytest.mark.parametrize("kind", ["float", "double", "long"])
def test_exchanges_lose_nothing(gpu, kind, space):
    values = np.arange(COUNT).astype(TYPES[kind])
    cells = np.array([-1, 0], values.dtype)
    statements = f"""{kind} seen = atomic_load(p + 1);
      while (!atomic_compare_exchange_weak(p + 1, &seen, seen + x));
      x = atomic_exchange(p, x);"""
    displaced = contend(gpu, kind, space, statements, values, cells, "atomic_")
    assert sorted([*displaced, cells[0]]) == list(range(-1, COUNT))
    assert cells[1] == values.sum()


def test_one_work_item_wins_a_flag(gpu):
    statements = "x = atomic_flag_test_and_set((global atomic_flag*)p); atomic_flag_clear((global atomic_flag*)p + 1);"
    cells = np.array([0, 1, 0], np.int32)
    statements += "atomic_store(p + 2, 9);"
    was_set = contend(gpu, "int", "global", statements, np.zeros(COUNT, "i4"), cells, "atomic_")
    assert sorted(was_set) == [0] + [1] * (COUNT - 1)
    assert cells.tolist() == [1, 0, 9]


@pytest.mark.parametrize("kind, shape", [("int", (1, 1)), ("uint", (50, 5)), ("long", (7, 3)), ("float", (16, 16)),
                                         ("half", (33, 1)), ("double", (8, 2))])
def test_collectives(gpu, kind, shape):
    size = shape[0] * shape[1]
    x = np.random.default_rng(2).integers(0 if kind == "uint" else -9, 30, (2, size)).astype(TYPES[kind])
    least, greatest = (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max) if x.dtype.kind in "iu" else (-np.inf, np.inf)
    expected = {
        "work_group_all(x != 29)": (x != 29).all(axis=1, keepdims=True),
        "work_group_any(x == 29)": (x == 29).any(axis=1, keepdims=True),
        f"work_group_broadcast(x, {shape[0] // 2}, {shape[1] - 1})": x[:, [size - shape[0] + shape[0] // 2]],
    }
    for name, identity in (("add", 0), ("min", greatest), ("max", least)):
        scanned = OPERATIONS[name].accumulate(x, axis=1)
        expected[f"work_group_reduce_{name}(x)"] = scanned[:, -1:]
        expected[f"work_group_scan_inclusive_{name}(x)"] = scanned
        expected[f"work_group_scan_exclusive_{name}(x)"] = np.insert(scanned, 0, identity, axis=1)[:, :-1]
    stores = "".join(f"out[i + {row * x.size}] = {call};" for row, call in enumerate(expected))
    source = f"""{PRAGMAS}kernel void k(global {kind}* in, global {kind}* out) {{
      size_t i = get_global_linear_id();
      {kind} x = in[i];
      {stores}
    }}"""
    out = np.zeros((len(expected), *x.shape), x.dtype)
    gpu.run(source, (shape[0], 2 * shape[1]), shape, x, out, options="-cl-std=CL3.0")
    for got, (call, value) in zip(out, expected.items()):
        np.testing.assert_array_equal(got, np.broadcast_to(value, x.shape), call)


@pytest.mark.parametrize("kind, size", [("char", 1), ("short3", 8), ("float4", 16), ("long16", 128)])
def test_asynchronous_copies(gpu, kind, size):
    x = np.random.default_rng(3).integers(1, 255, (111, size), np.uint8)
    y = np.zeros((111, size), np.uint8)
    source = f"""kernel void k(global {kind}* x, global {kind}* y) {{
      local {kind} staged[37];
      prefetch(x, 111);
      event_t event = async_work_group_strided_copy(staged, x, 37, 3, 0);
      wait_group_events(1, &event);
      event = async_work_group_copy(y, staged, 37, 0);
      event = async_work_group_strided_copy(y + 37, staged, 37, 2, event);
      wait_group_events(1, &event);
    }}"""
    gpu.run(source, (5, 2), (5, 2), x, y)
    used = 6 if kind == "short3" else size
    expected = np.zeros_like(y)
    expected[:37] = expected[37::2] = x[::3]
    np.testing.assert_array_equal(y[:, :used], expected[:, :used])
