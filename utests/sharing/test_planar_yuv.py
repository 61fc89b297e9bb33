"""cl_intel_planar_yuv: an NV12 image, reached through its planes."""

import ctypes

import numpy as np
import pyopencl as cl
import pytest
from numpy.testing import assert_array_equal

from support.images import KINDS, ApiError, Descriptor, Format, create, create_image, download

NO_ACCESS, UNRESTRICTED = 1 << 24, 1 << 25
FLAGS = NO_ACCESS | UNRESTRICTED | cl.mem_flags.HOST_NO_ACCESS


def create_nv12(gpu, flags, width, height, host=None):
    descriptor = Descriptor(KINDS["2d"], width, height, 1, 0, 0 if host is None else host.strides[0])
    format = (ctypes.c_uint * 2)(0x410E, cl.channel_type.UNORM_INT8)
    handle = create("clCreateImage", gpu.context, flags, format, ctypes.byref(descriptor), host)
    return cl.Image.from_int_ptr(handle, retain=False)


def plane(gpu, image, order, index):
    format = Format(order, "UNORM_INT8")
    return create_image(gpu, "2d", format, (0, 0, index), cl.mem_flags.READ_WRITE, memory=image)


@pytest.mark.parametrize("width, height", [(8, 4), (200, 72)])
def test_planes_hold_the_applications_pixels(gpu, width, height):
    host = np.random.default_rng(6).integers(0, 256, (height * 3 // 2, 256), "u1")
    image = create_nv12(gpu, FLAGS | cl.mem_flags.USE_HOST_PTR, width, height, host)
    luma, chroma = host[:height, :width, None], host[height:, :width].reshape(height // 2, width // 2, 2)
    out = np.zeros((height, width, 4), "u1")
    source = """kernel void k(read_only image2d_t luma, read_only image2d_t chroma, global uchar4* out) {
          int2 at = (int2)(get_global_id(0), get_global_id(1));
          float4 color = (float4)(read_imagef(luma, at).x, read_imagef(chroma, at / 2).xy, 0);
          out[at.y * get_image_width(luma) + at.x] = convert_uchar4_rte(color * 255);
        }"""
    gpu.run(source, (width, height), None, plane(gpu, image, "R", 0), plane(gpu, image, "RG", 1), out)
    assert_array_equal(out[..., :3], np.dstack([luma, chroma.repeat(2, 0).repeat(2, 1)]))


@pytest.mark.skipif(cl.get_platforms()[0].name != "Cruller", reason="for Cruller")
def test_access_and_shapes_are_checked(gpu):
    image = create_nv12(gpu, FLAGS, 8, 8)
    assert not download(gpu, plane(gpu, image, "RG", 1), np.ones((4, 4, 2), "u1")).any()
    attempts = [
        ("INVALID_VALUE", lambda: create_nv12(gpu, NO_ACCESS, 8, 8)),
        ("INVALID_VALUE", lambda: create_nv12(gpu, FLAGS | cl.mem_flags.READ_ONLY, 8, 8)),
        ("INVALID_IMAGE_DESCRIPTOR", lambda: create_nv12(gpu, FLAGS, 6, 8)),
        ("INVALID_IMAGE_DESCRIPTOR", lambda: plane(gpu, image, "RG", 2)),
        ("INVALID_IMAGE_FORMAT_DESCRIPTOR", lambda: plane(gpu, image, "RG", 0)),
        ("INVALID_VALUE", lambda: plane(gpu, create_nv12(gpu, FLAGS & ~UNRESTRICTED, 8, 8), "R", 0)),
    ]
    for code, attempt in attempts:
        with pytest.raises(ApiError, match=code):
            attempt()
