"""Runs piglit's OpenCL tests on whichever driver the environment selects, usually under `cruller simulate`.

Anything but a pass, a skip included, must be listed with its cause in the file of known results, and a listed test
that passes is an error too. Each line there is `PATTERN | OUTCOME | GPUS | CAUSE`: a shell pattern for names; skip,
fail, crash, timeout or violation; and `all` or a list of GPUs.
"""

from __future__ import annotations

import argparse
import ast
import gzip
import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from xml.etree import ElementTree

PIGLIT = Path("/usr/lib") / sysconfig.get_config_var("MULTIARCH") / "piglit"
RESULT_PREFIX = "PIGLIT: "


@dataclass(frozen=True)
class Test:
    name: str
    command: list[str]


@dataclass(frozen=True)
class Known:
    pattern: str
    outcome: str


def all_tests() -> list[Test]:
    tests = []
    for element in ElementTree.fromstring(gzip.decompress((PIGLIT / "tests/cl.xml.gz").read_bytes())):
        options = {option.attrib["name"]: ast.literal_eval(option.attrib["value"]) for option in element}
        program, *arguments = options.get("command") or ["cl-program-tester", str(PIGLIT / options["filename"])]
        tests.append(Test(element.attrib["name"], [str(PIGLIT / "bin" / program), *arguments]))
    return sorted(tests, key=lambda test: test.name)


def read_known(path: Path, gpu: str) -> list[Known]:
    known = []
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.strip() and not line.startswith("#"):
            pattern, outcome, gpus, _cause = (field.strip() for field in line.split(" | ", 3))
            if gpus == "all" or gpu in gpus.split():
                known.append(Known(pattern, outcome))
    return known


def expected_outcome(test: Test, known: list[Known]) -> str:
    return next((entry.outcome for entry in known if fnmatchcase(test.name, entry.pattern)), "pass")


def outcome_of(status: int, output: str) -> str:
    if "cruller simulate: rule " in output:
        return "violation"
    reports = [json.loads(line[len(RESULT_PREFIX) :]) for line in output.splitlines() if line.startswith(RESULT_PREFIX)]
    results = [str(report["result"]) for report in reports if "result" in report]
    if status < 0 or not results:
        return "crash"
    subtests = [result for report in reports for result in report.get("subtest", {}).values()]
    return "fail" if status != 0 or "fail" in subtests or results[-1] == "warn" else results[-1]


def run(test: Test, folder: Path, timeout: float) -> tuple[str, str]:
    environment = os.environ | {"PIGLIT_SOURCE_DIR": str(PIGLIT)}
    try:
        done = subprocess.run(test.command, cwd=folder, env=environment, timeout=timeout, capture_output=True)
    except subprocess.TimeoutExpired as expired:
        return "timeout", (expired.stdout or b"").decode(errors="replace")
    output = (done.stdout + b"\n" + done.stderr).decode(errors="replace")
    return outcome_of(done.returncode, output), output


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("patterns", nargs="*", default=[""], metavar="REGEX", help="run the tests whose names match")
    parser.add_argument("--names", type=Path, help="run the tests that this file names, one a line")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth of the chosen tests")
    parser.add_argument("--sample", type=int, metavar="N", help="take N, evenly spread, of those not known to skip")
    parser.add_argument("--known", type=Path, help="the file of known results")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=600, help="seconds for each test")
    parser.add_argument("--work", type=Path, help="keep Intel's compiler cache, logs and unexpected.txt here")
    return parser.parse_args()


def run_all(tests: list[Test], known: list[Known], folder: Path, arguments: argparse.Namespace) -> int:
    for name in ("cl_cache", "logs"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    counts: Counter[str] = Counter()
    unexpected = []
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for test, (outcome, output) in zip(tests, pool.map(lambda test: run(test, folder, arguments.timeout), tests)):
            counts[outcome] += 1
            expected = expected_outcome(test, known)
            if outcome == expected:
                continue
            unexpected.append(test.name)
            print(f"{outcome}, expected {expected}: {test.name}", flush=True)
            (folder / "logs" / re.sub(r"[^\w.-]", "_", test.name)).write_text(output, encoding="utf-8")
            if arguments.work is None:
                print("\n".join(output.splitlines()[-20:]))
    (folder / "unexpected.txt").write_text("".join(f"{name}\n" for name in unexpected), encoding="utf-8")
    summary = ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
    print(f"{len(tests)} tests: {summary}; {len(unexpected)} unexpected")
    return 1 if unexpected else 0


def main() -> int:
    arguments = parse_arguments()
    tests = [test for test in all_tests() if any(re.search(pattern, test.name) for pattern in arguments.patterns)]
    if arguments.names:
        names = set(arguments.names.read_text(encoding="utf-8").splitlines())
        tests = [test for test in tests if test.name in names]
    if not tests:
        sys.exit("no test matches")
    known = read_known(arguments.known, os.environ.get("CRULLER_SIM_GPU", "")) if arguments.known else []
    if arguments.sample:
        tests = [test for test in tests if expected_outcome(test, known) != "skip"]
        tests = [tests[index * len(tests) // arguments.sample] for index in range(min(arguments.sample, len(tests)))]
    with tempfile.TemporaryDirectory() as temporary:
        return run_all(tests[:: arguments.every], known, arguments.work or Path(temporary), arguments)


if __name__ == "__main__":
    sys.exit(main())
