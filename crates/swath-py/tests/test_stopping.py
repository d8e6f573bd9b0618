"""Ctrl-C, other signals, and `Canceller`."""

import multiprocessing
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import swath

SOURCE = """
fn serial(n: u64) -> u64 { let mut x = 1; for i in 0..n { x = x * 3 ^ i; } x }
fn parallel(n: u64) -> u64 { let mut sum = 0; #[parallel] for i in 0..64u64 { sum += serial(n - i); } sum }
"""
FOR_EVER = 2**63
kernels = swath.compile(SOURCE)
zeros = np.broadcast_to(0.0, (2**18, 2**19))
ENDLESS: dict[str, Callable[[], object]] = {
    "serial": lambda: kernels.serial(FOR_EVER),
    "parallel": lambda: kernels.parallel(FOR_EVER),
    "interpreted": lambda: kernels.serial.for_target("interp")(FOR_EVER),
    "jit": lambda: swath.jit(lambda a: np.sin(a).sum())(zeros),
    "evaluate": lambda: swath.evaluate("sum(sin(zeros))"),
}
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX")


def interrupt(call: Callable[[], object]) -> None:
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        call()


@pytest.fixture(autouse=True)
def usual_handlers() -> Iterator[None]:
    """A job in the background starts with SIGINT ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize("name", ENDLESS)
def test_ctrl_c_stops_a_call_and_the_process_goes_on(name: str) -> None:
    before = kernels.parallel(100_000)
    interrupt(ENDLESS[name])
    assert kernels.parallel(100_000) == before


def test_a_call_goes_on_after_a_handler_that_returns() -> None:
    count, expected, handled = 300_000_000, kernels.serial(300_000_000), []
    signal.signal(signal.SIGINT, lambda *_: handled.append(kernels.serial(3)))
    timer = threading.Timer(0.01, signal.raise_signal, [signal.SIGINT])
    timer.start()
    assert kernels.serial(count) == expected
    timer.join()
    assert handled == [kernels.serial(3)]


def test_a_handler_may_raise_anything() -> None:
    def time_out(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGINT, time_out)
    with pytest.raises(TimeoutError):
        threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
        kernels.parallel(FOR_EVER)


@pytest.mark.parametrize("name", ENDLESS)
def test_a_canceller_stops_the_call_of_another_thread(name: str) -> None:
    canceller = swath.Canceller()
    with ThreadPoolExecutor() as pool:
        future = pool.submit(canceller.run, ENDLESS[name])
        threading.Timer(0.05, canceller.cancel).start()
        trap = future.exception()
    assert isinstance(trap, swath.Trap) and trap.kind == "cancelled"
    outside = kernels.serial(1_000_000)
    canceller.reset()
    assert canceller.run(kernels.serial, n=1_000_000) == outside


@posix_only
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_ctrl_c_works_in_the_child_of_a_fork() -> None:
    kernels.serial(1)
    child = multiprocessing.get_context("fork").Process(target=interrupt, args=[ENDLESS["serial"]])
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def test_a_trap_has_its_numbers() -> None:
    with pytest.raises(swath.Trap, match="the index is 7, but the length is 3") as caught:
        swath.compile("fn at(xs: &[u8], i: usize) -> u8 { xs[i] }").at(b"abc", 7)
    assert (caught.value.index, caught.value.length) == (7, 3)
