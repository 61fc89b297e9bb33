"""Times a naive 512x512 matrix product on the simulator and on Oclgrind, in multiply-adds a second.

Oclgrind computes only the first rows of the same product, since all of it takes minutes and its rate is steady.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyopencl as cl

SIZE = 512
GROUP = 16
SOURCE = """
kernel void multiply(global const float* a, global const float* b, global float* c, int n) {
  int x = get_global_id(0), y = get_global_id(1);
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[y * n + k] * b[k * n + x];
  c[y * n + x] = sum;
}
"""


def measure(rows: int, repeats: int) -> dict[str, float]:
    """The best rates, by the clock and by CPU time, on the only platform there is."""
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    kernel = cl.Program(context, SOURCE).build().multiply
    a, b, c = np.random.default_rng(1).random((3, SIZE, SIZE), dtype=np.float32)
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=matrix) for matrix in (a, b, c)]
    rates = {"wall": 0.0, "cpu": 0.0}
    for _ in range(repeats):
        starts = {"wall": time.perf_counter(), "cpu": time.process_time()}
        kernel(queue, (SIZE, rows), (GROUP, GROUP), *buffers, np.int32(SIZE)).wait()
        for clock, now in (("wall", time.perf_counter()), ("cpu", time.process_time())):
            rates[clock] = max(rates[clock], rows * SIZE * SIZE / (now - starts[clock]))
    cl.enqueue_copy(queue, c, buffers[2])
    np.testing.assert_allclose(c[:rows], a[:rows] @ b, rtol=1e-4)
    return rates


def measure_under(prefix: list[str], rows: int, repeats: int) -> dict[str, float]:
    command = [*prefix, sys.executable, __file__, "--measure", str(rows), str(repeats)]
    environment = os.environ | {"PYOPENCL_NO_CACHE": "1"}
    rates: dict[str, float] = json.loads(subprocess.check_output(command, env=environment))
    return rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[1] / "build")
    parser.add_argument("--icd", type=Path, help="the driver whose code is simulated (default: Cruller)")
    whole_groups = range(GROUP, SIZE + 1, GROUP)
    parser.add_argument("--oclgrind-rows", type=int, default=GROUP, choices=whole_groups, metavar="N")
    parser.add_argument("--measure", type=int, nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure(*arguments.measure)))
        return

    driver = ["--icd", str(arguments.icd)] if arguments.icd else []
    ours = measure_under([str(arguments.build / "bin/cruller"), "simulate", *driver, "--"], SIZE, 5)
    theirs = measure_under(["oclgrind"], arguments.oclgrind_rows, 1)
    print(f"{'million multiply-adds':24}{'simulator':>12}{'Oclgrind':>12}{'ratio':>8}")
    for clock, label in (("wall", "a second"), ("cpu", "a second of CPU time")):
        print(f"{label:24}{ours[clock] / 1e6:12.1f}{theirs[clock] / 1e6:12.2f}{ours[clock] / theirs[clock]:8.0f}")


if __name__ == "__main__":
    main()
