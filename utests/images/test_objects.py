"""What images and samplers report, and the codes with which bad calls are refused."""

import ctypes

import numpy as np
import pyopencl as cl
import pytest

from support.images import ApiError, Format, call, create, create_image, download, enqueue, supported_formats, upload

FLAGS = cl.mem_flags
BYTES4 = Format("RGBA", "UNORM_INT8")
HOST = np.zeros(4096, "u1")
ZERO = (0, 0, 0)


def refused(code):
    return pytest.raises(ApiError, match=f"^{code}$")


@pytest.mark.parametrize(
    "code, kind, format, size, options",
    [
        ("INVALID_IMAGE_FORMAT_DESCRIPTOR", "2d", Format("BGRA", "FLOAT"), (4, 4, 1), {}),
        ("IMAGE_FORMAT_NOT_SUPPORTED", "2d", Format("sRGBA", "UNORM_INT8"), (4, 4, 1), {"flags": FLAGS.WRITE_ONLY}),
        ("IMAGE_FORMAT_NOT_SUPPORTED", "3d", Format("DEPTH", "FLOAT"), (4, 4, 4), {}),
        ("INVALID_IMAGE_DESCRIPTOR", "2d", BYTES4, (0, 4, 1), {}),
        ("INVALID_IMAGE_DESCRIPTOR", "2d", BYTES4, (4, 4, 1), {"type": 0x10F0}),
        ("INVALID_IMAGE_DESCRIPTOR", "2d", BYTES4, (4, 4, 1), {"mip_levels": 2}),
        ("INVALID_IMAGE_DESCRIPTOR", "2d", BYTES4, (4, 4, 1), {"row_pitch": 16}),
        ("INVALID_IMAGE_DESCRIPTOR", "2d", BYTES4, (4, 4, 1), {"row_pitch": 18, "flags": 8, "host": HOST}),
        ("INVALID_IMAGE_DESCRIPTOR", "3d", BYTES4, (4, 4, 2), {"slice_pitch": 48, "flags": 8, "host": HOST}),
        ("INVALID_IMAGE_DESCRIPTOR", "1d_buffer", BYTES4, (4, 1, 1), {}),
        ("INVALID_IMAGE_SIZE", "2d", BYTES4, (16385, 4, 1), {}),
        ("INVALID_IMAGE_SIZE", "3d", BYTES4, (4, 2049, 2), {}),
        ("INVALID_IMAGE_SIZE", "1d_array", BYTES4, (4, 2**63, 1), {}),
        ("MEM_OBJECT_ALLOCATION_FAILURE", "2d_array", BYTES4, (16384, 16384, 2048), {}),
        ("INVALID_HOST_PTR", "2d", BYTES4, (4, 4, 1), {"flags": FLAGS.COPY_HOST_PTR}),
        ("INVALID_HOST_PTR", "2d", BYTES4, (4, 4, 1), {"host": HOST}),
        ("INVALID_VALUE", "2d", BYTES4, (4, 4, 1), {"flags": FLAGS.READ_ONLY | FLAGS.WRITE_ONLY}),
    ],
)
def test_bad_images_are_refused(gpu, code, kind, format, size, options):
    with refused(code):
        create_image(gpu, kind, format, size, **options)


def test_an_image_must_suit_its_buffer(gpu):
    buffer = cl.Buffer(gpu.context, FLAGS.READ_ONLY, 1024)
    with refused("INVALID_IMAGE_DESCRIPTOR"):
        create_image(gpu, "1d_buffer", BYTES4, (257, 1, 1), memory=buffer)
    with refused("INVALID_IMAGE_FORMAT_DESCRIPTOR"):
        create_image(gpu, "2d", BYTES4, (5, 5, 1), memory=buffer)
    with refused("INVALID_VALUE"):
        create_image(gpu, "2d", BYTES4, (8, 8, 1), FLAGS.WRITE_ONLY, memory=buffer)
    image = create_image(gpu, "2d", BYTES4, (8, 8, 1), memory=buffer)
    assert (image.flags, image.associated_memobject) == (FLAGS.READ_ONLY, buffer)
    with refused("INVALID_MEM_OBJECT"):
        enqueue(gpu, "CopyImageToBuffer", image, buffer, ZERO, (1, 1, 1), 0)


def test_bad_transfers_are_refused(gpu):
    image = create_image(gpu, "2d", BYTES4, (8, 8, 1))
    buffer = cl.Buffer(gpu.context, 0, 255)
    boxes = [(ZERO, (9, 1, 1)), ((8, 0, 0), (1, 1, 1)), (ZERO, (0, 1, 1)), (ZERO, (1, 1, 2)), ((0, 0, 1), (1, 1, 1))]
    for origin, region in [*boxes, ((1, 0, 0), (2**64 - 1, 1, 1)), (None, (1, 1, 1))]:
        with refused("INVALID_VALUE"):
            enqueue(gpu, "ReadImage", image, 1, origin, region, 0, 0, HOST)
    with refused("INVALID_VALUE"):
        enqueue(gpu, "WriteImage", image, 1, ZERO, (8, 8, 1), 31, 0, HOST)
    with refused("INVALID_VALUE"):
        enqueue(gpu, "CopyImageToBuffer", image, buffer, ZERO, (8, 8, 1), 0)
    with refused("INVALID_MEM_OBJECT"):
        enqueue(gpu, "FillImage", buffer, HOST, ZERO, (1, 1, 1))
    with refused("MEM_COPY_OVERLAP"):
        enqueue(gpu, "CopyImage", image, image, ZERO, (3, 3, 0), (4, 4, 1))
    floats = create_image(gpu, "2d", Format("R", "FLOAT"), (8, 8, 1))
    with refused("IMAGE_FORMAT_MISMATCH"):
        enqueue(gpu, "CopyImage", image, floats, ZERO, ZERO, (1, 1, 1))
    with refused("INVALID_OPERATION"):
        download(gpu, create_image(gpu, "2d", BYTES4, (8, 8, 1), FLAGS.HOST_WRITE_ONLY), np.zeros((8, 8, 4), "u1"))


def test_kernels_refuse_the_wrong_image(gpu):
    (kernel,) = gpu.build("kernel void k(read_only image2d_t a, write_only image2d_t b, sampler_t s) {}").all_kernels()
    arguments = [
        (0, create_image(gpu, "3d", BYTES4, (2, 2, 2)), "INVALID_(ARG_VALUE|MEM_OBJECT)"),
        (0, cl.Buffer(gpu.context, 0, 4), "INVALID_MEM_OBJECT"),
        (0, create_image(gpu, "2d", BYTES4, (2, 2, 1), FLAGS.WRITE_ONLY), "INVALID_ARG_VALUE"),
        (1, create_image(gpu, "2d", BYTES4, (2, 2, 1), FLAGS.READ_ONLY), "INVALID_ARG_VALUE"),
        (2, cl.Buffer(gpu.context, 0, 4), "INVALID_SAMPLER"),
    ]
    for index, memory, code in arguments:
        with refused(code):
            call("clSetKernelArg", kernel, index, 8, (memory.int_ptr,))


def test_a_new_image_is_zero_even_in_reused_memory(gpu):
    pixels = np.full((64, 64, 4), 255, "u1")
    upload(gpu, "2d", BYTES4, pixels).release()
    assert not download(gpu, create_image(gpu, "2d", BYTES4, (64, 64, 1)), pixels).any()


def test_an_image_can_be_seen_in_another_order(gpu):
    pixels = BYTES4.random_pixels((64, 64))
    parent = upload(gpu, "2d", BYTES4, pixels)
    view = create_image(gpu, "2d", Format("sRGBA", "UNORM_INT8"), (64, 64, 1), FLAGS.READ_ONLY, memory=parent)
    assert np.array_equal(download(gpu, view, pixels), pixels)
    with refused("INVALID_IMAGE_FORMAT_DESCRIPTOR"):
        create_image(gpu, "2d", Format("BGRA", "UNORM_INT8"), (64, 64, 1), memory=parent)


@pytest.mark.parametrize(
    "kind, size, answers",
    [
        ("1d", (5, 1, 1), [5, 0, 0, 0, 20, 0]),
        ("1d_array", (5, 3, 1), [5, 0, 0, 3, 20, 20]),
        ("2d_array", (5, 3, 2), [5, 3, 0, 2, 20, 60]),
        ("3d", (5, 3, 2), [5, 3, 2, 0, 20, 60]),
    ],
)
def test_images_describe_themselves(gpu, kind, size, answers):
    image = create_image(gpu, kind, BYTES4, size)
    names = "WIDTH", "HEIGHT", "DEPTH", "ARRAY_SIZE", "ROW_PITCH", "SLICE_PITCH"
    assert [image.get_image_info(getattr(cl.image_info, name)) for name in names] == answers


def test_the_required_formats_are_listed(gpu):
    listed = set(supported_formats(gpu, FLAGS.READ_WRITE))
    assert {Format("BGRA", "UNORM_INT8"), Format("RG", "UNORM_INT16"), Format("DEPTH", "FLOAT")} <= listed
    assert set(supported_formats(gpu, FLAGS.READ_ONLY)) - listed >= {Format("sRGBA", "UNORM_INT8")}


def test_sampler_properties(gpu):
    info = cl.sampler_info
    properties = (info.FILTER_MODE, cl.filter_mode.LINEAR, 0)
    sampler = cl.Sampler.from_int_ptr(create("clCreateSamplerWithProperties", gpu.context, properties), retain=False)
    assert (sampler.normalized_coords, sampler.addressing_mode) == (True, cl.addressing_mode.CLAMP)
    echoed = (ctypes.c_uint64 * 3)()
    call("clGetSamplerInfo", sampler, 0x1158, ctypes.sizeof(echoed), echoed, None)
    assert tuple(echoed) == properties
    for bad in (info.FILTER_MODE, 7, 0), (*properties[:2], *properties), (info.CONTEXT, 1, 0):
        with refused("INVALID_VALUE"):
            create("clCreateSamplerWithProperties", gpu.context, bad)
