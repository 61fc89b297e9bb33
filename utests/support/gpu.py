"""Builds and runs kernels on the first GPU of the first platform."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyopencl as cl

from support.spirv import produce

Size = int | Sequence[int]
# Names a compiler that first turns each source into SPIR-V.
PRODUCER = os.environ.get("CRULLER_TEST_SPIRV")


def as_tuple(size: Size | None) -> tuple[int, ...] | None:
    if size is None:
        return None
    return (size,) if isinstance(size, int) else tuple(size)


def first_gpu() -> cl.Device:
    return cl.get_platforms()[0].get_devices(cl.device_type.GPU)[0]


class Gpu:
    def __init__(self) -> None:
        self.device = first_gpu()
        self.context = cl.Context([self.device])
        self.queue = cl.CommandQueue(self.context)
        self.binaries: list[bytes] = []  # Of every program that Cruller has built here.

    def create_program(self, source: str, options: str) -> cl.Program:
        if not PRODUCER:
            return cl.Program(self.context, source)
        features = self.device.extensions.split() + [feature.name for feature in self.device.opencl_c_features]
        return cl.Program(self.context, produce(PRODUCER, source, options, features))

    def build(self, source: str, options: str = "") -> cl.Program:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)
            program = self.create_program(source, options).build(options)
        if self.device.platform.name == "Cruller":
            self.binaries += program.binaries
        return program

    def launch(self, kernel: cl.Kernel, global_size: Size, local_size: Size | None, *args: Any) -> None:
        """Runs a kernel to completion. Each NumPy array becomes a buffer and receives its final contents."""
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        values = [cl.Buffer(self.context, flags, hostbuf=a) if isinstance(a, np.ndarray) else a for a in args]
        kernel.set_args(*values)
        cl.enqueue_nd_range_kernel(self.queue, kernel, as_tuple(global_size), as_tuple(local_size))
        for array, buffer in zip(args, values):
            if isinstance(array, np.ndarray):
                cl.enqueue_copy(self.queue, array, buffer)
        self.queue.finish()

    def run(self, source: str, global_size: Size, local_size: Size | None, *args: Any, options: str = "") -> None:
        """Builds a program and launches its only kernel."""
        (kernel,) = self.build(source, options).all_kernels()
        self.launch(kernel, global_size, local_size, *args)
