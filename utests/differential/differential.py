"""Runs seeded random kernels and compares their results with NumPy's.

    cruller simulate -- python3 utests/differential/differential.py --first 0 --count 200

The driver's own switches, such as CRULLER_SIMD and CRULLER_FORCE_SPILLS, choose the code path.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

import numpy as np
import pyopencl as cl
from expressions import GROUP_SIZE, ITEMS
from kernels import PRELUDE, Kernel

sys.path.insert(0, str(Path(__file__).parent.parent))
from support.gpu import Gpu  # noqa: E402

KERNELS_PER_PROGRAM = 10


class Tester:
    def __init__(self, options: str) -> None:
        self.gpu = Gpu()
        self.has_double = "cl_khr_fp64" in self.gpu.device.extensions
        self.has_generic = any(f.name == "__opencl_c_generic_address_space" for f in self.gpu.device.opencl_c_features)
        self.options = f"-w -cl-std=CL3.0 {options}"

    def generate(self, seed: int) -> Kernel:
        return Kernel(seed, self.has_double, self.has_generic)

    def faults(self, kernels: list[Kernel]) -> dict[Kernel, str]:
        try:
            program = self.gpu.build(PRELUDE + "".join(kernel.source() for kernel in kernels), self.options)
        except cl.RuntimeError as error:
            if len(kernels) == 1:
                return {kernels[0]: " ".join(str(error).split())}
            return {kernel: fault for each in kernels for kernel, fault in self.faults([each]).items()}
        return {kernel: fault for kernel in kernels if (fault := self.mismatch(program, kernel))}

    def mismatch(self, program: cl.Program, kernel: Kernel) -> str | None:
        buffers = kernel.buffers()
        self.gpu.launch(cl.Kernel(program, kernel.name), ITEMS, GROUP_SIZE, *buffers)
        for argument, (actual, expected) in enumerate(zip(buffers, kernel.expected())):
            for place in map(tuple, np.argwhere(actual != expected)):
                return f"argument {argument} at {place} is {actual[place]:#x}, not {expected[place]:#x}"
        return None

    def reduce(self, kernel: Kernel) -> None:
        """Removes each statement that the fault does not need."""
        for block in kernel.body.walk():
            for position in reversed(range(len(block))):
                statement = block.pop(position)
                if not self.faults([kernel]):
                    block.insert(position, statement)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1, help="how many kernels")
    parser.add_argument("--options", default="", help="build options")
    parser.add_argument("--reduce", action="store_true", help="shrink and print each kernel that fails")
    arguments = parser.parse_args()

    tester = Tester(arguments.options)
    end, failures = arguments.first + arguments.count, 0
    for start in range(arguments.first, end, KERNELS_PER_PROGRAM):
        kernels = [tester.generate(seed) for seed in range(start, min(start + KERNELS_PER_PROGRAM, end))]
        for kernel, fault in tester.faults(kernels).items():
            failures += 1
            print(f"{kernel.name}: {fault}", flush=True)
            if arguments.reduce:
                tester.reduce(kernel)
                print(f"{PRELUDE}{kernel.source()}// {tester.faults([kernel])[kernel]}", flush=True)
    print(f"{arguments.count} kernels, {failures} wrong")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
