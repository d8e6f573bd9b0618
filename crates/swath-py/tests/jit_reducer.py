"""Shrinks the function `f` of a generated module, for as long as it keeps failing in the same way."""

import ast
from collections.abc import Callable, Iterator
from typing import Any


def reduce(source: str, fails: Callable[[str], bool]) -> str:
    """The result may stray into a liberty, such as a variable of two types: read it before you trust it."""
    tree = ast.parse(source)
    size = None
    while size != (size := len(ast.unparse(tree))):
        shrink(tree.body[-1], lambda: fails(ast.unparse(tree)))
    return ast.unparse(tree)


def shrink(node: ast.AST, fails: Callable[[], bool]) -> None:
    for field, old in ast.iter_fields(node):
        # The test of a `while` and its first statement make it end.
        if field in ("func", "target", "targets") or (isinstance(node, ast.While) and field == "test"):
            continue
        kept = int(isinstance(node, ast.While) and field == "body")
        while True:
            for new in smaller(old, kept):
                setattr(node, field, new)
                if fails():
                    old = new
                    break
            else:
                break
        setattr(node, field, old)
        for child in old[kept:] if isinstance(old, list) else [old]:
            if isinstance(child, ast.AST):
                shrink(child, fails)


def smaller(part: Any, kept: int = 0) -> Iterator[Any]:
    """A list without one of its items, a block in the place of its statement, or an operand in that of its operator."""
    if isinstance(part, list):
        for at in reversed(range(kept, len(part))):
            inner = [part[at].body] if hasattr(part[at], "body") and isinstance(part[at], ast.stmt) else []
            for items in [[], *inner, *([each] for each in smaller(part[at]))]:
                if new := [*part[:at], *items, *part[at + 1 :]]:
                    yield new
    elif isinstance(part, ast.expr) and not isinstance(part, ast.Name | ast.Constant | ast.Slice):
        yield ast.Constant(1)
        for child in ast.iter_child_nodes(part):
            if isinstance(child, ast.expr) and not isinstance(child, ast.Slice):
                yield child
