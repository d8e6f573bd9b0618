"""Compares a compiled function with the undecorated one: results, dtypes, writes to arguments, and exceptions."""

import copy
import warnings

import numpy as np
import pytest

import swath


def floats(*shape, dtype=np.float64, seed=1):
    return np.random.default_rng([seed, *shape]).uniform(0.5, 2.0, shape).astype(dtype)


def signed(*shape, dtype=np.float64, seed=2):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(dtype)


def ints(*shape, below=10, dtype=np.int64, seed=3):
    return np.random.default_rng([seed, *shape]).integers(0, below, shape).astype(dtype)


def outcome(function, arguments):
    np.random.seed(7)
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return function(*arguments)
    except swath.Error:
        raise
    except Exception as exception:
        return exception


def assert_equal(got, wanted):
    if isinstance(got, Exception) and not isinstance(wanted, type(got)):
        raise got
    if isinstance(wanted, Exception):
        assert isinstance(got, Exception), f"{got!r} in the place of {wanted!r}"
    elif isinstance(wanted, tuple | list):
        assert (type(got), len(got)) == (type(wanted), len(wanted))
        for own, other in zip(got, wanted, strict=True):
            assert_equal(own, other)
    elif isinstance(wanted, np.ndarray | np.generic | float | complex):
        assert type(got) is type(wanted), f"{got!r} in the place of {wanted!r}"
        got, wanted = np.asarray(got), np.asarray(wanted)
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        if wanted.dtype.kind in "fc":
            tolerance = 300 * np.finfo(wanted.dtype).eps
            scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance * scale)
        else:
            np.testing.assert_array_equal(got, wanted)
    elif isinstance(wanted, np.random.Generator | np.random.RandomState):
        assert_equal(got.standard_normal(), wanted.standard_normal())
    else:
        assert (type(got), got) == (type(wanted), wanted)


def assert_same(function, *arguments, compiled=None):
    own, other = copy.deepcopy(arguments), copy.deepcopy(arguments)
    wanted, next_draw = outcome(function, other), np.random.randn()
    assert_equal(outcome(compiled or swath.jit(function), own), wanted)
    if not isinstance(wanted, Exception):
        assert_equal((own, np.random.randn()), (other, next_draw))


def cases(*calls, **options):
    """Makes a test of a function. Each of `calls` is a tuple of arguments, or one argument."""

    def make_test(function):
        compiled = swath.jit(function, **options)

        @pytest.mark.parametrize("arguments", calls, ids=map(str, range(len(calls))))
        def test(arguments):
            assert_same(function, *(arguments if type(arguments) is tuple else (arguments,)), compiled=compiled)

        return test

    return make_test
