"""Kernels with checked results. Run under `cruller simulate --stats`, this prints what each costs, as JSON."""

from __future__ import annotations

import argparse
import hashlib
import json
import math
import re
from pathlib import Path

import numpy as np
import pyopencl as cl
from harness import WORKLOADS, Array, Bench, Image, check, workload
from numpy.lib.stride_tricks import sliding_window_view


@workload(4096, 262144)
def clblast_axpy(bench: Bench, n: int) -> None:
    x, y = bench.reals(n), bench.reals(n)
    check(bench.run(bench.kernel("clblast-axpy", "XaxpyFastest"), (n // 4,), (64,), y, n, 1.5, x, y), 1.5 * x + y)


@workload(65536)
def clblast_axpy_strided(bench: Bench, n: int) -> None:
    x, y = bench.reals(2 * n), bench.reals(n)
    check(
        bench.run(bench.kernel("clblast-axpy", "Xaxpy"), (4096,), (64,), y, n, 1.5, x, 0, 2, y, 0, 1), 1.5 * x[::2] + y
    )


@workload(8192, 262144, extension="cl_khr_fp64")
def clblast_ddot(bench: Bench, n: int) -> None:
    x, y, sums = bench.reals(n, dtype=np.float64), bench.reals(n, dtype=np.float64), np.zeros(64)
    sums = bench.run(bench.kernel("clblast-dot-fp64", "Xdot"), (4096,), (64,), sums, n, x, 0, 1, y, 0, 1, sums, 0)
    check(sums.sum(keepdims=True), np.array([x @ y]), 1e-12)


def gemv(bench: Bench, n: int, name: str, group: int, rotated: bool) -> None:
    a, x, y = bench.reals(n, n), bench.reals(n), bench.reals(n)
    arguments = (n, n, 1.5, 0.5, int(rotated), a, 0, n, x, 0, 1, y, 0, 1, 0, 0, 0, 0)
    check(
        bench.run(bench.kernel("clblast-gemv", name), (math.ceil(n / group) * group,), (group,), y, *arguments),
        1.5 * (a if rotated else a.T) @ x + 0.5 * y,
    )


@workload(500)
def clblast_gemv(bench: Bench, n: int) -> None:
    gemv(bench, n, "Xgemv", 64, rotated=False)


@workload(512)
def clblast_gemv_fast(bench: Bench, n: int) -> None:
    gemv(bench, n, "XgemvFast", 64, rotated=False)


@workload(512)
def clblast_gemv_rotated(bench: Bench, n: int) -> None:
    gemv(bench, n, "XgemvFastRot", 32, rotated=True)


def gemm(bench: Bench, n: int, program: str, real: type) -> None:
    a, b, c = (bench.integers(3, n, n, dtype=real) for _ in range(3))
    result = bench.run(bench.kernel(program, "Xgemm"), (n // 8, n // 8), (8, 8), c, n, n, n, 1.0, 2.0, a, b, c, 0, 0)
    check(result, b.T.astype(np.float32) @ a + 2 * c)


@workload(64, 256)
def clblast_sgemm(bench: Bench, n: int) -> None:
    gemm(bench, n, "clblast-sgemm", np.float32)


@workload(128, extension="cl_khr_fp16")
def clblast_hgemm(bench: Bench, n: int) -> None:
    gemm(bench, n, "clblast-hgemm", np.float16)


@workload(150)
def clblast_gemm_direct(bench: Bench, n: int) -> None:
    a, b, c = bench.reals(n, n), bench.reals(n, n), bench.reals(n, n)
    size = math.ceil(n / 32) * 8
    arguments = (n, n, n, 1.5, 0.5, a, 0, n, b, 0, n, c, 0, n, 0, 0, 0)
    result = bench.run(bench.kernel("clblast-gemm-direct", "XgemmDirectNN"), (size, size), (8, 8), c, *arguments)
    check(result, 1.5 * b.T @ a + 0.5 * c)


def multiply_add_chain(x: Array, y: Array, steps: int) -> Array:
    for _ in range(steps):
        x = y * x + y
        y = x * y + x
    return y


@workload(2048)
def clpeak_float(bench: Bench, n: int) -> None:
    out = np.ones(n, np.float32)
    expected = multiply_add_chain(np.full(n, -1.0001), np.arange(n) % 64, 1024)
    check(bench.run(bench.kernel("clpeak", "compute_sp_v1"), (n,), (64,), out, out, -1.0001), expected)


@workload(2048)
def clpeak_integer(bench: Bench, n: int) -> None:
    out = np.zeros(n, np.int32)
    expected = multiply_add_chain(np.array([[4], [5]], np.int32), np.arange(n, dtype=np.int32) % 64, 256)
    check(bench.run(bench.kernel("clpeak", "compute_integer_v2"), (n,), (64,), out, out, 4), expected.sum(0, np.int32))


@workload(4096)
def clpeak_bandwidth(bench: Bench, n: int) -> None:
    data, out = bench.reals(n // 64, 16, 64, 4), np.zeros(n, np.float32)
    result = bench.run(bench.kernel("clpeak", "global_bandwidth_v4_local_offset"), (n,), (64,), out, data, out)
    check(result, data.sum((1, 3)).ravel())


def hash_messages(bench: Bench, n: int, algorithm: str, word: str) -> None:
    messages, lengths = bench.integers(256, n, 256), bench.integers(40, n, dtype=np.int32) + 8
    messages[np.arange(256) >= lengths[:, None]] = 0
    digests = b"".join(hashlib.new(algorithm, bytes(text[:length])).digest() for text, length in zip(messages, lengths))
    expected = np.frombuffer(digests, word)
    out = np.zeros(len(expected), word[1:])
    check(
        bench.run(bench.kernel("hashcat-md5", algorithm, "hashes.cl"), (n,), (64,), out, messages, lengths, out),
        expected,
    )


@workload(2048)
def hashcat_md5(bench: Bench, n: int) -> None:
    hash_messages(bench, n, "md5", "<u4")


@workload(1024)
def hashcat_sha256(bench: Bench, n: int) -> None:
    hash_messages(bench, n, "sha256", ">u4")


@workload(1024)
def hashcat_sha512(bench: Bench, n: int) -> None:
    hash_messages(bench, n, "sha512", ">u8")


@workload(128)
def darktable_sharpen_blur(bench: Bench, n: int) -> None:
    source, out, weights = bench.reals(n, n, 4), Image(bench.reals(n, n, 4)), bench.reals(9)
    arguments = (Image(source), out, weights, 4, n, n, 64, cl.LocalMemory(4 * 72))
    result = bench.run(bench.kernel("darktable-sharpen", "sharpen_hblur"), (n, n), (64, 1), out, *arguments)
    source[..., 0] = sliding_window_view(np.pad(source[..., 0], ((0, 0), (4, 4)), "edge"), 9, 1) @ weights
    check(result, source)


@workload(32, 256)
def darktable_sharpen_mix(bench: Bench, n: int) -> None:
    a, b, out = bench.reals(n, n, 4), bench.reals(n, n, 4), Image(bench.reals(n, n, 4))
    kernel = bench.kernel("darktable-sharpen", "sharpen_mix")
    result = bench.run(kernel, (n, n), (16, 4), out, Image(a), Image(b), out, n, n, 0.5, 0.125)
    delta = a[..., 0] - b[..., 0]
    a[..., 0] += 0.5 * np.copysign(np.maximum(abs(delta) - 0.125, 0), delta)
    check(result, a)


@workload(128)
def darktable_negadoctor(bench: Bench, n: int) -> None:
    source, out = bench.reals(n, n, 4), Image(bench.reals(n, n, 4))
    vectors = (np.full(4, value, np.float32).tobytes() for value in (1, 0.5, -0.25))
    arguments = (Image(source), out, n, n, *vectors, 1.0, -1.0, 2.0, 0.5, 0.5)
    result = bench.run(bench.kernel("darktable-negadoctor", "negadoctor"), (n, n), (16, 4), out, *arguments)
    printed = (1 - 10 ** (0.5 * np.log10(source) - 0.25)) ** 2
    expected = np.where(printed > 0.5, 1 - 0.5 * np.exp(1 - 2 * printed), printed)
    check(result[..., :3], expected[..., :3], 1e-3)


@workload(128)
def darktable_nlmeans_distance(bench: Bench, n: int) -> None:
    source, out = bench.reals(n, n, 4), bench.reals(n, n)
    arguments = (Image(source), out, n, n, np.array([2, 1], np.int32).tobytes(), 1.0, 1.0)
    result = bench.run(bench.kernel("darktable-nlmeans", "nlmeans_dist"), (n, n), (16, 4), out, *arguments)
    check(result, np.pad(((source[:-1, :-2] - source[1:, 2:]) ** 2)[..., :3].sum(2), ((0, 1), (0, 2))))


@workload(128)
def darktable_nlmeans_sum(bench: Bench, n: int) -> None:
    source, out = bench.reals(n, n), bench.reals(n, n)
    arguments = (source, out, n, n, bytes(8), 3, cl.LocalMemory(4 * 70))
    result = bench.run(bench.kernel("darktable-nlmeans", "nlmeans_horiz"), (n, n), (64, 1), out, *arguments)
    check(result, sliding_window_view(np.pad(source, ((0, 0), (3, 3)), "edge"), 7, 1).sum(2))


@workload(32, 256)
def opencv_precorner(bench: Bench, n: int) -> None:
    dx, dy, dxx, dyy, dxy, out = planes = [bench.reals(n, n) for _ in range(6)]
    arguments = [value for plane in planes for value in (plane, 4 * n, 0)]
    result = bench.run(bench.kernel("opencv-precorner", "preCornerDetect"), (n, n), (16, 4), out, *arguments, n, n, 0.5)
    check(result, 0.5 * (dx * dx * dyy + dy * dy * dxx - 2 * dx * dy * dxy))


@workload(256)
def opencv_integral(bench: Bench, n: int) -> None:
    source, out = bench.integers(256, n, n), np.zeros((n, n), np.int32)
    kernel = bench.kernel("opencv-integral", "integral_sum_cols")
    check(bench.run(kernel, (n,), (16,), out, source, n, 0, n, n, out, 4 * n, 0), source.cumsum(0).T)


@workload(3, 5)
def opencv_median(bench: Bench, window: int) -> None:
    n = 128
    source, out = bench.integers(256, n, n), bench.integers(256, n, n)
    kernel = bench.kernel("opencv-median", f"medianFilter{window}")
    windows = sliding_window_view(np.pad(source, window // 2, "edge"), (window, window))
    check(bench.run(kernel, (n, n), (16, 16), out, source, n, 0, out, n, 0, n, n), np.median(windows, (2, 3)))


@workload(256)
def opencv_clahe(bench: Bench, n: int) -> None:
    source, out, tile = bench.integers(256, n, n), np.zeros((16, 256), np.uint8), n // 4
    arguments = (source, n, 0, out, 256, 0, np.array([tile, tile], np.int32).tobytes(), 4, 0, 255 / tile**2)
    result = bench.run(bench.kernel("opencv-clahe", "calcLut"), (4 * 32, 4 * 8), (32, 8), out, *arguments)
    tiles = source.reshape(4, tile, 4, tile).swapaxes(1, 2).reshape(16, -1)
    check(result, np.rint([np.bincount(pixels, minlength=256).cumsum() * 255 / tile**2 for pixels in tiles]))


@workload(16384)
def opencv_sigmoid(bench: Bench, n: int) -> None:
    x, out = bench.reals(n) * 16 - 8, bench.reals(n)
    check(
        bench.run(bench.kernel("opencv-activations", "SigmoidForward"), (n,), (64,), out, n, x, out),
        1 / (1 + np.exp(-x)),
    )


@workload(16384)
def opencv_tanh(bench: Bench, n: int) -> None:
    x, out = bench.reals(n) * 8 - 4, bench.reals(n)
    check(bench.run(bench.kernel("opencv-activations", "TanHForward"), (n,), (64,), out, n, x, out), np.tanh(x))


@workload(16384)
def opencv_power(bench: Bench, n: int) -> None:
    x, out = bench.reals(n), bench.reals(n)
    result = bench.run(bench.kernel("opencv-activations", "PowForward"), (n,), (64,), out, n, x, out, 2.2, 3.0, 0.5)
    check(result, (0.5 + 3 * x) ** 2.2)


@workload(512)
def maths_gravity(bench: Bench, n: int) -> None:
    bodies, out = bench.reals(n, 4), bench.reals(n, 4)
    apart = bodies[None, :, :3].astype(np.float64) - bodies[:, None, :3]
    expected = (apart * (bodies[:, 3] * ((apart**2).sum(2) + 0.01) ** -1.5)[..., None]).sum(1)
    check(bench.run(bench.kernel("", "gravity", "maths.cl"), (n,), (64,), out, bodies, out, n)[:, :3], expected, 1e-2)


@workload(16384)
def maths_options(bench: Bench, n: int) -> None:
    price, strike, years, out = bench.reals(n) + 1, bench.reals(n) + 1, bench.reals(n), bench.reals(n)
    normal = np.vectorize(lambda x: math.erfc(-x / math.sqrt(2)) / 2)
    d1 = (np.log(price / strike) + (0.02 + 0.045) * years) / (0.3 * np.sqrt(years))
    expected = price * normal(d1) - strike * np.exp(-0.02 * years) * normal(d1 - 0.3 * np.sqrt(years))
    check(
        bench.run(bench.kernel("", "options", "maths.cl"), (n,), (64,), out, price, strike, years, out, 0.02, 0.3),
        expected,
    )


@workload(256)
def maths_fourier(bench: Bench, n: int) -> None:
    signal, out = bench.reals(n), bench.reals(n, 2)
    result = bench.run(bench.kernel("", "fourier", "maths.cl"), (n,), (64,), out, signal, out, n)
    check(result, np.fft.fft(signal).view(np.float64).reshape(n, 2), 1e-2)


@workload(4096)
def maths_collatz(bench: Bench, n: int) -> None:
    out, values, expected = np.zeros(n, np.int32), np.arange(1, n + 1), np.zeros(n, np.int32)
    while (going := values > 1).any():
        values, expected = np.where(going, np.where(values % 2, 3 * values + 1, values // 2), 1), expected + going
    check(bench.run(bench.kernel("", "collatz", "maths.cl"), (n,), (64,), out, out), expected)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("stats", type=Path)
    parser.add_argument("pattern")
    arguments = parser.parse_args()
    bench = Bench(arguments.manifest, arguments.stats)
    for each in WORKLOADS:
        if not re.search(arguments.pattern, each.name) or each.extension not in bench.device.extensions:
            continue
        bench.rng = np.random.default_rng(each.size)
        try:
            each.run(bench, each.size)
            print(json.dumps({"name": each.name, **bench.cost}), flush=True)
        except (AssertionError, cl.Error) as error:
            print(json.dumps({"name": each.name, "error": " ".join(str(error).split())[:300]}), flush=True)


if __name__ == "__main__":
    main()
