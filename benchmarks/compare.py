#!/usr/bin/python3
"""Compares Cruller with Intel's driver on the simulator: build time, generated code and host cost."""

from __future__ import annotations

import argparse
import ctypes
import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import corpus
import host_cost
import jobs

HERE = Path(__file__).resolve().parent
PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Build:
    seconds: float
    cpu_seconds: float
    mebibytes: float


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] + ["--:"] * (len(header) - 1), *rows])


def bar_chart(title: str, ratios: dict[str, float]) -> str:
    """An SVG picture with a line at 1, where the drivers are level."""
    left, unit, bottom = 210, 380 / max(1, *ratios.values()), 34 + 16 * len(ratios)
    shapes = [
        f'<rect y="{y}" x="{left}" width="{ratio * unit:.0f}" height="12" fill="#c8793a"/>'
        f'<text y="{y + 10}" x="{left - 6}" text-anchor="end">{name}</text>'
        f'<text y="{y + 10}" x="{left + 390}">{ratio:.2f}</text>'
        for y, (name, ratio) in zip(range(30, bottom, 16), ratios.items())
    ]
    frame = f'width="650" height="{bottom}" font-family="sans-serif" font-size="11"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {frame}><rect width="100%" height="100%" fill="white"/>',
            f'<text x="{left}" y="18">{title}</text>',
            *shapes,
            f'<path d="M{left + unit:.0f} 26V{bottom}" stroke="black"/></svg>\n',
        ]
    )


class Comparison:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.build: Path = options.build.resolve()
        self.cache: Path = (options.corpus or self.build / "corpus").resolve()
        self.drivers: list[Path] = [self.build / "cruller.icd", options.intel_icd]
        self.programs = corpus.fetch(self.cache)
        self.charts: dict[str, str] = {}

    def simulate(self, icd: Path, *arguments: str | Path, gpu: str = "skl") -> list[str]:
        command = [self.build / "bin/cruller", "simulate", "--gpu", gpu, "--icd", icd, *arguments]
        return [str(word) for word in command]

    def time_build(self, icd: Path, program: dict[str, str], cache: str) -> Build:
        """Counts every process that the driver starts: orphans become this process's children."""
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        command = self.simulate(
            icd, "--no-execute", "--", self.build / "benchmarks/build_time", program["file"], program["options"]
        )
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, cwd=cache, env={**os.environ, "XDG_CACHE_HOME": cache}
        ) as child:
            usages = []
            try:
                while True:
                    usages.append(os.wait3(0)[2])
            except ChildProcessError:
                output = child.communicate()[0]
        if not output:
            sys.exit(f"{icd} cannot build {program['name']}")
        return Build(
            float(output), sum(u.ru_utime + u.ru_stime for u in usages), max(u.ru_maxrss for u in usages) / 1024
        )

    def first_and_cached_build(self, icd: Path, program: dict[str, str]) -> tuple[Build, Build]:
        with tempfile.TemporaryDirectory() as cache:
            first = self.time_build(icd, program, cache)
            return first, self.time_build(icd, program, cache) if icd == self.drivers[0] else first

    def builds(self) -> str:
        rows, ratios = [], []
        for program in self.programs:
            if not re.search(self.options.only, program["name"]):
                continue
            rounds = [
                [self.first_and_cached_build(icd, program) for icd in self.drivers] for _ in range(self.options.rounds)
            ]
            ours, cached, intel = (
                min((turn[driver][which] for turn in rounds), key=lambda build: build.seconds)
                for driver, which in ((0, 0), (0, 1), (1, 0))
            )
            ratios.append((intel.seconds / ours.seconds, intel.cpu_seconds / ours.cpu_seconds))
            times = (
                f"{1e3 * ours.seconds:.0f}",
                f"{1e3 * intel.seconds:.0f}",
                *(f"{ratio:.1f}" for ratio in ratios[-1]),
            )
            rows.append(
                [
                    program["name"],
                    *times,
                    f"{1e3 * cached.seconds:.1f}",
                    f"{ours.mebibytes:.0f} / {intel.mebibytes:.0f}",
                ]
            )
        bars = {row[0]: ratio[0] for row, ratio in zip(rows, ratios)}
        self.charts["builds"] = bar_chart("Build speed, as a multiple of Intel's (longer is better)", bars)
        rows.append(
            ["**Geometric mean**", "", "", *(f"**{geometric_mean(column):.1f}**" for column in zip(*ratios)), "", ""]
        )
        return table(
            [
                "Program",
                "Cruller, ms",
                "Intel, ms",
                "Times as fast",
                "In CPU time",
                "Cached, ms",
                "Peak MiB, ours / Intel's",
            ],
            rows,
        )

    def costs(self, icd: Path, gpu: str) -> dict[str, dict[str, Any]]:
        (self.cache / "cl_cache").mkdir(exist_ok=True)  # Intel's driver keeps its builds there.
        with tempfile.NamedTemporaryFile() as stats:
            script = (HERE / "workloads.py", self.cache / "manifest.json", stats.name, self.options.only)
            command = self.simulate(icd, "--stats", stats.name, "--", sys.executable, "-B", *script, gpu=gpu)
            environment = {**os.environ, "CRULLER_SIM_SYNC": "1", "PYOPENCL_NO_CACHE": "1"}
            # Cruller cuts launches that run long by the clock, which on the simulator is the host's.
            environment["CRULLER_BATCH_THREADS"] = str(2**30)
            output = subprocess.run(command, cwd=self.cache, env=environment, stdout=subprocess.PIPE, check=True).stdout
        return {cost["name"]: cost for cost in map(json.loads, output.splitlines())}

    def code(self) -> str:
        ours, intel = (self.costs(icd, self.options.gpu) for icd in self.drivers)
        rows, ratios, bars = [], [], {}
        for name in (name for name in intel if name in ours):
            a, b = ours[name], intel[name]
            if "error" in a or "error" in b:
                print(f"{name}: Cruller: {a.get('error', 'right')}; Intel: {b.get('error', 'right')}", file=sys.stderr)
                rows.append(
                    [
                        name,
                        *("failed" if "error" in cost else str(cost["issue_cycles"]) for cost in (a, b)),
                        "",
                        "",
                        "",
                        "",
                    ]
                )
                continue
            ratios.append([a[key] / b[key] for key in ("issue_cycles", "modelled_cycles")])
            bars[name] = ratios[-1][0]
            pairs = (f"{a[key]} / {b[key]}" for key in ("simd", "scratch_bytes"))
            rows.append(
                [
                    name,
                    str(a["issue_cycles"]),
                    str(b["issue_cycles"]),
                    *(f"{ratio:.2f}" for ratio in ratios[-1]),
                    *pairs,
                ]
            )
        self.charts["code"] = bar_chart("Simulated issue cycles, as a fraction of Intel's (shorter is better)", bars)
        rows.append(
            ["**Geometric mean**", "", "", *(f"**{geometric_mean(column):.2f}**" for column in zip(*ratios)), "", ""]
        )
        return table(
            ["Workload and size", "Issue cycles", "Intel's", "Ratio", "Modelled ratio", "SIMD", "Scratch bytes"], rows
        )

    def families(self) -> str:
        """Intel has no driver for Haswell, so the yardstick there is our own code for Skylake."""
        cruller, intel = self.drivers
        pairs = {
            "Ice Lake, against Intel's driver": (self.costs(cruller, "icl"), self.costs(intel, "icl")),
            "Haswell, against Cruller on Skylake": (self.costs(cruller, "hsw"), self.costs(cruller, "skl")),
        }
        rows = []
        for title, (ours, theirs) in pairs.items():
            right = [name for name in ours if "error" not in ours[name] and "error" not in theirs[name]]
            issue, modelled = (
                {name: ours[name][key] / theirs[name][key] for name in right}
                for key in ("issue_cycles", "modelled_cycles")
            )
            worst = max(issue, key=issue.__getitem__)
            means = (f"{geometric_mean(ratios.values()):.2f}" for ratios in (issue, modelled))
            rows.append([title, f"{len(right)} of {len(ours)}", *means, f"{issue[worst]:.2f} ({worst})"])
        return table(["GPU", "Workloads right", "Issue ratio", "Modelled ratio", "Worst issue ratio"], rows)

    def host(self) -> str:
        return host_cost.compare(self.build, self.options.intel_icd, self.options.rounds)

    def whole_jobs(self) -> str:
        rounds = self.options.rounds
        header = ["Job", "Size", "Cruller, ms", "Intel, ms", "Times as fast", "Modelled GPU cycles, ours / Intel's"]
        return table(header, [*jobs.api_rows(self.build, self.drivers, rounds), *jobs.command_rows(self.build, rounds)])

    def growth(self) -> str:
        """Cruller's builds of the hardening suite's generated kernels, at two scales."""
        costs: dict[str, list[Build]] = {}
        with tempfile.TemporaryDirectory() as folder:
            for scale in jobs.SCALES:
                suite = [sys.executable, "-B", str(HERE.parent / "utests/hardening"), "chains", "cfg", "loops"]
                subprocess.run([*suite, f"--scale={scale}", "--emit", folder], check=True)
                for file in sorted(Path(folder).glob("*.cl")):
                    options = re.match(r"// Build options: (.*)", file.read_text())
                    program = {"name": file.stem, "file": str(file), "options": options[1] if options else ""}
                    builds = (self.first_and_cached_build(self.drivers[0], program) for _ in range(self.options.rounds))
                    costs.setdefault(file.stem, []).append(min((first for first, _ in builds), key=lambda b: b.seconds))
        rows = []
        for group in ("chains", "cfg", "loops"):
            cases = {name: pair for name, pair in costs.items() if name.startswith(group)}
            ratios = {name: large.seconds / small.seconds for name, (small, large) in cases.items()}
            worst = max(ratios, key=ratios.__getitem__)
            longest = max(large.cpu_seconds for _, large in cases.values())
            largest = max(large.mebibytes for _, large in cases.values())
            rows.append([group, str(len(cases)), f"{ratios[worst]:.1f} ({worst})", f"{longest:.1f}", f"{largest:.0f}"])
        return table(["Group", "Cases", "Worst growth in time", "Most CPU seconds", "Most MiB"], rows)


def rewrite_section(page: Path, name: str, text: str) -> None:
    section = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    rewritten, count = section.subn(lambda _: f"{text}\n", page.read_text(), count=1)
    if not count:
        sys.exit(f"{page} has no section marked <!-- {name} -->")
    page.write_text(rewritten)


def main() -> None:
    parts = {
        "builds": Comparison.builds,
        "code": Comparison.code,
        "families": Comparison.families,
        "host": Comparison.host,
        "jobs": Comparison.whole_jobs,
        "growth": Comparison.growth,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", action="append", choices=parts, help="default: all")
    parser.add_argument("--only", default="", metavar="REGEX", help="the programs and workloads to run")
    parser.add_argument("--gpu", default="skl", help="for the code part")
    parser.add_argument("--rounds", type=int, default=3, help="how often each timing is taken")
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("--corpus", type=Path, help="where to keep the corpus (default: in the build folder)")
    parser.add_argument("--intel-icd", type=Path, default=host_cost.INTEL_ICD)
    parser.add_argument("--write", action="store_true", help="put the tables in docs/performance.md")
    options = parser.parse_args()
    if options.write and (options.only or options.gpu != "skl"):
        parser.error("--write records whole tables for Skylake")
    try:
        comparison = Comparison(options)
    except corpus.CorpusError as error:
        sys.exit(str(error))
    for name in options.part or parts:
        text = parts[name](comparison)
        print(text, end="\n\n", flush=True)
        if options.write:
            rewrite_section(HERE.parent / "docs/performance.md", name, text)
            if name in comparison.charts:
                (HERE.parent / f"docs/performance-{name}.svg").write_text(comparison.charts[name])


if __name__ == "__main__":
    main()
