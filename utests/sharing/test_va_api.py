"""cl_intel_va_api_media_sharing, through the real libva and the driver in va_driver.cpp."""

import ctypes
import os

import numpy as np
import pyopencl as cl
import pytest
from numpy.testing import assert_array_equal

from support.gpu import Gpu
from support.images import ApiError, call, create, download

VA = ctypes.CDLL("libva.so.2")
VA_DISPLAY_PROPERTY, SURFACE_QUERY, PLANE_QUERY = 0x4097, 0x4098, 0x4099
FORMATS = {"NV12": (0x1, "u1"), "P010": (0x100, "u2")}
WIDTH, HEIGHT = 328, 72
INVERT = """kernel void invert(read_only image2d_t source, write_only image2d_t target) {
      int2 at = (int2)(get_global_id(0), get_global_id(1));
      write_imagef(target, at, 1 - read_imagef(source, at));
    }"""

# Intel's driver does not make these checks, and takes every tiled surface to be in Y tiles.
cruller_only = pytest.mark.skipif(cl.get_platforms()[0].name != "Cruller", reason="for Cruller")


@pytest.fixture(scope="module")
def display(build_dir):
    os.environ.update(LIBVA_DRIVER_NAME="test", LIBVA_DRIVERS_PATH=str(build_dir / "utests"))
    drm = ctypes.CDLL("libva-drm.so.2")
    drm.vaGetDisplayDRM.restype = ctypes.c_void_p
    handle = ctypes.c_void_p(drm.vaGetDisplayDRM(os.open("/dev/dri/renderD128", os.O_RDWR)))
    assert VA.vaInitialize(handle, ctypes.byref(ctypes.c_int()), ctypes.byref(ctypes.c_int())) == 0
    return handle


@pytest.fixture(scope="module")
def shared(display):
    gpu = Gpu()
    properties = (VA_DISPLAY_PROPERTY, display.value, 0)
    handle = create("clCreateContext", properties, 1, (gpu.device.int_ptr,), None, None)
    gpu.context = cl.Context.from_int_ptr(handle, retain=False)
    gpu.queue = cl.CommandQueue(gpu.context)
    return gpu


class Surface:
    """Its pixels are the rows of the luma plane, then those of the chroma plane."""

    def __init__(self, display, fourcc):
        self.display, self.fourcc, self.id = display, fourcc, ctypes.c_uint()
        assert VA.vaCreateSurfaces(display, FORMATS[fourcc][0], WIDTH, HEIGHT, ctypes.byref(self.id), 1, None, 0) == 0
        image = (ctypes.c_uint * 32)()
        assert VA.vaCreateImage(display, fourcc.encode().ljust(48, b"\0"), WIDTH, HEIGHT, image) == 0
        self.image, data = image[0], ctypes.POINTER(ctypes.c_uint8)()
        assert VA.vaMapBuffer(display, self.image, ctypes.byref(data)) == 0
        dtype = np.dtype(FORMATS[fourcc][1])
        self.pixels = np.ctypeslib.as_array(data, (HEIGHT * 3 // 2, WIDTH * dtype.itemsize)).view(dtype)

    def put_random(self):
        limit = np.iinfo(self.pixels.dtype).max
        self.pixels[...] = np.random.default_rng(5).integers(0, limit, self.pixels.shape, endpoint=True)
        assert VA.vaPutImage(self.display, self.id, self.image, *(0, 0, WIDTH, HEIGHT) * 2) == 0
        return self.pixels.copy()

    def get(self):
        assert VA.vaGetImage(self.display, self.id, 0, 0, WIDTH, HEIGHT, self.image) == 0
        return self.pixels

    def plane(self, gpu, index, flags=cl.mem_flags.READ_WRITE):
        handle = create("clCreateFromVA_APIMediaSurfaceINTEL", gpu.context, flags, ctypes.byref(self.id), index)
        return cl.Image.from_int_ptr(handle, retain=False)


def hand_over(gpu, verb, images):
    handles = tuple(image.int_ptr for image in images)
    call(f"clEnqueue{verb}VA_APIMediaSurfacesINTEL", gpu.queue, len(handles), handles, 0, None, None)


def test_the_display_leads_to_the_device(shared, display):
    device, count = ctypes.c_void_p(), ctypes.c_uint()
    arguments = 0x4094, display, 0x4095, 1, ctypes.byref(device), ctypes.byref(count)
    call("clGetDeviceIDsFromVA_APIMediaAdapterINTEL", shared.device.platform, *arguments)
    assert (device.value, count.value) == (shared.device.int_ptr, 1)
    echoed = (ctypes.c_size_t * 3)()
    call("clGetContextInfo", shared.context, cl.context_info.PROPERTIES, ctypes.sizeof(echoed), echoed, None)
    assert list(echoed) == [VA_DISPLAY_PROPERTY, display.value, 0]


@pytest.mark.parametrize("fourcc", FORMATS)
def test_a_kernel_works_on_both_planes_in_place(shared, display, fourcc):
    source, target = Surface(display, fourcc), Surface(display, fourcc)
    pairs = [(source.plane(shared, i, cl.mem_flags.READ_ONLY), target.plane(shared, i)) for i in range(2)]
    assert [pair[0].shape for pair in pairs] == [(WIDTH, HEIGHT), (WIDTH // 2, HEIGHT // 2)]
    pixels = source.put_random()
    hand_over(shared, "Acquire", sum(pairs, ()))
    program = shared.build(INVERT)
    for pair in pairs:
        program.invert(shared.queue, pair[0].shape, None, *pair)
    hand_over(shared, "Release", sum(pairs, ()))
    assert_array_equal(target.get(), ~pixels)


def test_the_host_reads_a_plane(shared, display):
    surface = Surface(display, "P010")
    chroma = surface.put_random()[HEIGHT:].reshape(HEIGHT // 2, WIDTH // 2, 2)
    plane = surface.plane(shared, 1)
    hand_over(shared, "Acquire", [plane])
    assert_array_equal(download(shared, plane, chroma), chroma)
    hand_over(shared, "Release", [plane])

    index, pointer = ctypes.c_uint(), ctypes.POINTER(ctypes.c_uint)()
    call("clGetImageInfo", plane, PLANE_QUERY, 4, ctypes.byref(index), None)
    call("clGetMemObjectInfo", plane, SURFACE_QUERY, 8, ctypes.byref(pointer), None)
    assert (index.value, pointer[0]) == (1, surface.id.value)


@cruller_only
@pytest.mark.parametrize("tiling", ["linear", "x"])
def test_other_layouts(shared, display, monkeypatch, tiling):
    monkeypatch.setenv("TEST_VA_TILING", tiling)
    test_a_kernel_works_on_both_planes_in_place(shared, display, "P010")
    test_the_host_reads_a_plane(shared, display)


@cruller_only
def test_misuse_is_refused(gpu, shared, display):
    surface = Surface(display, "NV12")
    plane = surface.plane(shared, 0)
    with pytest.raises(ApiError, match="INVALID_VALUE"):
        surface.plane(shared, 2)
    with pytest.raises(ApiError, match="INVALID_CONTEXT"):
        surface.plane(gpu, 0)
    with pytest.raises(ApiError, match="-1101"):
        hand_over(shared, "Release", [plane])
    hand_over(shared, "Acquire", [plane])
    with pytest.raises(ApiError, match="-1100"):
        hand_over(shared, "Acquire", [plane])
    with pytest.raises(ApiError, match="INVALID_MEM_OBJECT"):
        hand_over(shared, "Acquire", [cl.Buffer(shared.context, 0, 4)])
    surface.id.value = 9999
    with pytest.raises(ApiError, match="-1099"):
        surface.plane(shared, 0)


@cruller_only
def test_no_descriptor_is_left_open(shared, display):
    surface = Surface(display, "NV12")
    surface.plane(shared, 0).release()
    before = len(os.listdir("/proc/self/fd"))
    for index in [0, 1] * 10:
        surface.plane(shared, index).release()
    assert len(os.listdir("/proc/self/fd")) == before
