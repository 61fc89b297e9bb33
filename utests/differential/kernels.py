"""Random kernels: statements over memory and control flow, each with a model that runs under a mask of work-items."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from random import Random

import numpy as np
from expressions import GROUP_SIZE, ITEMS, UINT, Expression, Expressions, State, Type, interesting_number, literal

ARRAY_LENGTH = 12
COUNTERS = 4
EVERYONE = np.arange(ITEMS)
PRELUDE = "#pragma OPENCL FP_CONTRACT OFF\n"


@dataclass
class Statement:
    """`run` takes the work-items that enter the statement, and returns those that reach its end."""

    template: str  # With an @ for each block.
    run: Callable[[State, np.ndarray], np.ndarray]
    blocks: list[Block] = field(default_factory=list)

    def __str__(self) -> str:
        first, *rest = self.template.split("@")
        return first + "".join(f"{{\n{block}}}{text}" for block, text in zip(self.blocks, rest))


class Block(list[Statement]):
    def __str__(self) -> str:
        return "".join(f"  {line}\n" for statement in self for line in str(statement).splitlines())

    def run(self, state: State, active: np.ndarray) -> np.ndarray:
        for statement in self:
            if active.any():
                active = statement.run(state, active)
        return active

    def walk(self) -> Iterator[Block]:
        yield self
        for statement in self:
            for block in statement.blocks:
                yield from block.walk()


def assign(state: State, name: str, active: np.ndarray, value: np.ndarray) -> None:
    state[name] = np.where(active[:, None], value, state[name])


class Kernel:
    """Variables named u start out uniform. Each work-item owns one row of each array."""

    def __init__(self, seed: int, has_double: bool, has_generic: bool) -> None:
        self.name = f"k{seed}"
        self.rng = rng = Random(seed)
        self.has_generic = has_generic
        self.uses_barriers = rng.random() < 0.3
        self.labels = 0
        self.types: dict[str, Type] = {}
        self.uniform_types: dict[str, Type] = {}
        self.mixed = Expressions(rng, self.types, has_double)
        self.uniform = Expressions(rng, self.uniform_types, has_double)
        self.uniform_types.update({f"u{i}": self.mixed.any_type() for i in range(3)})
        self.types.update({f"v{i}": self.mixed.any_type() for i in range(rng.randint(3, 7))}, **self.uniform_types)
        self.variables = dict(self.types)
        self.element = self.mixed.scalar_type()
        self.table = [interesting_number(rng, self.element.bits) for _ in range(ARRAY_LENGTH)]
        self.lanes = sum(kind.lanes for kind in self.types.values())
        bits = [kind.bits for kind in self.types.values() for _ in range(kind.lanes)]
        self.inputs = np.array([[interesting_number(rng, size) for size in bits] for _ in range(ITEMS)], np.uint64)
        self.rows = np.frombuffer(rng.randbytes(ITEMS * ARRAY_LENGTH * self.element.bits // 8), self.element.dtype)
        self.rows = self.rows.reshape(ITEMS, ARRAY_LENGTH)
        self.body = self.block(rng.randint(5, 12), depth=0, in_loop=False)

    def source(self) -> str:
        declarations, results, column = [], [], 0
        for name, kind in self.variables.items():
            row = "get_group_id(0)" if name.startswith("u") else "id"
            lanes = [f"({kind.scalar})in[{row} * {self.lanes} + {column + i}]" for i in range(kind.lanes)]
            declarations.append(f"{kind} {name} = ({kind})({', '.join(lanes)});")
            for i in range(kind.lanes):
                results.append(f"out[id * {self.lanes} + {column + i}] = {name}{f'.s{i:x}' if kind.lanes > 1 else ''};")
            column += kind.lanes
        element, length = self.element, ARRAY_LENGTH
        return f"""
constant {element} {self.name}_table[] = {{{', '.join(f'({element}){number}ul' for number in self.table)}}};
kernel void {self.name}(global const ulong* restrict in, global ulong* out, global {element}* rows_a,
    global {element}* rows_b, global uint* counters) {{
  size_t id = get_global_id(0), lid = get_local_id(0);
  local {element} shared[{GROUP_SIZE * length}];
  constant {element}* c = {self.name}_table;
  global {element} *a = rows_a + id * {length}, *b = rows_b + id * {length};
  local {element}* l = shared + lid * {length};
  {element} p[{length}];
  for (int i = 0; i < {length}; i++) p[i] = l[i] = a[i];
  {' '.join(declarations)}
{self.body}done:
  {' '.join(results)}
  for (int i = 0; i < {length}; i++) {{ a[i] ^= p[i]; b[i] ^= l[i]; }}
}}
"""

    def buffers(self) -> list[np.ndarray]:
        """The kernel's arguments."""
        return [
            self.inputs.copy(),
            np.zeros_like(self.inputs),
            self.rows.copy(),
            ~self.rows,
            np.zeros(COUNTERS, np.uint32),
        ]

    def expected(self) -> list[np.ndarray]:
        """What the arguments should hold afterwards."""
        inputs, _, a, b, counters = self.buffers()
        table = self.element.wrap(np.array([self.table] * ITEMS, object))
        state = {"a": a, "b": b, "l": a.copy(), "p": a.copy(), "c": table, "counters": counters}
        column = 0
        for name, kind in self.variables.items():
            rows = EVERYONE // GROUP_SIZE if name.startswith("u") else EVERYONE
            state[name] = inputs[rows][:, column + np.arange(kind.lanes)].astype(kind.dtype)
            column += kind.lanes
        self.body.run(state, np.ones(ITEMS, bool))
        out = np.hstack([state[name].astype(np.uint64) for name in self.variables])
        return [inputs, out, state["a"] ^ state["p"], state["b"] ^ state["l"], counters]

    def expressions(self) -> Expressions:
        return self.uniform if self.rng.random() < 0.3 else self.mixed

    def label(self, prefix: str) -> str:
        self.labels += 1
        return f"{prefix}{self.labels}"

    def block(self, count: int, depth: int, in_loop: bool) -> Block:
        def nested(is_loop_body: bool = in_loop) -> Block:
            return self.block(self.rng.randint(1, 3), depth + 1, is_loop_body)

        forms: list[Callable[[], Statement]] = [self.assignment] * 7 + [self.load, self.store] * 2 + [self.atomic]
        if depth < 3:
            forms += [lambda: self.branch(nested), lambda: self.loop(nested)] * (2 if depth < 2 else 1)
        if depth < 2:
            forms += [lambda: self.switch(nested) if self.rng.random() < 0.6 else self.irreducible_loop(nested)]
        if in_loop:
            forms += [lambda: self.jump("break"), lambda: self.jump("continue")]
        if self.uses_barriers and depth == 0:
            forms += [self.exchange] * 2
        if not self.uses_barriers and depth > 1:
            forms += [lambda: self.jump("goto done")]
        return Block(self.rng.choice(forms)() for _ in range(count))

    def assignment(self) -> Statement:
        name, kind = self.rng.choice(list(self.variables.items()))
        value = (self.uniform if name.startswith("u") else self.mixed).value(kind, self.rng.randint(1, 3))
        keeps = self.rng.random() < 0.6  # So that earlier mistakes still show.

        def run(state: State, active: np.ndarray) -> np.ndarray:
            assign(state, name, active, value.evaluate(state) ^ state[name] if keeps else value.evaluate(state))
            return active

        return Statement(f"{name} {'^=' if keeps else '='} {value};", run)

    def place(self, arrays: str, lanes: int) -> tuple[str, Callable[[State], Iterator[tuple]]]:
        """A pointer, and for each array that it may point into: the array, who uses it, and their columns."""
        first, second = self.rng.choice(arrays), self.rng.choice(arrays)
        count = ARRAY_LENGTH - lanes + 1
        start = self.rng.randrange(count)
        index = (
            self.expressions().index(count)
            if self.rng.random() < 0.7
            else Expression(str(start), lambda _: np.full(ITEMS, start))
        )
        test = self.expressions().condition(0)
        if {first, second} == {"a", "b"}:
            text = f"({test} ? {first} : {second})"
        elif self.has_generic and first != second and "c" not in (first, second) and self.rng.random() < 0.5:
            text = f"({test} ? (generic {self.element}*){first} : (generic {self.element}*){second})"
        else:
            text = second = first

        def targets(state: State) -> Iterator[tuple]:
            columns, chosen = index.evaluate(state)[:, None] + np.arange(lanes), test.evaluate(state)
            return iter([(state[first], chosen, columns), (state[second], ~chosen, columns)])

        return f"{text} + {index}", targets

    def load(self) -> Statement:
        name, kind = self.rng.choice(list(self.variables.items()))
        pointer, targets = self.place("abplc", kind.lanes)

        def run(state: State, active: np.ndarray) -> np.ndarray:
            for array, chosen, columns in targets(state):
                assign(state, name, active & chosen, state[name] ^ array[EVERYONE[:, None], columns].astype(kind.dtype))
            return active

        value = f"*({pointer})" if kind.lanes == 1 else f"vload{kind.lanes}(0, {pointer})"
        return Statement(f"{name} ^= convert_{kind}({value});", run)

    def store(self) -> Statement:
        lanes = self.mixed.any_type().lanes
        value = self.expressions().value(replace(self.element, lanes=lanes), 1)
        pointer, targets = self.place("abpl", lanes)

        def run(state: State, active: np.ndarray) -> np.ndarray:
            for array, chosen, columns in targets(state):
                who = active & chosen
                array[EVERYONE[who, None], columns[who]] = value.evaluate(state)[who]
            return active

        return Statement(f"*({pointer}) = {value};" if lanes == 1 else f"vstore{lanes}({value}, 0, {pointer});", run)

    def atomic(self) -> Statement:
        index, value = self.expressions().index(COUNTERS), self.expressions().value(UINT, 1)

        def run(state: State, active: np.ndarray) -> np.ndarray:
            np.add.at(state["counters"], index.evaluate(state)[active], value.evaluate(state)[active, 0])
            return active

        return Statement(f"atomic_add(counters + {index}, {value});", run)

    def exchange(self) -> Statement:
        """Reads another work-item's local memory."""
        name, kind = self.rng.choice(list(self.variables.items()))
        index = self.expressions().index(GROUP_SIZE * ARRAY_LENGTH)

        def run(state: State, active: np.ndarray) -> np.ndarray:
            value = state["l"].reshape(-1, GROUP_SIZE * ARRAY_LENGTH)[EVERYONE // GROUP_SIZE, index.evaluate(state)]
            assign(state, name, active, state[name] ^ value.astype(kind.dtype)[:, None])
            return active

        barrier = "barrier(CLK_LOCAL_MEM_FENCE);"
        return Statement(f"{barrier} {name} ^= ({kind.scalar})shared[{index}]; {barrier}", run)

    def jump(self, how: str) -> Statement:
        test = self.expressions().condition()

        def run(state: State, active: np.ndarray) -> np.ndarray:
            leaving = active & test.evaluate(state)
            if how == "continue":
                state["continuing"] = state["continuing"] | leaving
            elif how == "break":
                state["breaking"] = state["breaking"] | leaving
            return active & ~leaving

        return Statement(f"if ({test}) {how};", run)

    def branch(self, nested: Callable[..., Block]) -> Statement:
        test = self.expressions().condition()
        then, otherwise = nested(), nested() if self.rng.random() < 0.5 else Block()

        def run(state: State, active: np.ndarray) -> np.ndarray:
            taken = test.evaluate(state)
            return then.run(state, active & taken) | otherwise.run(state, active & ~taken)

        return Statement(f"if ({test}) @ else @", run, [then, otherwise])

    def loop(self, nested: Callable[..., Block]) -> Statement:
        counter, count = self.label("i"), self.rng.randint(1, 5)
        fixed = Expression(f"{count}u", lambda _: np.full(ITEMS, count))
        bound = self.expressions().index(6) if self.rng.random() < 0.7 else fixed
        self.types[counter] = self.uniform_types[counter] = UINT
        body = nested(True)
        del self.types[counter], self.uniform_types[counter]

        def run(state: State, active: np.ndarray) -> np.ndarray:
            nobody, trips = np.zeros(ITEMS, bool), bound.evaluate(state)
            outer = {key: state.get(key, nobody) for key in ("breaking", "continuing")}
            state["breaking"] = finished = nobody
            for trip in range(trips.max() + 1):
                finished, active = finished | active & (trips == trip), active & (trips > trip)
                state[counter], state["continuing"] = literal(UINT, trip).evaluate(state), nobody
                active = body.run(state, active) | state["continuing"]
            finished = finished | state["breaking"]
            state.update(outer)
            return finished

        return Statement(
            f"for (uint {counter} = 0, {counter}_end = {bound}; {counter} < {counter}_end; {counter}++) @", run, [body]
        )

    def switch(self, nested: Callable[..., Block]) -> Statement:
        selector = self.expressions().index(7)
        labels = self.rng.sample(range(7), self.rng.randint(2, 3))
        cases = [(label, nested(False), self.rng.random() < 0.7) for label in [*labels, None]]

        def run(state: State, active: np.ndarray) -> np.ndarray:
            chosen = selector.evaluate(state)
            falling = finished = np.zeros(ITEMS, bool)
            for label, body, breaks in cases:
                falling = body.run(
                    state, falling | active & (~np.isin(chosen, labels) if label is None else chosen == label)
                )
                if breaks:
                    finished, falling = finished | falling, np.zeros(ITEMS, bool)
            return finished | falling

        text = " ".join(
            f"{'default' if label is None else f'case {label}'}: @{' break;' * breaks}" for label, _, breaks in cases
        )
        return Statement(f"switch ({selector}) {{ {text} }}", run, [body for _, body, _ in cases])

    def irreducible_loop(self, nested: Callable[..., Block]) -> Statement:
        name, skips, again = self.label("n"), self.expressions().condition(), self.expressions().condition()
        first, second = nested(False), nested(False)

        def run(state: State, active: np.ndarray) -> np.ndarray:
            skipping, finished = active & skips.evaluate(state), np.zeros(ITEMS, bool)
            for fuel in (2, 1, 0):
                active = second.run(state, first.run(state, active & ~skipping) | skipping)
                repeating = active & again.evaluate(state) & (fuel > 0)
                finished, active, skipping = finished | active & ~repeating, repeating, np.zeros(ITEMS, bool)
            return finished

        text = f"int {name} = 2; if ({skips}) goto {name}_middle;\n{name}_top: @ {name}_middle: @\n"
        return Statement(f"{{ {text}if ({name}-- > 0 && {again}) goto {name}_top; }}", run, [first, second])
