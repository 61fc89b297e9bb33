"""Shaders that read, write and sample images."""

import numpy as np
import pytest
from support.vulkan import SAMPLED_IMAGE, STORAGE_IMAGE, Resource

HEIGHT, WIDTH = 40, 48

# Each format's channels and their type in memory, its prefix in GLSL, and what a stored 1 reads as.
FORMATS = {
    "r8": (1, np.uint8, "", 1 / 255),
    "rgba8": (4, np.uint8, "", 1 / 255),
    "rgba8_snorm": (4, np.int8, "", 1 / 127),
    "rgba8ui": (4, np.uint8, "u", 1),
    "rgba8i": (4, np.int8, "i", 1),
    "rgba16": (4, np.uint16, "", 1 / 65535),
    "rgba16f": (4, np.float16, "", 1),
    "r32ui": (1, np.uint32, "u", 1),
    "r32f": (1, np.float32, "", 1),
    "rgba32ui": (4, np.uint32, "u", 1),
    "rgba32f": (4, np.float32, "", 1),
}


def pixels(name):
    channels, dtype, _, _ = FORMATS[name]
    lowest = 0 if np.dtype(dtype).kind == "u" else -127
    return np.random.default_rng(4).integers(lowest, 128, (HEIGHT, WIDTH, channels)).astype(dtype)


def as_read(name, stored):
    """Missing channels read as 0, and a missing alpha as 1."""
    values = np.tile(np.float32([0, 0, 0, 1]), (*stored.shape[:2], 1))
    values[..., : stored.shape[2]] = stored.astype(np.float64) * FORMATS[name][3]
    return values


def run(vulkan, declaration, body, image, values=None):
    """The body sees its pixel's position `p` and an element `v` of a buffer of vec4, which is returned."""
    values = np.zeros((HEIGHT, WIDTH, 4), np.float32) if values is None else values
    source = f"""
        layout(local_size_x = 8, local_size_y = 8) in;
        {declaration} image;
        layout(binding = 1) buffer Values {{ vec4 values[]; }};
        #define v values[p.y * {WIDTH} + p.x]
        void main() {{ ivec2 p = ivec2(gl_GlobalInvocationID.xy); {body}; }}"""
    vulkan.run(source, (WIDTH // 8, HEIGHT // 8, 1), image, values)
    return values


def storage(name, qualifier):
    return f"layout(binding = 0, {name}) uniform {qualifier} {FORMATS[name][2]}image2D"


def sampler(name):
    return f"layout(binding = 0) uniform {FORMATS[name][2]}sampler2D"


@pytest.mark.parametrize("name", FORMATS)
def test_store(vulkan, name):
    expected = pixels(name)
    image = Resource(np.zeros_like(expected), STORAGE_IMAGE, name)
    body = f"imageStore(image, p, {FORMATS[name][2]}vec4(v))"
    run(vulkan, storage(name, "writeonly"), body, image, as_read(name, expected))
    np.testing.assert_array_equal(image.array, expected)


@pytest.mark.parametrize("name", ["r32ui", "r32f", "rgba8", "rgba16f", "rgba32f"])
def test_load(vulkan, name):
    image = Resource(pixels(name), STORAGE_IMAGE, name)
    values = run(vulkan, storage(name, "readonly"), "v = vec4(imageLoad(image, p))", image)
    np.testing.assert_allclose(values, as_read(name, image.array), rtol=1e-6)


def test_atomic(vulkan):
    image = Resource(pixels("r32ui"), STORAGE_IMAGE, "r32ui")
    expected = image.array.copy()
    expected[: HEIGHT // 2, : WIDTH // 2] += 12
    run(vulkan, storage("r32ui", ""), "imageAtomicAdd(image, p / 2, 3u)", image)
    np.testing.assert_array_equal(image.array, expected)


@pytest.mark.parametrize("name", FORMATS)
def test_fetch(vulkan, name):
    image = Resource(pixels(name), SAMPLED_IMAGE, name)
    values = run(vulkan, sampler(name), "v = vec4(texelFetch(image, p, 0))", image)
    np.testing.assert_allclose(values, as_read(name, image.array), rtol=1e-6)


def test_size(vulkan):
    image = Resource(pixels("r8"), SAMPLED_IMAGE, "r8")
    values = run(vulkan, sampler("r8"), "v.xy = textureSize(image, 0)", image)
    assert (values[..., :2] == [WIDTH, HEIGHT]).all()


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize("mode", ["edge", "repeat", "mirror", "border"])
def test_sample(vulkan, mode, linear):
    image = Resource(pixels("rgba32f"), SAMPLED_IMAGE, "rgba32f", linear_filter=linear, address_mode=mode)
    body = f"v = textureLod(image, (2 * vec2(p) - 19.25) / vec2({WIDTH}, {HEIGHT}), 0)"
    values = run(vulkan, sampler("rgba32f"), body, image)

    # Pixel p looks at 2p - 19.25: nearest to texel 2p - 20, and a quarter of the way from it to the next.
    padding = {"edge": "edge", "repeat": "wrap", "mirror": "symmetric", "border": "constant"}[mode]
    texels = np.pad(image.array, [(20, HEIGHT - 20), (20, WIDTH - 20), (0, 0)], padding)
    weight = 0.25 if linear else 0
    rows = texels[::2] * (1 - weight) + texels[1::2] * weight
    np.testing.assert_allclose(values, rows[:, ::2] * (1 - weight) + rows[:, 1::2] * weight, atol=1e-3)


def test_tiles(vulkan):
    """On Gen7 the driver computes tiled addresses itself to load this format, and so checks the simulator's stores."""
    image = Resource(pixels("rgba32f"), STORAGE_IMAGE, "rgba32f", tiled=True)
    expected = pixels("rgba32f")
    body = "imageStore(image, p, v); memoryBarrierImage(); barrier(); v = imageLoad(image, p ^ 7)"
    values = run(vulkan, storage("rgba32f", "coherent"), body, image, expected.copy())
    np.testing.assert_array_equal(values, expected[np.arange(HEIGHT) ^ 7][:, np.arange(WIDTH) ^ 7])
