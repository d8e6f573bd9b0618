"""`swath.vectorize` and `swath.guvectorize`. NumPy's own ufuncs give the answers."""

import math
import pickle
import subprocess
import sys

import dask.array
import numpy as np
import pytest
import xarray
from jit_oracle import assert_equal, floats, ints

import swath


@swath.vectorize
def add(a, b):
    return a + b


@swath.vectorize(["i8(i8, i8)", "float32(float32, float32)", "f8(f8, f8)"], identity="reorderable")
def larger(a, b):
    if a > b:
        return a
    return b


@swath.guvectorize(["void(f8[:], f8, f8[:], f8[:])"], "(n),()->(n),()")
def running(a, start, out, last):
    for i in range(len(a)):
        start += a[i]
        out[i] = start
    last[0] = start


@pytest.mark.parametrize(("own", "numpys"), [(add, np.add), (larger, np.maximum)])
def test_it_behaves_as_a_ufunc(own, numpys):
    for a, b in [
        (floats(3, 4), floats(4)),
        (ints(50), 3),
        (floats(5, 1, dtype="f4"), floats(6, dtype="f4")),
        (1.5, 2.5),
    ]:
        assert_equal(own(a, b), numpys(a, b))
    a, out = floats(30, 40), np.zeros((30, 40))
    assert own(a, a[::-1], out=out, where=a > 1) is out
    assert_equal(out, np.where(a > 1, numpys(a, a[::-1]), 0))
    for method, arguments in [("reduce", (0,)), ("reduce", (1,)), ("accumulate", (1,)), ("outer", (a[0],))]:
        assert_equal(getattr(own, method)(a, *arguments), getattr(numpys, method)(a, *arguments))
    assert_equal(own.reduceat(a[0], [0, 5]), numpys.reduceat(a[0], [0, 5]))
    other = a.copy()
    own.at(a, [0, 0, 2], 1.5)
    numpys.at(other, [0, 0, 2], 1.5)
    assert_equal(a, other)
    assert "vectorized" in own.explain()


def test_signatures_choose_the_loop():
    assert larger.types[1:] == ["ff->f", "dd->d"] and larger.ntypes == 3
    assert larger(ints(3, dtype=np.int8), True).dtype == np.int64
    with pytest.raises(TypeError, match="not supported for the input types"):
        larger(1j, 2)
    with pytest.raises(TypeError, match="signature"):
        swath.vectorize(["f8(f8, f8, f8)"])(lambda x: x)


@pytest.mark.parametrize("shape", [(3,), (3000, 50)])
def test_an_exception_ends_the_call(shape):
    with pytest.raises(ValueError, match="math domain error"):
        swath.vectorize(lambda x: math.sqrt(x))(floats(*shape)[..., ::2] - 3)

    @swath.guvectorize(["(f8[:], f8[:])"], "(n)->()")
    def beyond(a, out):
        out[0] = a[len(a)]

    with pytest.raises(IndexError):
        beyond(floats(*shape))


def test_core_dimensions():
    a = floats(3, 4, 5)
    assert_equal(running(a, 1), (a.cumsum(-1) + 1, a.sum(-1) + 1))
    assert_equal(running(a, floats(5), axes=[0, (), 0, ()]), (a.cumsum(0) + floats(5), a.sum(0) + floats(5)))
    a.flags.writeable = False
    assert_equal(running(a, 0)[0], a.cumsum(-1))


def test_without_signatures_the_outputs_are_given():
    @swath.guvectorize("(m,n),(n)->(m)", target="parallel")
    def product(a, x, out):
        out[:] = a @ x

    a, x, out = ints(20, 3, 4), ints(4), np.empty((20, 3), int)
    assert_equal(product(a, x, out), a @ x)
    with pytest.raises(TypeError, match="no signature"):
        product(a, x)


def test_calls_from_a_compiled_function():
    function = swath.jit(lambda a: (larger(a[0], 1), add(a, a[1]), running(a, 0.0)))
    assert_equal(function(floats(4)), function.py_func(floats(4)))


def test_xarray_and_dask():
    a = floats(6, 8)
    chunks = dask.array.from_array(a, (2, 8))
    assert_equal(add(chunks, 1.0).compute(), a + 1)
    assert_equal(add(xarray.DataArray(a), 1.0).values, a + 1)
    options = dict(input_core_dims=[["t"], []], output_core_dims=[["t"], []], dask="parallelized")
    sums, _ = xarray.apply_ufunc(running, xarray.DataArray(chunks, dims=("x", "t")), 0.0, **options)
    assert_equal(sums.values, a.cumsum(1))


def test_functions_reach_other_processes(tmp_path):
    assert pickle.loads(pickle.dumps(add)) is add
    (script := tmp_path / "script.py").write_text(
        "import cloudpickle, os, sys, swath\n"
        "@swath.jit\n"
        "def twice(x): return 2 * x\n"
        "@swath.vectorize\n"
        "def odd(x): return twice(x) + 1\n"
        "sys.stdout.buffer.write(cloudpickle.dumps(odd))\n"
        "os.remove(__file__)\n"
    )
    sent = subprocess.run([sys.executable, script], capture_output=True, check=True).stdout
    assert_equal(pickle.loads(sent)(np.arange(3)), np.array([1, 3, 5]))
