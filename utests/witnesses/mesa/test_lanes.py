"""Shaders in which each invocation turns three inputs into one result: arithmetic, control flow and spills."""

import numpy as np
import pytest

COUNT = 192
GLSL_TYPES = {np.uint32: "uint", np.int32: "int", np.float32: "float"}


def run(vulkan, body, a, b, c, result_type=None, group=64):
    """The body sees `a`, `b`, `c` and its index `i`, and sets `r`."""
    result = np.zeros(COUNT, result_type or a.dtype)
    kind, result_kind = GLSL_TYPES[a.dtype.type], GLSL_TYPES[result.dtype.type]
    source = f"""
        layout(local_size_x = {group}) in;
        layout(binding = 0) buffer Inputs {{ {kind} inputs[]; }};
        layout(binding = 1) buffer Results {{ {result_kind} results[]; }};
        void main() {{
          uint i = gl_GlobalInvocationID.x;
          {kind} a = inputs[i], b = inputs[i + {COUNT}], c = inputs[i + {2 * COUNT}];
          {result_kind} r = {result_kind}(0);
          {body};
          results[i] = r;
        }}"""
    vulkan.run(source, (COUNT // group, 1, 1), np.concatenate([a, b, c]), result)
    return result


def integers(dtype):
    random = np.random.default_rng(1)
    edges = np.array([0, 1, 2, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 0xFFFF, 0x10000], np.uint32)
    values = random.integers(0, 2**32, (3, COUNT), np.uint32) >> random.choice([0, 0, 8, 24], (3, COUNT)).astype("u4")
    values[0, :64], values[1, :64] = np.repeat(edges, 8), np.tile(edges, 8)
    return values.view(dtype)


def floats():
    return np.random.default_rng(2).uniform(-8, 8, (3, COUNT)).astype(np.float32)


def check_lanes(vulkan, body, reference, dtype, group=64):
    inputs = integers(dtype)
    expected = [int(reference(*lane)) % 2**32 for lane in zip(*inputs.tolist())]
    assert run(vulkan, body, *inputs, group=group).view(np.uint32).tolist() == expected


def truncated_quotient(a, b):
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


def signed(value, bits):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


UNSIGNED = {
    "add": ("r = a + b - c", lambda a, b, c: a + b - c),
    "multiply": ("r = a * b + c * 1000u", lambda a, b, c: a * b + c * 1000),
    "multiply_high": ("uint low; umulExtended(a, b, r, low); r += low", lambda a, b, c: (a * b >> 32) + a * b),
    "divide": ("r = a / (b | 1u) + c % (a | 1u)", lambda a, b, c: a // (b | 1) + c % (a | 1)),
    "divide_constant": ("r = a / 7u + b % 1000u", lambda a, b, c: a // 7 + b % 1000),
    "logic": ("r = (a & ~b) | (b ^ c)", lambda a, b, c: (a & ~b) | (b ^ c)),
    "shift": ("r = (a << (c & 31u)) ^ (b >> (c & 31u))", lambda a, b, c: (a << c % 32) ^ (b >> c % 32)),
    "carry": ("uint k; r = uaddCarry(a, b, k); r += k * 5u", lambda a, b, c: a + b + 5 * (a + b >> 32)),
    "borrow": ("uint k; r = usubBorrow(a, b, k); r += k * 5u", lambda a, b, c: a - b + 5 * (a < b)),
    "clamp": ("r = min(max(a, b), c)", lambda a, b, c: min(max(a, b), c)),
    "select": ("r = a < b && b != c ? a : c", lambda a, b, c: a if a < b != c else c),
    "count": ("r = bitCount(a)", lambda a, b, c: bin(a).count("1")),
    "find": ("r = findMSB(a) + 64 * findLSB(b)", lambda a, b, c: a.bit_length() - 65 + 64 * (b & -b).bit_length()),
    "reverse": ("r = bitfieldReverse(a)", lambda a, b, c: int(f"{a:032b}"[::-1], 2)),
    "extract": ("r = bitfieldExtract(a, int(b & 15u), int(c & 15u))", lambda a, b, c: (a >> b % 16) % 2 ** (c % 16)),
    "insert": (
        "r = bitfieldInsert(a, b, int(c & 15u), 9)",
        lambda a, b, c: a & ~(511 << c % 16) | (b & 511) << c % 16,
    ),
    "bytes": ("r = (a >> 8 & 255u) + (b >> 16) + (c & 255u)", lambda a, b, c: (a >> 8 & 255) + (b >> 16) + c % 256),
}

SIGNED = {
    "negate": ("r = -a + abs(b) * sign(c)", lambda a, b, c: -a + abs(b) * np.sign(c)),
    "multiply_high": ("int low; imulExtended(a, b, r, low)", lambda a, b, c: a * b >> 32),
    "divide": ("r = (a >> 1) / (b | 1)", lambda a, b, c: truncated_quotient(a >> 1, b | 1)),
    "shift": ("r = a >> (b & 31)", lambda a, b, c: a >> (b & 31)),
    "compare": ("r = int(a < b) + 2 * int(b >= c) + max(a, c)", lambda a, b, c: (a < b) + 2 * (b >= c) + max(a, c)),
    "find": ("r = findMSB(a)", lambda a, b, c: (~a if a < 0 else a).bit_length() - 1),
    "extract": ("r = bitfieldExtract(a, b & 15, 7)", lambda a, b, c: signed(a >> (b & 15), 7)),
    "extend": ("r = (a << 24 >> 24) + (b << 16 >> 16)", lambda a, b, c: signed(a, 8) + signed(b, 16)),
}


@pytest.mark.parametrize("name", UNSIGNED)
def test_unsigned(vulkan, name):
    check_lanes(vulkan, *UNSIGNED[name], np.uint32)


@pytest.mark.parametrize("name", SIGNED)
def test_signed(vulkan, name):
    check_lanes(vulkan, *SIGNED[name], np.int32)


# A statement, its reference, and the error allowed, both relative and absolute.
FLOAT = {
    "add": ("r = a - abs(b)", lambda a, b, c: a - abs(b), 0),
    "multiply": ("r = a * -b", lambda a, b, c: a * -b, 0),
    "mad": ("r = fma(a, b, c)", lambda a, b, c: a * b + c, 1e-5),
    "mix": ("r = mix(a, b, c)", lambda a, b, c: a + (b - a) * c, 1e-4),
    "divide": ("r = a / b", lambda a, b, c: a / b, 1e-6),
    "roots": ("r = sqrt(abs(a)) + inversesqrt(abs(b))", lambda a, b, c: abs(a) ** 0.5 + abs(b) ** -0.5, 1e-6),
    "exponent": ("r = exp2(a) + log2(abs(b))", lambda a, b, c: 2**a + np.log2(abs(b)), 1e-5),
    "power": ("r = pow(abs(a), b)", lambda a, b, c: abs(a) ** b, 1e-4),
    "angles": ("r = sin(a) - cos(b)", lambda a, b, c: np.sin(a) - np.cos(b), 2e-3),
    "floor": ("r = floor(a) + 32 * ceil(b)", lambda a, b, c: np.floor(a) + 32 * np.ceil(b), 0),
    "round": ("r = trunc(a) + 32 * roundEven(b)", lambda a, b, c: np.trunc(a) + 32 * np.round(b), 0),
    "fraction": ("r = fract(a)", lambda a, b, c: a - np.floor(a), 1e-7),
    "saturate": ("r = clamp(a * b, 0, 1) + min(b, c)", lambda a, b, c: np.clip(a * b, 0, 1) + np.minimum(b, c), 0),
    "select": ("r = a > b ? sign(c) : b", lambda a, b, c: np.where(a > b, np.sign(c), b), 0),
    "to_integer": ("r = float(int(a * 64) + int(uint(abs(b))))", lambda a, b, c: np.trunc(a * 64) + abs(b) // 1, 0),
    "half": (
        "vec2 v = unpackHalf2x16(packHalf2x16(vec2(a, b)) ^ 0x8000u); r = v.x + v.y",
        lambda a, b, c: b.astype("f2").astype("f4") - a.astype("f2"),
        0,
    ),
    "ldexp": ("int e; r = ldexp(frexp(a, e), e + int(b))", lambda a, b, c: np.ldexp(a, b.astype(int)), 0),
}


@pytest.mark.parametrize("name", FLOAT)
def test_float(vulkan, name):
    body, reference, error = FLOAT[name]
    inputs = floats()
    np.testing.assert_allclose(run(vulkan, body, *inputs), reference(*inputs), rtol=error, atol=error)


@pytest.mark.parametrize("dtype", [np.uint32, np.int32])
def test_integer_to_float(vulkan, dtype):
    inputs = integers(dtype)
    np.testing.assert_array_equal(run(vulkan, "r = float(a)", *inputs, np.float32), inputs[0].astype(np.float32))


def collatz(a, b, c):
    value, steps = a % 200 + 1, 0
    while value != 1:
        value, steps = 3 * value + 1 if value % 2 else value // 2, steps + 1
    return steps


def skip_and_stop(a, b, c):
    total = 0
    for k in range(a % 32):
        if k == b % 32:
            break
        total += 0 if c >> k & 1 else k * k
    return total


def first_pair(a, b, c):
    return next((x * 16 + y for x in range(a % 8) for y in range(b % 8) if x * y == c % 8), 999)


FLOW = {
    "if": ("if (a < b) { r = a / (c | 1u); results[i] = 1u; }", lambda a, b, c: a // (c | 1) if a < b else 0),
    "nested_if": (
        """if (a % 3u == 0u) { if (b > c) r = inputs[i] * 3u; else r = c / (b | 1u); }
           else if (b % 2u == 0u) r = a % (c | 1u); else r = inputs[i] + 9u""",
        lambda a, b, c: (a * 3 if b > c else c // (b | 1)) if a % 3 == 0 else a + 9 if b % 2 else a % (c | 1),
    ),
    "uniform_loop": (
        "for (uint k = 0u; k < inputs[16] + 5u; ++k) r += a ^ k",
        lambda a, b, c: sum(a ^ k for k in range(7)),
    ),
    "divergent_loop": ("for (uint v = a % 200u + 1u; v != 1u; ++r) v = v % 2u == 1u ? 3u * v + 1u : v / 2u", collatz),
    "break_and_continue": (
        """for (uint k = 0u; k < a % 32u; ++k) {
             if (k == b % 32u) break;
             if ((c >> k & 1u) == 1u) continue;
             r += k * k;
           }""",
        skip_and_stop,
    ),
    "nested_loops": (
        """for (uint x = 0u; x < a % 8u; ++x) for (uint y = 0u; y < b % 8u; ++y)
             if (x * y == c % 8u) { results[i] = x * 16u + y; return; }
           r = 999u""",
        first_pair,
    ),
    "do_while": ("do { r += 3u; a >>= 3; } while (a != 0u)", lambda a, b, c: 3 * max(1, (a.bit_length() + 2) // 3)),
    "switch": (
        "switch (a % 5u) { case 0u: r = b; case 1u: r += c; break; case 3u: r = b / 3u; break; default: r = 7u; }",
        lambda a, b, c: [b + c, c, 7, b // 3, 7][a % 5],
    ),
    "private_array": (
        "uint t[40]; for (uint k = 0u; k < 40u; ++k) t[k] = a + k * b; t[b % 40u] = 1u; r = t[c % 40u]",
        lambda a, b, c: 1 if b % 40 == c % 40 else a + c % 40 * b,
    ),
}


# 24 leaves the last thread partly filled.
@pytest.mark.parametrize("group", [24, 64])
@pytest.mark.parametrize("name", FLOW)
def test_control_flow(vulkan, name, group):
    check_lanes(vulkan, *FLOW[name], np.uint32, group)


@pytest.mark.parametrize("live", [130, 160])
def test_spills(vulkan, live):
    """More values stay live round a divergent loop than there are registers."""
    names = [f"v{k}" for k in range(live)]
    body = "".join(f"uint {name} = b + {k}u;" for k, name in enumerate(names))
    steps = "".join(f"{name} += {names[k - 1]} ^ c;" for k, name in enumerate(names))
    body += f"for (uint n = 0u; n < a % 4u; ++n) {{ {steps} }} r = {' ^ '.join(names)}"

    def reference(a, b, c):
        values = [b + k for k in range(live)]
        for _ in range(a % 4):
            for k in range(live):
                values[k] = (values[k] + (values[k - 1] ^ c)) % 2**32
        return np.bitwise_xor.reduce(values)

    check_lanes(vulkan, body, reference, np.uint32)
