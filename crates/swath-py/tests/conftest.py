from collections.abc import Iterator
from pathlib import Path

import pytest

import swath


@pytest.fixture
def m() -> swath.Module:
    return swath.load(Path(__file__).with_name("kernels.swath"))


@pytest.fixture(autouse=True)
def three_threads() -> Iterator[None]:
    """Parallel loops are split even on a machine with one core."""
    previous = swath.set_num_threads(3)
    yield
    swath.set_num_threads(previous)
