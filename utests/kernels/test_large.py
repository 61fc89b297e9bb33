"""Kernels that outgrow the fields of Gen7's branches, as hashcat's do."""

import numpy as np
import pytest

COUNT = 24


def scramble(x, steps):
    for step in range(steps):
        x = (x ^ x >> np.uint32(7)) + np.uint32(step)
    return x


def scrambling(steps):
    return "".join(f"x = (x ^ x >> 7) + {step}u;" for step in range(steps))


@pytest.mark.parametrize("rounds", ["n", "n + i % 3"])
@pytest.mark.parametrize("skip", [0, 1])
def test_loops_and_branches_around_half_a_megabyte(gpu, rounds, skip):
    steps = 6000
    source = f"""kernel void k(global uint* a, int n, int skip) {{
      int i = get_global_id(0);
      uint x = a[i];
      if (!skip) for (int round = 0; round < {rounds}; ++round) {{
        {scrambling(steps)}
        if (x & 1) {{ {scrambling(steps)} }}
      }}
      a[i] = x + 1;
    }}"""
    values = np.random.default_rng(1).integers(0, 2**32, COUNT, np.uint32)
    expected = values.copy()
    counts = 2 + np.arange(COUNT) % 3 * (rounds != "n")
    for turn in range(0 if skip else counts.max()):
        x = scramble(expected, steps)
        expected = np.where(turn < counts, np.where(x & 1, scramble(x, steps), x), expected)
    gpu.run(source, COUNT, None, values, np.int32(2), np.int32(skip))
    assert np.array_equal(values, expected + 1)


@pytest.mark.parametrize("steps, qualifier", [(34000, "volatile"), (3000, "")])
def test_many_conditional_stores(gpu, steps, qualifier):
    """Volatile ones need more regions than a word can number. The others merge, and must not keep every x alive."""
    body = "x = x * 5 + 1; if (x & 256) a[i] = x;" * steps
    source = f"kernel void k({qualifier} global uint* a) {{ int i = get_global_id(0); uint x = a[i]; {body} }}"
    values = np.arange(COUNT, dtype=np.uint32)
    x, expected = values.copy(), values.copy()
    for _ in range(steps):
        x = x * np.uint32(5) + np.uint32(1)
        expected = np.where(x & 256, x, expected)
    gpu.run(source, COUNT, None, values)
    assert np.array_equal(values, expected)
