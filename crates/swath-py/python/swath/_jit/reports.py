"""Exceptions and warnings that show the user's own lines."""

import linecache
import re
import types
import warnings
from typing import NoReturn

from .._errors import CompileError, CompileWarning


def throw(exception: BaseException) -> NoReturn:
    raise exception


def located(exception: BaseException, lines: list[tuple[types.CodeType, int]]) -> BaseException:
    """Gives `exception` a traceback through these lines of the user's functions, from the innermost on."""
    traceback = None
    for code, number in lines:
        stand_in = _RAISE.replace(co_filename=code.co_filename, co_name=code.co_name, co_firstlineno=number)
        try:
            exec(stand_in, {})
        except NameError as caught:
            own = caught.__traceback__ and caught.__traceback__.tb_next
            assert own
            # With no instruction, Python marks no columns.
            traceback = types.TracebackType(traceback, own.tb_frame, -1, number)
    if lines and isinstance(exception, CompileError):
        exception.location = (lines[0][0].co_filename, lines[0][1], 1)
    return exception.with_traceback(traceback)


_RAISE = compile("undefined", "", "eval")


def warn_of_serial_loop(error: str, lines: list[tuple[types.CodeType, int]]) -> None:
    """`error` is the optimizer's, whose line `k` is `lines[k - 1]`."""
    places = [lines[int(number) - 1] for number in re.findall(r"(?:^|\s):(\d+):\d+", error) if int(number)]
    cause = error.partition("\n")[0].removeprefix("error: ").replace("`#[parallel]`", "`prange`")
    shown = "".join(
        f"\n  line {number}: {linecache.getline(code.co_filename, number).strip()}" for code, number in places
    )
    code, number = places[0] if places else lines[0]
    warnings.warn_explicit(f"a `prange` loop runs in order: {cause}{shown}", CompileWarning, code.co_filename, number)
