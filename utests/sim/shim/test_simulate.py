"""`cruller simulate` as a user types it. Kernels run on Intel's driver."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

INTEL = "/etc/OpenCL/vendors/intel.icd"
PCI_ID = "/sys/class/drm/renderD128/device/device"
SUPPORT = Path(__file__).parents[2]

LAUNCH = """
import numpy
from support.gpu import Gpu
values = numpy.arange(256, dtype="i4")
Gpu().run("kernel void k(volatile global int* v) { while (v[0] < %d); v[get_global_id(0)] *= 2; }", 256, 64, values)
print(values[100])
"""


@pytest.fixture
def simulate(cruller, tmp_path):
    def run(*words, command=cruller, **settings):
        environment = os.environ | {"PYTHONPATH": str(SUPPORT)} | {f"CRULLER_SIM_{k}": v for k, v in settings.items()}
        return subprocess.run([command, "simulate", *words], cwd=tmp_path, env=environment, capture_output=True,
                              text=True, timeout=600)

    return run


def test_output_arguments_and_status_pass_through(simulate):
    words = ["[a,b]", "--gpu", "", "two words", "--", "ü"]
    done = simulate("--", "sh", "-c", 'printf "<%s>" "$@"; echo oh >&2; exit 7', "sh", *words)
    assert (done.stdout, done.stderr, done.returncode) == ("".join(f"<{word}>" for word in words), "oh\n", 7)
    assert simulate("--", "sh", "-c", "kill -TERM $$").returncode == -signal.SIGTERM


@pytest.mark.parametrize("options, pci_id", [([], "0x1912"), (["--gpu=hsw"], "0x0412"), (["--gpu=0x3e92"], "0x3e92")])
def test_children_see_the_chosen_gpu_and_no_other(simulate, options, pci_id):
    script = f"cat {PCI_ID}; ls /sys/bus/pci/devices; ls /dev/dri; stat -c '%F %t:%T' /dev/dri/renderD128"
    done = simulate(*options, "--", "env", "LC_ALL=C", "sh", "-c", script)
    assert done.stdout.splitlines() == [pci_id, "0000:00:02.0", "by-path", "renderD128", "character special file e2:80"]


@pytest.mark.parametrize("words, settings, status, message", [
    (["--gpu", "tgl", "--", "true"], {}, 1, "unknown GPU 'tgl': choose from ivb"),
    (["--icd", "absent.icd", "--", "true"], {}, 1, "absent.icd: No such file"),
    (["--stats", "absent/stats", "--", "true"], {}, 1, "cannot write absent/stats"),
    (["--", "true"], {"FAIL": "ENOPE:*:1"}, 1, "CRULLER_SIM_FAIL: 'ENOPE' is not one of EINTR"),
    (["--", "true"], {"DELAY_MS": "soon"}, 1, "CRULLER_SIM_DELAY_MS: 'soon' is no number"),
    (["--", "./absent"], {}, 127, "cannot run ./absent"),
    ([], {}, 2, "COMMAND is required"),
    (["--"], {}, 2, "COMMAND is required"),
])
def test_mistakes_are_named(simulate, words, settings, status, message):
    done = simulate(*words, **settings)
    assert message in done.stderr
    assert done.returncode == status


def test_the_icd_file_gives_the_only_platform(simulate, tmp_path):
    (tmp_path / "my driver").write_bytes(b"\xef\xbb\xbf" + Path(INTEL).read_bytes().strip() + b"\r\n")
    platform, device = simulate("--icd", "my driver", "--", "clinfo", "--list").stdout.splitlines()
    assert "Intel(R) OpenCL" in platform
    assert "[0x1912]" in device


def test_a_tree_works_wherever_it_is_put(simulate, cruller, build_dir, tmp_path):
    (library,) = build_dir.glob("lib*/**/libcruller-simulator.so")
    prefix = tmp_path / "my trée"
    private = prefix / library.parent.relative_to(build_dir)
    shutil.copytree(library.parent / "sysroot", private / "sysroot")
    shutil.copy(library, private)
    (prefix / "bin").mkdir()
    done = simulate("--", "cat", PCI_ID, command=shutil.copy(cruller, prefix / "bin"))
    assert (done.stdout, done.stderr) == ("0x1912\n", "")


def test_stats_are_appended_for_each_launch(simulate, tmp_path):
    (tmp_path / "stats").write_text("{}\n")
    done = simulate("--icd", INTEL, "--stats", "stats", "--", "env", "--chdir=/", sys.executable, "-c", LAUNCH % 0)
    assert done.stdout == "200\n"
    _, launch = map(json.loads, (tmp_path / "stats").read_text().splitlines())
    assert list(launch) == ["threads", "simd", "instructions", "messages", "issue_cycles", "memory_lines",
                            "scratch_bytes", "modelled_cycles"]
    assert launch["threads"] * launch["simd"] == 256
    assert launch["issue_cycles"] > launch["instructions"] > launch["messages"] > launch["threads"]
    assert launch["memory_lines"] >= 32
    assert launch["modelled_cycles"] > launch["scratch_bytes"] == 0


def test_no_execute_completes_batches_without_running_them(simulate):
    assert simulate("--icd", INTEL, "--no-execute", "--", sys.executable, "-c", LAUNCH % 1).stdout == "100\n"
    assert simulate("--no-execute", "--", "printenv", "CRULLER_SELF_TEST").stdout == "0\n"


def test_an_endless_kernel_is_a_gpu_hang_that_the_driver_sees(simulate):
    done = simulate("--icd", INTEL, "--", sys.executable, "-c", LAUNCH % 1, HANG_AFTER="100000")
    assert "cruller simulate: GPU hang" in done.stderr
    assert "OUT_OF_RESOURCES" in done.stderr
