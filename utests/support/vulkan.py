"""Runs GLSL compute shaders through Mesa's hasvk driver."""

from __future__ import annotations

import ctypes
import hashlib
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

HASVK = "/usr/share/vulkan/icd.d/intel_hasvk_icd.x86_64.json"

# The values of Vulkan's enumerations.
SAMPLED_IMAGE, STORAGE_IMAGE, UNIFORM_BUFFER, STORAGE_BUFFER = 1, 3, 6, 7
FORMATS = {
    "r8": 9,
    "rgba8": 37,
    "rgba8_snorm": 38,
    "rgba8ui": 41,
    "rgba8i": 42,
    "rgba16": 91,
    "rgba16f": 97,
    "r32ui": 98,
    "r32f": 100,
    "rgba32ui": 107,
    "rgba32f": 109,
}
ADDRESS_MODES = {"repeat": 0, "mirror": 1, "edge": 2, "border": 3}


@dataclass
class Resource:
    """An array, and how the shader sees it. An image's rows are the array's first axis."""

    array: NDArray[Any]
    type: int = STORAGE_BUFFER
    format: str = ""
    tiled: bool = False
    linear_filter: bool = False
    address_mode: str = "edge"


class Binding(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p)] + [
        (name, ctypes.c_uint32) for name in "size_bytes type format width height tiling filter address_mode".split()
    ]


def binding_of(resource: Resource) -> Binding:
    array = resource.array
    assert array.flags.c_contiguous
    height, width = array.shape[:2] if resource.format else (1, 0)
    return Binding(
        array.ctypes.data,
        array.nbytes,
        resource.type,
        FORMATS[resource.format] if resource.format else 0,
        width,
        height,
        not resource.tiled,
        resource.linear_filter,
        ADDRESS_MODES[resource.address_mode],
    )


class Vulkan:
    def __init__(self, build_dir: Path) -> None:
        os.environ["VK_ICD_FILENAMES"] = HASVK
        os.environ["NODEVICE_SELECT"] = "1"
        self.library = ctypes.CDLL(str(build_dir / "utests" / "libvulkan_runner.so"))
        self.library.run_shader.restype = ctypes.c_char_p
        self.cache = build_dir / "test-cache" / "spirv"
        self.cache.mkdir(parents=True, exist_ok=True)

    def compile(self, source: str) -> bytes:
        """Each GPU runs the same shaders, so they are compiled once."""
        path = self.cache / hashlib.sha256(source.encode()).hexdigest()
        if not path.exists():
            partial = path.with_suffix(f".{os.getpid()}")
            command = ["glslangValidator", "--stdin", "-S", "comp", "--target-env", "vulkan1.1", "-o", str(partial)]
            result = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
            assert result.returncode == 0, result.stdout
            partial.rename(path)
        return path.read_bytes()

    def run(self, source: str, groups: tuple[int, int, int], *resources: Resource | NDArray[Any]) -> None:
        """Binds the resources in order. Each array receives its final contents."""
        spirv = self.compile("#version 450\n" + source)
        bindings = [binding_of(Resource(r) if isinstance(r, np.ndarray) else r) for r in resources]
        table = (Binding * len(bindings))(*bindings)
        problem = self.library.run_shader(spirv, len(spirv) // 4, table, len(table), (ctypes.c_uint32 * 3)(*groups))
        assert problem is None, problem.decode()
