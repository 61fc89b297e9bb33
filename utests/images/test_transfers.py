"""Reads, writes, copies, fills and maps of every type of image, against a NumPy array that follows along."""

import ctypes
import itertools

import numpy as np
import pyopencl as cl
import pytest
from numpy.testing import assert_array_equal

from support.images import Format, create, create_image, download, enqueue, region_of, supported_formats, upload

# Large enough to be tiled, whatever the format, and not in whole tiles.
SHAPES = {
    "1d": (301,),
    "1d_buffer": (301,),
    "1d_array": (5, 301),
    "2d": (70, 301),
    "2d_array": (3, 45, 301),
    "3d": (3, 59, 301),
}
FORMATS = [Format("R", "UNORM_INT8"), Format("RG", "UNSIGNED_INT16"), Format("RGBA", "FLOAT")]
BYTES4 = Format("RGBA", "UNSIGNED_INT8")


def random_box(random, shape):
    """An origin, and the slices that it starts."""
    starts = [int(random.integers(size)) for size in shape]
    box = tuple(slice(start, random.integers(start, size) + 1) for start, size in zip(starts, shape))
    return (*starts[::-1], 0, 0)[:3], box


def pitches(kind, pixels):
    row, slice = (*pixels.strides[-3::-1], 0, 0)[:2]
    return (row, row) if kind == "1d_array" else (row, slice)


def padded(pixels):
    """A copy with gaps after its rows and slices."""
    wide = np.pad(pixels, [(0, 3)] * (pixels.ndim - 1) + [(0, 0)])
    return wide[tuple(map(slice, pixels.shape))]


def map_image(gpu, kind, image, flags, origin, like):
    row, slice = ctypes.c_size_t(), ctypes.c_size_t()
    outputs = ctypes.byref(row), ctypes.byref(slice)
    pointer = create("clEnqueueMapImage", gpu.queue, image, 1, flags, origin, region_of(like), *outputs, 0, None, None)
    outer = [slice.value] if kind == "1d_array" else [slice.value, row.value][4 - like.ndim :]
    strides = (*outer, like.shape[-1] * like.itemsize, like.itemsize)
    size = sum((count - 1) * stride for count, stride in zip(like.shape, strides)) + like.itemsize
    return np.ndarray(like.shape, like.dtype, (ctypes.c_char * size).from_address(pointer), strides=strides)


@pytest.mark.parametrize("format", FORMATS, ids=str)
@pytest.mark.parametrize("kind", SHAPES)
def test_boxes_move_between_images_buffers_and_the_host(gpu, kind, format):
    random = np.random.default_rng(3)
    model = format.random_pixels(SHAPES[kind])
    image = upload(gpu, kind, format, model)
    other_model = format.random_pixels(SHAPES[kind], seed=1)
    other = upload(gpu, kind, format, other_model)
    buffer = cl.Buffer(gpu.context, 0, model.nbytes + 16)
    for step in range(4):
        origin, box = random_box(random, SHAPES[kind])
        region = region_of(model[box])
        fresh = padded(format.random_pixels(model[box].shape[:-1], seed=step))
        corner = tuple(map(slice, fresh.shape))
        if step == 0:
            enqueue(gpu, "WriteImage", image, 1, origin, region, *pitches(kind, fresh), fresh)
        elif step == 1:
            cl.enqueue_copy(gpu.queue, buffer, fresh.copy(), dst_offset=16)
            enqueue(gpu, "CopyBufferToImage", buffer, image, 16, origin, region)
        elif step == 2:
            fresh = other_model[corner]
            enqueue(gpu, "CopyImage", other, image, (0, 0, 0), origin, region)
        else:
            mapped = map_image(gpu, kind, image, cl.map_flags.READ | cl.map_flags.WRITE, origin, fresh)
            assert_array_equal(mapped, model[box])
            mapped[...] = fresh
            enqueue(gpu, "UnmapMemObject", image, mapped)
        model[box] = fresh
        assert_array_equal(download(gpu, image, model), model, f"step {step}")

    origin, box = random_box(random, SHAPES[kind])
    part = padded(np.zeros_like(model[box]))
    enqueue(gpu, "ReadImage", image, 1, origin, region_of(part), *pitches(kind, part), part)
    assert_array_equal(part, model[box])
    assert np.count_nonzero(part.base) == np.count_nonzero(part)
    enqueue(gpu, "CopyImageToBuffer", image, buffer, origin, region_of(part), 16)
    packed = np.empty(part.shape, part.dtype)
    cl.enqueue_copy(gpu.queue, packed, buffer, src_offset=16)
    assert_array_equal(packed, model[box])


# Of at least 256 KiB, so the GPU does them. The left edge decides how many bytes each of its work-items moves.
@pytest.mark.parametrize("left", [1, 2, 4, 8, 16])
@pytest.mark.parametrize("kind, shape", [("2d", (290, 1100)), ("3d", (4, 93, 1100))])
def test_large_copies_and_fills(gpu, kind, shape, left):
    format = Format("R", "SNORM_INT8")
    source, model = format.random_pixels(shape), format.random_pixels(shape, seed=1)
    image = upload(gpu, kind, format, model)
    origin = (left, 1, len(shape) - 2)
    box = (*[slice(1, None)] * (len(shape) - 1), slice(left, left + 1024))
    region, corner = region_of(model[box]), tuple(map(slice, model[box].shape))
    buffer = cl.Buffer(gpu.context, 0, model.nbytes)

    enqueue(gpu, "CopyImageToBuffer", image, buffer, origin, region, 32)
    enqueue(gpu, "CopyImage", upload(gpu, kind, format, source), image, (0, 0, 0), origin, region)
    saved, model[box] = model[box].copy(), source[corner]
    assert_array_equal(download(gpu, image, model), model)

    enqueue(gpu, "FillImage", image, np.full(4, -1, "f4"), origin, region)
    model[box] = -127
    assert_array_equal(download(gpu, image, model), model)

    enqueue(gpu, "CopyBufferToImage", buffer, image, 32, (0, 0, 0), region)
    model[corner] = saved
    assert_array_equal(download(gpu, image, model), model)


@pytest.mark.parametrize("rows", [8, 64])
def test_a_copy_within_one_image(gpu, rows):
    model = BYTES4.random_pixels((130, 1024))
    image = upload(gpu, "2d", BYTES4, model)
    enqueue(gpu, "CopyImage", image, image, (0, 0, 0), (0, rows, 0), (1024, rows, 1))
    model[rows : 2 * rows] = model[:rows]
    assert_array_equal(download(gpu, image, model), model)


@pytest.mark.parametrize("source_kind, target_kind", itertools.permutations(["1d_array", "2d", "3d"], 2))
def test_copies_between_types(gpu, source_kind, target_kind):
    source, target = BYTES4.random_pixels(SHAPES[source_kind]), BYTES4.random_pixels(SHAPES[target_kind], seed=1)
    image = upload(gpu, target_kind, BYTES4, target)
    rows = 1 if "1d_array" in (source_kind, target_kind) else 40
    origins = (5, 2, int(source.ndim == 4)), (70, 1, int(target.ndim == 4))
    enqueue(gpu, "CopyImage", upload(gpu, source_kind, BYTES4, source), image, *origins, (200, rows, 1))
    plane, source_plane = (pixels[1] if pixels.ndim == 4 else pixels for pixels in (target, source))
    plane[1 : 1 + rows, 70:270] = source_plane[2 : 2 + rows, 5:205]
    assert_array_equal(download(gpu, image, target), target)


def test_fills_convert_to_every_format(gpu):
    colors = {"f": [0.31, -0.72, 1.5, 0.13], "i": [-200, 40000, 7, -(2**31)], "ui": [300, 70000, 7, 2**32 - 1]}
    for format in supported_formats(gpu, cl.mem_flags.READ_WRITE):
        pixels = format.random_pixels((40, 70))
        image = upload(gpu, "2d", format, pixels)
        color = np.array(colors[format.suffix], format.color_dtype)
        enqueue(gpu, "FillImage", image, color, (3, 5, 0), (66, 30, 1))
        pixels[5:35, 3:69] = format.encode(color)
        assert_array_equal(download(gpu, image, pixels), pixels, str(format))


@pytest.mark.parametrize("kind", ["1d_array", "2d", "3d"])
def test_maps_use_the_applications_memory(gpu, kind):
    host = padded(BYTES4.random_pixels(SHAPES[kind]))
    row, slice = pitches(kind, host)
    flags = cl.mem_flags.USE_HOST_PTR
    image = create_image(gpu, kind, BYTES4, region_of(host), flags, host, row_pitch=row, slice_pitch=slice)
    assert_array_equal(download(gpu, image, host), host)

    origin, box = random_box(np.random.default_rng(4), SHAPES[kind])
    enqueue(gpu, "FillImage", image, np.full(4, 9, "u4"), origin, region_of(host[box]))
    mapped = map_image(gpu, kind, image, cl.map_flags.READ | cl.map_flags.WRITE, origin, host[box])
    assert (mapped.ctypes.data, mapped.strides) == (host[box].ctypes.data, host.strides)
    assert np.all(host[box] == 9)
    mapped[...] = 7
    enqueue(gpu, "UnmapMemObject", image, mapped)
    assert np.all(download(gpu, image, host[box], origin) == 7)
