"""Whole jobs at their usual size and at ten times that, through the API and through each driver's command."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

SCALES = (1, 10)


@dataclass(frozen=True)
class Job:
    name: str  # As jobs.cpp knows it.
    size: str  # At scale 1.
    uses_gpu: bool = False  # It is run once more, with kernels executed, to count their cycles.
    needs_results: bool = False  # Kernels run while it is timed, so the time includes the simulator's.


JOBS = [
    Job("compile-and-link", "10 units"),
    Job("load-binary", "10 kernels"),
    Job("printf", "4,096 records", uses_gpu=True, needs_results=True),
    *(Job(f"{verb}-image", "16 MiB", uses_gpu=True) for verb in ("write", "read", "copy", "fill")),
    *(
        Job(name, "1 MB", uses_gpu=True)
        for name in ("read-rectangle", "copy-rectangle", "copy-buffer", "fill-bytes", "fill-pattern")
    ),
    Job("event-chain", "1,000 launches"),
    Job("event-layers", "1,000 launches"),
]


def run_job(build: Path, icd: Path, job: Job, scale: int, execute: bool) -> tuple[float, int]:
    """Seconds, and the modelled cycles of the kernels that ran."""
    with tempfile.TemporaryDirectory() as folder:
        seconds, stats = Path(folder, "seconds"), Path(folder, "stats")
        stats.touch()
        mode: list[str | Path] = ["--stats", stats] if execute else ["--no-execute"]
        command: list[str | Path] = [build / "bin/cruller", "simulate", "--icd", icd, *mode, "--"]
        settings = {"CRULLER_SIM_SYNC": "1", "CRULLER_SELF_TEST": "0", "CRULLER_BATCH_THREADS": str(2**30)}
        subprocess.run(
            [*command, build / "benchmarks/jobs", job.name, str(scale), seconds],
            env=os.environ | settings | {"XDG_CACHE_HOME": folder},
            stdout=subprocess.DEVNULL,
            check=True,
        )
        return float(seconds.read_text()), sum(json.loads(line)["modelled_cycles"] for line in stats.open())


def best_times(rounds: int, *runs: Callable[[], float]) -> list[str]:
    """Cruller's time, Intel's and their ratio. They take turns, so that both meet the same load."""
    ours, intel = (min(times) for times in zip(*([run() for run in runs] for _ in range(rounds))))
    return [f"{1e3 * ours:.2f}", f"{1e3 * intel:.2f}", f"{intel / ours:.3g}"]


def api_rows(build: Path, drivers: list[Path], rounds: int) -> Iterator[list[str]]:
    def timer(icd: Path, job: Job, scale: int) -> Callable[[], float]:
        return lambda: run_job(build, icd, job, scale, job.needs_results)[0]

    for job in JOBS:
        for scale in SCALES:
            times = best_times(rounds, *(timer(icd, job, scale) for icd in drivers))
            cycles = [run_job(build, icd, job, scale, True)[1] for icd in drivers if job.uses_gpu]
            yield [job.name, job.size if scale == 1 else f"× {scale}", *times, " / ".join(map(str, cycles))]


def time_commands(folder: Path, *commands: list[str | Path]) -> float:
    shutil.rmtree(folder / "cache", ignore_errors=True)
    environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
    start = time.perf_counter()
    for command in commands:
        subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def command_rows(build: Path, rounds: int) -> Iterator[list[str]]:
    """`cruller compile` beside Intel's `ocloc`, which compiles each unit and then links them."""
    for count in (1, 10, 100):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            units = [f"unit{index}.cl" for index in range(count)]
            for index, unit in enumerate(units):
                rest = f"mix{index - 1}(x)" if index else "x"
                text = f"uint mix{index - 1}(uint);\n" if index else ""
                text += f"uint mix{index}(uint x) {{ return rotate({rest} * {index}1u, 7u) ^ (x >> 3); }}\n"
                text += f"kernel void all(global uint* p) {{ *p = mix{index}(*p); }}\n" * (unit == units[-1])
                (folder / unit).write_text(text)

            ocloc: list[str | Path] = ["ocloc", "-q", "-device", "skl", "-output_no_suffix"]
            intel = [[*ocloc, "-file", units[0]]]
            if count > 1:
                intel = [[*ocloc, "-spv_only", "-file", unit] for unit in units]
                files = [word for unit in units for word in ("-file", unit.replace(".cl", ".spv"))]
                intel.append(["ocloc", "link", "-out_format", "LLVM_BC", "-out", "all.bc", *files])
                intel.append([*ocloc, "-llvm_input", "-file", "all.bc"])
            times = best_times(
                rounds,
                lambda: time_commands(folder, [build / "bin/cruller", "compile", *units, "-o", "all.bin"]),
                lambda: time_commands(folder, *intel),
            )
            yield ["the command", f"{count} unit{'s' * (count > 1)}", *times, ""]
