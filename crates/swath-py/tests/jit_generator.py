"""Writes a random module from a seed: a function `f`, its helpers, and `arguments(k)`, which makes its inputs.

It stays clear of each liberty that `swath.jit` takes, so any difference from plain Python is a bug:

- A variable keeps one type, and a Python `int` stays small.
- What may round differently, such as `exp` or a sum of floats, stands only in a `return`.
"""

import math
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from jit_expressions import ARITHMETIC, DTYPES, Expressions, is_float

PRELUDE = """\
import math
import numpy as np

def data(k, shape, dtype):
    # The third set has extreme values, and the fourth is one shorter along some axes.
    random = np.random.default_rng([k, *shape])
    values = random.uniform(-9, 9, [n - (k == 3) * random.integers(2) for n in shape])
    values = values > 0 if dtype == "bool_" else (abs(values) if dtype[0] == "u" else values).astype(dtype)
    if k == 2 and dtype[0] == "f":
        values.flat[::5] = [0, np.nan, np.inf, 1e30, -np.inf]
    elif k == 2 and dtype != "bool_":
        values.flat[::5] = [np.iinfo(dtype).max, np.iinfo(dtype).min]
    return values
"""
HELPERS = """
def blend(x, y, weight=2):
    return x * weight + y

def larger(x, y):
    if x > y:
        return float(x)
    return float(y)
"""
MOST_ITERATIONS = 10_000
LONGEST = {1: 70, 2: 19, 3: 6}
INEXACT = [
    "np.abs({} * 1.0).sum()",
    "np.abs({} * 1.0).mean()",
    "np.exp({} / 8.0)",
    "np.sin({} * 1.0)",
    "np.abs({} * 1.0).sum(axis=0)",
]


def generate(seed: int) -> str:
    with np.errstate(all="ignore"):
        return Generator(seed).module()


def indent(lines: list[str]) -> list[str]:
    return [textwrap.indent(line, "    ") for line in lines]


def numpy_may_miss_overlap(target: Any, source: Any) -> bool:
    """NumPy copies one vector to another with no temporary, even if they cross, as in `m[:, 1] = m[2]`."""
    return np.ndim(target) == np.ndim(source) == 1 and source.base is not None and target.strides != source.strides


class Generator(Expressions):
    def module(self) -> str:
        exec(HELPERS, scope := {})
        self.helpers = {name: scope[name] for name in ("blend", "larger")}
        self.names = 0
        self.loops = 0
        inputs = self.inputs()
        parameters = ", ".join(self.samples)
        body = [self.define(self.scalar(1)), "found = [0.5]"]
        self.results = [*self.named(int | float | np.generic), "found"]
        if self.chance(0.3):
            self.results.append(self.pick(*INEXACT).format(self.pick(*self.named(np.ndarray))))
        known = set(self.samples)
        for _ in range(self.random.randint(1, 5)):
            body += self.statement(3)
        # Every `return` gives the same types.
        if not any("return" in line for line in body):
            self.results += [name for name in self.samples if name not in known]
        lines = ["def arguments(k):", *indent([*inputs, f"return {parameters}"]), ""]
        lines += [f"def f({parameters}):", *indent([*body, self.leave()])]
        return "\n".join([PRELUDE + HELPERS, *lines, ""])

    def inputs(self) -> list[str]:
        """Three arrays in various layouts, which may share memory, and two scalars."""
        exec(PRELUDE, scope := {"k": 0})
        lines = []
        for name in "abc":
            rank = self.pick(1, 1, 2, 2, 3)
            shape = tuple(self.random.randint(1, LONGEST[rank]) for _ in range(rank))
            text = f"data(k, {shape}, {self.pick(*DTYPES)!r})"
            if lines and self.chance(0.3):
                text = self.pick(*self.samples)
            if self.chance(0.4):
                forms = [".T", "[::-1]", "[::2]", "[..., ::2]", "[1:]", "[..., :-1]", ".copy('F')"]
                text += self.pick(*(form for form in forms if eval(text + form, scope).size))
            lines.append(f"{name} = {text}")
            exec(lines[-1], scope)
            self.samples[name] = scope[name]
        for name in "xy":
            text = self.pick("3 - 2 * k", "k + 1", "1.5 - k", f"np.{self.pick(*DTYPES)}(k + 2)")
            lines.append(f"{name} = {text}")
            self.samples[name] = eval(text, scope)
        return lines

    def leave(self) -> str:
        return f"return {', '.join(self.results)}"

    def fresh(self, letter: str) -> str:
        self.names += 1
        return f"{letter}{self.names}"

    def define(self, text: str) -> str:
        if type(self.value(text)) is int:
            text = self.cast(text, 0)
        name = self.fresh("v")
        self.samples[name] = self.value(text)
        return f"{name} = {text}"

    @contextmanager
    def scope(self) -> Iterator[None]:
        saved = dict(self.samples), dict(self.counters), self.loops
        try:
            yield
        finally:
            self.samples, self.counters, self.loops = saved

    def block(self, depth: int) -> list[str]:
        with self.scope():
            return indent([line for _ in range(self.pick(1, 1, 2, 3)) for line in self.statement(depth)])

    def statement(self, depth: int) -> list[str]:
        simple = [self.store] * (3 + 3 * self.loops) + [self.assign] * 2 + [self.new_variable, self.append]
        whole = [self.store_slice] * 3 + [self.new_array, self.rebind] * 2 + [self.store_selected, self.store_ragged]
        nested = [self.counted_loop] * 5 + [self.branch] * 2 + [self.other_loop, self.jump, self.accumulate]
        nested += [self.plain_nest] * 3
        while True:
            make = self.pick(*simple, *whole, *nested * (depth > 0))
            try:
                return make(depth - 1) if make in nested else [make()]
            except (TypeError, ValueError, ArithmeticError, IndexError):
                continue

    def new_variable(self) -> str:
        return self.define(self.scalar(2))

    def new_array(self) -> str:
        return self.define(self.array(self.shape(), self.pick(0, 1, 2)))

    def rebind(self) -> str:
        """Gives the name of an array to another of the same dtype and shape, or swaps two."""
        name = self.pick(*self.named(np.ndarray))
        like = self.samples[name]
        for _ in range(10):
            text = self.array(like.shape, self.pick(0, 1, 2))
            if text != name and self.value(text).dtype == like.dtype:
                return f"{name}, {text} = {text}, {name}" if text.isidentifier() else f"{name} = {text}"
        raise TypeError("no expression has this dtype")

    def store_ragged(self) -> str:
        target = self.ragged()
        return self.write(target, self.pick(self.scalar(1), f"{target}[::-1]"))

    def append(self) -> str:
        return f"found.append(float({self.scalar(1)}))"

    def assign(self) -> str:
        names = [name for name in self.named(int | float | np.generic) if name[0] in "vxy"]
        name, other = self.random.sample(names, 2)
        like = self.samples[name]
        if self.chance(0.15):
            return f"{name}, {other} = {self.cast(other, like)}, {self.cast(self.scalar(1), self.samples[other])}"
        operator, operand = self.pick(*ARITHMETIC), self.scalar(2)
        if type(like) is not int and type(self.value(f"{name} {operator} {operand}")) is type(like):
            return f"{name} {operator}= {operand}"
        return f"{name} = {self.cast(operand, like)}"

    def write(self, target: str | None, source: str) -> str:
        """An assignment, or an update, which is tried on a copy so that NumPy may refuse its types."""
        if target is None:
            raise IndexError("no array has a part of this shape")
        if is_float(self.value(source)) and not is_float(self.value(target)):
            source = f"({source} > 1)"
        operator = self.pick("", self.pick(*ARITHMETIC))
        if operator == "/" and not is_float(self.value(target)):
            raise TypeError("a quotient may not fit an integer")
        if not operator and numpy_may_miss_overlap(self.value(target), self.value(source)):
            source += ".copy()"
        target += "[:]" * (target[-1] != "]" and not (operator and target.isidentifier()))
        exec(f"t[...] {operator}= s", {"t": np.array(self.value(target)), "s": self.value(source)})
        return f"{target} {operator}= {source}"

    def store(self) -> str:
        return self.write(self.view(()), self.scalar(self.pick(1, 2, 2, 3)))

    def store_slice(self) -> str:
        name = self.pick(*self.named(np.ndarray))
        shape = self.shape(name)
        return self.write(self.view(shape, name), self.operand(shape, self.pick(0, 1, 2)))

    def store_selected(self) -> str:
        name = self.pick(*self.named(np.ndarray))
        mask = f"{self.array(self.samples[name].shape, 1)} > {self.scalar(0)}"
        indexes = f"np.arange({self.pick(2, 5, 20)}) * 3 % len({name})"
        return self.write(f"{name}[{self.pick(mask, mask, indexes)}]", self.scalar(1))

    def branch(self, depth: int) -> list[str]:
        lines = [f"if {self.condition(1)}:", *self.block(depth)]
        if self.chance(0.2):
            lines += [f"elif {self.condition(1)}:", *self.block(depth)]
        return [*lines, "else:", *self.block(depth)] if self.chance(0.4) else lines

    def jump(self, _depth: int) -> list[str]:
        jumps = [self.leave(), *["break", "continue"] * 2 * self.loops]
        return [f"if {self.condition(1)}:", *indent([self.pick(*jumps)])]

    def counter(self) -> str:
        """Opens a loop over most of an axis of some array."""
        array = self.pick(*self.named(np.ndarray))
        axis = self.random.randrange(self.samples[array].ndim)
        n = f"{array}.shape[{axis}]"
        bounds = self.pick(n, n, n, f"1, {n}", f"1, {n} - 1", f"{n} - 1, -1, -1", f"0, {n}, 2", f"-2, {n} - 2", "3")
        values = self.value(f"range({bounds})")
        if self.counters and self.chance(0.2):
            outer = self.pick(*self.counters)
            bounds = self.pick(f"min({outer}, {n})", f"max({outer} + 1, 0), {n}")
            values = self.value(f"range({n})")
        if math.prod(map(len, [values, *self.counters.values()])) > MOST_ITERATIONS:
            raise ValueError("plain Python would take too long")
        name = self.fresh("i")
        self.samples[name], self.counters[name] = values[0], values
        self.loops += 1
        return f"for {name} in range({bounds}):"

    def counted_loop(self, depth: int) -> list[str]:
        with self.scope():
            lines = [self.counter(), *self.block(depth)]
        return [*lines, "else:", *self.block(0)] if self.chance(0.05) else lines

    def plain_nest(self, _depth: int) -> list[str]:
        """Loops around nothing but assignments, which the optimizer may vectorize or reorder."""
        with self.scope():
            heads = [self.counter() for _ in range(self.pick(1, 2, 2, 3))]
            self.is_plain = True
            try:
                lines = [self.pick(self.store, self.store, self.assign)() for _ in range(self.pick(1, 1, 2))]
            finally:
                self.is_plain = False
        for head in reversed(heads):
            lines = [head, *indent(lines)]
        return lines

    def other_loop(self, depth: int) -> list[str]:
        with self.scope():
            self.loops += 1
            count, item = self.fresh("i"), self.fresh("e")
            if self.chance(0.4):
                self.samples[count] = 0
                head = [f"{count} = 0", f"while {count} < 9 and {self.condition(1)}:", f"    {count} += 1"]
                return [*head, *self.block(depth)]
            array = self.array(self.shape(), self.pick(0, 0, 1))
            self.samples[item] = self.value(array)[0]
            if self.chance(0.5):
                return [f"for {item} in {array}:", *self.block(depth)]
            self.samples[count], self.counters[count] = 0, range(len(self.value(array)))
            return [f"for {count}, {item} in enumerate({array}):", *self.block(depth)]

    def accumulate(self, _depth: int) -> list[str]:
        """A sum that starts as a Python number, and takes its type from its terms."""
        total = self.fresh("s")
        with self.scope():
            head, term = self.counter(), self.scalar(2)
            start = self.pick("0", "0.0") if np.asarray(self.value(term)).dtype.char in "fd" else "0.0"
        return [f"{total} = {start}", head, f"    {total} += {term}", f"found.append(float({total}))"]
