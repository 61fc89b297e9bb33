#!/usr/bin/python3
"""Compares the host cost of Cruller's calls with Intel's driver, on a simulated GPU that runs no kernels."""

import argparse
import json
import os
import statistics
import subprocess
from pathlib import Path

INTEL_ICD = Path("/etc/OpenCL/vendors/intel.icd")
MEMORY = "start-up bytes"
LAUNCHES = 7 * 2000  # That host_cost.cpp times under the name "launch".

Costs = dict[str, float]


def run(build: Path, icd: Path, *names: str, log: str = "") -> subprocess.CompletedProcess[str]:
    # Batches complete inside the ioctl, so that a driver which spins while it waits is not charged for it.
    environment = {**os.environ, "CRULLER_SIM_SYNC": "1", "CRULLER_SIM_LOG": log}
    command = [str(build / "bin/cruller"), "simulate", "--no-execute", "--icd", str(icd), "--",
               str(build / "benchmarks/host_cost"), *names]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def ioctls_per_launch(build: Path, icd: Path) -> float:
    with_launches, without = (len(run(build, icd, name, log="ioctls").stderr.splitlines()) for name in ("launch", "-"))
    return (with_launches - without) / LAUNCHES


def medians(runs: list[Costs]) -> Costs:
    return {name: statistics.median(costs[name] for costs in runs) for name in runs[0]}


def compare(build: Path, intel_icd: Path = INTEL_ICD, rounds: int = 3) -> str:
    """A Markdown table. The drivers take turns, so that both meet the same load."""
    drivers = (build / "cruller.icd", intel_icd)
    turns = [[json.loads(run(build, icd).stdout) for icd in drivers] for _ in range(rounds)]
    ours, intel = (medians(list(runs)) for runs in zip(*turns))
    ratios = {name: intel[name] / ours[name] for name in ours if name != MEMORY}
    rows = [f"| {name} | {ours[name] / 1e3:.2f} µs | {intel[name] / 1e3:.2f} µs | {ratio:.3g} |"
            for name, ratio in ratios.items()]
    our_ioctls, intel_ioctls = (ioctls_per_launch(build, icd) for icd in drivers)
    return "\n".join([
        "| Operation | Cruller | Intel | Times as fast |", "|---|--:|--:|--:|", *rows,
        f"| **Geometric mean** | | | **{statistics.geometric_mean(ratios.values()):.3g}** |",
        f"| memory after start-up | {ours[MEMORY] / 2**20:.1f} MiB | {intel[MEMORY] / 2**20:.1f} MiB | |",
        f"| ioctls for each launch | {our_ioctls:.3f} | {intel_ioctls:.3f} | |"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    parser.add_argument("--intel-icd", type=Path, default=INTEL_ICD)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(compare(options.build.resolve(), options.intel_icd, options.rounds))
