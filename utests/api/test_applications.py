"""Programs that others wrote, unmodified. Most exit with 0 whatever happens, so their output is what counts."""

import re
import subprocess

import numpy as np
import pyopencl.array
import pytest


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_clinfo():
    report = output_of("clinfo", "--raw")
    assert re.search(r"CL_DEVICE_NAME +Intel", report)
    assert not re.search(r" : error|size mismatch", report)
    assert not re.search("beignet|mesa|pocl", report, re.IGNORECASE)


def test_pyopencl_sum_and_cumsum(gpu):
    host = np.arange(5000, dtype=np.int32) % 97
    values = pyopencl.array.to_device(gpu.queue, host)
    assert pyopencl.array.sum(values).get() == host.sum()
    assert (pyopencl.array.cumsum(values).get() == host.cumsum()).all()


@pytest.mark.parametrize("routine", ["axpy", "dot"])
def test_clblast(routine):
    report = re.sub(r"\x1b\[[\d;]*m", "", output_of(f"clblast_test_x{routine}", "-q"))
    single = report[report.index(f"'S{routine.upper()}'"):]
    passed, failed = re.search(r"(\d+) test\(s\) passed.*?(\d+) test\(s\) failed", single, re.DOTALL).groups()
    assert int(passed) > 0 and int(failed) == 0
