"""Evaluates an OpenCL C expression over NumPy arrays, and makes awkward inputs for it."""

from __future__ import annotations

import functools

import numpy as np
import pyopencl as cl

from support.gpu import Gpu, first_gpu

TYPES = {
    "char": np.int8,
    "uchar": np.uint8,
    "short": np.int16,
    "ushort": np.uint16,
    "int": np.int32,
    "uint": np.uint32,
    "long": np.int64,
    "ulong": np.uint64,
    "half": np.float16,
    "float": np.float32,
    "double": np.float64,
}
INTEGERS = list(TYPES)[:8]
REALS = list(TYPES)[8:]
NAMES = {np.dtype(dtype): name for name, dtype in TYPES.items()}
PRAGMAS = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
# Every vector width divides this.
GRAIN = 48


def reals_of(gpu: Gpu) -> list[str]:
    return [kind for kind in REALS if getattr(gpu.device, f"native_vector_width_{kind}")]


@functools.cache
def keeps_denormals() -> bool:
    return bool(first_gpu().single_fp_config & cl.device_fp_config.DENORM)


def may_be_flushed(got: np.ndarray, exact: np.ndarray, *inputs: np.ndarray) -> np.ndarray:
    """Where a float operand or result is a denormal, on a GPU that does not keep them."""
    floats = [x for x in inputs if x.dtype == np.float32] + [exact] * (got.dtype == np.float32)
    places = [(x != 0) & (abs(x) < np.finfo(np.float32).tiny) for x in floats if not keeps_denormals()]
    return functools.reduce(np.logical_or, places, np.zeros(got.shape, bool))


def evaluate_all(
    gpu: Gpu, outputs: dict[str, str], *inputs: np.ndarray, lanes: int = 1, options: str = "", prologue: str = ""
) -> list[np.ndarray]:
    """Each key of `outputs` is an expression of x, y and z, and its value names the type of its elements."""
    width = "" if lanes == 1 else lanes
    parameters = [f"global const {NAMES[array.dtype]}* in_{name}" for name, array in zip("xyz", inputs)]
    parameters += [f"global {kind}* out{index}" for index, kind in enumerate(outputs.values())]
    lines = [prologue]
    for name, array in zip("xyz", inputs):
        load = f"in_{name}[i]" if lanes == 1 else f"vload{lanes}(i, in_{name})"
        lines.append(f"{NAMES[array.dtype]}{width} {name} = {load};")
    for index, expression in enumerate(outputs):
        scalar = f"out{index}[i] = {expression};"
        lines.append(scalar if lanes == 1 else f"vstore{lanes}({expression}, i, out{index});")
    source = f"{PRAGMAS}kernel void apply({', '.join(parameters)}) {{ size_t i = get_global_id(0); {' '.join(lines)} }}"
    results = [np.zeros(len(inputs[0]), TYPES[kind]) for kind in outputs.values()]
    gpu.run(source, len(inputs[0]) // lanes, None, *(np.array(array) for array in inputs), *results, options=options)
    return results


def evaluate(gpu: Gpu, expression: str, kind: str, *inputs: np.ndarray, **settings) -> np.ndarray:
    return evaluate_all(gpu, {expression: kind}, *inputs, **settings)[0]


def special_values(kind: str) -> np.ndarray:
    if kind in INTEGERS:
        limits = np.iinfo(TYPES[kind])
        values = {0, 1, 2, 3, 7, -1, -2, limits.min, limits.min + 1, limits.max, limits.max - 1, limits.max // 2 + 1}
        return np.array(sorted(value for value in values if limits.min <= value <= limits.max), TYPES[kind])
    info = np.finfo(TYPES[kind])
    values = [0, info.smallest_subnormal, info.tiny / 2, info.tiny, 0.5, 1 - info.epsneg, 1, 1 + info.eps, 1.5, 2]
    values += [2 - info.eps, 2.5, 3, 1 / info.eps - 0.5, 1 / info.eps + 1, info.max, np.inf]
    values = np.array(values, info.dtype)
    return np.concatenate([values, -values, np.array([np.nan], info.dtype)])


def random_values(rng: np.random.Generator, kind: str, count: int) -> np.ndarray:
    """Any bits at all, mixed with moderate numbers and with those close to where something changes."""
    dtype = np.dtype(TYPES[kind])
    bits = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype)
    if kind in INTEGERS:
        shifts = rng.integers(0, dtype.itemsize * 8, (2, count)).astype(dtype)
        nudges = rng.integers(-1, 2, count).astype(dtype)
        choices = [bits, bits >> shifts[0], (bits >> shifts[0] << shifts[1]) + nudges]
    else:
        info = np.finfo(dtype)
        signs = rng.choice([-1, 1], count)
        overflow = np.log(float(info.max))
        choices = [
            np.where(np.isnan(bits), dtype.type(np.nan), bits),
            rng.uniform(-1.1, 1.1, count),
            rng.uniform(-30, 30, count),
            rng.uniform(-1.6, 1.6, count) * overflow,
            signs * 2 ** rng.uniform(-15, 15, count),
            rng.integers(-6, 7, count) / 2 + signs * 2 ** -rng.uniform(0, info.nmant + 3, count),
            rng.integers(-600, 600, count) * rng.choice([0.5, np.pi / 2], count),
            signs * float(info.tiny) * 2 ** rng.uniform(-info.nmant, 4, count),
        ]
    return np.choose(rng.integers(0, len(choices), count), [choice.astype(dtype) for choice in choices])


def operands(kinds: list[str], count: int, seed: int = 1) -> list[np.ndarray]:
    """Every combination of special values (of pairs, for three operands), then about `count` random ones."""
    rng = np.random.default_rng(seed)
    grids = [grid.ravel() for grid in np.meshgrid(*map(special_values, kinds[:2]))]
    grids += [rng.choice(special_values(kind), len(grids[0])) for kind in kinds[2:]]
    count += -(count + len(grids[0])) % GRAIN
    return [np.concatenate([grid, random_values(rng, kind, count)]) for grid, kind in zip(grids, kinds)]


def assert_none(wrong: np.ndarray, label: str, **columns: np.ndarray) -> None:
    places = np.flatnonzero(wrong)
    rows = [", ".join(f"{name}={column[place]!r}" for name, column in columns.items()) for place in places[:6]]
    assert not rows, f"{label}: {len(places)} of {len(wrong)} are wrong\n" + "\n".join(rows)


def assert_same(label: str, got: np.ndarray, expected: np.ndarray, *inputs: np.ndarray) -> None:
    """The same bits, except that any NaN will do for another."""
    expected = np.asarray(expected).astype(got.dtype)
    wrong = got.view(f"u{got.itemsize}") != expected.view(f"u{got.itemsize}")
    wrong &= ((got == got) | (expected == expected)) & ~may_be_flushed(got, expected, *inputs)
    assert_none(wrong, label, **dict(zip("xyz", inputs)), got=got, expected=expected)


def ulp_errors(got: np.ndarray, exact: np.ndarray) -> np.ndarray:
    """As the specification measures them. A wrong NaN, infinity or sign of zero is infinitely wrong."""
    info = np.finfo(got.dtype)
    exact = exact.astype(np.longdouble)
    beyond = np.ldexp(np.longdouble(1), info.maxexp)
    fraction, exponent = np.frexp(exact)
    exponent = np.where(exact == 0, info.minexp, exponent - 1 - (abs(fraction) == 0.5))
    ulp = np.ldexp(np.longdouble(1), np.clip(exponent, info.minexp, info.maxexp - 1) - info.nmant)
    errors = abs(np.clip(got.astype(np.longdouble), -beyond, beyond) - np.clip(exact, -beyond, beyond)) / ulp
    is_special = ~np.isfinite(exact) | (exact == 0)
    is_same = (np.isnan(got) & np.isnan(exact)) | ((got == exact) & (np.signbit(got) == np.signbit(exact)))
    return np.where(is_same, 0, np.where(is_special | np.isnan(got), np.inf, errors))


def assert_close(label: str, got: np.ndarray, exact: np.ndarray, limit: float, *inputs: np.ndarray) -> None:
    errors = ulp_errors(got, exact)
    wrong = (errors > limit) & ~may_be_flushed(got, exact, *inputs)
    assert_none(wrong, label, **dict(zip("xyz", inputs)), got=got, exact=exact, ulp=errors)
