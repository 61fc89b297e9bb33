"""Helpers for tests that need raw handles and error codes, or an application process of their own."""

from __future__ import annotations

import os
import subprocess
import sys
import textwrap
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from hardening.opencl import Device, Handle

UTESTS = Path(__file__).parent.parent


def kernel(expression: str, prelude: str = "") -> str:
    return f"{prelude}\nkernel void test(global uint *out) {{ out[0] = {expression}; }}\n"


def result(device: Device, program: Handle) -> int:
    """Runs the program's kernel `test` once, and returns the word that it writes."""
    test, out = device.kernel(program), device.buffer(np.zeros(1, np.uint32))
    device.call("clReleaseEvent", device.enqueue(test, [out], 1))
    value = int(device.read(out, 1)[0])
    device.call("clReleaseKernel", test)
    return value


def failure_log(device: Device, source: str, options: str = "", code: int = -11) -> str:
    program = device.from_source(source)
    assert device.try_build(program, options) == code
    return device.log(program)


def children(process: int) -> list[int]:
    tasks = Path(f"/proc/{process}/task").iterdir()
    return [int(child) for task in tasks for child in (task / "children").read_text().split()]


def run_application(
    code: str, folder: Path, environment: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """Runs Python code that must succeed, in `folder` and with its cache there."""
    done = subprocess.run(
        [sys.executable, "-c", "import os, signal, sys\nfrom programs.driver import *\n" + textwrap.dedent(code)],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(UTESTS), "XDG_CACHE_HOME": str(folder / "cache"), **(environment or {})},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done
