"""Kernels in other processes: pickled, forked, and on a Dask cluster."""

import multiprocessing
import os
import pickle
import platform
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from numpy.typing import NDArray

import swath
from swath import Kernel, Module

needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="Python forks safely only on Linux")


def apply(xs: NDArray[Any], kernel: Kernel) -> NDArray[Any]:
    out = np.empty_like(xs)
    kernel(out, xs)
    return out


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickles_hold_constants_and_targets(m: Module, protocol: int) -> None:
    kernels = m, m.horner.bind(coefficients=np.array([3.0, 1.0]).data), m.fold.bind(op=m.gcd).for_target("interp")
    module, line, gcd = pickle.loads(pickle.dumps(kernels, protocol))
    assert module.fold([1, 5], "max") == 5
    assert apply(np.arange(3.0), line).tolist() == [1, 4, 7]
    assert gcd(np.array([6, 9], np.uint32)) == 3 and "interpreted" in gcd.explain()


def test_a_pickle_needs_no_files(tmp_path: Path) -> None:
    (tmp_path / "inner.swath").write_text("const ANSWER: i32 = 42;")
    (tmp_path / "main.swath").write_text("mod inner;\nfn answer() -> i32 { inner::ANSWER }")
    data = pickle.dumps(swath.load(tmp_path / "main.swath").answer)
    for file in tmp_path.iterdir():
        file.unlink()
    assert pickle.loads(data)() == 42


@needs_fork
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_kernels_and_threads_survive_fork(m: Module) -> None:
    xs, line = np.arange(2e6), m.horner.bind(coefficients=[2, 1])

    def work(dtype: str) -> None:
        assert_array_equal(apply(xs.astype(dtype), line), 2 * xs + 1)
        assert_array_equal(swath.evaluate("2*x + 1", {"x": xs.astype(dtype)}), 2 * xs + 1)

    def in_child() -> None:
        work("float64")
        work("int64")
        assert len(os.listdir("/proc/self/task")) > 1

    work("float64")
    child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0
    work("int32")


@needs_fork
def test_a_fork_during_another_threads_first_call() -> None:
    subprocess.run([sys.executable, Path(__file__).with_name("fork_at_first_use.py")], check=True)


@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="it emulates an old x86 CPU")
def test_importing_warns_where_there_is_no_machine_code() -> None:
    if "CI" not in os.environ and not shutil.which("qemu-x86_64"):
        pytest.skip("qemu-x86_64 is not installed")
    # As an error, the warning ends the import before NumPy can refuse that CPU.
    command = ["qemu-x86_64", "-cpu", "core2duo", sys.executable, "-W", "error::RuntimeWarning", "-c", "import swath"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "RuntimeWarning: kernels are interpreted" in done.stderr and "lacks SSE4.2" in done.stderr


def test_a_kernel_maps_over_a_dask_array(m: Module) -> None:
    if "CI" not in os.environ:
        pytest.importorskip("distributed")
    import dask.array
    from distributed import Client, LocalCluster

    # It is nested so that it is pickled by value: the workers cannot import this file.
    def block(xs: NDArray[Any], kernel: Kernel) -> NDArray[Any]:
        out = np.empty_like(xs)
        kernel(out, xs)
        return out

    xs, line = np.arange(80_000.0), m.horner.bind(coefficients=[2, 1])
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster, Client(cluster) as client:
        mapped = dask.array.from_array(xs, chunks=10_000).map_blocks(block, line, dtype=xs.dtype)
        assert_array_equal(mapped.compute(), 2 * xs + 1)
        assert len(set(client.run(os.getpid).values()) - {os.getpid()}) == 2
        assert list(client.run(m.fold, xs, "max").values()) == [xs.max()] * 2
        with pytest.raises(swath.Trap) as caught:
            client.submit(m.pick, np.arange(2), 2).result()
        assert caught.value.kind == "out of range"
