"""Makes SPIR-V modules: from OpenCL C with either of two unrelated compilers, or from assembly."""

from __future__ import annotations

import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

LLVM = (Path(__file__).parents[2] / "cmake/llvm-version").read_text().strip()
# Clang has a SPIR-V back end of its own. Intel's ocloc runs Clang 14, and then Khronos's translator.
PRODUCERS = ("clang", "clang-O0", "ocloc")
CLANG_EXTENSIONS = ("KHR_bit_instructions", "KHR_integer_dot_product", "KHR_subgroup_rotate")


class ProducerError(Exception):
    pass


def run(command: Sequence[str], text: str) -> bytes:
    """Runs a tool that reads the file `in` and writes `out.spv`."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in").write_text(text)
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=300)
        if done.returncode != 0:
            raise ProducerError((done.stdout + done.stderr)[:2000])
        return Path(folder, "out.spv").read_bytes()


def produce(producer: str, source: str, options: str = "", features: Sequence[str] = ()) -> bytes:
    """`features` are the extensions and features that the source may use; by default, all that the producer has."""
    if producer == "ocloc":
        options += " -cl-single-precision-constant" if features and "cl_khr_fp64" not in features else ""
        command = ["ocloc", "compile", "-device", "skl", "-spv_only", "-output", "out", "-output_no_suffix"]
        return run([*command, "-file", "in", "-options", options], source)
    command = [f"clang-{LLVM}", "-target", "spirv64", "-O0" if producer == "clang-O0" else "-O2", "-w", "-c"]
    command += ["-fno-strict-aliasing", "-mllvm", "--spirv-ext=" + ",".join(f"+SPV_{x}" for x in CLANG_EXTENSIONS)]
    command += ["-Xclang", "-cl-ext=-all," + ",".join(f"+{name}" for name in features)] if features else []
    return run([*command, *shlex.split(options), "-x", "cl", "in", "-o", "out.spv"], source)


def assemble(text: str, version: str = "1.4") -> bytes:
    return run(["spirv-as", "--target-env", f"spv{version}", "in", "-o", "out.spv"], text)
