"""The integer functions against Python's unbounded integers."""

import numpy as np
import pytest
from support.elementwise import INTEGERS, NAMES, TYPES, assert_same, evaluate_all, operands


def check(gpu, functions, inputs, lanes):
    """`functions` maps each call to its result's type and its definition."""
    outputs = {call: kind for call, (kind, _) in functions.items()}
    results = evaluate_all(gpu, outputs, *inputs, lanes=lanes, options="-cl-std=CL3.0")
    rows = list(zip(*(array.tolist() for array in inputs)))
    for got, (call, (_, function)) in zip(results, functions.items()):
        assert_same(call, got, np.array([function(*row) % 2**64 for row in rows], np.uint64), *inputs)


def unsigned(kind):
    return "u" + kind.removeprefix("u")


@pytest.mark.parametrize("lanes", [1, 3])
@pytest.mark.parametrize("kind", INTEGERS)
def test_integer_functions(gpu, kind, lanes):
    limits = np.iinfo(TYPES[kind])
    bits = limits.bits

    def raw(x):
        return x % 2**bits

    def saturate(x):
        return min(max(x, limits.min), limits.max)

    functions = {
        "abs(x)": (unsigned(kind), lambda x, y, z: abs(x)),
        "abs_diff(x, y)": (unsigned(kind), lambda x, y, z: abs(x - y)),
        "add_sat(x, y)": (kind, lambda x, y, z: saturate(x + y)),
        "sub_sat(x, y)": (kind, lambda x, y, z: saturate(x - y)),
        "hadd(x, y)": (kind, lambda x, y, z: (x + y) >> 1),
        "rhadd(x, y)": (kind, lambda x, y, z: (x + y + 1) >> 1),
        "clamp(x, min(y, z), max(y, z))": (kind, lambda x, y, z: sorted([x, y, z])[1]),
        "clz(x)": (kind, lambda x, y, z: bits - raw(x).bit_length()),
        "ctz(x)": (kind, lambda x, y, z: (x & -x).bit_length() - 1 if x else bits),
        "popcount(x)": (kind, lambda x, y, z: raw(x).bit_count()),
        "mul_hi(x, y)": (kind, lambda x, y, z: x * y >> bits),
        "mad_hi(x, y, z)": (kind, lambda x, y, z: (x * y >> bits) + z),
        "mad_sat(x, y, z)": (kind, lambda x, y, z: saturate(x * y + z)),
        "rotate(x, y)": (kind, lambda x, y, z: raw(x) << y % bits | raw(x) >> bits - y % bits),
        "bitselect(x, y, z)": (kind, lambda x, y, z: x & ~z | y & z),
        "select(x, y, z)": (kind, lambda x, y, z: y if (z if lanes == 1 else raw(z) >> bits - 1) else x),
    }
    width = lanes if lanes > 1 else ""
    if bits < 64:
        wide = NAMES[np.dtype(f"{np.dtype(TYPES[kind]).kind}{bits // 4}")]
        functions[f"upsample(x, as_{unsigned(kind)}{width}(y))"] = (wide, lambda x, y, z: x << bits | raw(y))
    if bits == 32:
        functions["mad24(x >> 8, y >> 8, z)"] = (kind, lambda x, y, z: (x >> 8) * (y >> 8) + z)
        functions["mul24(x >> 8, y >> 8)"] = (kind, lambda x, y, z: (x >> 8) * (y >> 8))
    check(gpu, functions, operands([kind] * 3, 300), lanes)


@pytest.mark.parametrize("kind", ["char", "ushort", "int", "ulong"])
def test_bit_fields(gpu, kind):
    bits = np.iinfo(TYPES[kind]).bits
    (x,) = operands([kind], 300)
    rng = np.random.default_rng(1)
    count = rng.integers(0, bits + 1, len(x)).astype(np.uint32)
    offset = rng.integers(0, bits + 1 - count).astype(np.uint32)

    def field(x, y, z):
        return (x >> y) % 2**z

    signed = kind.removeprefix("u")
    functions = {
        "bit_reverse(x)": (kind, lambda x, y, z: int(f"{x % 2**bits:0{bits}b}"[::-1], 2)),
        "bitfield_extract_unsigned(x, y, z)": (unsigned(kind), field),
        "bitfield_extract_signed(x, y, z)": (signed, lambda x, y, z: field(x, y, z) - (2 * field(x, y, z) & 2**z)),
        f"bitfield_insert(x, ({kind})~x, y, z)": (kind, lambda x, y, z: x ^ (field(x, y, z) ^ field(~x, 0, z)) << y),
    }
    check(gpu, functions, [x, offset, count], 1)


def test_dot_products(gpu):
    def dot(x, y, signs):
        a, b = (np.array([word], np.uint32).view("i1" if sign == "s" else "u1") for word, sign in zip((x, y), signs))
        return int(a.astype(int) @ b.astype(int))

    def saturate(x):
        return min(max(x, -(2**31)), 2**31 - 1)

    functions = {
        "dot(as_uchar4(x), as_uchar4(y))": ("uint", lambda x, y, z: dot(x, y, "uu")),
        "dot(as_char4(x), as_uchar4(y))": ("int", lambda x, y, z: dot(x, y, "su")),
        "dot_acc_sat(as_char4(x), as_char4(y), z)": ("int", lambda x, y, z: saturate(dot(x, y, "ss") + z)),
        "dot_4x8packed_us_int(x, y)": ("int", lambda x, y, z: dot(x, y, "us")),
        "dot_acc_sat_4x8packed_su_int(x, y, z)": ("int", lambda x, y, z: saturate(dot(x, y, "su") + z)),
    }
    check(gpu, functions, operands(["uint", "uint", "int"], 200), 1)
