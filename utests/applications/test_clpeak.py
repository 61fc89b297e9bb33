"""clpeak checks no result, and all but one of its measurements are hours of work for the simulator."""

import re
import sys
from pathlib import Path

import numpy as np

# Runs each kernel that clpeak holds on one work-group, and saves what it wrote.
EVERY_KERNEL = """
import shutil, sys, numpy as np
from support.gpu import Gpu

gpu = Gpu()
strings = open(shutil.which("clpeak"), "rb").read().split(bytes(1))
(source,) = (text for text in strings if b"void compute_sp_v1(" in text)
results = {}
for kernel in gpu.build(source.decode(), "-cl-mad-enable").all_kernels():
    name = kernel.function_name
    dtype = np.dtype("i4" if "_int" in name else "f8" if "_dp" in name else "f2" if "_hp" in name else "f4")
    results[name] = output = np.zeros(32, dtype)
    if "bandwidth" in name:
        gpu.launch(kernel, 32, 32, np.arange(32 * 16 * 16, dtype="f4"), output)
    else:  # Most of the floating-point chains overflow, as they do in clpeak.
        seed = np.int32(4) if dtype == "i4" else np.float64(-1.3) if dtype == "f8" else np.float32(-1.3)
        gpu.launch(kernel, 32, 32, output, seed)
np.savez(sys.argv[1], **results)
"""


def test_launch_latency(run, count_launches):
    before = count_launches()
    assert re.search(r"Kernel launch latency : \d", run("clpeak", "--kernel-latency"))
    assert count_launches() - before == 20002


def test_every_launch_is_accepted(run):
    measurements = "--global-bandwidth --compute-sp --compute-dp --compute-integer --compute-intfast".split()
    report = run("clpeak", *measurements, CRULLER_SIM_NO_EXECUTE="1")
    assert len(re.findall(r"(float|double|int)\d* +: \d", report)) == 5 * len(measurements), report


def test_every_kernel_agrees_with_intel(run, intel, tmp_path, kernels_run):
    for name, variables in (("cruller", {}), ("intel", intel)):
        run(sys.executable, "-c", EVERY_KERNEL, tmp_path / name, cwd=Path(__file__).parents[1], **variables)
    ours, theirs = np.load(tmp_path / "cruller.npz"), np.load(tmp_path / "intel.npz")
    assert len(ours) == 35
    for name in ours:
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-5, err_msg=name)
