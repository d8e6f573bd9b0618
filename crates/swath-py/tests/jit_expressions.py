"""Random expressions for `jit_generator`.

No rule of NumPy's is repeated here: an expression's type is found by evaluating it on a sample of each variable. Every
operation is exact, so a compiled function must give the very same numbers, and take the same branches.
"""

import math
import random
from collections.abc import Callable
from typing import Any

import numpy as np

Shape = tuple[int, ...]

DTYPES = (
    ["float64"] * 4 + ["int64"] * 3 + ["float32"] * 2 + ["int32", "int16", "int8", "uint8", "uint32", "uint64", "bool_"]
)
CONSTANTS = ["0", "1", "2", "3", "7", "(-1)", "(-5)", "0.5", "2.0", "0.1", "(-1.25)", "True"]
ARITHMETIC = ["+", "-", "*"] * 4 + ["/", "//", "%", "&", "|", "^"]
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]
UNARY = ["(-{})", "(~{})", "abs({})", "np.abs({})", "np.sqrt(abs({}))", "np.floor({})", "np.rint({})", "np.sign({})"]
UNARY += ["({} ** 2)", "({} >> 1)", "({} << 2)", "np.isnan({})", "np.logical_not({})", "np.clip({}, 1, 5)"]
SCALAR_UNARY = ["float({})", "bool({})", "(not {})", "int({} % 50)", "math.floor({} % 9)", "round(float({}) % 9)"]
BINARY = ["np.minimum({}, {})", "np.maximum({}, {})", "np.logical_and({}, {})"]
REDUCTIONS = ["{}.max({})", "{}.min({})", "{}.argmax({})", "{}.argmin({})", "{}.any({})", "{}.all({})", "{}.sum({})"]


def is_float(value: Any) -> bool:
    return np.asarray(value).dtype.kind == "f"


class Expressions:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.samples: dict[str, Any] = {}
        """A value of each variable in scope, of the type and shape that it always has."""
        self.counters: dict[str, range] = {}
        """The values that each loop's counter may take."""
        self.helpers: dict[str, Callable[..., Any]] = {}
        self.is_plain = False
        """Whether to keep to arithmetic on elements whose indexes follow the counters."""

    def pick(self, *choices: Any) -> Any:
        return self.random.choice(choices)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def named(self, kind: Any) -> list[str]:
        return [name for name, value in self.samples.items() if isinstance(value, kind)]

    def value(self, text: str) -> Any:
        return eval(text, {"np": np, "math": math, **self.helpers, **self.samples})

    def valid(self, make: Callable[[], str]) -> str:
        """The first of `make`'s expressions that NumPy accepts, and that is not a 16-bit float."""
        while True:
            text = make()
            try:
                if np.asarray(self.value(text)).dtype.char not in "eO":
                    return text
            except (TypeError, ValueError, ArithmeticError, IndexError):
                continue

    def cast(self, text: str, like: Any) -> str:
        """Gives a scalar the type of `like`. A Python `int` is kept small, so that it never leaves 64 bits."""
        value = self.value(text)
        if type(like) is int:
            return f"({text} % 23 - 7)" if type(value) is int else f"int(float({text}) % 23)"
        if type(value) is type(like):
            return text
        if isinstance(like, np.integer) and not isinstance(value, np.integer):
            text = f"int(float({text}) % 23)"
        return f"{'np.' * isinstance(like, np.generic)}{type(like).__name__}({text})"

    def index(self, length: int) -> str:
        """An index that nearly always fits, and is often negative."""
        if self.is_plain:
            forms = [(name, shift) for name in self.counters for shift in (0, 0, 0, 1, -1)]
            fitting = [f"{name} + {shift}" for name, shift in forms if max(self.counters[name]) + shift < length]
            return self.pick(*fitting, str(length // 2)).removesuffix(" + 0")
        if self.counters and self.chance(0.8):
            name = self.pick(*self.counters, list(self.counters)[-1])
            forms = [
                f"{name} + 1",
                f"{name} - 1",
                f"{name} - 2",
                f"-1 - {name}",
                f"2 * {name}",
                f"{length - 1} - {name}",
            ]
            text = name if self.chance(0.5) else self.pick(*forms)
            fits = all(-length <= eval(text, {name: each}) < length for each in self.counters[name])
            return text if fits or self.chance(0.02) else f"({text}) % {length}"
        if self.chance(0.3):
            return f"int({self.scalar(0)} % {length})"
        return str(self.random.randrange(-length, length))

    def slice(self, length: int, wanted: int) -> str:
        """A slice of `wanted` elements out of `length`, in one of its many spellings."""
        for name, values in self.counters.items():
            if values and min(values) >= 0 and max(values) + wanted <= length and self.chance(0.4):
                return f"{name}:{name} + {wanted}"
        step = self.pick(*(each for each in (1, 1, 1, 1, 1, -1, 2, -2, 3) if (wanted - 1) * abs(each) < length))
        span = max(wanted - 1, 0) * abs(step)
        start = self.random.randrange(length - span) + span * (step < 0)
        stop = start + wanted * step

        def spell(end: int, default: bool) -> str:
            if default:
                return self.pick("", "", "", "99" if end > 0 else "-99")
            return str(self.pick(end, end - length))

        first = spell(start, length > 1 and start == (0 if step > 0 else length - 1))
        return f"{first}:{spell(stop, not 0 <= stop < length)}" + f":{step}" * (step != 1)

    def view(self, shape: Shape, name: str | None = None) -> str | None:
        """A part of some array that has this shape: an element, if the shape is empty."""
        for _ in range(10):
            text = name or self.pick(*self.named(np.ndarray), *self.named(np.ndarray)[3:])
            lengths = self.samples[text].shape
            if len(lengths) > 1 and self.chance(0.15):
                text, lengths = f"{text}.T", lengths[::-1]
            if len(lengths) < len(shape) or 0 in lengths:
                continue
            if lengths == shape and self.chance(0.7):
                return text
            kept = dict(zip(sorted(self.random.sample(range(len(lengths)), len(shape))), shape, strict=True))
            if all(wanted <= lengths[axis] for axis, wanted in kept.items()):
                parts = [self.slice(n, kept[axis]) if axis in kept else self.index(n) for axis, n in enumerate(lengths)]
                return f"{text}[{('][' if not shape and self.chance(0.1) else ', ').join(parts)}]"
        return None

    def ragged(self) -> str:
        """A slice whose length is known only as it runs. It may be empty, or reach past the ends."""
        ends = ["", *self.named(int), *(f"{name} - 2" for name in self.counters), f"int({self.scalar(0)} % 9) - 3"]
        step = self.pick("", "", "", ":-1", ":2", ":-3", f":{self.pick(*ends)}")
        return f"{self.pick(*self.named(np.ndarray))}[{self.pick(*ends)}:{self.pick(*ends)}{step}]"

    def shape(self, name: str | None = None) -> Shape:
        """The shape of a part of some array."""
        lengths = self.samples[name or self.pick(*self.named(np.ndarray))].shape
        kept = [n for n in lengths if self.chance(0.8)] or [self.pick(*lengths)]
        return tuple(max(self.pick(n, n, n - 1, n - 2, n // 2), int(self.chance(0.9))) for n in kept)

    def condition(self, depth: int) -> str:
        def make() -> str:
            if depth > 0 and self.chance(0.3):
                return f"({self.condition(depth - 1)} {self.pick('and', 'or', 'and not')} {self.condition(depth - 1)})"
            chain = f" {self.pick(*COMPARISONS)} {self.scalar(0)}" if self.chance(0.1) else ""
            return f"({self.scalar(depth)} {self.pick(*COMPARISONS)} {self.scalar(0)}{chain})"

        return self.valid(make)

    def scalar(self, depth: int) -> str:
        return self.valid(lambda: self.any_scalar(depth - 1) if depth > 0 else self.leaf())

    def leaf(self) -> str:
        if self.chance(0.7 if self.is_plain else 0.45):
            return self.view(()) or "1"
        if self.chance(0.05) and not self.is_plain:
            return self.pick("len({})", "{}.size", "{}.shape[-1]").format(self.ragged())
        return self.pick(*self.named(int | float | np.generic)) if self.chance(0.6) else self.pick(*CONSTANTS)

    def any_scalar(self, depth: int) -> str:
        first = self.scalar(depth)
        match self.pick(
            *["arithmetic"] * 7, "unary", "unary", "choice", "extreme", "reduction", "call", "truth", "same"
        ):
            case "arithmetic":
                return f"({first} {self.pick(*ARITHMETIC)} {self.scalar(depth)})"
            case "unary":
                return self.pick(*UNARY, *SCALAR_UNARY).format(first)
            case "choice":
                return f"({first} if {self.condition(depth)} else {self.cast(self.scalar(depth), self.value(first))})"
            case "extreme":
                return f"{self.pick('min', 'max')}({first}, {self.cast(self.scalar(depth), self.value(first))})"
            case "reduction" if not self.is_plain:
                return self.reduction(self.ragged() if self.chance(0.3) else self.array(self.shape(), depth), "")
            case "call":
                return f"{self.pick(*self.helpers)}({first}, {self.scalar(depth)})"
            case "truth":
                return f"bool({self.condition(depth)})"
        return first

    def reduction(self, operand: str, axis: str) -> str:
        # A sum of floats may regroup, so it stands only in what a function returns.
        return self.pick(*REDUCTIONS[: -1 if is_float(self.value(operand)) else None]).format(operand, axis)

    def array(self, shape: Shape, depth: int) -> str:
        def make() -> str:
            if depth > 0:
                return self.any_array(shape, depth - 1)
            count = math.prod(shape)
            return self.view(shape) or self.pick(f"np.arange({count}).reshape({shape})", f"np.ones({shape})")

        return self.valid(make)

    def operand(self, shape: Shape, depth: int) -> str:
        """What broadcasts to this shape."""
        if self.chance(0.3):
            return self.scalar(min(depth, 1))
        if len(shape) > 1 and self.chance(0.3):
            return self.pick(self.array(shape[1:], depth), f"{self.array(shape[:-1], depth)}[..., None]")
        return self.array(shape, depth)

    def any_array(self, shape: Shape, depth: int) -> str:
        first = self.array(shape, depth)
        match self.pick(*["arithmetic"] * 7, "unary", "binary", "where", "cast", "move", "axis", "call", "same"):
            case "arithmetic":
                left, right = self.random.sample([first, self.operand(shape, depth)], 2)
                return f"({left} {self.pick(*ARITHMETIC, '<', '==')} {right})"
            case "unary":
                return self.pick(*UNARY).format(first)
            case "binary":
                return self.pick(*BINARY).format(first, self.operand(shape, depth))
            case "where":
                return f"np.where({first} > {self.scalar(0)}, {self.operand(shape, depth)}, {self.operand(shape, 0)})"
            case "cast":
                # A float that an integer cannot hold converts differently on each CPU.
                dtype = self.pick("float32", "float64") if is_float(self.value(first)) else self.pick(*DTYPES)
                return f"{first}.astype(np.{dtype})"
            case "move":
                forms = ["{}.copy()", "{}[::-1]", "np.roll({}, 2)", f"{{}}.ravel().reshape({shape})"]
                return self.pick(*forms, "np.cumsum({})" if len(shape) == 1 else "{}.T.copy().T").format(first)
            case "axis" if len(shape) < 3:
                axis = self.random.randint(0, len(shape))
                wider = (*shape[:axis], self.pick(1, 2, 3, 5), *shape[axis:])
                return self.reduction(self.array(wider, depth), f"axis={self.pick(axis, axis - len(wider))}")
            case "call":
                return f"blend({first}, {self.operand(shape, depth)})"
        return first
