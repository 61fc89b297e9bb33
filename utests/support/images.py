"""Images through the C API, which PyOpenCL covers only in part, and a NumPy model of what they hold."""

from __future__ import annotations

import ctypes
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyopencl as cl

from support.gpu import Gpu

LIBRARY = ctypes.CDLL("libOpenCL.so.1")

Array = Any  # A NumPy array.
Triple = tuple[int, int, int]

# The code of each channel order, and where red, green, blue and alpha come from: a channel, 0.0 or 1.0.
ORDERS: dict[str, tuple[int, tuple[float, ...]]] = {
    "R": (0x10B0, (0, 0.0, 0.0, 1.0)),
    "A": (0x10B1, (0.0, 0.0, 0.0, 0)),
    "RG": (0x10B2, (0, 1, 0.0, 1.0)),
    "RGBA": (0x10B5, (0, 1, 2, 3)),
    "BGRA": (0x10B6, (2, 1, 0, 3)),
    "INTENSITY": (0x10B8, (0, 0, 0, 0)),
    "LUMINANCE": (0x10B9, (0, 0, 0, 1.0)),
    "DEPTH": (0x10BD, (0, 0.0, 0.0, 1.0)),
    "sRGBA": (0x10C1, (0, 1, 2, 3)),
    "sBGRA": (0x10C2, (2, 1, 0, 3)),
}
DTYPES = {
    "UNORM_INT8": "u1",
    "UNORM_INT16": "u2",
    "SNORM_INT8": "i1",
    "SNORM_INT16": "i2",
    "UNSIGNED_INT8": "u1",
    "UNSIGNED_INT16": "u2",
    "UNSIGNED_INT32": "u4",
    "SIGNED_INT8": "i1",
    "SIGNED_INT16": "i2",
    "SIGNED_INT32": "i4",
    "HALF_FLOAT": "f2",
    "FLOAT": "f4",
}
KINDS = {"2d": 0x10F1, "3d": 0x10F2, "2d_array": 0x10F3, "1d": 0x10F4, "1d_array": 0x10F5, "1d_buffer": 0x10F6}


@dataclass(frozen=True)
class Format:
    order: str
    type: str

    def __str__(self) -> str:
        return f"{self.order}-{self.type}"

    @property
    def codes(self) -> tuple[int, int]:
        return ORDERS[self.order][0], getattr(cl.channel_type, self.type)

    @property
    def sources(self) -> tuple[float, ...]:
        return ORDERS[self.order][1]

    @property
    def channels(self) -> int:
        return 1 + max(s for s in self.sources if isinstance(s, int))

    @property
    def dtype(self) -> Any:
        return np.dtype(DTYPES[self.type])

    @property
    def suffix(self) -> str:
        """Of read_image and write_image."""
        return {"SIGNED": "i", "UNSIGNED": "ui"}.get(self.type.split("_")[0], "f")

    @property
    def color_dtype(self) -> str:
        return {"f": "f4", "i": "i4", "ui": "u4"}[self.suffix]

    def random_pixels(self, shape: tuple[int, ...], seed: int = 0) -> Array:
        random = np.random.default_rng(seed)
        if self.dtype.kind == "f":
            return random.uniform(-4, 4, (*shape, self.channels)).astype(self.dtype)
        limits = np.iinfo(self.dtype)
        return random.integers(limits.min, limits.max, (*shape, self.channels), self.dtype, endpoint=True)

    def decode(self, pixels: Array) -> Array:
        """The colours that a kernel reads."""
        values = pixels.astype("f8")
        if "NORM" in self.type:
            values = np.maximum(values / np.iinfo(self.dtype).max, -1)
        if self.order.startswith("s"):
            rgb = values[..., :3]
            values[..., :3] = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
        planes = [values[..., s] if isinstance(s, int) else np.full(values.shape[:-1], s) for s in self.sources]
        return np.stack(planes, -1)

    def encode(self, colors: Array) -> Array:
        """The pixels that writing these colours leaves."""
        places = [[s if isinstance(s, int) else None for s in self.sources].index(c) for c in range(self.channels)]
        values = colors[..., places].astype("f8")
        if self.dtype.kind == "f":
            return values.astype(self.dtype)
        limits = np.iinfo(self.dtype)
        if "NORM" in self.type:
            values = np.rint(np.clip(np.nan_to_num(values), -1, 1) * limits.max)
        return np.clip(values, limits.min, limits.max).astype(self.dtype)

    @property
    def border(self) -> Array:
        return self.decode(np.zeros(self.channels, self.dtype))


class Descriptor(ctypes.Structure):
    _fields_ = [
        ("type", ctypes.c_uint),
        *((name, ctypes.c_size_t) for name in ("width", "height", "depth", "layers", "row_pitch", "slice_pitch")),
        ("mip_levels", ctypes.c_uint),
        ("samples", ctypes.c_uint),
        ("memory", ctypes.c_void_p),
    ]


class ApiError(Exception):
    """Its message is the name of the code, such as INVALID_VALUE."""


def to_c(value: Any) -> Any:
    if isinstance(value, int):
        return ctypes.c_size_t(value)
    if isinstance(value, tuple):
        return (ctypes.c_size_t * len(value))(*value)
    if isinstance(value, np.ndarray):
        return ctypes.c_void_p(value.ctypes.data)
    return ctypes.c_void_p(value.int_ptr) if hasattr(value, "int_ptr") else value


def check(code: int) -> None:
    if code != 0:
        raise ApiError({-64: "INVALID_PROPERTY"}.get(code) or cl.status_code.to_string(code, "%d"))


def entry_point(name: str, result: Any) -> Any:
    if not name.endswith(("KHR", "INTEL")):
        return ctypes.CFUNCTYPE(result)((name, LIBRARY))
    find = entry_point("clGetExtensionFunctionAddressForPlatform", ctypes.c_void_p)
    return ctypes.CFUNCTYPE(result)(find(to_c(cl.get_platforms()[0]), name.encode()))


def call(name: str, *arguments: Any) -> None:
    check(entry_point(name, ctypes.c_int)(*map(to_c, arguments)))


def create(name: str, *arguments: Any) -> int:
    """Calls a function that returns a pointer and takes the address of an error code."""
    code = ctypes.c_int()
    result = entry_point(name, ctypes.c_void_p)(*map(to_c, arguments), ctypes.byref(code))
    check(code.value)
    return int(result)


def enqueue(gpu: Gpu, name: str, *arguments: Any) -> None:
    call("clEnqueue" + name, gpu.queue, *arguments, 0, None, None)


def supported_formats(gpu: Gpu, flags: int, kind: str = "2d") -> list[Format]:
    formats = cl.get_supported_image_formats(gpu.context, flags, KINDS[kind])
    listed = {(format.channel_order, format.channel_data_type) for format in formats}
    return [Format(order, name) for order in ORDERS for name in DTYPES if Format(order, name).codes in listed]


def create_image(
    gpu: Gpu, kind: str, format: Format, size: Triple, flags: int = 0, host: Array = None, **fields: Any
) -> cl.Image:
    """`size` is as a region would give it. `fields` go into the descriptor."""
    layers = size[1] if kind == "1d_array" else size[2]
    descriptor = Descriptor(KINDS[kind], *size, layers)
    for name, value in fields.items():
        setattr(descriptor, name, getattr(value, "int_ptr", value))
    codes = (ctypes.c_uint * 2)(*format.codes)
    handle = create("clCreateImage", gpu.context, flags, codes, ctypes.byref(descriptor), host)
    return cl.Image.from_int_ptr(handle, retain=False)


def region_of(pixels: Array) -> Triple:
    """Pixels are indexed from the last coordinate to the first, and then by channel."""
    return (*pixels.shape[-2::-1], 1, 1)[:3]


def upload(gpu: Gpu, kind: str, format: Format, pixels: Array, flags: int = cl.mem_flags.READ_WRITE) -> cl.Image:
    copied = flags | cl.mem_flags.COPY_HOST_PTR
    if kind == "1d_buffer":
        buffer = cl.Buffer(gpu.context, copied, hostbuf=pixels)
        return create_image(gpu, kind, format, region_of(pixels), flags, memory=buffer)
    return create_image(gpu, kind, format, region_of(pixels), copied, pixels)


def download(gpu: Gpu, image: cl.Image, like: Array, origin: Triple = (0, 0, 0)) -> Array:
    pixels = np.empty(like.shape, like.dtype)
    enqueue(gpu, "ReadImage", image, 1, origin, region_of(like), 0, 0, pixels)
    return pixels
