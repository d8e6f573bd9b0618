"""The state of the calling thread and process changes no answer, and is left as it was."""

import ctypes
import math
import os
import platform
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pytest

import swath

if sys.platform != "linux":
    pytest.skip("it reads and changes that state as Linux keeps it", allow_module_level=True)

libm = ctypes.CDLL("libm.so.6")

# The word of `fenv_t` that holds the mode, its record of exceptions, and the bits that tell each mode from the default.
if platform.machine() == "x86_64":
    WORD, RECORD, MODES = 7, 0x3F, {"flush": 0x8040, "up": 0x4000, "down": 0x2000, "unmasked": 0x0680}
else:
    WORD, RECORD, MODES = 0, 0xF80000FF, {"flush": 1 << 24, "up": 1 << 22, "down": 2 << 22}


def environment() -> ctypes.Array[ctypes.c_uint32]:
    words = (ctypes.c_uint32 * 8)()
    libm.fegetenv(words)
    return words


@contextmanager
def in_mode(name: str) -> Iterator[None]:
    before, changed = environment(), environment()
    changed[WORD] ^= MODES[name]
    libm.fesetenv(changed)
    try:
        yield
        after = environment()
    finally:
        libm.fesetenv(before)
    assert after[WORD] & ~RECORD == changed[WORD] & ~RECORD


def run_alone(program: str) -> str:
    """What the program prints in a process that has not used Swath yet."""
    variables = {name: value for name, value in os.environ.items() if name != "SWATH_THREADS"}
    command = [sys.executable, "-c", textwrap.dedent(program)]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


SOURCE = """
fn divide(out: &mut [f32], xs: &[f32]) {
    #[parallel] for i in 0..out.len() { out[i] = if xs[i] != 0.0 { 1e-38 / xs[i] } else { 0.0 }; }
}
fn same(x: f32) -> f32 { x }
fn sine(x: f64) -> f64 { sin(x) }
fn tiny() -> f32 { let x: f32 = 1e-37; x / 1000.0 }
"""


@pytest.mark.parametrize("target", ["native", "interp"])
@pytest.mark.parametrize("mode", MODES)
def test_kernels_give_numpys_answers_in_any_mode(mode: str, target: str) -> None:
    xs = np.arange(2_000_000 if target == "native" else 100, dtype=np.float32) % 7
    out, numbers, angles = np.empty_like(xs), [0.1, 0.7, 1e-40], [1e-12, math.pi]
    with in_mode(mode):
        m = swath.compile(SOURCE, target=target)
        m.divide(out, xs)
        passed, bound = [m.same(x) for x in numbers], [m.same.bind(x=x)() for x in numbers]
        sines, tiny = [m.sine(x) for x in angles], m.tiny()
    assert np.array_equal(out, np.divide(np.float32(1e-38), xs, out=np.zeros_like(xs), where=xs != 0))
    assert passed == bound == [float(np.float32(x)) for x in numbers]
    assert sines == pytest.approx([math.sin(x) for x in angles], rel=1e-15, abs=0)
    assert tiny == float(np.float32(1e-37) / np.float32(1000))


@pytest.mark.parametrize("mode", MODES)
def test_evaluate_gives_numpys_answer_in_any_mode(mode: str) -> None:
    x = np.linspace(1e-38, 1e-36, 100, dtype=np.float32)
    y = np.linspace(1, 2, 100)
    with in_mode(mode):
        narrow = swath.evaluate("x * 0.1 + 1e-40", {"x": x})
        wide = swath.evaluate("y * (k / 3) + y * (k / 10)", {"y": y, "k": 1})
    assert np.array_equal(narrow, x * 0.1 + 1e-40)
    assert np.array_equal(wide, y * (1 / 3) + y * (1 / 10))


def test_many_threads_compile_in_little_address_space() -> None:
    program = """
        import ctypes, resource, threading, numpy as np, swath
        M_ARENA_MAX = -8  # The C library would reserve 64 MiB for each thread's heap.
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
        threading.stack_size(256 << 10)
        present = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (present + (160 << 20), resource.RLIM_INFINITY))
        all_alive, sums = threading.Barrier(16, timeout=120), []
        def work(k):
            sums.append(swath.compile(f"fn f(x: i32) -> i32 {{ x + {k} }}").f(1))
            all_alive.wait()
        threads = [threading.Thread(target=work, args=(k,)) for k in range(16)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        print(sum(sums), swath.evaluate("a + b", {"a": np.ones(2), "b": np.ones(2)}))
    """
    assert run_alone(program) == "136 [2. 2.]"


def test_an_extern_runs_on_the_threads_own_stack() -> None:
    def stack_pointer() -> int:
        """Linux shows it for a thread that is in a system call, as one is while it reads this."""
        with open("/proc/thread-self/syscall") as file:
            return int(file.read().split()[-2], 16)

    source = "extern fn g() -> u64; fn f(n: u32) -> u64 { if n == 0 { g() } else { max(f(n - 1), 1) } }"
    for target in "native", "interp":
        inside = swath.compile(source, target=target, externs={"g": stack_pointer}).f(3)
        assert 0 < stack_pointer() - inside < 256 << 10


def test_a_pinned_thread_does_not_decide_the_number_of_threads() -> None:
    program = """
        import os, threading, swath
        def first():
            if PINS:
                os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
            swath.get_num_threads()
        thread = threading.Thread(target=first)
        thread.start()
        thread.join()
        print(swath.get_num_threads())
    """
    assert run_alone(program.replace("PINS", "True")) == run_alone(program.replace("PINS", "False"))


def test_opencl_is_an_error_in_a_child_of_fork() -> None:
    program = """
        import os, signal, numpy as np, swath
        source = "fn f(xs: &mut [i32]) { #[parallel] for i in 0..xs.len() { xs[i] += 1; } }"
        kernel, xs = swath.compile(source, target="opencl").f, np.zeros(2, np.int32)
        try:
            kernel(xs)
        except swath.Error as error:
            raise SystemExit(print("skip:", error))
        if os.fork() == 0:
            signal.alarm(60)
            try:
                kernel(xs)
            except swath.Error as error:
                print("forked" in str(error), flush=True)
            del kernel
            os._exit(0)
        status = os.wait()[1]
        kernel(xs)
        print(status, xs)
    """
    printed = run_alone(program)
    if printed.startswith("skip:") and "CI" not in os.environ:
        pytest.skip(printed)
    assert printed == "True\n0 [2 2]"
