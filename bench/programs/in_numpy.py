"""Thirty programs in NumPy's style: slices, array expressions, reductions and products."""

from typing import Any

import numpy as np

from .program import Array, program

Random = np.random.Generator


def positive_definite(r: Random, n: int) -> Array:
    a = r.normal(size=(n, n))
    return a @ a.T / n + np.eye(n)


def grid(n: int) -> Array:
    return np.linspace(-1.0, 1.0, n)


# Stencils


@program(lambda r, n: (r.random((n, n)), 0.2, 30), tiny=9, size=300)
def heat_plate(u: Array, alpha: float, steps: int) -> Any:
    for _ in range(steps):
        u[1:-1, 1:-1] += alpha * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1])
    return u


@program(lambda r, n: (r.random((n, n, n)), r.uniform(0.1, 0.3, (n, n, n)), 10), tiny=6, size=48)
def acoustic_wave(now: Array, speed: Array, steps: int) -> Any:
    before = now.copy()
    for _ in range(steps):
        middle = now[1:-1, 1:-1, 1:-1]
        laplacian = (
            now[2:, 1:-1, 1:-1]
            + now[:-2, 1:-1, 1:-1]
            + now[1:-1, 2:, 1:-1]
            + now[1:-1, :-2, 1:-1]
            + now[1:-1, 1:-1, 2:]
            + now[1:-1, 1:-1, :-2]
            - 6.0 * middle
        )
        before[1:-1, 1:-1, 1:-1] = 2.0 * middle - before[1:-1, 1:-1, 1:-1] + speed[1:-1, 1:-1, 1:-1] ** 2 * laplacian
        now, before = before, now
    return now


def five_point(z: Array) -> Any:
    return z[:-2, 1:-1] + z[2:, 1:-1] + z[1:-1, :-2] + z[1:-1, 2:] - 4 * z[1:-1, 1:-1]


@program(lambda r, n: (r.uniform(0.5, 1, (n, n)), r.uniform(0, 0.25, (n, n)), 0.035, 0.06, 40), tiny=8, size=160)
def gray_scott(whole_u: Array, whole_v: Array, feed: float, kill: float, steps: int) -> None:
    u, v = whole_u[1:-1, 1:-1], whole_v[1:-1, 1:-1]
    for _ in range(steps):
        spread_u, spread_v = five_point(whole_u), five_point(whole_v)
        reaction = u * v * v
        u += 0.16 * spread_u - reaction + feed * (1 - u)
        v += 0.08 * spread_v + reaction - (feed + kill) * v


@program(lambda r, n: (1 + 0.1 * r.random((n, n)), 0.01, 0.1, 25), tiny=7, size=200)
def shallow_water(h: Array, dt: float, dx: float, steps: int) -> Any:
    rows, columns = h.shape
    u = np.zeros((rows, columns + 1))
    v = np.zeros((rows + 1, columns))
    for _ in range(steps):
        u[:, 1:-1] -= 9.81 * dt / dx * (h[:, 1:] - h[:, :-1])
        v[1:-1, :] -= 9.81 * dt / dx * (h[1:, :] - h[:-1, :])
        h -= dt / dx * (u[:, 1:] - u[:, :-1] + v[1:, :] - v[:-1, :])
    return u, v


@program(lambda r, n: (np.sin(np.pi * grid(n)), 0.4, 300), tiny=21, size=5000)
def burgers(start: Array, courant: float, steps: int) -> Any:
    u = start.copy()
    for _ in range(steps):
        left, right = u[:-1], u[1:]
        fastest = np.maximum(np.abs(left), np.abs(right))
        flux = 0.25 * (left**2 + right**2) - 0.5 * fastest * (right - left)
        u[1:-1] -= courant * (flux[1:] - flux[:-1])
        u[0] = u[-2]
        u[-1] = u[1]
    return u


@program(lambda r, n: (r.integers(0, 2, (n, n), dtype=np.uint8), 20), tiny=11, size=300)
def life(z: Array, generations: int) -> Any:
    for _ in range(generations):
        around = (
            z[:-2, :-2] + z[:-2, 1:-1] + z[:-2, 2:] + z[1:-1, :-2] + z[1:-1, 2:] + z[2:, :-2] + z[2:, 1:-1] + z[2:, 2:]
        )
        z[1:-1, 1:-1] = (around == 3) | ((z[1:-1, 1:-1] == 1) & (around == 2))
    return np.count_nonzero(z)


@program(lambda r, n: (r.integers(0, 256, (n, n + 5, 3), dtype=np.uint8), 120.0), tiny=8, size=700)
def sobel_edges(image: Array, threshold: float) -> Any:
    gray = 0.299 * image[:, :, 0] + 0.587 * image[:, :, 1] + 0.114 * image[:, :, 2]
    across = gray[:, 2:] - gray[:, :-2]
    down = gray[2:, :] - gray[:-2, :]
    gx = across[:-2] + 2 * across[1:-1] + across[2:]
    gy = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    magnitude = np.sqrt(gx**2 + gy**2)
    return np.where(magnitude > threshold, magnitude, 0.0)


@program(lambda r, n: (r.random((n, n), dtype=np.float32), r.random((5, 5), dtype=np.float32)), tiny=9, size=500)
def convolve_by_shifts(image: Array, kernel: Array) -> Any:
    height = image.shape[0] - kernel.shape[0] + 1
    width = image.shape[1] - kernel.shape[1] + 1
    out = np.zeros((height, width), dtype=image.dtype)
    for i in range(kernel.shape[0]):
        for j in range(kernel.shape[1]):
            out += kernel[i, j] * image[i : i + height, j : j + width]
    return out


# Solvers


@program(lambda r, n: (r.normal(size=(n, n)), 1e-9, 60), tiny=8, size=160)
def poisson_jacobi(source: Array, tolerance: float, most: int) -> Any:
    p = np.zeros_like(source)
    h = 1.0 / (source.shape[0] - 1)
    change, count = 1.0, 0
    while change > tolerance and count < most:
        old = p.copy()
        p[1:-1, 1:-1] = (
            old[1:-1, 2:] + old[1:-1, :-2] + old[2:, 1:-1] + old[:-2, 1:-1] - h**2 * source[1:-1, 1:-1]
        ) / 4
        p[:, -1] = p[:, -2]
        change = np.sqrt(np.sum((p - old) ** 2))
        count += 1
    return p, count


@program(lambda r, n: (positive_definite(r, n), r.random(n), 60), tiny=7, size=600)
def conjugate_gradient(a: Array, b: Array, most: int) -> Any:
    x = np.zeros_like(b)
    residual = b - a @ x
    direction = residual.copy()
    norm = residual @ residual
    for _ in range(most):
        pushed = a @ direction
        step = norm / (direction @ pushed)
        x += step * direction
        residual -= step * pushed
        next_norm = residual @ residual
        if next_norm < 1e-24:
            break
        direction = residual + next_norm / norm * direction
        norm = next_norm
    return x


@program(lambda r, n: (positive_definite(r, n), r.random(n)), tiny=6, size=250)
def eliminate(a: Array, b: Array) -> Any:
    n = len(b)
    for k in range(n - 1):
        factors = a[k + 1 :, k] / a[k, k]
        a[k + 1 :, k:] -= np.outer(factors, a[k, k:])
        b[k + 1 :] -= factors * b[k]
    x = np.zeros(n)
    for k in range(n - 1, -1, -1):
        x[k] = (b[k] - np.sum(a[k, k + 1 :] * x[k + 1 :])) / a[k, k]
    return x


@program(lambda r, n: (r.normal(size=(n, 3 * n)),), tiny=5, size=130)
def orthonormal_rows(vectors: Array) -> Any:
    q = vectors.copy()
    for i in range(len(q)):
        q[i] /= np.linalg.norm(q[i])
        for j in range(i + 1, len(q)):
            q[j] -= np.dot(q[i], q[j]) * q[i]
    return q


@program(lambda r, n: (r.uniform(1, 100, (n, n)),), tiny=7, size=170)
def shortest_paths(lengths: Array) -> Any:
    d = lengths.copy()
    for k in range(d.shape[0]):
        d = np.minimum(d, d[:, k : k + 1] + d[k : k + 1, :])
    return d


def lorenz96_slope(x: Array, forcing: float) -> Any:
    return (np.roll(x, -1) - np.roll(x, 2)) * np.roll(x, 1) - x + forcing


@program(lambda r, n: (8 + r.normal(size=n), 0.002, 100), tiny=10, size=1000)
def lorenz96(x: Array, dt: float, steps: int) -> Any:
    for _ in range(steps):
        k1 = lorenz96_slope(x, 8.0)
        k2 = lorenz96_slope(x + 0.5 * dt * k1, 8.0)
        k3 = lorenz96_slope(x + 0.5 * dt * k2, 8.0)
        k4 = lorenz96_slope(x + dt * k3, 8.0)
        x = x + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return x


@program(lambda r, n: (r.uniform(0, 2 * np.pi, n), r.uniform(0, 0.7, n)), tiny=13, size=40_000)
def kepler_orbits(mean_anomaly: Array, eccentricity: Array) -> Any:
    e = mean_anomaly.copy()
    for _ in range(20):
        step = (e - eccentricity * np.sin(e) - mean_anomaly) / (1 - eccentricity * np.cos(e))
        e -= step
        if np.abs(step).max() < 1e-10:
            break
    return np.cos(e) - eccentricity, np.sqrt(1 - eccentricity**2) * np.sin(e)


@program(lambda r, n: (100.0, 105.0, 0.03, 0.25, n), tiny=9, size=1500)
def american_put(spot: float, strike: float, rate: float, volatility: float, steps: int) -> Any:
    dt = 1.0 / steps
    up = np.exp(volatility * np.sqrt(dt))
    p = (np.exp(rate * dt) - 1 / up) / (up - 1 / up)
    discount = np.exp(-rate * dt)
    prices = spot * up ** np.arange(-steps, steps + 1, 2)
    values = np.maximum(strike - prices, 0.0)
    for _ in range(steps):
        prices = prices[:-1] * up
        values = discount * (p * values[1:] + (1 - p) * values[:-1])
        values = np.maximum(values, strike - prices)
    return values[0]


# Statistics


@program(lambda r, n: (r.normal(3, 2, (20 * n, n)),), tiny=4, size=120)
def correlations(data: Array) -> Any:
    n = data.shape[0]
    centered = data - data.sum(axis=0) / n
    scaled = centered / np.sqrt((centered**2).sum(axis=0) / n)
    return scaled.T @ scaled / n


@program(lambda r, n: (r.standard_t(4, n),), tiny=40, size=200_000)
def clipped_moments(x: Array) -> Any:
    kept = x
    for _ in range(4):
        kept = kept[np.abs(kept - kept.mean()) < 3 * kept.std()]
    z = (kept - kept.mean()) / kept.std()
    return kept.size, np.mean(z**3), np.mean(z**4) - 3


@program(lambda r, n: (r.normal(size=n), 3 * grid(200), 0.2), tiny=9, size=5000)
def kernel_density(samples: Array, points: Array, bandwidth: float) -> Any:
    z = (points[:, np.newaxis] - samples[np.newaxis, :]) / bandwidth
    return np.exp(-0.5 * z**2).sum(axis=1) / (len(samples) * bandwidth * np.sqrt(2 * np.pi))


@program(
    lambda r, n: (r.normal(size=n) + 4 * r.integers(0, 3, n), np.array([-1.0, 3.0, 9.0]), 10), tiny=60, size=20_000
)
def gaussian_mixture(x: Array, means: Array, steps: int) -> Any:
    k = len(means)
    variances = np.ones(k)
    weights = np.full(k, 1 / k)
    share = np.empty((k, len(x)))
    for _ in range(steps):
        for j in range(k):
            share[j] = weights[j] * np.exp(-((x - means[j]) ** 2) / (2 * variances[j])) / np.sqrt(variances[j])
        share /= share.sum(axis=0)
        totals = share.sum(axis=1)
        weights = totals / len(x)
        means = share @ x / totals
        variances = (share * (x - means.reshape(k, 1)) ** 2).sum(axis=1) / totals
    return weights, means, variances


@program(lambda r, n: (r.normal(0, 0.01, (n, 30)), r.dirichlet(np.ones(30), 40)), tiny=25, size=5000)
def portfolio_risk(returns: Array, portfolios: Array) -> Any:
    out = np.empty((len(portfolios), 3))
    for i, weights in enumerate(portfolios):
        daily = returns @ weights
        wealth = np.cumprod(1 + daily)
        out[i, 0] = np.sqrt(252) * daily.mean() / daily.std()
        out[i, 1] = np.sqrt(np.mean(np.minimum(daily, 0) ** 2))
        out[i, 2] = wealth.min() / wealth.max()
    return out


@program(lambda r, n: (r.uniform(-1.4, 1.4, n), r.uniform(-3, 3, n), 0.8, 0.1), tiny=19, size=200_000)
def great_circles(latitude: Array, longitude: Array, home_latitude: float, home_longitude: float) -> Any:
    a = (
        np.sin((latitude - home_latitude) / 2) ** 2
        + np.cos(home_latitude) * np.cos(latitude) * np.sin((longitude - home_longitude) / 2) ** 2
    )
    distance = 2 * 6371.0 * np.arcsin(np.sqrt(a))
    return distance, np.argmin(distance)


# Learning


@program(lambda r, n: (r.normal(size=(n, 20)), r.integers(0, 2, n).astype(float), 0.5, 50), tiny=15, size=5000)
def logistic_regression(x: Array, y: Array, rate: float, steps: int) -> Any:
    w = np.zeros(x.shape[1])
    bias = 0.0
    for _ in range(steps):
        error = 1 / (1 + np.exp(-(x @ w + bias))) - y
        w -= rate * (x.T @ error / len(y) + 1e-3 * w)
        bias -= rate * error.mean()
    return w, bias


def network(r: Random, n: int) -> tuple[Any, ...]:
    labels = np.eye(10)[r.integers(0, 10, n)]
    return r.normal(size=(n, 32)), labels, r.normal(0, 0.2, (32, 48)), r.normal(0, 0.2, (48, 10)), 20


@program(network, tiny=6, size=500)
def train_classifier(x: Array, labels: Array, w1: Array, w2: Array, epochs: int) -> Any:
    b1, b2 = np.zeros(w1.shape[1]), np.zeros(w2.shape[1])
    loss = 0.0
    for _ in range(epochs):
        hidden = np.maximum(x @ w1 + b1, 0)
        scores = np.exp(hidden @ w2 + b2)
        chances = scores / scores.sum(axis=1).reshape(-1, 1)
        loss = -np.sum(labels * np.log(chances)) / len(x)
        outer = (chances - labels) / len(x)
        inner = (outer @ w2.T) * (hidden > 0)
        w2 -= 0.1 * (hidden.T @ outer)
        b2 -= 0.1 * outer.sum(axis=0)
        w1 -= 0.1 * (x.T @ inner)
        b1 -= 0.1 * inner.sum(axis=0)
    return loss


def sigmoid(x: Array) -> Any:
    return 1.0 / (1.0 + np.exp(-x))


@program(lambda r, n: (r.normal(size=(n, 16)), r.normal(0, 0.2, (128, 48)), r.normal(size=128)), tiny=4, size=2000)
def lstm(inputs: Array, weights: Array, bias: Array) -> Any:
    n = len(bias) // 4
    h, c = np.zeros(n), np.zeros(n)
    outputs = np.empty((len(inputs), n))
    for t in range(len(inputs)):
        gates = weights @ np.concatenate((inputs[t], h)) + bias
        c = sigmoid(gates[:n]) * c + sigmoid(gates[n : 2 * n]) * np.tanh(gates[2 * n : 3 * n])
        h = sigmoid(gates[3 * n :]) * np.tanh(c)
        outputs[t] = h
    return outputs


@program(lambda r, n: tuple(r.standard_normal((3, 4, n, 32), dtype=np.float32)), tiny=5, size=256)
def attention(queries: Array, keys: Array, values: Array) -> Any:
    out = np.empty_like(values)
    scale = np.float32(1 / np.sqrt(queries.shape[-1]))
    for head in range(queries.shape[0]):
        scores = queries[head] @ keys[head].T * scale
        for row in scores:
            row[:] = np.exp(row - row.max())
            row /= row.sum()
        out[head] = scores @ values[head]
    return out


# Physics


@program(lambda r, n: (r.normal(size=(n, 3)), r.normal(size=(n, 3)), r.random(n) / n, 0.01, 10), tiny=6, size=200)
def gravity(position: Array, velocity: Array, mass: Array, dt: float, steps: int) -> Any:
    for _ in range(steps):
        x, y, z = position[:, 0:1], position[:, 1:2], position[:, 2:3]
        dx, dy, dz = x.T - x, y.T - y, z.T - z
        pull = (dx**2 + dy**2 + dz**2 + 0.01) ** -1.5
        velocity[:, 0] += dt * ((dx * pull) @ mass)
        velocity[:, 1] += dt * ((dy * pull) @ mass)
        velocity[:, 2] += dt * ((dz * pull) @ mass)
        position += dt * velocity
    return 0.5 * np.sum(mass * (velocity**2).sum(axis=1))


@program(lambda r, n: (r.uniform(0, 10, (n, 3)), 10.0), tiny=7, size=500)
def lennard_jones(position: Array, box: float) -> Any:
    force = np.zeros_like(position)
    energy = 0.0
    for i in range(len(position) - 1):
        apart = position[i + 1 :] - position[i]
        apart -= box * np.rint(apart / box)
        squared = np.sum(apart * apart, axis=1) + 0.5
        sixth = 1 / squared**3
        energy += np.sum(4 * sixth * (sixth - 1))
        push = apart * (24 * sixth * (2 * sixth - 1) / squared)[:, None]
        force[i + 1 :] += push
        force[i] -= push.sum(axis=0)
    return force, energy


@program(lambda r, n: (np.exp(-40 * grid(n) ** 2 + 25j * grid(n)), grid(n) ** 2, 0.1, 200), tiny=17, size=3000)
def schroedinger(psi: Array, potential: Array, dt: float, steps: int) -> Any:
    before = psi.copy()
    for _ in range(steps):
        energy = -0.5 * (psi[2:] - 2 * psi[1:-1] + psi[:-2]) + potential[1:-1] * psi[1:-1]
        before[1:-1] -= 2j * dt * energy
        psi, before = before, psi
    density = np.abs(psi) ** 2
    return density / density.sum()


@program(lambda r, n: (r.uniform(0, 12, n), 0.1, 200), tiny=11, size=4000)
def spiking_neurons(current: Array, dt: float, steps: int) -> Any:
    v = np.full(len(current), -65.0)
    u = 0.2 * v
    spikes = np.zeros(len(current), dtype=np.int64)
    for _ in range(steps):
        v += dt * (0.04 * v * v + 5 * v + 140 - u + current)
        u += dt * 0.02 * (0.2 * v - u)
        fired = v >= 30
        v[fired] = -65.0
        u[fired] += 8.0
        spikes += fired
    return spikes, v
