"""Runs one workload's kernel under `cruller simulate --stats`, and reads what the launch cost."""

from __future__ import annotations

import json
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]
SUMMED = ("issue_cycles", "modelled_cycles", "scratch_bytes")


@dataclass(frozen=True)
class Image:
    """An argument that is a float RGBA image."""

    pixels: Array


class Bench:
    def __init__(self, manifest: Path, stats: Path) -> None:
        self.device = cl.get_platforms()[0].get_devices(cl.device_type.GPU)[0]
        self.context = cl.Context([self.device])
        self.queue = cl.CommandQueue(self.context)
        self.corpus = {entry["name"]: entry for entry in json.loads(manifest.read_text())}
        self.stats = stats
        self.programs: dict[tuple[str, str], cl.Program] = {}
        self.rng = np.random.default_rng(0)
        self.cost: dict[str, int] = {}

    def reals(self, *shape: int, dtype: type = np.float32) -> Array:
        return self.rng.uniform(0.05, 1, shape).astype(dtype)

    def integers(self, limit: int, *shape: int, dtype: type = np.uint8) -> Array:
        return self.rng.integers(0, limit, shape).astype(dtype)

    def kernel(self, program: str, name: str, own_source: str = "") -> cl.Kernel:
        """From a corpus program, or from a file of ours, which may borrow that program's options."""
        if (program, own_source) not in self.programs:
            entry = self.corpus.get(program, {"options": ""})
            path = Path(__file__).parent / "kernels" / own_source if own_source else Path(entry["file"])
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", cl.CompilerWarning)
                built = cl.Program(self.context, path.read_text(errors="replace")).build(entry["options"])
            self.programs[program, own_source] = built
        return cl.Kernel(self.programs[program, own_source], name)

    def to_device(self, argument: Any) -> Any:
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        if isinstance(argument, Image):
            layout = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
            return cl.Image(self.context, flags, layout, argument.pixels.shape[1::-1], hostbuf=argument.pixels)
        if isinstance(argument, np.ndarray):
            return cl.Buffer(self.context, flags, hostbuf=argument)
        if type(argument) in (int, float):
            return np.int32(argument) if isinstance(argument, int) else np.float32(argument)
        return argument

    def run(self, kernel: cl.Kernel, size: Shape, group: Shape, result: Array | Image, *arguments: Any) -> Array:
        """Launches a kernel, and returns the final contents of `result`, which is one of its arguments."""
        values = [self.to_device(argument) for argument in arguments]
        kernel.set_args(*values)
        self.queue.finish()
        earlier = len(self.stats.read_text().splitlines())
        cl.enqueue_nd_range_kernel(self.queue, kernel, size, group)
        self.queue.finish()
        # A driver may cut one launch into several.
        pieces = [json.loads(line) for line in self.stats.read_text().splitlines()[earlier:]]
        self.cost = {key: sum(piece[key] for piece in pieces) for key in SUMMED} | {"simd": pieces[-1]["simd"]}

        memory = next(value for argument, value in zip(arguments, values) if argument is result)
        if isinstance(result, Image):
            pixels = np.empty_like(result.pixels)
            cl.enqueue_copy(self.queue, pixels, memory, origin=(0, 0), region=pixels.shape[1::-1])
            return pixels
        contents = np.empty_like(result)
        cl.enqueue_copy(self.queue, contents, memory)
        return contents


@dataclass(frozen=True)
class Workload:
    name: str
    size: int
    run: Callable[[Bench, int], None]  # Raises AssertionError on a wrong result.
    extension: str


WORKLOADS: list[Workload] = []


def workload(*sizes: int, extension: str = "") -> Callable[[Callable[[Bench, int], None]], None]:
    def register(run: Callable[[Bench, int], None]) -> None:
        WORKLOADS.extend(Workload(f"{run.__name__.replace('_', '-')} {size}", size, run, extension) for size in sizes)

    return register


def check(actual: Array, expected: Array, tolerance: float = 1e-4) -> None:
    if actual.dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)
    else:
        np.testing.assert_array_equal(actual, expected)
