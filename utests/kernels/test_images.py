"""Image functions in kernels, against the formulas of the OpenCL C specification."""

import functools
import itertools

import numpy as np
import pyopencl as cl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from support.images import Format, create_image, download, region_of, supported_formats, upload

READ_ONLY = cl.mem_flags.READ_ONLY
FLOAT4 = Format("RGBA", "FLOAT")
COLOR_TYPES = {"f": "float4", "i": "int4", "ui": "uint4"}

# For each type: its shape in the tests (across more than one tile), its coordinates, and how many are filtered.
TYPES = {
    "1d": ((37,), "x", 1),
    "1d_buffer": ((20011,), "x", 1),
    "1d_array": ((3, 37), "xy", 1),
    "2d": ((70, 37), "xy", 2),
    "2d_array": ((3, 37, 21), "xyzw", 2),
    "3d": ((3, 59, 21), "xyzw", 3),
}
SAMPLED_TYPES = [kind for kind in TYPES if kind != "1d_buffer"]
MODES = ["CLAMP_TO_EDGE", "CLAMP", "REPEAT", "MIRRORED_REPEAT"]
SAMPLERS = [
    (normalized, mode, filter)
    for normalized, mode, filter in itertools.product((False, True), MODES, ("NEAREST", "LINEAR"))
    if normalized or "REPEAT" not in mode
]
PIXEL = "(int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0)"
INDEX = "(get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0)"


@functools.cache
def kernel(gpu, source):
    (result,) = gpu.build(source).all_kernels()
    return result


def make_sampler(gpu, normalized, mode, filter):
    return cl.Sampler(gpu.context, normalized, getattr(cl.addressing_mode, mode), getattr(cl.filter_mode, filter))


def sampler_text(normalized, mode, filter):
    return f"CLK_NORMALIZED_COORDS_{str(normalized).upper()} | CLK_ADDRESS_{mode} | CLK_FILTER_{filter}"


def address(index, size, mode):
    """The pixel that an index stands for, or -1 for the border."""
    if mode == "REPEAT":
        return index % size
    if mode == "MIRRORED_REPEAT":
        return np.minimum(index % (2 * size), 2 * size - 1 - index % (2 * size))
    if mode == "CLAMP_TO_EDGE":
        return np.clip(index, 0, size - 1)
    return np.where((index >= 0) & (index < size), index, -1)


def reference(format, pixels, filtered, points, normalized, mode, filter):
    colors = format.decode(pixels)
    taps = []
    for axis, size in enumerate(pixels.shape[-2::-1]):
        at = points[:, axis].astype("f8") * (size if normalized and axis < filtered else 1)
        if axis == filtered:
            taps.append([(np.clip(np.rint(at), 0, size - 1).astype(int), 1)])
        elif filter == "NEAREST":
            taps.append([(address(np.floor(at).astype(int), size, mode), 1)])
        else:
            low, fraction = np.floor(at - 0.5).astype(int), (at - 0.5) % 1
            taps.append([(address(low, size, mode), 1 - fraction), (address(low + 1, size, mode), fraction)])
    total = np.zeros((len(points), 4))
    for corner in itertools.product(*taps):
        indices, weights = zip(*corner)
        outside = np.any(np.array(indices) < 0, axis=0)
        weight = np.reshape(functools.reduce(np.multiply, weights), (-1, 1))
        total += weight * np.where(outside[:, None], format.border, colors[indices[::-1]])
    return total


def random_points(shape, filtered, normalized):
    """Odd multiples of 1/32 of a pixel: exact in the sampler's fixed point, and never between two nearest pixels."""
    random = np.random.default_rng(1)
    points = np.zeros((200, 4), "f4")
    for axis, size in enumerate(shape[::-1]):
        reach = np.where(np.arange(len(points)) % 4, 2, 2 * size)
        at = (2 * random.integers(-16 * reach, 16 * (size + reach)) + 1) / 32
        points[:, axis] = at / size if normalized and axis < filtered else at
    return points


def sample(gpu, kind, format, image, sampler, points):
    """`sampler` is an object, or the text of one."""
    inline = isinstance(sampler, str)
    source = f"""
        {f"const sampler_t sampler = {sampler};" if inline else ""}
        kernel void k(read_only image{kind}_t image, global {"int4" if points.dtype.kind == "i" else "float4"}* at,
                      global {COLOR_TYPES[format.suffix]}* out {"" if inline else ", sampler_t sampler"}) {{
          size_t i = get_global_id(0);
          out[i] = read_image{format.suffix}(image, sampler, at[i].{TYPES[kind][1]});
        }}"""
    out = np.zeros((len(points), 4), format.color_dtype)
    gpu.launch(kernel(gpu, source), len(points), None, image, points, out, *([] if inline else [sampler]))
    return out


def read_all(gpu, kind, format, image, shape):
    source = f"""kernel void k(read_only image{kind}_t image, global {COLOR_TYPES[format.suffix]}* out) {{
          out[{INDEX}] = read_image{format.suffix}(image, ({PIXEL}).{TYPES[kind][1]});
        }}"""
    out = np.zeros((*shape, 4), format.color_dtype)
    gpu.launch(kernel(gpu, source), region_of(out), None, image, out)
    return out


def write_all(gpu, kind, format, image, colors):
    source = f"""#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
        kernel void k(write_only image{kind}_t image, global {COLOR_TYPES[format.suffix]}* colors) {{
          write_image{format.suffix}(image, ({PIXEL}).{TYPES[kind][1]}, colors[{INDEX}]);
        }}"""
    gpu.launch(kernel(gpu, source), region_of(colors), None, image, colors)


def color_formats(gpu, flags):
    formats = [format for format in supported_formats(gpu, flags) if format.order != "DEPTH"]
    assert len(formats) >= 37  # R, RG and RGBA in twelve types, and BGRA.
    return formats


def test_every_format_is_read_with_its_border(gpu):
    points = random_points((35, 9), 2, False)
    for format in color_formats(gpu, READ_ONLY):
        pixels = format.random_pixels((35, 9))
        image = upload(gpu, "2d", format, pixels, READ_ONLY)
        tolerance = {"rtol": 1e-6 if format.suffix == "f" else 0, "err_msg": str(format)}
        assert_allclose(read_all(gpu, "2d", format, image, (35, 9)), format.decode(pixels), **tolerance)
        sampled = sample(gpu, "2d", format, image, make_sampler(gpu, False, "CLAMP", "NEAREST"), points)
        assert_allclose(sampled, reference(format, pixels, 2, points, False, "CLAMP", "NEAREST"), **tolerance)


def test_every_format_is_written_rounded_and_saturated(gpu):
    random = np.random.default_rng(2)
    for format in color_formats(gpu, cl.mem_flags.WRITE_ONLY):
        if format.suffix == "f":
            colors = random.uniform(-1.5, 1.5, (35, 9, 4)).astype("f4")
            colors[0, :3] = np.reshape([np.nan, np.inf, -np.inf], (3, 1))
        else:
            wide = Format("RGBA", "SIGNED_INT32" if format.suffix == "i" else "UNSIGNED_INT32").random_pixels((35, 9))
            colors = wide >> random.integers(0, 32, wide.shape).astype(wide.dtype)
        image = create_image(gpu, "2d", format, region_of(colors), cl.mem_flags.WRITE_ONLY)
        write_all(gpu, "2d", format, image, colors)
        expected = format.encode(colors)
        assert_array_equal(download(gpu, image, expected), expected, str(format))


@pytest.mark.parametrize("kind", TYPES)
def test_every_type_is_read_and_written(gpu, kind):
    shape = TYPES[kind][0]
    for format in FLOAT4, Format("R", "UNORM_INT8"):
        pixels = format.random_pixels(shape)
        image = upload(gpu, kind, format, pixels)
        assert_allclose(read_all(gpu, kind, format, image, shape), format.decode(pixels), rtol=1e-6)
        colors = FLOAT4.random_pixels(shape, seed=1)
        write_all(gpu, kind, format, image, colors)
        assert_array_equal(download(gpu, image, pixels), format.encode(colors))


@pytest.mark.parametrize("format", [FLOAT4, Format("RG", "SIGNED_INT16")], ids=str)
@pytest.mark.parametrize("kind", SAMPLED_TYPES)
def test_every_sampler_as_an_argument(gpu, kind, format):
    shape, _, filtered = TYPES[kind]
    pixels = format.random_pixels(shape)
    image = upload(gpu, kind, format, pixels)
    for settings in SAMPLERS:
        if format.suffix == "f" or settings[2] == "NEAREST":
            points = random_points(shape, filtered, settings[0])
            out = sample(gpu, kind, format, image, make_sampler(gpu, *settings), points)
            expected = reference(format, pixels, filtered, points, *settings)
            assert_allclose(out, expected, atol=2e-4, err_msg=str(settings))


@pytest.mark.parametrize("settings", SAMPLERS[1::3], ids=str)
def test_samplers_in_the_source(gpu, settings):
    pixels = FLOAT4.random_pixels((70, 37))
    points = random_points((70, 37), 2, settings[0])
    out = sample(gpu, "2d", FLOAT4, upload(gpu, "2d", FLOAT4, pixels), sampler_text(*settings), points)
    assert_allclose(out, reference(FLOAT4, pixels, 2, points, *settings), atol=2e-4)


@pytest.mark.parametrize("inline", [False, True])
@pytest.mark.parametrize("kind, format", [("2d_array", Format("R", "UNSIGNED_INT8")), ("3d", FLOAT4)], ids=str)
def test_integer_coordinates(gpu, kind, format, inline):
    shape, _, filtered = TYPES[kind]
    pixels = format.random_pixels(shape)
    image = upload(gpu, kind, format, pixels)
    points = np.floor(random_points(shape, filtered, False)).astype("i4")
    points[:2, 0] = -(2**31), 2**31 - 1
    for mode in "CLAMP", "CLAMP_TO_EDGE":
        settings = False, mode, "NEAREST"
        sampler = sampler_text(*settings) if inline else make_sampler(gpu, *settings)
        out = sample(gpu, kind, format, image, sampler, points)
        assert_array_equal(out, reference(format, pixels, filtered, points, *settings), mode)


@pytest.mark.parametrize("format", [FLOAT4, Format("RGBA", "UNSIGNED_INT8")], ids=str)
def test_a_tiny_negative_coordinate_is_outside(gpu, format):
    image = upload(gpu, "2d", format, np.ones((4, 4, 4), format.dtype))
    points = np.array([[-1e-9, 0, 0, 0], [0, -1e-30, 0, 0], [-0.0, 0, 0, 0], [1e-9, 0, 0, 0]], "f4")
    settings = False, "CLAMP", "NEAREST"
    for sampler in make_sampler(gpu, *settings), make_sampler(gpu, True, *settings[1:]), sampler_text(*settings):
        assert_array_equal(sample(gpu, "2d", format, image, sampler, points)[:, 0], [0, 0, 1, 1])


def test_images_and_samplers_chosen_by_each_work_item(gpu):
    source = """
        float4 fetch(read_only image2d_t image, sampler_t s) { return read_imagef(image, s, (float2)(-3, 0)); }
        kernel void k(read_only image2d_t a, read_only image2d_t b, sampler_t edge, global float* out) {
          const sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
          int i = get_global_id(0);
          float4 color;
          if (i % 3 == 0) color = fetch(a, edge);
          else if (i % 3 == 1) color = fetch(b, edge);
          else color = fetch(a, border);
          out[i] = color.x + (i % 2 ? get_image_width(a) : get_image_width(b));
        }"""
    a, b = (upload(gpu, "2d", FLOAT4, np.full((2, width, 4), 100 * width, "f4")) for width in (2, 3))
    out = np.zeros(30, "f4")
    gpu.run(source, 30, None, a, b, make_sampler(gpu, False, "CLAMP_TO_EDGE", "NEAREST"), out)
    assert_array_equal(out, np.tile([200, 300, 0], 10) + np.tile([3, 2], 15))


def test_queries(gpu):
    source = """
        kernel void k(read_only image3d_t a, write_only image2d_array_t b, read_only image1d_array_t c,
                      read_only image1d_buffer_t d, global int16* out) {
          *out = (int16)(get_image_dim(a), get_image_dim(b), get_image_width(a), get_image_height(a),
                         get_image_depth(a), get_image_array_size(b), get_image_width(c), get_image_array_size(c),
                         get_image_width(d), get_image_height(b), get_image_channel_order(a) == CLK_RG,
                         get_image_channel_data_type(a) == CLK_HALF_FLOAT);
        }"""
    format = Format("RG", "HALF_FLOAT")
    shapes = {"3d": (4, 3, 2), "2d_array": (7, 6, 5), "1d_array": (9, 8), "1d_buffer": (70000,)}
    images = [upload(gpu, kind, format, format.random_pixels(shape)) for kind, shape in shapes.items()]
    out = np.full(16, -1, "i4")
    gpu.run(source, 1, None, *images, out)
    assert out.tolist() == [2, 3, 4, 0, 5, 6, 2, 3, 4, 7, 8, 9, 70000, 6, 1, 1]


def test_read_write_image_sees_its_own_writes_after_a_fence(gpu):
    source = """
        kernel void k(read_write image2d_t image) {
          int2 at = (int2)(get_global_id(0), get_global_id(1));
          float4 old = read_imagef(image, at);
          write_imagef(image, at, (float4)(0.2f));
          atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
          write_imagef(image, at, read_imagef(image, at) + old);
        }"""
    format = Format("RGBA", "UNORM_INT8")
    pixels = format.random_pixels((40, 24))
    image = upload(gpu, "2d", format, pixels)
    gpu.run(source, (24, 40), None, image, options="-cl-std=CL3.0")
    assert_array_equal(download(gpu, image, pixels), np.minimum(pixels.astype(int) + 51, 255))


def test_depth_images(gpu):
    source = """
        kernel void k(read_only image2d_depth_t a, write_only image2d_array_depth_t b) {
          int2 at = (int2)(get_global_id(0), get_global_id(1));
          write_imagef(b, (int4)(at, 1, 0), read_imagef(a, CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST, at));
        }"""
    format = Format("DEPTH", "UNORM_INT16")
    pixels = format.random_pixels((9, 7))
    target = upload(gpu, "2d_array", Format("DEPTH", "FLOAT"), np.zeros((2, 9, 7, 1), "f4"))
    gpu.run(source, (7, 9), None, upload(gpu, "2d", format, pixels), target, options="-cl-std=CL3.0")
    assert_allclose(download(gpu, target, np.zeros((2, 9, 7, 1), "f4")), [0 * pixels, pixels / 65535], rtol=1e-6)


def test_half_colors(gpu):
    if "cl_khr_fp16" not in gpu.device.extensions:
        pytest.skip("the device has no half type")
    source = """#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(read_only image2d_t a, write_only image2d_t b) {
          int2 at = (int2)(get_global_id(0), get_global_id(1));
          write_imageh(b, at, read_imageh(a, at).wzyx);
        }"""
    format = Format("RGBA", "HALF_FLOAT")
    pixels = format.random_pixels((9, 7))
    target = create_image(gpu, "2d", format, region_of(pixels))
    gpu.run(source, (7, 9), None, upload(gpu, "2d", format, pixels), target)
    assert_array_equal(download(gpu, target, pixels), pixels[..., ::-1])


def test_2d_image_shares_its_buffer(gpu):
    rows = FLOAT4.random_pixels((9, 64))
    buffer = cl.Buffer(gpu.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=rows)
    image = create_image(gpu, "2d", FLOAT4, (21, 9, 1), memory=buffer, row_pitch=rows.strides[0])
    assert_array_equal(read_all(gpu, "2d", FLOAT4, image, (9, 21)), rows[:, :21])
    colors = FLOAT4.random_pixels((9, 21), seed=1)
    write_all(gpu, "2d", FLOAT4, image, colors)
    after = np.empty_like(rows)
    cl.enqueue_copy(gpu.queue, after, buffer)
    assert_array_equal(after, np.concatenate([colors, rows[:, 21:]], axis=1))


@pytest.mark.parametrize("wanted", ["x", "y", "xy", "xw", "xyz"])
def test_only_some_channels_are_used(gpu, wanted):
    source = f"""kernel void k(read_only image2d_t image, global float* out) {{
          int i = get_global_id(0);
          float4 color = read_imagef(image, CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST, (int2)(i, 0));
          out[i] = {" + ".join("color." + name for name in wanted)};
        }}"""
    pixels = FLOAT4.random_pixels((1, 50))
    out = np.zeros(50, "f4")
    gpu.run(source, 50, None, upload(gpu, "2d", FLOAT4, pixels), out)
    assert_allclose(out, pixels[0][:, ["xyzw".index(name) for name in wanted]].sum(axis=1), atol=1e-5)


def test_uniform_coordinates_and_colors(gpu):
    source = """kernel void k(read_only image2d_t a, write_only image2d_t b, int x) {
          float4 color = read_imagef(a, (int2)(x, 1)) + read_imagef(a, CLK_FILTER_LINEAR, (float2)(x + 1, 0.5f));
          if (get_global_id(0) % 8 == 5) write_imagef(b, (int2)(get_global_id(0) / 8, 0), color);
          if (get_global_id(0) == 27) write_imagef(b, (int2)(x, 0), (float4)(1, 2, 3, 4));
        }"""
    pixels = FLOAT4.random_pixels((2, 8))
    target = create_image(gpu, "2d", FLOAT4, (5, 1, 1))
    gpu.run(source, 32, None, upload(gpu, "2d", FLOAT4, pixels), target, np.int32(4))
    expected = [pixels[1, 4] + pixels[0, 4:6].mean(axis=0)] * 4 + [[1, 2, 3, 4]]
    assert_allclose(download(gpu, target, pixels[:1, :5])[0], expected, atol=1e-5)


def test_sub_group_blocks(gpu):
    if "cl_intel_subgroups" not in gpu.device.extensions.split():
        pytest.skip("the device has no block reads")
    source = """__attribute__((intel_reqd_sub_group_size(8)))
        kernel void k(read_only image2d_t a, write_only image2d_t b) {
          int2 at = (int2)(get_group_id(0) * 32, get_group_id(1) * 4);
          intel_sub_group_block_write4(b, at, intel_sub_group_block_read4(a, at + (int2)(-8, 1)));
        }"""
    format = Format("R", "UNSIGNED_INT8")
    pixels = format.random_pixels((62, 152))
    target = create_image(gpu, "2d", format, region_of(pixels))
    gpu.run(source, (5 * 8, 16), (8, 1), upload(gpu, "2d", format, pixels), target)
    assert_array_equal(download(gpu, target, pixels), np.pad(pixels, ((0, 1), (8, 0), (0, 0)), "edge")[1:, :-8])
