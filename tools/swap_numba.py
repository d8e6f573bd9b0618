"""A pytest plugin for `try_libraries.py`: puts Swath's decorators in the place of Numba's, and logs what happens.

Each line of the file `SWAP_LOG` is one event, so a crash loses nothing, and the next run goes on after it.
"""

import json
import os
import random
import types
import zlib
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import pytest

import swath

LOG = Path(os.environ["SWAP_LOG"])
DECORATED: set[type] = set()


@cache
def log(event: str, subject: str, cause: str = "") -> None:
    with LOG.open("a") as file:
        print(json.dumps([event, subject, cause]), file=file)


def log_function(event: str, decorated: Any, cause: str = "") -> None:
    """Only the library's own functions count. The checksum tells apart those that it generates under one name."""
    module, code = decorated.py_func.__module__ or "", decorated.py_func.__code__
    if module.partition(".")[0] == LOG.stem and "test" not in module:
        log(event, f"{module}.{code.co_name}:{code.co_firstlineno}#{zlib.crc32(code.co_code):x}", cause)


@cache
def with_callees(decorated: Any) -> list[Any]:
    """A function and the decorated ones that it names, which are compiled into it."""
    found = [decorated]
    for each in found:
        scope, names = each.py_func.__globals__, each.py_func.__code__.co_names
        scopes = [scope, *(vars(scope[name]) for name in names if isinstance(scope.get(name), types.ModuleType))]
        named = [scope.get(name) for scope in scopes for name in names]
        found += {callee for callee in named if type(callee) in DECORATED and callee not in found}
    return found


def watch_calls(kind: Any) -> None:
    call = kind.__call__

    def logged_call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        try:
            result = call(self, *args, **kwargs)
        except swath.CompileError as error:
            file, line, _ = error.location or ("", 0, 0)
            log_function("refused", self, f"{str(error).splitlines()[0]}\t{Path(file).name}:{line}")
            raise
        for each in with_callees(self):
            log_function("ran", each)
        return result

    kind.__call__ = logged_call


def watched(decorator: Callable[..., Any]) -> Callable[..., Any]:
    def decorate(*args: Any, **kwargs: Any) -> Any:
        made = decorator(*args, **kwargs)
        if not hasattr(made, "py_func"):
            return watched(made)
        if type(made) not in DECORATED:
            DECORATED.add(type(made))
            watch_calls(type(made))
        log_function("decorated", made)
        return made

    return decorate


for name in ("jit", "njit", "vectorize", "guvectorize"):
    vars(numba)[name] = watched(getattr(swath, name))
vars(numba)["prange"] = swath.prange


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """One case of each test function comes before any second case, so that a short run is a wide sample."""
    items[:] = [item for item in items if "dask_cluster" not in getattr(item, "fixturenames", ())]
    log("collected", str(len(items)))
    random.Random(1).shuffle(items)
    cases: Counter[str] = Counter()
    place = {}
    for item in items:
        function = item.nodeid.partition("[")[0]
        cases[function] += 1
        place[item] = cases[function]
    started = {subject for event, subject, _ in map(json.loads, LOG.read_text().splitlines()) if event == "started"}
    items[:] = sorted((item for item in items if item.nodeid not in started), key=place.__getitem__)


def pytest_runtest_logstart(nodeid: str) -> None:
    log("started", nodeid)


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if report.when == "call" or not report.passed:
        message = getattr(getattr(report.longrepr, "reprcrash", None), "message", "")
        log(report.outcome, report.nodeid, message.strip().partition("\n")[0])


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if report.failed:
        log("failed", report.nodeid, f"on import: {report.longreprtext.splitlines()[-1]}")
