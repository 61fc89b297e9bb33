"""cl_intel_subgroups with its char, short and long forms, and cl_intel_media_block_io. Intel's driver passes too."""

import numpy as np
import pyopencl as cl
import pytest
from support.device_info import sub_group_sizes
from support.elementwise import TYPES

BLOCKS = {"uc": ("uchar", [1, 2, 4, 8, 16]), "us": ("ushort", [1, 2, 4, 8]), "ui": ("uint", [1, 2, 4, 8]),
          "ul": ("ulong", [1, 2, 4, 8])}
GROUPS = 2  # Sub-groups in a work-group.


@pytest.fixture(params=[8, 16, 32])
def width(request, gpu):
    if request.param not in sub_group_sizes(gpu.device):
        pytest.skip(f"no sub-groups of {request.param}")
    return request.param


@pytest.fixture
def ours_at_32(request, width):
    """There Intel's compiler refuses blocks, and overwrites a lane that the upper sixteen have yet to read."""
    if width == 32:
        request.getfixturevalue("ours")


@pytest.fixture
def ours(gpu):
    if gpu.device.platform.name != "Cruller":
        pytest.skip("Intel's driver differs here")


def kernel(width, parameters, body):
    return f"""#ifdef cl_khr_fp16
    #pragma OPENCL EXTENSION cl_khr_fp16 : enable
    #endif
    __attribute__((intel_reqd_sub_group_size({width}))) kernel void k({parameters}) {{
      uint i = get_global_id(0), lane = get_sub_group_local_id(), group = get_sub_group_id();
      {body}
    }}"""


def digits(count):
    return "" if count == 1 else str(count)


def noise(kind, *shape, seed=1):
    return np.random.default_rng(seed).integers(0, 256, (*shape, np.dtype(kind).itemsize), np.uint8).view(kind)[..., 0]


def image_of(gpu, pixels, flags):
    channel = {1: cl.channel_type.UNSIGNED_INT8, 2: cl.channel_type.UNSIGNED_INT16, 4: cl.channel_type.UNSIGNED_INT32}
    layout = cl.ImageFormat(cl.channel_order.R, channel[pixels.itemsize])
    return cl.Image(gpu.context, flags | cl.mem_flags.COPY_HOST_PTR, layout, pixels.shape[::-1], hostbuf=pixels)


def pixels_of(gpu, image, like):
    pixels = np.empty_like(like)
    cl.enqueue_copy(gpu.queue, pixels, image, origin=(0, 0), region=like.shape[::-1])
    return pixels


@pytest.mark.parametrize(
    "kind, count", [("float", 1), ("int", 3), ("uint", 8), ("ushort", 1), ("short", 3), ("char", 1), ("uchar", 16),
                    ("long", 1), ("half", 1), ("double", 1)])
def test_shuffles(gpu, kind, count, width):
    extension = {"half": "cl_khr_fp16", "double": "cl_khr_fp64"}.get(kind, "cl_intel_subgroups")
    if extension not in gpu.device.extensions:
        pytest.skip(f"no {extension}")
    lane = np.arange(width)
    # Each gives the place of the result in x and y, laid end to end.
    places = {
        "(x, 5)": 5,
        "(y, n)": width + 6,
        "(x, (lane * 5 + 1) % size)": (lane * 5 + 1) % width,
        "_xor(x, 1)": lane ^ 1,
        "_xor(x, lane & n)": lane & ~6,
        "_down(x, y, 0)": lane,
        "_down(x, y, 3)": lane + 3,
        f"_down(x, y, {width})": lane + width,
        "_down(x, y, n)": lane + 6,
        "_down(x, y, lane)": 2 * lane,
        "_up(x, y, 0)": width + lane,
        "_up(x, y, 3)": width + lane - 3,
        f"_up(x, y, {width})": lane,
        "_up(x, y, n)": width + lane - 6,
        "_up(x, y, 2 * lane % 7)": width + lane - 2 * lane % 7,
    }
    size, name = GROUPS * width, kind + digits(count)
    body = f"uint size = get_max_sub_group_size(); {name} x = in[i], y = in[i + {size}];"
    body += "".join(f"out[i + {row * size}] = intel_sub_group_shuffle{call};" for row, call in enumerate(places))
    stored = 4 if count == 3 else count
    values = np.random.default_rng(2).integers(-100, 100, (2, GROUPS, width, stored)).astype(TYPES[kind])
    out = np.zeros((len(places), GROUPS, width, stored), values.dtype)
    source = kernel(width, f"global {name}* in, global {name}* out, uint n", body)
    gpu.run(source, size, size, values, out, np.uint32(6))
    joined = np.concatenate(values, axis=1)
    for got, (call, place) in zip(out, places.items()):
        np.testing.assert_array_equal(got[..., :count], joined[:, np.broadcast_to(place, width), :count], call)


def test_shuffles_among_some_lanes(gpu, width):
    """In a branch, and in a sub-group that is not full."""
    size = width + 6
    body = """uint x = v[i];
      if (lane & 1) x = intel_sub_group_shuffle(x, 3) * x + intel_sub_group_shuffle(x, lane < 4 ? lane ^ 2 : 5);
      v[i] = x;"""
    x = np.arange(7, 7 + size, dtype=np.uint32)
    lane, first = np.arange(size) % width, np.arange(size) // width * width
    wanted = np.where(lane & 1, x[first + 3] * x + x[first + np.where(lane < 4, lane ^ 2, 5)], x)
    gpu.run(kernel(width, "global uint* v", body), size, size, x)
    np.testing.assert_array_equal(x, wanted)


def test_a_value_is_updated_from_its_own_lanes(gpu, ours_at_32, width):
    body = "float x = v[i]; for (int j = 0; j < n; ++j) x = mad(intel_sub_group_shuffle(x, 1), 2.0f, x); v[i] = x;"
    x = np.arange(width, dtype=np.float32)
    wanted = x.copy()
    for _ in range(4):
        wanted += 2 * wanted[1]
    gpu.run(kernel(width, "global float* v, int n", body), width, width, x, np.int32(4))
    np.testing.assert_array_equal(x, wanted)


@pytest.mark.parametrize("kind", ["char", "ushort"])
def test_narrow_scans(gpu, kind, width):
    size = width + 5
    x = noise(TYPES[kind], size)
    limits = np.iinfo(x.dtype)
    expected = {"broadcast(x, 2)": lambda v: v[2]}
    for name, f, identity in (("add", np.add, 0), ("min", np.minimum, limits.max), ("max", np.maximum, limits.min)):
        expected[f"reduce_{name}(x)"] = f.reduce
        expected[f"scan_inclusive_{name}(x)"] = f.accumulate
        expected[f"scan_exclusive_{name}(x)"] = lambda v, f=f, first=identity: np.insert(f.accumulate(v), 0, first)[:-1]
    body = f"{kind} x = in[i];"
    body += "".join(f"out[i + {row * size}] = intel_sub_group_{call};" for row, call in enumerate(expected))
    out = np.zeros((len(expected), size), x.dtype)
    gpu.run(kernel(width, f"global {kind}* in, global {kind}* out", body), size, size, x, out)
    for got, (call, function) in zip(out, expected.items()):
        wanted = [np.broadcast_to(function(part), len(part)) for part in np.split(x, [width])]
        np.testing.assert_array_equal(got, np.concatenate(wanted).astype(x.dtype), call)


def each_lane(kind, count, row):
    """A lane's own vector, in a buffer that has a row of 16 elements for each work-item and case."""
    return f"*(global {kind}{digits(count)}*)(lanes + ({row} * get_global_size(0) + i) * 16)"


@pytest.mark.parametrize("stateless", [False, True])
@pytest.mark.parametrize("suffix", BLOCKS)
def test_buffer_blocks(gpu, ours_at_32, suffix, width, stateless):
    kind, counts = BLOCKS[suffix]
    span = 16 * width + 16  # From one sub-group's block to the next.
    source = noise(TYPES[kind], len(counts), GROUPS, span)
    target = noise(TYPES[kind], len(counts), GROUPS, span, seed=2)
    lanes = noise(TYPES[kind], len(counts), GROUPS, width, 16, seed=3)
    skip = max(1, 4 // source.itemsize)  # Reads need only a dword's alignment.
    wanted_lanes, wanted_target = lanes.copy(), target.copy()
    body = "if (n) { in = lanes; out = lanes; }" if stateless else ""
    for row, count in enumerate(counts):
        start, own = f"({row * GROUPS} + group) * {span}", each_lane(kind, count, row)
        body += f"intel_sub_group_block_write_{suffix}{digits(count)}(out + {start}, {own});"
        body += f"{own} = intel_sub_group_block_read_{suffix}{digits(count)}(in + {start} + {skip});"
        wanted_target[row, :, :count * width] = lanes[row, ..., :count].swapaxes(1, 2).reshape(GROUPS, -1)
        block = source[row, :, skip:skip + count * width]
        wanted_lanes[row, ..., :count] = block.reshape(GROUPS, count, width).swapaxes(1, 2)
    parameters = f"const global {kind}* in, global {kind}* out, global {kind}* lanes, int n"
    gpu.run(kernel(width, parameters, body), GROUPS * width, GROUPS * width, source, target, lanes, np.int32(0))
    np.testing.assert_array_equal(lanes, wanted_lanes)
    np.testing.assert_array_equal(target, wanted_target)


@pytest.mark.parametrize("suffix", BLOCKS)
def test_blocks_of_constants_and_uniform_values(gpu, ours_at_32, suffix, width):
    kind = BLOCKS[suffix][0]
    out = np.zeros((4, width), TYPES[kind])
    body = f"intel_sub_group_block_write_{suffix}4(out, ({kind}4)(-3, n, lane, 0));"
    gpu.run(kernel(width, f"global {kind}* out, {kind} n", body), width, width, out, out.dtype.type(77))
    np.testing.assert_array_equal(out, np.array(np.broadcast_arrays(-3, 77, np.arange(width), 0)).astype(out.dtype))


def padded(columns):
    return 1 << (columns - 1).bit_length()


def check_image_blocks(gpu, width, kind, cases, texel):
    """Each case has the calls that read and write, the elements of a lane, and x, y, width and height."""
    element = np.dtype(TYPES[kind])
    source, target = (noise(texel, 80, 288 // np.dtype(texel).itemsize, seed=seed) for seed in (1, 2))
    lanes = noise(element, len(cases), width, 16, seed=3)
    wanted_lanes, wanted_target, known = lanes.copy(), target.copy(), np.ones(lanes.shape, bool)
    body = ""
    for row, (read, write, count, (x, y, columns, rows)) in enumerate(cases):
        own = each_lane(kind, count, row)
        body += f"at = origin + (int2)({x}, {y}); {write.format(own)}; {own} = {read};"
        stride = padded(columns)
        index = np.arange(min(stride * rows, count * width))
        index = index[index % stride < columns]
        byte_x = x + (index % stride * element.itemsize)[:, None] + np.arange(element.itemsize)
        byte_y = np.broadcast_to(y + (index // stride)[:, None], byte_x.shape)
        column, byte = np.divmod(byte_x, source.itemsize)
        nearest_x = np.clip(column, 0, source.shape[1] - 1) * source.itemsize + byte
        nearest_y = np.clip(byte_y, 0, len(source) - 1)
        place = row, index % width, index // width
        wanted_lanes[place] = source.view(np.uint8)[nearest_y, nearest_x].view(element)[:, 0]
        known[row, :, :count] = False
        known[place] = True
        inside = (nearest_x == byte_x) & (nearest_y == byte_y)
        wanted_target.view(np.uint8)[byte_y[inside], byte_x[inside]] = lanes[place][:, None].view(np.uint8)[inside]
    images = image_of(gpu, source, cl.mem_flags.READ_ONLY), image_of(gpu, target, cl.mem_flags.WRITE_ONLY)
    parameters = f"read_only image2d_t in, write_only image2d_t out, global {kind}* lanes, int2 origin"
    gpu.run(kernel(width, parameters, "int2 at;" + body), width, width, *images, lanes, bytes(8))
    np.testing.assert_array_equal(np.where(known, lanes, 0), np.where(known, wanted_lanes, 0))
    np.testing.assert_array_equal(pixels_of(gpu, images[1], target), wanted_target)


def image_case(suffix, count, rectangle):
    name = f"{suffix}{digits(count)}"
    return (f"intel_sub_group_block_read{name}(in, at)", f"intel_sub_group_block_write{name}(out, at, {{}})", count,
            rectangle)


def media_case(suffix, count, rectangle):
    name, size = f"{suffix}{digits(count)}", f"at, {rectangle[2]}, {rectangle[3]}"
    return (f"intel_sub_group_media_block_read_{name}({size}, in)",
            f"intel_sub_group_media_block_write_{name}({size}, {{}}, out)", count, rectangle)


@pytest.mark.parametrize("suffix", BLOCKS)
def test_image_blocks(gpu, ours_at_32, suffix, width):
    kind, counts = BLOCKS[suffix]
    cases = [image_case("_" + suffix, count, (4 * row, 2 * count, width, count)) for row, count in enumerate(counts)]
    check_image_blocks(gpu, width, kind, cases, np.uint8 if suffix == "uc" else np.uint32)


def test_image_blocks_at_the_edges(gpu, ours_at_32, width):
    cases = [image_case("", 4, (x, y, width, 4)) for x, y in ((-8, -2), (272, 78))]
    check_image_blocks(gpu, width, "uint", cases, np.uint32)


def test_image_blocks_are_read_from_any_byte(gpu, ours_at_32, width):
    pixels, out = noise(np.uint8, 4, 256), np.zeros((width, 2), np.uint32)
    body = "out[i] = intel_sub_group_block_read2(in, (int2)(7, 1));"
    source = kernel(width, "read_only image2d_t in, global uint2* out", body)
    gpu.run(source, width, width, image_of(gpu, pixels, cl.mem_flags.READ_ONLY), out)
    np.testing.assert_array_equal(out.T, pixels[1:3, 7:7 + 4 * width].copy().view(np.uint32))


def smallest_count(elements, width):
    return next(count for count in (1, 2, 4, 8, 16) if count * width >= elements)


@pytest.mark.parametrize("suffix", ["uc", "us", "ui"])
def test_media_blocks(gpu, suffix, width):
    """Every width, and both edges, where the nearest texel repeats."""
    kind = BLOCKS[suffix][0]
    size = np.dtype(TYPES[kind]).itemsize
    shapes = [(-4, -1, 8, 3), (8, 0, 4, 32), (16, 0, 12, 5), (32, 0, 16, 8), (48, 1, 20, 3), (68, 2, 24, 4),
              (92, 3, 28, 2), (120, 4, 32, 4), (280, 79, 16, 2)]
    cases = [media_case(suffix, smallest_count(padded(row // size) * rows, width), (x, y, row // size, rows))
             for x, y, row, rows in shapes]
    check_image_blocks(gpu, width, kind, cases, TYPES[kind])


@pytest.mark.parametrize("suffix", ["uc", "us", "ui"])
def test_media_blocks_that_are_larger_than_the_lanes(gpu, ours, suffix, width):
    kind = BLOCKS[suffix][0]
    size = np.dtype(TYPES[kind]).itemsize
    cases = [media_case(suffix, 2, (64 * i, 0, row // size, 8)) for i, row in enumerate((12, 28, 32))]
    check_image_blocks(gpu, width, kind, cases, np.uint8)


def test_blocks_of_sixteen_shorts(gpu, ours, width):
    check_image_blocks(gpu, width, "ushort", [image_case("_us", 16, (4, 1, width, 16))], np.uint16)
    x, out = noise(np.uint16, 16, width), np.zeros((16, width), np.uint16)
    body = "intel_sub_group_block_write_us16(out, intel_sub_group_block_read_us16(in).sfedcba9876543210);"
    gpu.run(kernel(width, "global ushort* in, global ushort* out", body), width, width, x, out)
    np.testing.assert_array_equal(out, x[::-1])


def test_blocks_keep_their_order_among_other_accesses(gpu, ours_at_32, width):
    body = """for (int j = 0; j < n; ++j) {
        v[i] += 1;
        intel_sub_group_block_write(v, intel_sub_group_block_read(v) * 2);
        v[i] += intel_sub_group_block_read(v);
      }"""
    x = np.arange(width, dtype=np.uint32)
    wanted = x * 64 + 84
    gpu.run(kernel(width, "global uint* v, int n", body), width, width, x, np.int32(3))
    np.testing.assert_array_equal(x, wanted)


@pytest.mark.parametrize("shape, most", [((8, 8, 1), 8), ((1, 1, 8), 8), ((32, 2, 1), 16)])
@pytest.mark.parametrize("call", ["intel_sub_group_shuffle(v[lane], 0)", "intel_sub_group_block_read(v)",
                                  "sub_group_reduce_add(v[lane])", "0"])
def test_the_size_that_programs_assume(gpu, ours, call, shape, most):
    source = f"""__attribute__((reqd_work_group_size{shape})) kernel void k(global uint* v, global uint* size) {{
      uint lane = get_sub_group_local_id();
      *size = get_max_sub_group_size() + {call};
    }}"""
    size = np.zeros(1, np.uint32)
    gpu.run(source, shape, shape, np.zeros(32, np.uint32), size)
    assert size[0] in (8, most)


def test_programs_may_repeat_and_add_overloads(gpu, ours):
    source = """#pragma OPENCL EXTENSION cl_intel_subgroups : enable
    uint __attribute__((overloadable)) intel_sub_group_block_read(const global uint* p);
    uint __attribute__((overloadable)) intel_sub_group_block_read(uint x) { return x; }
    __attribute__((intel_reqd_sub_group_size(8))) kernel void k(global uint* v) {
      int intel_sub_group_shuffle = 1000;
      v[get_local_id(0)] = intel_sub_group_block_read(v) + intel_sub_group_block_read(100u) + intel_sub_group_shuffle;
    }"""
    x = np.arange(8, dtype=np.uint32)
    gpu.run(source, 8, 8, x, options="-Werror")
    np.testing.assert_array_equal(x, np.arange(1100, 1108))


@pytest.mark.parametrize(
    "size, call, message",
    [
        (8, "intel_sub_group_media_block_read_ui((int2)0, *v, 1, in)", "must be constants"),
        (8, "intel_sub_group_media_block_read_uc((int2)0, 6, 1, in)", "6 bytes wide and 1 high"),
        (8, "intel_sub_group_media_block_read_ui((int2)0, 9, 1, in)", "36 bytes wide"),
        (8, "intel_sub_group_media_block_read_ui((int2)0, 3, 17, in)", "17 high"),
        (8, "intel_sub_group_media_block_read_ui((int2)0, 1, -1, in)", "-1 high"),
        (8, "intel_sub_group_block_read3(v).x", "undeclared"),
        (12, "intel_sub_group_block_read(v)", "sub-group size of 12"),
        (4, "1", "sub-group size of 4"),
    ],
)
def test_what_is_refused(gpu, ours, size, call, message):
    with pytest.raises(cl.Error, match=message):
        gpu.build(kernel(size, "read_only image2d_t in, global uint* v", f"v[i] = {call};"))
