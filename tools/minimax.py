"""Minimax polynomials whose coefficients are floats of a given precision.

Rounding all coefficients of a finished fit would waste accuracy. Here they are rounded one at a time, lowest power
first, and the others are fitted again to make up for it. The remaining powers are no Chebyshev system, so the fit
uses Lawson's reweighted least squares, which needs none, and not Remez's exchange.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from mpmath import cos, fdot, mp, mpf, pi, sqrt
from numpy.typing import NDArray

mp.prec = 200
POINTS = 300
LAWSON_STEPS = 150
MOST_TERMS = 30

Vector = list[mpf]


@dataclass(frozen=True)
class Fit:
    coefficients: Vector  # Lowest power first.
    error: float


def fit(
    function: Callable[[mpf], mpf],
    weight: Callable[[mpf], mpf],
    interval: tuple[mpf, mpf],
    tolerance: mpf,
    digits: int,
) -> Fit:
    """The shortest polynomial p with |weight * (p - function)| <= tolerance, rounded to `digits` bits."""
    low, high = interval
    xs = [(low + high) / 2 + (high - low) / 2 * cos(pi * (k + mpf(0.5)) / POINTS) for k in range(POINTS)]
    weights = [weight(x) for x in xs]
    target = [w * function(x) for x, w in zip(xs, weights, strict=True)]

    columns: list[Vector] = []
    basis: list[Vector] = []
    while not basis or best_fit(basis, target)[1] > tolerance:
        if len(columns) == MOST_TERMS:
            raise ValueError(f"no fit on {interval} has at most {MOST_TERMS} terms")
        columns.append([w * x ** len(columns) for x, w in zip(xs, weights, strict=True)])
        basis.append(orthonormal(columns[-1], basis))

    # With the highest power first, every prefix of this basis spans the powers that are still free.
    basis = []
    for column in reversed(columns):
        basis.append(orthonormal(column, basis))
    coefficients = []
    for column in columns:
        coordinates, _ = best_fit(basis, target)
        coefficient = rounded(coordinates[-1] / fdot(basis.pop(), column), digits)
        coefficients.append(coefficient)
        target = minus(target, coefficient, column)
    return Fit(coefficients, float(max(map(abs, target))))


def rounded(value: mpf, digits: int) -> mpf:
    with mp.workprec(digits):
        return +mpf(value)


def best_fit(basis: list[Vector], target: Vector) -> tuple[Vector, float]:
    """The coordinates of the minimax fit in an orthonormal basis, and its error."""
    coordinates = [fdot(vector, target) for vector in basis]
    residual = [t - fdot(coordinates, row) for t, row in zip(target, zip(*basis, strict=True), strict=True)]
    # What least squares leaves is so small that doubles suffice for the rest.
    correction, error = lawson(np.array(basis, dtype=float).T, np.array(residual, dtype=float))
    return [c + float(d) for c, d in zip(coordinates, correction, strict=True)], error


def lawson(matrix: NDArray[np.float64], target: NDArray[np.float64]) -> tuple[NDArray[np.float64], float]:
    weights = np.ones(len(target))
    for _ in range(LAWSON_STEPS):
        weighted = matrix.T * weights
        solution = np.linalg.solve(weighted @ matrix, weighted @ target)
        errors = np.abs(target - matrix @ solution)
        weights *= errors
        weights = weights / weights.max() + 1e-12
    return solution.astype(np.float64), float(errors.max())


def orthonormal(column: Vector, basis: list[Vector]) -> Vector:
    for vector in basis:
        column = minus(column, fdot(vector, column), vector)
    length = sqrt(fdot(column, column))
    return [x / length for x in column]


def minus(a: Vector, factor: mpf, b: Vector) -> Vector:
    return [x - factor * y for x, y in zip(a, b, strict=True)]
