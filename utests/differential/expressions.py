"""Random OpenCL C expressions, each with a NumPy model that gives its value for every work-item.

A value is an array of shape (ITEMS, lanes). No expression has undefined behaviour.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random

import numpy as np

# A group is not a whole number of hardware threads at any width.
GROUP_SIZE = 20
ITEMS = 2 * GROUP_SIZE

State = dict[str, np.ndarray]


@dataclass(frozen=True)
class Type:
    bits: int
    signed: bool
    lanes: int = 1

    def __str__(self) -> str:
        name = {8: "char", 16: "short", 32: "int", 64: "long"}[self.bits]
        return ("" if self.signed else "u") + name + (str(self.lanes) if self.lanes > 1 else "")

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(f"{'i' if self.signed else 'u'}{self.bits // 8}")

    @property
    def scalar(self) -> Type:
        return replace(self, lanes=1)

    @property
    def unsigned(self) -> Type:
        return replace(self, signed=False)

    @property
    def limits(self) -> tuple[int, int]:
        return int(np.iinfo(self.dtype).min), int(np.iinfo(self.dtype).max)

    def wrap(self, exact: np.ndarray) -> np.ndarray:
        """Reduces Python integers to this type."""
        return (exact % 2**self.bits).astype(self.unsigned.dtype).view(self.dtype)


UINT = Type(32, False)


@dataclass(frozen=True)
class Expression:
    text: str
    evaluate: Callable[[State], np.ndarray]

    def __str__(self) -> str:
        return self.text


def apply(text: str, model: Callable[..., np.ndarray], *operands: Expression) -> Expression:
    return Expression(text, lambda state: model(*(operand.evaluate(state) for operand in operands)))


def exactly(kind: Type, text: str, model: Callable[..., np.ndarray], *operands: Expression) -> Expression:
    """An operation that is modelled on unbounded integers and then wrapped."""
    return apply(f"({kind})({text})", lambda *values: kind.wrap(model(*(v.astype(object) for v in values))), *operands)


def variable(name: str) -> Expression:
    return Expression(name, lambda state: state[name])


def literal(kind: Type, number: int) -> Expression:
    bits = number % 2**kind.bits
    value = kind.wrap(np.full((ITEMS, kind.lanes), bits, object))
    return Expression(f"({kind})(({kind.scalar}){bits:#x}ul)", lambda _: value)


def interesting_number(rng: Random, bits: int) -> int:
    edge = 2 ** rng.choice([bits, bits - 1, rng.randrange(bits)]) + rng.randint(-1, 1)
    return (
        rng.choice([edge, rng.randint(-4, 12), rng.getrandbits(bits), rng.getrandbits(rng.randint(1, bits))])
        % 2**bits
    )


def truncated_quotient(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.where((a < 0) == (b < 0), abs(a) // abs(b), -(abs(a) // abs(b)))


ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}
RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


class Expressions:
    def __init__(self, rng: Random, variables: dict[str, Type], has_double: bool) -> None:
        self.rng = rng
        self.variables = variables
        self.has_double = has_double

    def scalar_type(self) -> Type:
        return Type(self.rng.choice([8, 16, 32, 32, 32, 64]), self.rng.random() < 0.5)

    def any_type(self) -> Type:
        return replace(self.scalar_type(), lanes=self.rng.choice([1] * 12 + [2, 2, 3, 4, 4, 8]))

    def value(self, kind: Type, depth: int = 2) -> Expression:
        if depth == 0 or self.rng.random() < 0.1:
            return self.leaf(kind)
        forms = [self.arithmetic] * 6 + [self.shift, self.conversion, self.choice, self.builtin] * 2
        forms += [self.division, self.reinterpretation, self.through_float, self.element]
        return self.rng.choice(forms)(kind, depth - 1)

    def condition(self, depth: int = 1) -> Expression:
        """Evaluates to one bool for each work-item."""
        if depth and self.rng.random() < 0.3:
            a, b = self.condition(depth - 1), self.condition(depth - 1)
            symbol, model = self.rng.choice([("&&", operator.and_), ("||", operator.or_), ("!=", operator.xor)])
            return apply(f"({a} {symbol} {b})", model, a, b)
        kind = self.scalar_type()
        a = self.value(kind, depth)
        if self.rng.random() < 0.4:
            bit = self.rng.randrange(4)
            return apply(f"(({a} >> {bit} & 1) != 0)", lambda x: x[:, 0] >> bit & 1 != 0, a)
        b = self.value(kind, depth)
        symbol, model = self.rng.choice(list(RELATIONS.items()))
        return apply(f"({a} {symbol} {b})", lambda x, y: model(x, y)[:, 0], a, b)

    def index(self, count: int) -> Expression:
        """Evaluates to one number below `count` for each work-item."""
        a = self.value(UINT, 1)
        return apply(f"({a} % {count}u)", lambda x: (x[:, 0] % count).astype(int), a)

    def leaf(self, kind: Type) -> Expression:
        if self.rng.random() < 0.15:
            return literal(kind, interesting_number(self.rng, kind.bits))
        name, source = self.rng.choice(list(self.variables.items()))
        if source.lanes == 1:
            return apply(
                f"({kind})(({kind.scalar}){name})", lambda x: x.astype(kind.dtype).repeat(kind.lanes, 1), variable(name)
            )
        lanes = [self.rng.randrange(source.lanes) for _ in range(kind.lanes)]
        text = f"convert_{kind}({name}.s{''.join(f'{lane:x}' for lane in lanes)})"
        return apply(text, lambda x: x[:, lanes].astype(kind.dtype), variable(name))

    @staticmethod
    def wrapping(kind: Type, a: Expression, symbol: str, b: Expression) -> str:
        """Signed arithmetic may not overflow, and short scalars are promoted to int."""
        if kind.lanes > 1:
            return f"as_{kind}(as_{kind.unsigned}({a}) {symbol} as_{kind.unsigned}({b}))"
        wide = "ulong" if kind.bits == 64 else "uint"
        return f"({kind})(({wide}){a} {symbol} ({wide}){b})"

    def arithmetic(self, kind: Type, depth: int) -> Expression:
        a, b = self.value(kind, depth), self.value(kind, depth)
        symbol = self.rng.choice("+++--**&|^^")
        return apply(self.wrapping(kind, a, symbol, b), ARITHMETIC[symbol], a, b)

    def shift(self, kind: Type, depth: int) -> Expression:
        a = self.value(kind, depth)
        count = literal(kind, self.rng.randrange(kind.bits))
        if self.rng.random() < 0.4:
            b = self.value(kind, depth)
            count = apply(
                f"({kind})({b} & {literal(kind, kind.bits - 1)})", lambda x: x & kind.dtype.type(kind.bits - 1), b
            )
        if self.rng.random() < 0.5:
            return apply(f"({kind})({a} >> {count})", operator.rshift, a, count)
        return apply(self.wrapping(kind, a, "<<", count), operator.lshift, a, count)

    def division(self, kind: Type, depth: int) -> Expression:
        a = self.value(kind, depth)
        number = interesting_number(self.rng, kind.bits)
        if self.rng.random() < 0.6 and 0 < number < 2**kind.bits - 1:
            divisor = literal(kind, number)
        else:  # Neither 0 nor -1.
            b = self.value(kind, depth)
            divisor = exactly(kind, f"{b} & {literal(kind, ~2)} | {literal(kind, 1)}", lambda x: x & ~2 | 1, b)
        if self.rng.random() < 0.5:
            return exactly(kind, f"{a} / {divisor}", truncated_quotient, a, divisor)
        return exactly(kind, f"{a} % {divisor}", lambda x, y: x - truncated_quotient(x, y) * y, a, divisor)

    def conversion(self, kind: Type, depth: int) -> Expression:
        a = self.value(replace(self.scalar_type(), lanes=kind.lanes), depth)
        if self.rng.random() < 0.7:
            return apply(f"convert_{kind}({a})", lambda x: x.astype(kind.dtype), a)
        return exactly(kind, f"convert_{kind}_sat({a})", lambda x: np.clip(x, *kind.limits), a)

    def reinterpretation(self, kind: Type, depth: int) -> Expression:
        size = kind.bits * kind.lanes
        widths = [bits for bits in (8, 16, 32, 64) if size % bits == 0 and size // bits in (1, 2, 4, 8)]
        if not widths:
            return self.leaf(kind)
        bits = self.rng.choice(widths)
        a = self.value(Type(bits, self.rng.random() < 0.5, size // bits), depth)
        return apply(f"as_{kind}({a})", lambda x: np.ascontiguousarray(x).view(kind.dtype), a)

    def choice(self, kind: Type, depth: int) -> Expression:
        a, b = self.value(kind, depth), self.value(kind, depth)
        if kind.lanes == 1 or self.rng.random() < 0.3:
            test = self.condition(depth)
            return apply(f"({kind})({test} ? {a} : {b})", lambda c, x, y: np.where(c[:, None], x, y), test, a, b)
        c, d = self.leaf(kind), self.leaf(kind)
        symbol, model = self.rng.choice(list(RELATIONS.items()))
        return apply(f"select({b}, {a}, {c} {symbol} {d})", lambda x, y, p, q: np.where(model(p, q), x, y), a, b, c, d)

    def element(self, kind: Type, depth: int) -> Expression:
        """Builds a vector from scalars, or takes a scalar from a vector at a variable index."""
        if kind.lanes > 1:
            parts = [self.value(kind.scalar, depth if kind.lanes < 4 else 0) for _ in range(kind.lanes)]
            return apply(f"({kind})({', '.join(map(str, parts))})", lambda *columns: np.hstack(columns), *parts)
        lanes = self.rng.choice([2, 3, 4])
        a, index = self.value(replace(kind, lanes=lanes), depth), self.index(lanes)
        return apply(f"({a})[{index}]", lambda x, i: x[np.arange(ITEMS), i][:, None], a, index)

    def builtin(self, kind: Type, depth: int) -> Expression:
        size = 2**kind.bits
        models: dict[str, Callable[..., int]] = {
            "min": lambda x, y: min(x, y),
            "max": lambda x, y: max(x, y),
            "abs": lambda x: abs(x),
            "abs_diff": lambda x, y: abs(x - y),
            "add_sat": lambda x, y: min(max(x + y, low), high),
            "sub_sat": lambda x, y: min(max(x - y, low), high),
            "hadd": lambda x, y: (x + y) >> 1,
            "mul_hi": lambda x, y: x * y >> kind.bits,
            "rotate": lambda x, y: (x % size * (size + 1) << y % kind.bits) >> kind.bits,
            "clz": lambda x: kind.bits - (x % size).bit_length(),
            "popcount": lambda x: (x % size).bit_count(),
            "bitselect": lambda x, y, mask: x & ~mask | y & mask,
        }
        low, high = kind.limits
        name, model = self.rng.choice(list(models.items()))
        operands = [self.value(kind, depth) for _ in range(model.__code__.co_argcount)]
        text = f"as_{kind}({name}({', '.join(map(str, operands))}))"
        return exactly(kind, text, np.frompyfunc(model, len(operands), 1), *operands)

    def through_float(self, kind: Type, depth: int) -> Expression:
        """Correctly rounded operations, on numbers that cannot become denormal, infinite or NaN."""
        is_double = self.has_double and self.rng.random() < 0.3
        name = ("double" if is_double else "float") + (str(kind.lanes) if kind.lanes > 1 else "")
        real = np.float64 if is_double else np.float32

        def operand() -> Expression:
            source = Type(self.rng.choice([8, 16, 32]), self.rng.random() < 0.5, kind.lanes)
            a = self.value(source, depth)
            plain = apply(f"convert_{name}({a})", lambda x: x.astype(real), a)
            text, model = self.rng.choice(
                [
                    ("{}", np.positive),
                    ("(-{})", np.negative),
                    ("fabs({})", np.abs),
                    ("floor({} * 0.375f)", lambda x: np.floor(x * real(0.375))),
                ]
            )
            return apply(text.format(plain), model, plain)

        total = operand()
        for _ in range(self.rng.randint(1, 2)):
            term = operand()
            text, model = self.rng.choice(
                [(f"({{}} {symbol} {{}})", ARITHMETIC[symbol]) for symbol in "+-*"] + [("fmax({}, {})", np.maximum)]
            )
            total = apply(text.format(total, term), model, total, term)
        truncate = np.frompyfunc(int, 1, 1)
        return exactly(kind, f"convert_{kind}_sat({total})", lambda x: np.clip(truncate(x), *kind.limits), total)
