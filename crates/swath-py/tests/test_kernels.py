"""Calling kernels: arguments, results, constants and errors."""

import array
import ctypes
import mmap
import pickle
import threading
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import swath
from swath import Module

NUMBERS = "int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64".split()


@pytest.mark.parametrize("dtype", NUMBERS)
def test_generics_follow_the_dtype(m: Module, dtype: str) -> None:
    xs = np.random.default_rng(1).integers(-100, 100, 77).astype(dtype)
    assert (m.fold(xs, "max"), m.fold(op="min", xs=xs)) == (xs.max(), xs.min())
    limits = np.finfo(dtype) if "float" in dtype else np.iinfo(dtype)
    for x in np.array([limits.min, limits.max], dtype):
        assert m.same(x) == x and type(m.same(x)) is type(x.item())


def test_python_numbers_adapt_to_the_arrays(m: Module) -> None:
    xs = np.ones(3, np.float32)
    m.scale(2, xs)
    m.scale(np.float64(1.5), xs)
    assert xs.tolist() == [3, 3, 3]
    assert [m.same(True), m.same(-3), m.same(0.1), m.same(0.1, T="f32")] == [True, -3, 0.1, float(np.float32(0.1))]
    assert (m.fold([1, 2], "add"), m.fold([1, 2.5], "add"), m.fold(range(5), "add", T=np.uint8)) == (3, 3.5, 10)


def test_a_function_value_is_a_name_or_a_kernel(m: Module) -> None:
    xs = np.array([84, 36, 120], np.uint32)
    assert m.fold(xs, "gcd") == m.fold(xs, m.gcd) == 12
    assert m.fold(np.ones(9), "add:reassoc") == 9


def test_constants_are_copied_and_compiled_in(m: Module) -> None:
    coefficients = [2, 0, -1]
    bound = m.horner.bind(coefficients=coefficients)
    coefficients[0] = 100
    assert bound.parameters == ["out", "xs"]
    for dtype in ["float32", "int64"]:
        xs = np.arange(40, dtype=dtype)
        out = np.empty_like(xs)
        bound(out, xs)
        assert_array_equal(out, 2 * xs * xs - 1)
    assert m.pick.bind(xs=np.array([5, 6])).bind(at=0).bind(at=1)() == (6, False)
    assert m.fold.bind(xs=b"\x01\x07", op="max")() == 7


def test_structs_tuples_and_arrays(m: Module) -> None:
    moved = ({"x": 2.0, "y": 4.0}, -1)
    assert m.shift({"x": 1, "y": 2}, (1, 2)) == m.shift(SimpleNamespace(x=1, y=2), [1, 2]) == moved
    assert m.shift.bind(by=(1, 2))({"x": 1, "y": 2}) == moved
    assert_array_equal(m.powers(3, N=4), np.array([1, 3, 9, 27], np.uint32), strict=True)


def test_contiguous_memory_is_not_copied(m: Module) -> None:
    size = 1 << 20
    outputs: list[Any] = [np.ones(size, "u1"), np.ones((4, size // 4), "u1"), bytearray(size), mmap.mmap(-1, size)]
    outputs += [array.array("B", bytes(size)), memoryview(bytearray(size)), (ctypes.c_uint8 * size)()]
    source = b"\x05" * size
    for out in outputs:
        tracemalloc.start()
        m.copy(out, source)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < size // 8 and bytes(out) == source
    assert m.fold(array.array("d", [1, 2]), "add") == 3
    assert m.fold(b"", "add") == m.fold(np.zeros(0), "add") == 0


def test_other_layouts_are_read_and_written_in_c_order(m: Module) -> None:
    def layouts() -> list[Any]:
        unaligned = np.zeros(49, np.uint8)[1:].view(np.int32)
        strided = np.zeros(24, np.int32)[::-2]
        return [
            unaligned,
            strided,
            np.zeros((3, 4), np.int32, "F"),
            np.zeros(12, ">i4"),
            strided.copy().repeat(2)[::2].data,
        ]

    for source in layouts():
        np.asarray(source).flat = range(12)
        for out in layouts():
            m.copy(out, source)
            assert np.asarray(out).ravel().tolist() == list(range(12))


def test_interleaved_columns_do_not_overlap(m: Module) -> None:
    table = np.arange(8.0).reshape(4, 2)
    m.copy(table[:, 0], table[:, 1])
    assert table[:, 0].tolist() == [1, 3, 5, 7]


def test_any_byte_is_a_bool(m: Module) -> None:
    flags = np.array([0, 2, 255], np.uint8).view(bool)
    assert m.count(flags) == 2
    m.copy(flags, [True, False, False])
    assert flags.tolist() == [True, False, False]


XS = np.arange(4)
REFUSALS: list[tuple[Callable[[Module], object], type[Exception], str]] = [
    (lambda m: m.pick(XS.astype("f4"), 0), TypeError, r"`xs: &\[i64\]` takes the dtype int64, not float32"),
    (lambda m: m.copy(np.zeros(4), XS), TypeError, "`xs: .*float64, not int64"),
    (lambda m: m.fold(np.zeros(4, complex), "add"), TypeError, "not complex128"),
    (lambda m: m.fold(np.zeros(4, "U2"), "add"), TypeError, "`xs` has the dtype <U2"),
    (lambda m: m.fold("text", "add"), TypeError, "`xs` cannot take a `str`"),
    (lambda m: m.pick(None, 0), TypeError, "`xs` cannot take a `NoneType`"),
    (lambda m: m.copy(np.broadcast_to(0, 4), XS), ValueError, "`out.*read-only"),
    (lambda m: m.copy(b"ab", b"cd"), ValueError, "`out.*read-only"),
    (lambda m: m.copy([0, 0, 0, 0], XS), TypeError, "`out.*needs an array or a buffer"),
    (lambda m: m.copy(XS[1:], XS[:-1]), ValueError, "`out` is written to, so it must not overlap `xs`"),
    (lambda m: m.copy(XS[::-1], XS), ValueError, "`out` .* overlap `xs`"),
    (lambda m: m.copy(XS.data, XS), ValueError, "`out` .* overlap `xs`"),
    (lambda m: m.pick(XS, -1), OverflowError, "`at: usize` was given -1"),
    (lambda m: m.pick(XS, 1 << 64), OverflowError, "`at: usize`"),
    (lambda m: m.pick(XS, 1.0), TypeError, "`at: usize` was given a `float`"),
    (lambda m: m.pick([1.5], 0), TypeError, "`xs.* was given a `float`"),
    (lambda m: m.same(1e300, T="f32"), OverflowError, "`x: f32`"),
    (lambda m: m.same(np.complex128(1j), T="f64"), TypeError, "`x: f64` was given a `complex128`"),
    (lambda m: m.pick(XS), TypeError, "is missing the argument `at`"),
    (lambda m: m.pick(XS, 0, 0), TypeError, r"`pick\(xs, at\)` takes 2 arguments"),
    (lambda m: m.pick(XS, 0, xs=XS), TypeError, "`xs`, which was given by position"),
    (lambda m: m.pick(XS, ta=0), TypeError, "has no parameter `ta`"),
    (lambda m: m.pick.bind(at=0)(XS, at=0), TypeError, "`at`, which is bound"),
    (lambda m: m.pick.bind(at=-1), OverflowError, "`at: usize`"),
    (lambda m: m.scale.bind(T="i64", xs=XS), TypeError, "cannot bind `xs"),
    (lambda m: m.fold(XS, max), TypeError, "`op` takes a name"),
    (lambda m: m.fold(XS, "mxa"), swath.Error, "mxa"),
    (lambda m: m.powers(3), TypeError, "needs `N`"),
    (lambda m: m.same(1, T="complex64"), TypeError, "`T` takes a type"),
    (lambda m: m.shift({"x": 1}, (1, 2)), TypeError, "`p.y: f32` is missing"),
    (lambda m: m.fold.asm(), TypeError, "needs `op`"),
    (lambda m: m.fold.for_target("avx3"), swath.UsageError, "avx3"),
    (lambda m: m.flod, AttributeError, "flod"),
]


@pytest.mark.parametrize(("call", "kind", "message"), REFUSALS)
def test_refusals(m: Module, call: Callable[[Module], object], kind: type[Exception], message: str) -> None:
    with pytest.raises(kind, match=message):
        call(m)


def test_compile_errors_show_the_line() -> None:
    with pytest.raises(swath.CompileError, match=r"x \+ missing") as caught:
        swath.compile("fn f(x: i32) -> i32 {\n    x + missing\n}", name="f.swath")
    assert caught.value.location == ("f.swath", 2, 9)


def test_warnings_are_pythons() -> None:
    with pytest.warns(swath.CompileWarning):
        swath.compile('fn f() {}\n#[substitute(f, when = "avx2")]\nfn g() {}')


def test_a_trap_is_an_exception(m: Module) -> None:
    with pytest.raises(swath.Trap, match=r"kernels.swath:\d+:\d+: out of range") as caught:
        m.pick(XS, 4)
    assert caught.value.kind == "out of range"
    assert m.pick(XS, 0) == (0, True)


def test_listings(m: Module) -> None:
    assert "vpmaxsd" in m.fold.for_target("avx2").asm(np.zeros(1, np.int32), "max")
    assert "vectorized" in m.scale.bind(T="f32").for_target("avx2").explain()
    m.fold(np.zeros(1, np.uint16), "min")
    assert "&[u16]" in m.fold.explain()
    assert m.fold.ir() != m.fold.ir(after="input")
    assert m.fold.for_target("interp")(XS, "add") == 6


def test_modules_in_files(tmp_path: Path) -> None:
    (tmp_path / "shapes.swath").write_text("fn area(side: i32) -> i32 { side * side }")
    (tmp_path / "main.swath").write_text("mod shapes;\nfn cube(side: i32) -> i32 { side * shapes::area(side) }")
    m: Any = swath.load(tmp_path / "main.swath")
    assert (m.cube(3), m.shapes.area(3), m["shapes::area"](4), sorted(m)) == (27, 9, 16, ["cube", "shapes::area"])
    with pytest.raises(swath.CompileError, match="swath.load"):
        swath.compile("mod shapes;", name=str(tmp_path / "main.swath"))


def test_bitcode(m: Module, tmp_path: Path) -> None:
    (tmp_path / "kernels.swbc").write_bytes(bytes(m))
    for loaded in [swath.compile(bytes(m)), pickle.loads(pickle.dumps(swath.load(tmp_path / "kernels.swbc")))]:
        assert loaded.pick(at=1, xs=[4, 5]) == (5, False)
        assert loaded.gcd(12, 18) == 6
    with pytest.raises(swath.Error):
        swath.compile(bytes(m)[:-9])


def test_parameters_without_names() -> None:
    m = swath.compile("fn f(_: f32, _: bool, (a, _): (i8, i8), (_, b): (i8, i8)) -> i8 { a + b }")
    assert m.f(0.5, True, (1, 2), (10, 20)) == 21


def test_other_threads_run_during_a_call(m: Module) -> None:
    started, signal = np.zeros(1, np.uint64), np.zeros(2, np.uint8)

    def answer() -> None:
        while not started[0]:
            pass
        signal[:] = 1

    threading.Thread(target=answer, daemon=True).start()
    assert m.wait(started, signal, 20_000_000_000)
