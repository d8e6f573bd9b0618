"""Twenty programs in the style of loops, which read and write one element at a time."""

import math
from typing import Any

import numpy as np

from .program import Array, program

Random = np.random.Generator


def with_gaps(r: Random, *shape: int) -> Array:
    return np.where(r.random(shape) < 0.05, np.nan, r.normal(size=shape))


def walk(r: Random, n: int) -> Array:
    return r.normal(size=n).cumsum()


# Windows and groups


@program(lambda r, n: (with_gaps(r, n), 20, 5), tiny=50, size=500_000)
def rolling_deviation(x: Array, window: int, least: int) -> Any:
    out = np.empty(len(x))
    total = squares = 0.0
    count = 0
    for i in range(len(x)):
        if not np.isnan(x[i]):
            total += x[i]
            squares += x[i] * x[i]
            count += 1
        if i >= window and not np.isnan(x[i - window]):
            total -= x[i - window]
            squares -= x[i - window] * x[i - window]
            count -= 1
        if count >= least:
            out[i] = math.sqrt(max(squares - total * total / count, 0.0) / (count - 1))
        else:
            out[i] = np.nan
    return out


@program(lambda r, n: (walk(r, n), 30), tiny=50, size=100_000)
def rolling_range(prices: Array, window: int) -> Any:
    out = np.full(len(prices), np.nan)
    for i in range(window - 1, len(prices)):
        low = high = prices[i]
        for j in range(i - window + 1, i):
            low = min(low, prices[j])
            high = max(high, prices[j])
        out[i] = (prices[i] - low) / (high - low)
    return out


@program(lambda r, n: (with_gaps(r, n, 50), 0.1), tiny=6, size=15_000)
def exponential_average(table: Array, alpha: float) -> Any:
    rows, columns = table.shape
    out = np.empty_like(table)
    for j in range(columns):
        level = 0.0
        for i in range(rows):
            value = table[i, j]
            if not math.isnan(value):
                level = alpha * value + (1 - alpha) * level
            out[i, j] = level
    return out


@program(lambda r, n: (r.integers(-1, 1000, n), with_gaps(r, n), 1000), tiny=60, size=700_000)
def group_means(labels: Array, values: Array, groups: int) -> Any:
    sums = np.zeros(groups)
    counts = np.zeros(groups, dtype=np.int64)
    for i in range(len(values)):
        label = labels[i]
        if label < 0 or np.isnan(values[i]):
            continue
        sums[label] += values[i]
        counts[label] += 1
    for g in range(groups):
        sums[g] = sums[g] / counts[g] if counts[g] else np.nan
    return sums, counts


@program(lambda r, n: (r.normal(size=n), r.normal(size=n), -3.0, 3.0, 64), tiny=40, size=700_000)
def bin_points(x: Array, y: Array, low: float, high: float, bins: int) -> Any:
    counts = np.zeros((bins, bins), dtype=np.int64)
    scale = bins / (high - low)
    for i in range(x.shape[0]):
        if low <= x[i] < high and low <= y[i] < high:
            counts[int((x[i] - low) * scale), int((y[i] - low) * scale)] += 1
    return counts


# Distances


@program(lambda r, n: (r.normal(size=(n, 8)), 10, 5), tiny=30, size=10_000)
def k_means(points: Array, k: int, rounds: int) -> Any:
    n, dimensions = points.shape
    centers = points[:k].copy()
    labels = np.zeros(n, dtype=np.int64)
    for _ in range(rounds):
        for i in range(n):
            best = np.inf
            for c in range(k):
                distance = 0.0
                for d in range(dimensions):
                    distance += (points[i, d] - centers[c, d]) ** 2
                if distance < best:
                    best = distance
                    labels[i] = c
        sums = np.zeros((k, dimensions))
        counts = np.zeros(k)
        for i in range(n):
            counts[labels[i]] += 1
            for d in range(dimensions):
                sums[labels[i], d] += points[i, d]
        for c in range(k):
            if counts[c] > 0:
                centers[c] = sums[c] / counts[c]
    return centers, labels


def euclidean(a: Array, b: Array) -> Any:
    total = 0.0
    for i in range(len(a)):
        difference = a[i] - b[i]
        total += difference * difference
    return np.sqrt(total)


@program(lambda r, n: (r.random((n, 24)),), tiny=7, size=500)
def pairwise_distances(points: Array) -> Any:
    n = points.shape[0]
    out = np.zeros((n, n))
    for i in range(n):
        for j in range(i + 1, n):
            out[i, j] = out[j, i] = euclidean(points[i], points[j])
    return out


# Dynamic programs


@program(lambda r, n: (walk(r, n), walk(r, n + 3)), tiny=12, size=900)
def time_warping(a: Array, b: Array) -> Any:
    n, m = len(a), len(b)
    cost = np.full((n + 1, m + 1), np.inf)
    cost[0, 0] = 0.0
    for i in range(1, n + 1):
        for j in range(1, m + 1):
            cost[i, j] = abs(a[i - 1] - b[j - 1]) + min(cost[i - 1, j], cost[i, j - 1], cost[i - 1, j - 1])
    return cost[n, m]


@program(lambda r, n: tuple(r.integers(0, 4, (2, n), dtype=np.uint8)), tiny=14, size=1100)
def edit_distance(a: Array, b: Array) -> Any:
    previous = np.arange(len(b) + 1)
    current = np.zeros_like(previous)
    for i in range(1, len(a) + 1):
        current[0] = i
        for j in range(1, len(b) + 1):
            change = 0 if a[i - 1] == b[j - 1] else 1
            current[j] = min(previous[j] + 1, current[j - 1] + 1, previous[j - 1] + change)
        previous, current = current, previous
    return previous[-1]


@program(lambda r, n: (r.integers(1, 60, n), r.integers(1, 500, n), 12 * n), tiny=8, size=500)
def knapsack(weights: Array, values: Array, capacity: int) -> Any:
    best = np.zeros(capacity + 1, dtype=np.int64)
    for item in range(len(weights)):
        for room in range(capacity, weights[item] - 1, -1):
            best[room] = max(best[room], best[room - weights[item]] + values[item])
    return best[capacity]


@program(lambda r, n: (np.log(r.random((24, 24))), np.log(r.random((24, 8))), r.integers(0, 8, n)), tiny=5, size=4000)
def viterbi(transition: Array, emission: Array, seen: Array) -> Any:
    states, steps = transition.shape[0], len(seen)
    score = np.empty((steps, states))
    origin = np.zeros((steps, states), dtype=np.int32)
    score[0] = emission[:, seen[0]]
    for t in range(1, steps):
        for s in range(states):
            best, where = -np.inf, 0
            for p in range(states):
                candidate = score[t - 1, p] + transition[p, s]
                if candidate > best:
                    best, where = candidate, p
            score[t, s] = best + emission[s, seen[t]]
            origin[t, s] = where
    path = np.empty(steps, dtype=np.int32)
    path[-1] = np.argmax(score[-1])
    for t in range(steps - 2, -1, -1):
        path[t] = origin[t + 1, path[t + 1]]
    return path


# Sparse rows and graphs


def sparse_rows(r: Random, n: int) -> tuple[Array, Array]:
    starts = np.concatenate(([0], r.integers(1, 24, n).cumsum())).astype(np.int32)
    return starts, r.integers(0, n, starts[-1], dtype=np.int32)


def sparse_matrix(r: Random, n: int) -> tuple[Array, Array, Array]:
    starts, columns = sparse_rows(r, n)
    return starts, columns, r.random(len(columns)) / 12


@program(lambda r, n: (*sparse_matrix(r, n), 10), tiny=9, size=20_000)
def page_rank(starts: Array, columns: Array, weights: Array, rounds: int) -> Any:
    n = len(starts) - 1
    rank = np.ones(n) / n
    for _ in range(rounds):
        following = np.empty(n)
        for row in range(n):
            total = 0.0
            for k in range(starts[row], starts[row + 1]):
                total += weights[k] * rank[columns[k]]
            following[row] = 0.15 / n + 0.85 * total
        rank = following
    return rank


@program(lambda r, n: (*sparse_rows(r, n), 0), tiny=20, size=80_000)
def breadth_first(starts: Array, neighbors: Array, source: int) -> Any:
    depth = np.full(len(starts) - 1, -1, dtype=np.int32)
    queue = np.empty(len(depth), dtype=np.int32)
    depth[source] = 0
    queue[0] = source
    head, tail = 0, 1
    while head < tail:
        node = queue[head]
        head += 1
        for other in neighbors[starts[node] : starts[node + 1]]:
            if depth[other] < 0:
                depth[other] = depth[node] + 1
                queue[tail] = other
                tail += 1
    return depth


# Monte Carlo


@program(lambda r, n: (100.0, 100.0, 0.03, 0.2, n, 50), tiny=5, size=6000)
def asian_option(spot: float, strike: float, rate: float, volatility: float, paths: int, steps: int) -> Any:
    np.random.seed(42)
    dt = 1.0 / steps
    payoff = 0.0
    for _ in range(paths):
        price, total = spot, 0.0
        for _ in range(steps):
            price *= math.exp((rate - 0.5 * volatility**2) * dt + volatility * math.sqrt(dt) * np.random.randn())
            total += price
        payoff += max(total / steps - strike, 0.0)
    return math.exp(-rate) * payoff / paths


@program(lambda r, n: (2 * r.integers(0, 2, (n, n)) - 1, 0.42, 20), tiny=5, size=100)
def ising(spins: Array, beta: float, sweeps: int) -> Any:
    np.random.seed(42)
    n, m = spins.shape
    for _ in range(sweeps):
        for i in range(n):
            for j in range(m):
                around = spins[(i + 1) % n, j] + spins[i - 1, j] + spins[i, (j + 1) % m] + spins[i, j - 1]
                cost = 2 * spins[i, j] * around
                if cost <= 0 or np.random.random() < np.exp(-beta * cost):
                    spins[i, j] *= -1
    return spins.mean()


# Images and signals


def escape_time(x: float, y: float, most: int) -> int:
    real = imaginary = 0.0
    for count in range(most):
        real, imaginary = real * real - imaginary * imaginary + x, 2 * real * imaginary + y
        if real * real + imaginary * imaginary > 4.0:
            return count
    return most


@program(lambda r, n: (np.zeros((n, n + n // 2), dtype=np.int32), 80), tiny=8, size=220)
def mandelbrot(image: Array, most: int) -> None:
    height, width = image.shape
    for row in range(height):
        for column in range(width):
            image[row, column] = escape_time(-2.0 + 3.0 * column / width, -1.0 + 2.0 * row / height, most)


@program(lambda r, n: (r.random((n, n)), 2, 0.1), tiny=7, size=170)
def bilateral_filter(image: Array, radius: int, sigma: float) -> Any:
    height, width = image.shape
    out = np.empty_like(image)
    for y in range(height):
        for x in range(width):
            total = weights = 0.0
            for dy in range(-radius, radius + 1):
                for dx in range(-radius, radius + 1):
                    value = image[min(max(y + dy, 0), height - 1), min(max(x + dx, 0), width - 1)]
                    weight = math.exp(-(dx * dx + dy * dy) / 8.0 - (value - image[y, x]) ** 2 / (2 * sigma**2))
                    total += weight * value
                    weights += weight
            out[y, x] = total / weights
    return out


@program(lambda r, n: (walk(r, n), r.random(32) / 16, 0.5), tiny=90, size=100_000)
def filtered_peaks(signal: Array, taps: Array, height: float) -> Any:
    smooth = np.zeros(len(signal) - len(taps) + 1)
    for i in range(len(smooth)):
        for k in range(len(taps)):
            smooth[i] += taps[k] * signal[i + k]
    peaks = []
    for i in range(1, len(smooth) - 1):
        if smooth[i - 1] < smooth[i] > smooth[i + 1] and abs(smooth[i]) > height:
            peaks.append(i)
    return np.array(peaks)


@program(lambda r, n: (np.sort(r.random(1000)), r.random(1000), r.random(n)), tiny=20, size=100_000)
def interpolate(xs: Array, ys: Array, wanted: Array) -> Any:
    out = np.empty_like(wanted)
    for i, x in enumerate(wanted):
        low, high = 0, len(xs) - 1
        while high - low > 1:
            middle = (low + high) // 2
            if xs[middle] <= x:
                low = middle
            else:
                high = middle
        t = (x - xs[low]) / (xs[high] - xs[low])
        out[i] = (1 - t) * ys[low] + t * ys[high]
    return out


@program(lambda r, n: (r.random((n, n)), 1.7, 15), tiny=7, size=200)
def over_relaxation(u: Array, omega: float, sweeps: int) -> Any:
    largest = 0.0
    for _ in range(sweeps):
        largest = 0.0
        for i in range(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                change = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]) - u[i, j]
                u[i, j] += omega * change
                largest = max(largest, abs(change))
    return largest
