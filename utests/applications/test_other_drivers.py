"""Cruller shares a process with Intel's, PoCL's and Mesa's drivers, each of which loads an LLVM of its own."""

import sys
from pathlib import Path

import pytest

PROGRAM = """
import concurrent.futures, sys, numpy as np, pyopencl as cl

def work(device):
    context = cl.Context([device])
    queue = cl.CommandQueue(context)
    for factor in (3, 5):
        program = cl.Program(context, "kernel void k(global int* v) { v[get_global_id(0)] *= %d; }" % factor).build()
        values = np.arange(64, dtype="i4")
        buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
        program.k(queue, values.shape, None, buffer)
        cl.enqueue_copy(queue, values, buffer)
        assert (values == factor * np.arange(64)).all()
    return f"{device.platform.name} ran"

print(*(f"{platform.name} loaded" for platform in cl.get_platforms()), sep="\\n")
devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
devices.sort(key=lambda device: device.platform.name == "Cruller", reverse=sys.argv[1] == "first")
with concurrent.futures.ThreadPoolExecutor(len(devices) if sys.argv[1] == "together" else 1) as pool:
    print(*pool.map(work, devices), sep="\\n")
"""


@pytest.fixture(scope="module")
def vendors(run, build_dir, tmp_path_factory):
    # Mesa's package cannot be installed: it needs libclc-15, which conflicts with the libclc that builds Cruller.
    # Without that its two platforms load, and offer no device.
    mesa = build_dir / "utests/mesa-opencl-icd"
    if not mesa.exists():
        download = tmp_path_factory.mktemp("download")
        run("apt-get", "download", "mesa-opencl-icd", cwd=download)
        run("dpkg-deb", "-x", *download.glob("*.deb"), mesa)

    folder = tmp_path_factory.mktemp("vendors")
    for icd in (build_dir / "cruller.icd", Path("/etc/OpenCL/vendors/intel.icd"), Path("/etc/OpenCL/vendors/pocl.icd")):
        (folder / icd.name).symlink_to(icd)
    for library in mesa.glob("usr/lib/*/lib*OpenCL.so.1"):
        (folder / f"{library.name}.icd").write_text(f"{library}\n")
    return str(folder)


@pytest.mark.parametrize("order", ["first", "last", "together"])
def test_each_driver_builds_and_runs_a_kernel(order, vendors, run, kernels_run):
    report = run(sys.executable, "-c", PROGRAM, order, OCL_ICD_VENDORS=vendors, CRULLER_CACHE="0", CRULLER_SIM_SYNC="1")
    expected = {"Cruller ran", "Intel(R) OpenCL HD Graphics ran", "Portable Computing Language ran", "Clover loaded",
                "rusticl loaded"}
    assert expected <= set(report.splitlines()), report
