"""`swath.jit` as a decorator: what it captures, how it fails, and what it says."""

import gc
import pickle
import subprocess
import sys
import textwrap
import traceback
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from jit_oracle import assert_equal, assert_same, floats

import swath

SCALE = 2.0
TABLE = np.arange(4.0)


@swath.jit
def scaled(x, shift=0):
    """Its docstring."""
    return SCALE * x + TABLE[1] + shift


def last_line(caught):
    frame = traceback.extract_tb(caught.tb)[-1]
    assert frame.filename == __file__
    return frame.line


def test_it_stands_for_the_function():
    assert (scaled.__name__, scaled.__doc__) == ("scaled", "Its docstring.")
    assert scaled(1) == scaled.py_func(1) == scaled(shift=0, x=1) == 3
    assert pickle.loads(pickle.dumps(scaled)) is scaled
    with pytest.raises(TypeError, match="scaled.*missing 1 required"):
        scaled()


def test_it_takes_numbas_arguments():
    for decorator in (swath.njit, swath.jit("f8(f8)"), swath.njit(cache=True, nogil=True, fastmath=True)):
        assert decorator(lambda x: x + 1)(1.0) == 2
    with pytest.raises(TypeError, match="no option `speed`"):
        swath.jit(speed=1)


def test_globals_are_read_at_each_call(monkeypatch):
    assert scaled(1) == 3
    for scale in (3.0, 4, 5.5):
        monkeypatch.setitem(globals(), "SCALE", scale)
        assert scaled(1) == scale + 1
    monkeypatch.setitem(globals(), "TABLE", TABLE.copy())
    TABLE[1] = 10
    assert scaled(1) == 15.5


def test_variables_of_an_outer_function_are_read_at_each_call():
    helper, count = np.sqrt, 4
    function = swath.jit(lambda: helper(count))
    assert function() == 2
    helper, count = np.square, 3
    assert function() == 9


def test_an_exception_shows_the_lines_that_led_to_it():
    def inner(a, i):
        return a[i, 0]

    @swath.jit
    def outer(a):
        return inner(a, 0) + inner(a, 5)

    with pytest.raises(IndexError, match="index 5 is out of bounds for axis 0 with size 3") as caught:
        outer(floats(3, 2))
    lines = [frame.line for frame in traceback.extract_tb(caught.tb)]
    assert lines[-2:] == ["return inner(a, 0) + inner(a, 5)", "return a[i, 0]"]


def uses_a_dict(n):
    seen = {}
    return len(seen)


def changes_type(n):
    x = np.zeros(2) if n else 0
    return x + 1


def recurses(n):
    return 1 if n < 2 else n * recurses(n - 1)


def shares_a_list(n):
    first = [1]
    second = first if n else [2]
    second.append(3)
    return len(first)


def rewrites_an_item(n):
    row, rows = np.zeros(2), []
    for i in range(n):
        row[0] = i
        rows.append(row)
    return rows


def opens_a_file(n):
    return open("data")


@pytest.mark.parametrize(
    ("function", "message", "line"),
    [
        (uses_a_dict, "dict", "seen = {}"),
        (changes_type, "array of float64 on one path", "x = np.zeros(2) if n else 0"),
        (recurses, "recursive", "return 1 if n < 2 else n * recurses(n - 1)"),
        (shares_a_list, "two names", "return len(first)"),
        (rewrites_an_item, "put into a list", "rows.append(row)"),
        (opens_a_file, "`open` cannot be called", 'return open("data")'),
    ],
)
def test_a_refusal_shows_the_line_and_the_cure(function, message, line):
    with pytest.raises(swath.CompileError, match=message + ".*: ") as caught:
        swath.jit(function)(3)
    assert last_line(caught) == line


@pytest.mark.parametrize("argument", [{1: 2}, np.array(["a"]), np.ma.zeros(2), np.zeros(2, ">f8")])
def test_arguments_that_cannot_be_compiled(argument):
    with pytest.raises(TypeError, match="a compiled function cannot take"):
        scaled(argument)


def test_a_function_without_source():
    with pytest.raises(swath.CompileError, match="source"):
        swath.jit(eval("lambda: 1"))()


def test_an_int_that_leaves_64_bits():
    @swath.jit
    def factorial(n):
        product = 1
        for k in range(2, n + 1):
            product *= k
        return product

    assert factorial(20) == 2432902008176640000
    with pytest.raises(OverflowError) as caught:
        factorial(21)
    assert last_line(caught) == "product *= k"


def test_an_accumulator_of_a_narrow_type():
    with pytest.raises(OverflowError, match="np.int64"):
        swath.jit(lambda a: sum(a))(np.full(9, 100, np.uint8))


def test_a_prange_that_is_not_independent_runs_in_order():
    def running(a):
        for i in swath.prange(1, len(a)):
            a[i] += a[i - 1]

    with pytest.warns(swath.CompileWarning, match=r"(?s)runs in order.*a\[i\] \+= a\[i - 1\]"):
        assert_same(running, floats(100), compiled=swath.jit(running, parallel=True))


def test_a_prange_that_reaches_python_runs_in_order():
    def noisy(a):
        for i in swath.prange(len(a)):
            a[i] = np.sort(a[i]) + np.random.random()

    with pytest.warns(swath.CompileWarning, match="runs in order: it draws random numbers, or calls Python"):
        assert_same(noisy, floats(3000, 3), compiled=swath.jit(noisy, parallel=True))


def test_explain():
    @swath.jit
    def spread(a, b):
        c = np.sort(a * b + 1)
        return (c * c).sum()

    explained = spread.explain(floats(50), floats(50))
    first, second = explained.split("return (c * c).sum()")
    assert "fused" in first and "allocates" in first and "`sort` is called in Python" in first
    assert "vectorized" in second and "allocates" not in second
    assert spread.explain() == explained and spread.ir() and spread.asm()


def test_threads_share_a_function():
    function, arrays = swath.jit(lambda a: np.sort(a * 2).cumsum()), [floats(n) for n in range(40)]
    with ThreadPoolExecutor(4) as pool:
        assert_equal(list(pool.map(function, arrays)), [function.py_func(a) for a in arrays])


def test_a_function_is_freed():
    def make():
        function = swath.jit(lambda x: x if function is not None else 0)
        function(1)
        return weakref.ref(function)

    reference = make()
    gc.collect()
    assert reference() is None


def test_print(capsys):
    swath.jit(lambda a: print("sum", a.sum(), a, sep="|"))(np.arange(3))
    assert capsys.readouterr().out == "sum|3|[0 1 2]\n"


def test_a_script_whose_first_line_is_a_definition(tmp_path):
    source = """\
        def inverse(x):
            y = x - 1
            return 1 / y
        import swath
        swath.jit(inverse)(1)
    """
    (script := tmp_path / "script.py").write_text(textwrap.dedent(source))
    errors = subprocess.run([sys.executable, script], capture_output=True, text=True).stderr
    assert "line 3, in inverse\n    return 1 / y" in errors and "ZeroDivisionError" in errors
