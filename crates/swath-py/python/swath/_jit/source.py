"""A function's syntax tree, and its parameters."""

import ast
import functools
import linecache
import types
from collections.abc import Callable
from typing import Any

from .._errors import CompileError
from .constants import can_change


def parse(function: types.FunctionType) -> tuple[ast.AST, int]:
    """The definition of `function`, and what its line numbers lack."""
    code = function.__code__
    lines = linecache.getlines(code.co_filename, function.__globals__)
    found = _parse(code, "".join(lines) if code.co_name == "<lambda>" else _definition(code, lines))
    if found is None:
        raise CompileError(f"the source of `{function.__name__}` cannot be found: define it in a file or a notebook")
    return found


def _definition(code: types.CodeType, lines: list[str]) -> str:
    """Its lines, which go on while they are indented more than the first. Tokenizing would take a millisecond."""
    first, last = code.co_firstlineno - 1, max(end or 0 for _, end, _, _ in code.co_positions())
    if first >= len(lines):
        return ""
    indent = len(lines[first]) - len(lines[first].lstrip())
    while last < len(lines) and (not lines[last][: indent + 1].strip() or lines[last].lstrip()[0] in "#)]"):
        last += 1
    return ("if 1:\n" if indent else "\n") + "".join(lines[first:last])


@functools.lru_cache(maxsize=1024)
def _parse(code: types.CodeType, text: str) -> tuple[ast.AST, int] | None:
    try:
        tree = ast.parse(text)
    except SyntaxError:
        return None
    if code.co_name == "<lambda>":
        places = [place for place in code.co_positions() if place[0] and place[2] is not None and place[3]]
        on_line = (
            node for node in ast.walk(tree) if isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno
        )
        around = [node for node in on_line if all(_holds(node.body, place) for place in places)]
        return (around[-1], 0) if around else None
    node = tree.body[0] if tree.body else None
    node = node.body[0] if isinstance(node, ast.If) else node
    if not isinstance(node, ast.FunctionDef) or node.name != code.co_name:
        return None
    return ast.increment_lineno(node, -1) if code.co_firstlineno == 1 else node, max(code.co_firstlineno - 2, 0)


def _holds(node: Any, place: Any) -> bool:
    start, end = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
    return bool(start <= (place[0], place[2]) and (place[1], place[3]) <= end)


_HAS_REST, _HAS_KEYWORDS = 4, 8


def arity(function: types.FunctionType) -> int | None:
    """How many parameters it has, if all can be given by position."""
    code = function.__code__
    return None if code.co_kwonlyargcount or code.co_flags & (_HAS_REST | _HAS_KEYWORDS) else code.co_argcount


def _names(code: types.CodeType) -> tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
    """The positional parameters, the one with `*` if there is one, and those that only keywords give."""
    names, count, named = code.co_varnames, code.co_argcount, code.co_argcount + code.co_kwonlyargcount
    return names[:count], names[named : named + 1] if code.co_flags & _HAS_REST else (), names[count:named]


@functools.lru_cache(maxsize=256)
def binder(function: types.FunctionType) -> Callable[..., tuple[Any, ...]]:
    """A function with the same parameters, which returns them. Python so binds arguments, with its own errors."""
    positional, rest, named = _names(function.__code__)
    parameters = [*positional, *(["*" + "".join(rest)] if rest or named else []), *named]
    bind = eval(f"lambda {', '.join(parameters)}: ({''.join(name + ',' for name in positional + rest + named)})")
    bind.__defaults__, bind.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    bind.__qualname__ = function.__qualname__
    return bind  # type: ignore[no-any-return]


def defaults(function: types.FunctionType) -> list[tuple[Any, int | None] | None]:
    """For each parameter that has one: its default, and the place of that in `__defaults__` if it can change."""
    (positional, rest, named), keywords = _names(function.__code__), function.__kwdefaults__ or {}
    if any(map(can_change, keywords.values())):
        raise CompileError(f"`{function.__name__}` has an array or a list as a keyword's default: make it a global")
    given = [(value, place if can_change(value) else None) for place, value in enumerate(function.__defaults__ or ())]
    others = [(keywords[name], None) if name in keywords else None for name in rest + named]
    return [*[None] * (len(positional) - len(given)), *given, *others]
