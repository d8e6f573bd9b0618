"""Turns the text of an expression into a list of NumPy operations. Python's parser reads it, and nothing runs it.

This happens once for each text. `src/evaluate/expression.rs` reads the result.
"""

import ast
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

Number = bool | int | float | complex
Fold = Callable[..., Any]

MOST_INTEGER_BITS = 1 << 16
DEEPEST_REDUCTION = 16
REDUCTIONS = {"sum": "add", "prod": "multiply", "min": "minimum", "max": "maximum"}
UNARY_FUNCTIONS = """
    abs arccos arccosh arcsin arcsinh arctan arctanh ceil conj copy cos cosh exp expm1 floor imag isfinite isinf isnan
    log log10 log1p log2 ones_like real round sign signbit sin sinh sqrt tan tanh trunc
""".split()
BINARY_FUNCTIONS = "arctan2 copysign fmod hypot maximum minimum nextafter".split()
ARITIES = {**dict.fromkeys(UNARY_FUNCTIONS, 1), **dict.fromkeys(BINARY_FUNCTIONS, 2), "complex": 2, "where": 3}
OTHER_NAMES = {
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
    **{"absolute": "abs", "fabs": "abs", "amin": "min", "amax": "max", "product": "prod", "conjugate": "conj"},
    **{"ln": "log", "sine": "sin", "cosine": "cos", "rint": "round"},
}


class Node(NamedTuple):
    """A NumPy function of earlier nodes, or else a "variable", a "constant" or a "reduction" and its `value`.

    The `value` of an operator is the function that gives its result when all operands are Python numbers.
    """

    name: str
    operands: tuple[int, ...]
    value: Any


class Expression(NamedTuple):
    """The last node is the result, which the NumPy function `reduction` may then reduce along `axis`."""

    nodes: list[Node]
    reduction: str | None
    axis: int | None


def parse(text: str) -> Expression:
    """Raises SyntaxError for what is not Python, and ValueError or TypeError for Python that has no meaning here."""
    text = text.strip()
    try:
        tree = ast.parse(text, "<expression>", "eval")
    except (RecursionError, MemoryError):
        raise ValueError("the expression is nested too deeply for Python's parser") from None
    return _Translator(text, 0).translate(tree.body)


def _hint(name: str) -> str:
    """Offers another name for the same function, or one with the same letters.

    A name that is merely similar is other mathematics: `nansum` is not `sum`, and `exp2` is not `exp`.
    """
    letters = sorted(name.lower().replace("_", ""))
    slips = (known for known in (*ARITIES, *REDUCTIONS) if sorted(known.replace("_", "")) == letters)
    meant = OTHER_NAMES.get(name) or next(slips, None)
    return f"; did you mean `{meant}`?" if meant else ""


def _check_size(bits: int) -> None:
    """Python would work for hours on `9**9**9`."""
    if bits > MOST_INTEGER_BITS:
        raise OverflowError(f"an integer in the expression has more than {MOST_INTEGER_BITS} bits")


def _power(base: Number, exponent: Number) -> Number:
    if isinstance(base, int) and isinstance(exponent, int) and abs(base) > 1:
        _check_size((base.bit_length() - 1) * exponent)
    result: Number = base**exponent
    return result


def _left_shift(value: int, count: int) -> int:
    if value and isinstance(count, int):
        _check_size(count)
    return value << count


def _invert(value: int) -> int:
    return not value if isinstance(value, bool) else ~value


OPERATORS: dict[type[ast.AST], tuple[str, Fold]] = {
    ast.Add: ("add", operator.add),
    ast.Sub: ("subtract", operator.sub),
    ast.Mult: ("multiply", operator.mul),
    ast.Div: ("divide", operator.truediv),
    ast.FloorDiv: ("floor_divide", operator.floordiv),
    ast.Mod: ("remainder", operator.mod),
    ast.Pow: ("power", _power),
    ast.LShift: ("left_shift", _left_shift),
    ast.RShift: ("right_shift", operator.rshift),
    ast.BitAnd: ("bitwise_and", operator.and_),
    ast.BitOr: ("bitwise_or", operator.or_),
    ast.BitXor: ("bitwise_xor", operator.xor),
    ast.USub: ("negative", operator.neg),
    ast.UAdd: ("positive", operator.pos),
    ast.Invert: ("invert", _invert),
    ast.Eq: ("equal", operator.eq),
    ast.NotEq: ("not_equal", operator.ne),
    ast.Lt: ("less", operator.lt),
    ast.LtE: ("less_equal", operator.le),
    ast.Gt: ("greater", operator.gt),
    ast.GtE: ("greater_equal", operator.ge),
}


class _Translator:
    def __init__(self, text: str, depth: int) -> None:
        self.text = text
        self.depth = depth
        self.nodes: list[Node] = []
        self.variables: dict[str, int] = {}

    def translate(self, root: ast.expr) -> Expression:
        reduction = axis = None
        match root:
            case ast.Call(ast.Name(name)) if name in REDUCTIONS:
                reduction = REDUCTIONS[name]
                root, axis = self.reduction_arguments(name, root)
        # A long sum is a deep tree, so this walk does not recurse.
        order, pending = [], [root]
        while pending:
            name, operands, value = self.describe(pending.pop())
            order.append((name, len(operands), value))
            pending += operands
        results: list[int] = []
        for name, count, value in reversed(order):
            first = len(results) - count
            results[first:] = [self.add(Node(name, tuple(results[first:]), value))]
        return Expression(self.nodes, reduction, axis)

    def add(self, node: Node) -> int:
        if node.name == "variable" and self.variables.setdefault(node.value, len(self.nodes)) < len(self.nodes):
            return self.variables[node.value]
        operands = [self.nodes[index] for index in node.operands]
        if operands and node.value is not None and all(operand.name == "constant" for operand in operands):
            del self.nodes[-len(operands) :]
            node = Node("constant", (), node.value(*(operand.value for operand in operands)))
        self.nodes.append(node)
        return len(self.nodes) - 1

    def describe(self, node: ast.expr) -> tuple[str, list[ast.expr], Any]:
        """The name, operands and value that `node` has as a `Node`."""
        match node:
            case ast.Name(name):
                return "variable", [], name
            case ast.Constant(bool() | int() | float() | complex() as number):
                return "constant", [], number
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                name, fold = OPERATORS[type(op)]
                return name, [operand], fold
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in OPERATORS:
                name, fold = OPERATORS[type(op)]
                return name, [left, right], fold
            case ast.Attribute(operand, "real" | "imag" as name):
                return name, [operand], operator.attrgetter(name)
            case ast.Call(ast.Name(name)) if name in REDUCTIONS:
                if self.depth == DEEPEST_REDUCTION:
                    raise ValueError(f"reductions are nested more than {DEEPEST_REDUCTION} deep")
                return "reduction", [], _Translator(self.text, self.depth + 1).translate(node)
            case ast.Call(ast.Name(name), arguments, keywords) if name in ARITIES:
                if keywords or len(arguments) != ARITIES[name]:
                    raise TypeError(f"{self.quote(node)}: `{name}` takes {ARITIES[name]} argument(s), by position")
                return name, arguments, None
        raise self.refusal(node)

    def reduction_arguments(self, name: str, call: ast.Call) -> tuple[ast.expr, int | None]:
        match call:
            case ast.Call(_, [operand], []):
                return operand, None
            case ast.Call(_, [operand, axis], []) | ast.Call(_, [operand], [ast.keyword("axis", axis)]):
                match axis:
                    case ast.Constant(None):
                        return operand, None
                    case ast.Constant(int(number)) if number < 1 << 31:
                        return operand, number
                    case ast.UnaryOp(ast.USub(), ast.Constant(int(number))) if number < 1 << 31:
                        return operand, -number
                hint = f"; `{name}imum` takes two arrays" if name in ("min", "max") else ""
                raise TypeError(f"{self.quote(call)}: `axis` must be written as one small integer, or None{hint}")
        raise TypeError(f"{self.quote(call)}: `{name}` takes one array and perhaps an `axis`")

    def refusal(self, node: ast.expr) -> Exception:
        quoted = self.quote(node)
        match node:
            case ast.Constant(str() | bytes()) | ast.JoinedStr() | ast.Call(ast.Name("contains")):
                return TypeError(f"{quoted}: strings are not supported")
            case ast.Call(ast.Name(name)):
                return TypeError(f"unknown function `{name}`{_hint(name)}")
            case ast.BoolOp() | ast.UnaryOp(ast.Not()):
                return TypeError(f"{quoted}: use `&`, `|` and `~` instead of `and`, `or` and `not`")
            case ast.Compare(_, [_, _, *_]):
                return TypeError(f"{quoted}: write a chain of comparisons as `(a < b) & (b < c)`")
            case ast.IfExp():
                return TypeError(f"{quoted}: use `where(condition, a, b)` instead of `if`")
        return ValueError(f"{quoted} is not supported: an expression has only names, numbers, operators and functions")

    def quote(self, node: ast.expr) -> str:
        text = ast.get_source_segment(self.text, node) or self.text
        return f"`{text if len(text) <= 60 else text[:57] + '...'}`"
