"""convert_ with each rounding and saturation, and the loads and stores of vectors and halves."""

import numpy as np
import pytest
from support.elementwise import INTEGERS, PRAGMAS, REALS, TYPES, assert_same, evaluate_all, operands, reals_of

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

TO_INTEGER = {"": np.trunc, "_rte": np.rint, "_rtz": np.trunc, "_rtp": np.ceil, "_rtn": np.floor}


def to_real(x, kind, mode):
    """Long double holds every source exactly, so rounding is done on multiples of the target's spacing."""
    info = np.finfo(TYPES[kind])
    exact = x.astype(np.longdouble)
    spacing = np.ldexp(np.longdouble(1), np.maximum(np.frexp(exact)[1] - 1, info.minexp) - info.nmant)
    rounded = TO_INTEGER[mode or "_rte"](exact / spacing) * spacing
    low = -info.max if mode in ("_rtz", "_rtp") else -np.inf
    high = info.max if mode in ("_rtz", "_rtn") else np.inf
    return np.where(np.isinf(exact), exact, np.clip(rounded, low, high)).astype(info.dtype)


def to_integer(x, kind, mode):
    limits = np.iinfo(TYPES[kind])
    rounded = np.nan_to_num(TO_INTEGER[mode](x.astype(np.longdouble)))
    return np.clip(rounded, np.longdouble(limits.min), np.longdouble(limits.max)).astype(TYPES[kind])


def sources(kind):
    (x,) = operands([kind], 600)
    if kind in INTEGERS:
        return x
    # Values at the limits of the integer types, and at ties of the narrower types, with their neighbours.
    halves = np.random.default_rng(1).integers(0, 0x7C00, 72).astype(np.uint16).view(np.float16)
    ties = np.concatenate([y.astype(float) + np.spacing(y).astype(float) / 2 for y in (halves, halves.astype("f4"))])
    powers = 2.0 ** np.array([7, 8, 15, 16, 31, 32, 63, 64, 128, -25, -150, -1, 0, 1, 24])
    edges = np.concatenate([ties, [65520], powers])
    edges = np.concatenate([edges, -edges]).astype(x.dtype)
    return np.concatenate([x, edges, np.nextafter(edges, x.dtype.type(0)), np.nextafter(edges, 2 * edges)])


def check(gpu, x, expected, lanes=1):
    outputs = {call: kind for call, (kind, _) in expected.items()}
    for got, (call, (_, value)) in zip(evaluate_all(gpu, outputs, x, lanes=lanes), expected.items()):
        assert_same(call, got, value, x)


@pytest.mark.parametrize("source", TYPES)
def test_to_real(gpu, source):
    x = sources(source)
    check(gpu, x, {f"convert_{k}{mode}(x)": (k, to_real(x, k, mode)) for k in reals_of(gpu) for mode in TO_INTEGER})


@pytest.mark.parametrize("mode", TO_INTEGER)
@pytest.mark.parametrize("source", REALS)
def test_real_to_integer(gpu, source, mode):
    x = sources(source)
    check(gpu, x, {f"convert_{k}_sat{mode}(x)": (k, to_integer(x, k, mode)) for k in INTEGERS})


@pytest.mark.parametrize("source", INTEGERS)
def test_integer_to_integer(gpu, source):
    x = sources(source)
    expected = {f"convert_{k}2_sat(x)": (k, to_integer(x, k, "")) for k in INTEGERS}
    check(gpu, x, expected | {f"convert_{k}2_rtp(x)": (k, x.astype(TYPES[k])) for k in INTEGERS}, lanes=2)


@pytest.mark.parametrize("mode", TO_INTEGER)
@pytest.mark.parametrize("source", ["float", "double"])
def test_half_in_memory(gpu, source, mode):
    x = sources(source)
    stored, loaded = np.zeros(len(x), np.float16), np.zeros(len(x), np.float32)
    code = f"""kernel void k(global {source}* x, global half* stored, global float* loaded) {{
      size_t i = get_global_id(0);
      vstore_half3{mode}(vload3(i, x), i, stored);
      vstore3(vload_half3(i, stored), i, loaded);
    }}"""
    gpu.run(code, len(x) // 3, None, x, stored, loaded)
    assert_same("vstore_half", stored, to_real(x, "half", mode), x)
    assert_same("vload_half", loaded, stored, x)


def test_arithmetic_between_loads_and_stores_of_halves(gpu):
    """LLVM narrows all of these to half, which Gen7 can only convert."""
    halves = [values[np.isfinite(values)][-576:] for values in operands(["half", "half"], 700)]
    x, y = (values.astype(np.float32) for values in halves)
    expected = {
        "x + y": x + y,
        "x * y - 2": x * y - 2,
        "x * 2": x * 2,
        "-x": -x,
        "fabs(x)": abs(x),
        "-fabs(y)": -abs(y),
        "x < y ? x : 1": np.where(x < y, x, 1),
        "x > 0.5f": x > 0.5,
        "fmin(x, y) + 0": np.fmin(x, y) + 0,
        "clamp(x, 0.0f, 1.0f) + 0": np.clip(x, 0, 1) + 0,
        "floor(x)": np.floor(x),
        "copysign(x, y)": np.copysign(x, y),
        "(int)x": np.trunc(x) + 0,
        "(uchar)i": np.arange(len(x)) % 256,
        "isinf(x * 2) + isnan(y)": np.zeros(len(x)),
        "1.5f": np.full(len(x), 1.5),
    }
    stores = "".join(f"vstore_half((float)({call}), {row * len(x)} + i, out);" for row, call in enumerate(expected))
    source = f"""kernel void k(global half* a, global half* b, global half* out) {{
      int i = get_global_id(0);
      float x = vload_half(i, a), y = vload_half(i, b);
      {stores}
    }}"""
    results = np.zeros((len(expected), len(x)), np.float16)
    gpu.run(source, len(x), None, *halves, results)
    for got, (call, value) in zip(results, expected.items()):
        assert_same(call, got, value, *halves)


def test_aligned_halves_of_three_take_the_room_of_four(gpu):
    x, y = np.arange(32, dtype=np.float16), np.full(32, -1, np.float16)
    code = """kernel void k(constant half* x, global half* y) {
      vstorea_half3(vloada_half3(get_global_id(0), x), get_global_id(0), y);
    }"""
    gpu.run(code, 8, None, x, y)
    assert y.tolist() == [-1 if i % 4 == 3 else i for i in range(32)]


@pytest.mark.parametrize("kind", ["uchar", "half", "int", "double"])
def test_vectors_at_any_element(gpu, kind):
    x = np.arange(200).astype(TYPES[kind])
    y = np.zeros((5, 200), x.dtype)
    widths = (2, 3, 4, 8, 16)
    copies = "".join(f"vstore{n}(vload{n}(i, x + 1), i, y + {row * 200 + 3});" for row, n in enumerate(widths))
    code = f"{PRAGMAS}kernel void k(global {kind}* x, global {kind}* y) {{ size_t i = get_global_id(0); {copies} }}"
    gpu.run(code, 10, None, x, y)
    for row, n in zip(y, widths):
        assert row.tolist() == [0] * 3 + list(range(1, 10 * n + 1)) + [0] * (197 - 10 * n)
