"""The maths functions against NumPy's long double, within the limits of the OpenCL C specification."""

import ctypes
import itertools
import os

import numpy as np
import pyopencl as cl
import pytest
from support.elementwise import (
    REALS, TYPES, assert_close, assert_none, assert_same, evaluate, evaluate_all, operands, ulp_errors
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

COUNT = int(os.environ.get("CRULLER_TEST_SAMPLES", 1500))
PI = np.arccos(np.longdouble(-1))
LIBM = ctypes.CDLL("libm.so.6")


def from_libm(name):
    function = ctypes.CFUNCTYPE(ctypes.c_longdouble, ctypes.c_longdouble)((name + "l", LIBM))
    return lambda x: np.array([function(value) for value in x.astype(float).tolist()], np.longdouble)


def sinpi(x):
    nearest = np.rint(x)
    sine = np.sin(PI * (x - nearest)) * np.where(np.fmod(nearest, 2) == 0, 1, -1)
    return np.where(sine == 0, np.copysign(0, x), sine)


def cospi(x):
    return sinpi(0.5 - np.fmod(abs(x), 2)) + 0


def remainder(x, y):
    rest = np.fmod(abs(x), abs(y))
    is_odd = np.fmod(abs(x), 2 * abs(y)) >= abs(y)
    nearest = np.where((2 * rest > abs(y)) | ((2 * rest == abs(y)) & is_odd), rest - abs(y), rest)
    return nearest * np.copysign(1, x)


def powr(x, y):
    is_undefined = (x < 0) | np.isnan(y * np.log(abs(x)))
    return np.where(is_undefined, np.nan, np.power(abs(x), y))


def rootn(x, n):
    root = np.power(abs(x), 1 / n)
    return np.where((n == 0) | ((x < 0) & (n % 2 == 0)), np.nan, np.where(n % 2 == 0, root, np.copysign(root, x)))


def logb(x):
    return np.where(np.isfinite(x) & (x != 0), np.frexp(x)[1] - 1, np.log(abs(x)))


# Name: the true value, and the limit in ulp for float and double. Half is computed in float, and held to 1 ulp.
UNARY = {
    "acos": (np.arccos, 4),
    "acosh": (np.arccosh, 4),
    "acospi": (lambda x: np.arccos(x) / PI, 5),
    "asin": (np.arcsin, 4),
    "asinh": (np.arcsinh, 4),
    "asinpi": (lambda x: np.arcsin(x) / PI, 5),
    "atan": (np.arctan, 5),
    "atanh": (np.arctanh, 5),
    "atanpi": (lambda x: np.arctan(x) / PI, 5),
    "cbrt": (np.cbrt, 2),
    "ceil": (np.ceil, 0),
    "cos": (np.cos, 4),
    "cosh": (np.cosh, 4),
    "cospi": (cospi, 4),
    "degrees": (lambda x: x * 180 / PI, 2),
    "erf": (from_libm("erf"), 16),
    "erfc": (from_libm("erfc"), 16),
    "exp": (np.exp, 3),
    "exp10": (lambda x: np.power(10, x), 3),
    "exp2": (np.exp2, 3),
    "expm1": (np.expm1, 3),
    "fabs": (np.abs, 0),
    "floor": (np.floor, 0),
    "log": (np.log, 3),
    "log10": (np.log10, 3),
    "log1p": (np.log1p, 2),
    "log2": (np.log2, 3),
    "logb": (logb, 0),
    "radians": (lambda x: x * PI / 180, 2),
    "rint": (np.rint, 0),
    "round": (lambda x: np.copysign(np.floor(abs(x)) + (abs(x) % 1 >= 0.5), x), 0),
    "rsqrt": (lambda x: 1 / np.sqrt(x), 2),
    "sign": (lambda x: np.where(x == 0, x, np.nan_to_num(np.sign(x))), 0),
    "sin": (np.sin, 4),
    "sinh": (np.sinh, 4),
    "sinpi": (sinpi, 4),
    "sqrt": (np.sqrt, 3),
    "tan": (np.tan, 5),
    "tanh": (np.tanh, 5),
    "tanpi": (lambda x: sinpi(x) / cospi(x), 6),
    "tgamma": (from_libm("tgamma"), 16),
    "trunc": (np.trunc, 0),
}
BINARY = {
    "atan2": (np.arctan2, 6),
    "atan2pi": (lambda y, x: np.arctan2(y, x) / PI, 6),
    "copysign": (np.copysign, 0),
    "fdim": (lambda x, y: np.where(x <= y, 0, x - y), 0.5),
    "fmod": (np.fmod, 0),
    "hypot": (np.hypot, 4),
    "pow": (np.power, 16),
    "powr": (powr, 16),
    "remainder": (remainder, 0),
}
WITH_INT = {
    "ldexp": (lambda x, n: np.ldexp(x, np.clip(n, -5000, 5000).astype(int)), 0.5),
    "pown": (np.power, 16),
    "rootn": (rootn, 16),
}
FUNCTIONS = UNARY | BINARY | WITH_INT


def exactly(function, *inputs):
    return function(*(array.astype(np.longdouble) for array in inputs))


@pytest.mark.parametrize("kind", REALS)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_accuracy(gpu, name, kind):
    function, limit = FUNCTIONS[name]
    inputs = operands([kind] if name in UNARY else [kind, kind if name in BINARY else "int"], COUNT)
    if kind == "half" and name not in ("degrees", "radians"):
        limit = min(limit, 1)
    got = evaluate(gpu, f"{name}({', '.join('xy'[: len(inputs)])})", kind, *inputs)
    assert_close(name, got, exactly(function, *inputs), limit, *inputs)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_denormal_counts_as_itself_or_as_zero(gpu, name):
    """With this option, and always on Gen7. The result may be flushed too."""
    function, limit = FUNCTIONS[name]
    inputs = operands(["float"] if name in UNARY else ["float", "float" if name in BINARY else "int"], COUNT)
    call = f"{name}({', '.join('xy'[: len(inputs)])})"
    got = evaluate(gpu, call, "float", *inputs, options="-cl-denorms-are-zero")

    def flushed(x):
        return np.where(abs(x) < np.finfo(np.float32).tiny, x * 0, x)

    is_right = np.zeros(len(got), bool)
    for reading in itertools.product(*([x, flushed(x), flushed(x) + 0, -(0 - flushed(x))] for x in inputs)):
        exact = exactly(function, *reading)
        is_right |= (ulp_errors(got, exact) <= limit) | ((flushed(got) == 0) & (flushed(exact * (1 - 1e-6)) == 0))
    assert_none(~is_right, name, **dict(zip("xy", inputs)), got=got)


@pytest.mark.parametrize("kind", ["float", "double"])
def test_powers_across_the_range_of_results(gpu, kind):
    rng = np.random.default_rng(2)
    info = np.finfo(TYPES[kind])
    x = (1 + rng.uniform(-1, 1, COUNT) * 2 ** -rng.uniform(-1, 20, COUNT)).astype(info.dtype)
    exponents = rng.uniform(info.minexp - info.nmant, info.maxexp, COUNT)
    exponents[::5] = info.maxexp
    y = (exponents / np.log2(abs(x))).astype(info.dtype)
    n = np.clip(y, -2e9, 2e9).astype(np.int32)
    power, integer_power = evaluate_all(gpu, {"pow(fabs(x), y)": kind, "pown(x, z)": kind}, x, y, n)
    assert_close("pow", power, exactly(np.power, abs(x), y), 16, x, y)
    assert_close("pown", integer_power, exactly(np.power, x, n), 16, x, n)


@pytest.mark.parametrize("kind, limit", [("half", 1), ("float", 2.5)])
def test_division(gpu, kind, limit):
    x, y = operands([kind, kind], COUNT)
    tiny = np.finfo(x.dtype).smallest_subnormal
    results = evaluate_all(gpu, {"x / y": kind, "1 / y": kind, "x / 7": kind, f"x / ({kind}){float(tiny)}": kind}, x, y)
    for got, (a, b) in zip(results, [(x, y), (x.dtype.type(1), y), (x, x.dtype.type(7)), (x, tiny)]):
        assert_close("division", got, exactly(np.divide, a, b), limit, x, y, np.full_like(x, b))


@pytest.mark.parametrize("kind, options", [("float", "-cl-fp32-correctly-rounded-divide-sqrt"), ("double", "")])
def test_correctly_rounded_division_and_square_root(gpu, kind, options):
    x, y = operands([kind, kind], COUNT * 2)
    # The hard cases: results next to a tie, denormal ones too, and divisors whose bits are nearly all ones.
    rng = np.random.default_rng(3)
    info = np.finfo(x.dtype)
    a, b = rng.uniform(1, 2, (2, COUNT)).astype(x.dtype)
    ties = a.astype(np.longdouble) + np.longdouble(info.eps) / 2
    multiples = rng.integers(0, 2 ** rng.integers(1, info.nmant, COUNT))
    small_ties = (multiples + np.longdouble(0.5)) * info.smallest_subnormal
    steps = rng.integers(0, 9, (2, COUNT)) * info.eps
    x = np.concatenate([x, ties * b, ties * ties, small_ties * b * 2.0**60, 1 + steps[0]]).astype(x.dtype)
    y = np.concatenate([y, b, b, b * 2.0**60, 2 - steps[1]]).astype(x.dtype)
    results = evaluate_all(gpu, {"x / y": kind, "x / 7": kind, "sqrt(x)": kind}, x, y, options=options)
    for got, expected in zip(results, [x / y, x / x.dtype.type(7), np.sqrt(x)]):
        assert_same("exact", got, expected, x, y)


@pytest.mark.parametrize("lanes", [1, 3])
@pytest.mark.parametrize("kind", REALS)
def test_functions_with_two_results(gpu, kind, lanes):
    x, y = operands([kind, kind], COUNT // 4)
    width = lanes if lanes > 1 else ""
    calls = {"fract(x, &r)": kind, "modf(x, &r)": kind, "sincos(x, &r)": kind, "frexp(x, &n)": kind}
    calls |= {f"({call}, r)": kind for call in list(calls)[:3]}
    calls |= {f"({call}, n)": "int" for call in ("frexp(x, &n)", "remquo(x, y, &n)", "lgamma_r(x, &n)")}
    results = evaluate_all(gpu, calls, x, y, lanes=lanes, prologue=f"{kind}{width} r; int{width} n;")
    fract, modf, sine, fraction, floor, whole, cosine, exponent, quotient, sign = results

    below_one = np.nextafter(x.dtype.type(1), x.dtype.type(0))
    is_signed_zero = np.isinf(x) | (x == 0)
    assert_same("fract", fract, np.where(is_signed_zero, np.copysign(0, x), np.minimum(x - floor, below_one)), x)
    assert_same("fract's floor", floor, np.floor(x), x)
    for got, expected in zip([modf, whole, fraction], [*np.modf(x), np.frexp(x)[0]]):
        assert_same("modf or frexp", got, expected, x)
    assert_same("frexp's exponent", exponent, np.where(np.isfinite(x), np.frexp(x)[1], 0), x)
    assert_close("sincos", sine, exactly(np.sin, x), 4, x)
    assert_close("sincos", cosine, exactly(np.cos, x), 4, x)

    low = exactly(lambda a, b: np.rint((np.fmod(abs(a), 128 * abs(b)) - remainder(abs(a), abs(b))) / abs(b)), x, y)
    assert_same("remquo", quotient, np.nan_to_num(low % 128 * np.sign(x) * np.sign(y)), x, y)
    expected_sign = np.where(x > 0, 1, np.sign(exactly(sinpi, x)))
    assert_same("lgamma_r", sign[np.isfinite(x)], expected_sign[np.isfinite(x)], x[np.isfinite(x)])


@pytest.mark.parametrize("kind", REALS)
def test_exact_functions(gpu, kind):
    x, y = operands([kind, kind], COUNT // 4)
    limits = np.iinfo(np.int32)
    expected = {
        "nextafter(x, y)": np.where(x == y, y, np.nextafter(x, y)),
        "step(x, y)": ~(y < x),
        "fmin(x, y) + 0": np.fmin(x, y) + 0,
        "fmax(x, y) + 0": np.fmax(x, y) + 0,
        "maxmag(x, y) + 0": np.where(abs(x) > abs(y), x, np.where(abs(y) > abs(x), y, np.fmax(x, y))) + 0,
        "minmag(x, y) + 0": np.where(abs(x) < abs(y), x, np.where(abs(y) < abs(x), y, np.fmin(x, y))) + 0,
        "ilogb(x)": np.clip(np.nan_to_num(exactly(logb, x), nan=limits.max), limits.min, limits.max),
    }
    outputs = {call: "int" if call == "ilogb(x)" else kind for call in expected}
    for got, (call, value) in zip(evaluate_all(gpu, outputs, x, y), expected.items()):
        assert_same(call, got, value, x, y)


@pytest.mark.parametrize("kind", ["float", "double"])
def test_results_that_must_be_exact(gpu, kind):
    zeros = np.array([0, -0.0], TYPES[kind])
    calls = [f"{name}(x)" for name in "cos cosh cospi exp exp2 exp10 erfc".split()]
    calls += ["tanh(INFINITY + x)", "erf(INFINITY + x)", "sinpi(x + 0.5f)", "log2(x + 2)"]
    calls += ["cbrt(x + 1)", "tgamma(x + 2)"]
    for got, call in zip(evaluate_all(gpu, dict.fromkeys(calls, kind), zeros), calls):
        assert got.tolist() == [1, 1], call


@pytest.mark.parametrize("kind", ["float", "double"])
def test_sine_never_exceeds_one(gpu, kind):
    x = (np.linspace(-3, 3, COUNT) * np.sqrt(np.finfo(TYPES[kind]).eps)).astype(TYPES[kind])
    calls = dict.fromkeys(["cos(x)", "sin(y)", "cospi(x / 3)"], kind)
    assert np.max(evaluate_all(gpu, calls, x, x + x.dtype.type(np.pi / 2))) == 1


def test_fma_rounds_once(gpu):
    rng = np.random.default_rng(6)
    x, y, z = (rng.uniform(-2, 2, (3, COUNT)) * 2.0 ** rng.integers(-9, 9, (3, COUNT))).astype(np.float32)
    z[::2] = -x[::2] * y[::2]
    exact = exactly(lambda a, b, c: a * b + c, x, y, z)
    assert_same("fma", evaluate(gpu, "fma(x, y, z)", "float", x, y, z), exact, x, y, z)


@pytest.mark.parametrize("kind, suffix", [("float", "f"), ("double", "")])
def test_functions_built_into_clang(gpu, kind, suffix):
    x, y = operands([kind, kind], 200)
    # A bit for each of: NaNs, -infinity, negative normal, negative denormal, -0, and their positive mirror images.
    magnitude = (x != 0).astype(int) + (abs(x) >= np.finfo(x.dtype).tiny) + np.isinf(x)
    classes = np.where(np.isnan(x), 3, 1 << np.where(np.signbit(x), 5 - magnitude, 6 + magnitude))
    expected = {f"__builtin_isfpclass(x, {mask})": classes & mask != 0 for mask in (0x0F3, 0x264, 0x118)}
    expected[f"__builtin_fmod{suffix}(x, y)"] = np.fmod(x, y)
    expected[f"__builtin_ldexp{suffix}(x, -140)"] = np.ldexp(x, -140)
    expected[f"__builtin_round{suffix}(x)"] = exactly(UNARY["round"][0], x)
    expected["__builtin_elementwise_maximum(x, y) + 0"] = np.maximum(x, y) + 0
    for got, (call, value) in zip(evaluate_all(gpu, dict.fromkeys(expected, kind), x, y), expected.items()):
        assert_same(call, got, value, x, y)
    assert_close("sin", evaluate(gpu, f"__builtin_sin{suffix}(x)", kind, x), exactly(np.sin, x), 4, x)


def test_a_program_may_reuse_the_names_of_built_ins(gpu):
    overload = "__attribute__((overloadable)) int {}(int x)"
    use = "kernel void k(global int* p) {{ *p = {}(*p) + (int)exp2((float)*p); }}"
    value = np.array([3], np.int32)
    gpu.run(overload.format("exp2") + "{ return 100; }" + use.format("exp2"), 1, None, value)
    assert value[0] in (107, 108)
    for name in ("sin", "convert_thing"):
        with pytest.raises(cl.Error, match=name):
            gpu.build(overload.format(name) + ";" + use.format(name))


def test_the_name_of_a_much_used_built_in_stays_free(gpu):
    source = """
      int first(int x) { x = max(max(max(x, 1), 2), 3); { int max = 10; x += max; } return max(x, 0); }
      float second(float x) { return step(x, 1.0f) + step(x, 2.0f) + max(x, 0.5f); }
      struct Range { int min, max; };
      int step(int x) { struct Range r = {1, 2}; return x + r.max + r.max + max(r.min, r.min); }
      __attribute__((overloadable)) int max(int x) { return 100 * x; }
      kernel void k(global int* p) { *p = max(step(first(*p))) + max(1, 2) + (int)second(1.5f); }"""
    value = np.array([0], np.int32)
    gpu.run(source, 1, None, value)
    assert value[0] == 100 * (13 + 5) + 2 + 2


def test_lgamma(gpu):
    # The specification sets no limit, so this one only catches a broken function.
    x = np.random.default_rng(4).uniform(-8, 40, 256).astype(np.float32)
    np.testing.assert_allclose(evaluate(gpu, "lgamma(x)", "float", x), from_libm("lgamma")(x), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("prefix, options", [("native_", ""), ("half_", ""), ("", "-cl-fast-relaxed-math")])
def test_fast_forms(gpu, prefix, options):
    x, y = np.random.default_rng(5).uniform(0.1, 1.2, (2, 240)).astype(np.float32)
    names = "cos exp exp10 exp2 log log10 log2 rsqrt sin sqrt tan".split()
    expected = {f"{prefix}{name}(x)": exactly(UNARY[name][0], x) for name in names}
    expected[f"{prefix}powr(x, y)"] = x**y
    if prefix:
        expected |= {f"{prefix}divide(x, y)": x / y, f"{prefix}recip(x)": 1 / x}
    else:
        expected |= {"x / y": x / y, "(x + 1) / y": (x + 1) / y, "pow(-x, 3)": -(x**3), "pown(-x, 4)": x**4}
    results = evaluate_all(gpu, dict.fromkeys(expected, "float"), x, y, lanes=2, options=options)
    for got, (call, value) in zip(results, expected.items()):
        np.testing.assert_allclose(got, value, rtol=3e-3, atol=1e-3, err_msg=call)


@pytest.mark.parametrize("name", ["log", "log2", "log10"])
def test_relaxed_logarithms_stay_within_3_ulp(gpu, name):
    x = 2 ** np.random.default_rng(7).uniform(1, 120, 480).astype(np.float32)
    got = evaluate(gpu, f"{name}(x)", "float", x, options="-cl-fast-relaxed-math")
    assert_close(name, got, exactly(UNARY[name][0], x), 3, x)


@pytest.mark.parametrize("options", ["", "-cl-denorms-are-zero"])
def test_integers_kept_in_floats_survive_masks(gpu, options):
    bits = np.array([1, 0x80000005, 0x7FFFFF, 0x7F800001, 0xFF800123, 0x3F800000], np.uint32)
    masks = {"& 0x7fffffff": bits & 0x7FFFFFFF, "^ 0x80000000": bits ^ 0x80000000, "| 0x80000000": bits | 0x80000000}
    calls = {f"as_float(as_uint(x < y ? y : x) {mask})": "float" for mask in masks}
    results = evaluate_all(gpu, calls, bits.view(np.float32), np.full(6, -np.inf, np.float32), options=options)
    assert [got.view(np.uint32).tolist() for got in results] == [value.tolist() for value in masks.values()]


@pytest.mark.parametrize("kind", REALS)
def test_denorms_are_zero_flushes_only_float(gpu, kind):
    tiny = np.finfo(TYPES[kind]).tiny
    x, y = np.array([[tiny, -tiny, tiny / 4, 4 * tiny], [0.5, 0.5, 8, 0.5]], TYPES[kind])
    wanted = np.array([0, -0.0, 0, 2 * tiny], x.dtype) if kind == "float" else x * y
    assert_same("x * y", evaluate(gpu, "x * y", kind, x, y, options="-cl-denorms-are-zero"), wanted, x, y)
