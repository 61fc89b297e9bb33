"""Every overload that Clang's opencl-c.h declares, other than those of images, builds."""

import os
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest
from support.elementwise import PRAGMAS

LLVM = (Path(__file__).parents[2] / "cmake/llvm-version").read_text().strip()
DECLARATION = re.compile(r"([\w ]+?) (\w+) ?\(([^()]*)\)")
BATCH = 200
EVERY = int(os.environ.get("CRULLER_TEST_EVERY", 1))  # Builds only every nth overload.


def declarations(device, standard):
    features = device.extensions.split()
    if standard == "CL3.0":
        features += [feature.name for feature in device.opencl_c_features]
    command = [f"clang-{LLVM}", "-cc1", "-triple", "spir64", f"-cl-std={standard}", "-E", "-P", "-x", "cl", "-"]
    command += ["-finclude-default-header", "-cl-ext=-all," + ",".join(f"+{feature}" for feature in features)]
    # For SPIR, the header turns on every extension that Clang itself does not know of.
    command += ["-U__SPIR__", *(f"-D{feature}=1" for feature in features), "-w"]
    resources = subprocess.check_output([command[0], "-print-resource-dir"], text=True).strip()
    command += ["-isystem", f"{resources}/include"]
    header = subprocess.run(command, input="", capture_output=True, text=True, check=True).stdout
    for statement in re.sub(r"^#.*", "", header, flags=re.MULTILINE).split(";"):
        if "overloadable" in statement and "image" not in statement:
            plain = " ".join(re.sub(r"__attribute__\(\((\w+|\w+\(.*?\))\)\)", "", statement).split())
            result, name, parameters = DECLARATION.fullmatch(plain).groups()
            yield result, name, [] if parameters in ("", "void") else parameters.split(",")


def argument(parameter, index):
    """Values come from memory, so that no call folds away."""
    kind = re.match(r".*\*|(const )?(unsigned )?\w+", parameter.strip())[0]
    if "*" in kind:
        spaces = {"local": "shared", "global": "data", "constant": "fixed"}
        return f"({kind}){next((name for space, name in spaces.items() if space in kind), 'own')}"
    return "0" if kind == "event_t" else f"*(global {kind}*)(data + {index})"


@pytest.mark.parametrize("standard", ["CL1.2", "CL3.0"])
def test_every_overload_builds(gpu, standard):
    calls = defaultdict(list)
    for result, name, parameters in declarations(gpu.device, standard):
        call = f"{name}({', '.join(map(argument, parameters, range(8)))});"
        calls[name].append(call if result in ("void", "event_t") else f"*(volatile global {result}*)data = {call}")
    statements = [call for overloads in calls.values() for call in overloads]
    assert len(statements) > 10000
    statements = statements[::EVERY]
    for start in range(0, len(statements), BATCH):
        head = "(global long16* data, local long16* shared, constant long16* fixed) { long16 own[2] = {0};"
        kernels = [f"kernel void k{i}{head} {call} }}" for i, call in enumerate(statements[start : start + BATCH])]
        program = gpu.build(PRAGMAS + "\n".join(kernels), f"-cl-std={standard}")
        assert program.num_kernels == len(kernels)
