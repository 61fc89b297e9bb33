"""The geometric, common and relational functions, and shuffles."""

import numpy as np
import pytest
from support.elementwise import (
    REALS, TYPES, assert_close, assert_same, evaluate, evaluate_all, may_be_flushed, operands
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SAME_SIZE = {"half": "short", "float": "int", "double": "long"}


@pytest.mark.parametrize("lanes", [2, 3, 4])
@pytest.mark.parametrize("kind", REALS)
def test_length_neither_overflows_nor_underflows(gpu, kind, lanes):
    (x,) = operands([kind], 600)
    rng = np.random.default_rng(1)
    x = (x[:, None] * rng.choice([0, 1, -0.7, 0.3, 1e-3, 1e-33], (len(x), lanes))).astype(x.dtype)
    x = np.where(np.isnan(x) | may_be_flushed(x, x), x.dtype.type(1), x)
    calls = {f"({kind}{lanes})length(x)": kind, "normalize(x)": kind, f"({kind}{lanes})distance(x, x - x)": kind}
    length, unit, distance = evaluate_all(gpu, calls, x.ravel(), lanes=lanes)

    def norm(v):
        return np.sqrt((v.astype(np.longdouble) ** 2).sum(axis=1, keepdims=True))

    assert_close("length", length, norm(x).repeat(lanes), 2.75 + lanes / 2, x.ravel())
    is_finite = np.isfinite(norm(x)).repeat(lanes)
    assert_same("distance", distance[is_finite], length[is_finite])
    direction = np.where(np.isinf(norm(x)), np.copysign(np.isinf(x), x), x)
    exact = np.where(norm(x) == 0, x, direction / norm(direction))
    assert_close("normalize", unit, exact.ravel(), 2 + lanes, x.ravel())


@pytest.mark.parametrize("kind", REALS)
def test_products_and_blends(gpu, kind):
    # Small integers keep every result exact.
    x, y, z = np.random.default_rng(2).integers(-8, 9, (3, 60, 4)).astype(TYPES[kind])
    t = np.clip((x + 2) / 4, 0, 1)
    expected = {
        f"({kind}4)dot(x, y)": (x * y).sum(axis=1).repeat(4),
        "cross(x, y)": np.pad(np.cross(x[:, :3], y[:, :3]), ((0, 0), (0, 1))),
        "mix(x, y, z / 8)": x + (y - x) * z / 8,
        "mad(x, y, z)": x * y + z,
        "fma(x, y, z)": x * y + z,
        f"clamp(x, ({kind})-2, ({kind})3)": np.clip(x, -2, 3),
        "max(x, y.x)": np.maximum(x, y[:, :1]),
        "step(y.w, x)": x >= y[:, 3:],
        f"smoothstep(({kind})-2, ({kind})2, x)": t * t * (3 - 2 * t),
    }
    results = evaluate_all(gpu, dict.fromkeys(expected, kind), x.ravel(), y.ravel(), z.ravel(), lanes=4)
    for got, (call, value) in zip(results, expected.items()):
        np.testing.assert_array_equal(got, value.ravel(), call)


def test_fast_geometry(gpu):
    x = np.array([3, 4, 0, 0, -5, 12], np.float32)
    calls = ["(float2)fast_length(x)", "(float2)fast_distance(x, -x)", "fast_normalize(x)"]
    expected = [[5, 5, 0, 0, 13, 13], [10, 10, 0, 0, 26, 26], [0.6, 0.8, 0, 0, -5 / 13, 12 / 13]]
    np.testing.assert_allclose(evaluate_all(gpu, dict.fromkeys(calls, "float"), x, lanes=2), expected, rtol=1e-3)


@pytest.mark.parametrize("lanes", [1, 2])
@pytest.mark.parametrize("kind", REALS)
def test_relations(gpu, kind, lanes):
    x, y = operands([kind, kind], 48)
    expected = {
        "isequal(x, y)": x == y,
        "isnotequal(x, y)": x != y,
        "isgreater(x, y)": x > y,
        "isgreaterequal(x, y)": x >= y,
        "isless(x, y)": x < y,
        "islessequal(x, y)": x <= y,
        "islessgreater(x, y)": (x < y) | (x > y),
        "isordered(x, y)": (x == x) & (y == y),
        "isunordered(x, y)": (x != x) | (y != y),
        "isfinite(x)": np.isfinite(x),
        "isinf(x)": np.isinf(x),
        "isnan(x)": np.isnan(x),
        "isnormal(x)": np.isfinite(x) & (abs(x) >= np.finfo(x.dtype).tiny),
        "signbit(x)": np.signbit(x),
    }
    results = evaluate_all(gpu, dict.fromkeys(expected, "int" if lanes == 1 else SAME_SIZE[kind]), x, y, lanes=lanes)
    for got, (call, truth) in zip(results, expected.items()):
        assert_same(call, got, truth * (1 if lanes == 1 else -1), x, y)


def test_any_and_all(gpu):
    (x,) = operands(["char"], 200)
    found, everywhere = evaluate_all(gpu, {"(int3)any(x)": "int", "(int3)all(x)": "int"}, x, lanes=3)
    assert_same("any", found[::3], (x < 0).reshape(-1, 3).any(axis=1))
    assert_same("all", everywhere[::3], (x < 0).reshape(-1, 3).all(axis=1))


@pytest.mark.parametrize("kind, mask, lanes", [("char", "uchar", 16), ("float", "uint", 4), ("double", "ulong", 2)])
def test_shuffles(gpu, kind, mask, lanes):
    x, y, z = (array[-192:] for array in operands([kind, kind, mask], 192))
    both = np.hstack([x.reshape(-1, lanes), y.reshape(-1, lanes)])
    for call, choices in (("shuffle(x, z)", lanes), ("shuffle2(x, y, z)", 2 * lanes)):
        expected = np.take_along_axis(both, (z % choices).astype(int).reshape(-1, lanes), axis=1)
        assert_same(call, evaluate(gpu, call, kind, x, y, z, lanes=lanes), expected.ravel())
