"""Seeded loops over strided addresses, which the compiler regroups, hoists, unrolls and merges.

Each line of a kernel's body is both OpenCL C and Python, so running it in Python gives the expected memory.
"""

from random import Random

import numpy as np
import pytest

ITEMS, GROUP = 8, 4
ROW = 2048  # Each work-item has a row, and starts in its middle.
KERNELS = 10


def random_index(rng, counters):
    def factor():
        return rng.choice(["u", "w", "lid", "1", "1", "2", "3", "-1", "4"])

    terms = [f"({name} + {rng.randint(0, 2)}) * {factor()}" for name in counters if rng.random() < 0.8]
    return " + ".join(["middle", *terms, *(f"{factor()} * {factor()}" for _ in range(rng.randint(0, 2)))])


def random_accesses(rng, counters):
    """Runs of accesses to neighbouring elements or rows, as (condition, statement)."""
    accesses = []
    for _ in range(rng.randint(1, 3)):
        index, stride = random_index(rng, counters), rng.choice(["1", "1", "1", "-1", "2", "u"])
        is_store = rng.random() < 0.35
        for step in rng.choices(range(5), k=2) if rng.random() < 0.3 else range(rng.choice([1, 1, 2, 4, 5])):
            place = f"[{index} + {step} * {stride}]"
            load = f"total = (total * 3 + {rng.choice(['fixed', 'data'])}{place}) & 0xffffff"
            condition = "total & 4" if rng.random() < 0.08 else "1"
            accesses.append((condition, f"data{place} = (total + {step}) & 255" if is_store else load))
    return accesses


def random_body(rng):
    c, python, counters = [], [], []

    def add_accesses():
        for condition, statement in random_accesses(rng, counters):
            c.append(f"if ({condition}) {statement};")
            python.append(f"{' ' * len(counters)}if {condition}: {statement}")

    for name in "ij"[: rng.randint(1, 2)]:
        start, end = rng.choice(["0", "1", "-w"]), rng.choice(["u", "n", "n", "3", "lid"])
        step = rng.choice(["1", "1", "2", "w"])
        c.append(f"for ({rng.choice(['int', 'long'])} {name} = {start}; {name} < {end}; {name} += {step}) {{")
        python.append(f"{' ' * len(counters)}for {name} in range({start}, {end}, {step}):")
        counters.append(name)
    while counters:
        add_accesses()
        c.append("}")
        counters.pop()
    add_accesses()
    return "\n".join(c), "\n".join(python)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("element, dtype", [("uchar", np.uint8), ("ushort", np.uint16), ("uint", np.uint32)])
def test_strided_loops(gpu, element, dtype, seed):
    rng = Random(f"{element} {seed}")
    bodies = [random_body(rng) for _ in range(KERNELS)]
    program = gpu.build(
        "".join(
            f"""kernel void k{number}(global const {element}* restrict fixed, global {element}* data,
                                      global uint* totals, int u, int w, int n) {{
                const int lid = get_local_id(0), middle = get_global_id(0) * {ROW} + {ROW // 2};
                uint total = lid;
                {c}
                totals[get_global_id(0)] = total; }}"""
            for number, (c, _) in enumerate(bodies)
        ),
        "-w",
    )
    for number, (c, python) in enumerate(bodies):
        fixed, data = np.random.default_rng(number).integers(0, 256, (2, ITEMS * ROW)).astype(dtype)
        scalars = {"u": rng.randint(0, 7), "w": rng.randint(1, 3), "n": rng.randint(0, 14)}
        model = {"fixed": fixed.tolist(), "data": data.tolist(), **scalars}
        expected, totals = [], np.zeros(ITEMS, np.uint32)
        for item in range(ITEMS):
            model.update(lid=item % GROUP, total=item % GROUP, middle=item * ROW + ROW // 2)
            exec(python, model)
            expected.append(model["total"])
        gpu.launch(getattr(program, f"k{number}"), ITEMS, GROUP, fixed, data, totals, *map(np.int32, scalars.values()))
        assert totals.tolist() == expected and np.array_equal(data, model["data"]), c
