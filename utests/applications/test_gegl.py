"""GEGL's OpenCL operations, which GIMP uses."""

import numpy as np
import pytest
from support.pictures import psnr, scene

LIKE_THE_CPU = """
    alien-map
    bilateral-filter
    box-blur radius=3
    brightness-contrast contrast=1.5 brightness=0.1
    cell-noise
    checkerboard
    color-exchange from-color=white to-color=blue red-threshold=0.2 green-threshold=0.2 blue-threshold=0.2
    color-temperature intended-temperature=9000
    diffraction-patterns width=64 height=48
    edge-laplace
    exposure exposure=0.5
    gaussian-blur-selective max-delta=0.21
    invert-linear
    levels in-low=0.1 in-high=0.8
    mono-mixer red=0.6
    noise-hsv
    noise-hurl
    opacity value=0.5
    pixelize size-x=5 size-y=5
    posterize
    red-eye-removal
    simplex-noise
    stretch-contrast
    texturize-canvas
    threshold
    value-invert
    video-degradation
    vignette
""".strip().split("\n    ")

# Their kernels and their CPU code compute different things.
UNLIKE_THE_CPU = ["hue-chroma hue=30 chroma=10", "motion-blur-linear", "noise-reduction", "oilify", "snn-mean radius=3"]


@pytest.fixture
def apply(run, tmp_path, kernels_run):
    (tmp_path / "in.ppm").write_bytes(b"P6\n64 48\n255\n" + (scene(64, 48) * 255).astype("u1").tobytes())

    def result_of(operation, opencl, **variables):
        graph = [*operation.split(), "crop", "width=64", "height=48"]
        log = run("gegl", "in.ppm", "-o", "out.npy", "--", *graph, cwd=tmp_path, GEGL_USE_OPENCL=opencl, **variables)
        assert "error" not in log.lower()  # It would go on, on the CPU.
        return np.load(tmp_path / "out.npy")

    return result_of


@pytest.mark.parametrize("operation", LIKE_THE_CPU)
def test_against_the_cpu(operation, apply):
    assert psnr(apply(operation, "yes"), apply(operation, "no"), 1) > 120


@pytest.mark.parametrize("operation", UNLIKE_THE_CPU)
def test_against_intel(operation, apply, intel):
    assert psnr(apply(operation, "yes"), apply(operation, "yes", **intel), 1) > 120
