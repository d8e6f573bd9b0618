"""Lends the generators of random numbers to compiled code."""

from typing import Any

import numpy as np


def is_generator(value: Any) -> bool:
    return type(value).__module__.startswith("numpy.random") or is_pythons_generator(value)


def is_pythons_generator(value: Any) -> bool:
    return (type(value).__module__, type(value).__name__) == ("random", "Random")


def bit_generator(source: Any) -> Any:
    """Python's generator is the same twister as NumPy's, but has no C interface. So its state is copied."""
    if not is_pythons_generator(source):
        return source._bit_generator
    *key, position = source.getstate()[1]
    twister = np.random.MT19937(0)
    twister.state = {"bit_generator": "MT19937", "state": {"key": np.array(key, np.uint32), "pos": position}}
    return twister


def give_back(source: Any, twister: Any) -> None:
    if is_pythons_generator(source):
        (version, _, spare), state = source.getstate(), twister.state["state"]
        source.setstate((version, (*state["key"].tolist(), state["pos"]), spare))


def swap_spare(source: Any, spare: float | None) -> float | None:
    """Exchanges the normal number that a `RandomState` keeps for its next draw."""
    state = source.get_state(legacy=False)
    if state["has_gauss"] or spare is not None:
        source.set_state({**state, "has_gauss": spare is not None, "gauss": spare or 0.0})
    return state["gauss"] if state["has_gauss"] else None
