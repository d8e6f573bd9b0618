"""Python's own numbers, statements and containers in compiled functions. Plain Python gives the answers."""

import math
import random
from collections import namedtuple

import numpy as np
from jit_oracle import cases, floats, ints, signed

import swath

PAIRS = [(7, 2), (-7, 2), (7, -2), (0, 5), (3, 0), (7.5, 2), (-7.5, 2.0), (1.0, 0.0), (True, 3), (1 << 40, 3)]


@cases(*PAIRS)
def test_arithmetic(a, b):
    return a + b, a - b, a * b, -a, +b, abs(a), a / b, a // b, a % b, divmod(a, b)


@cases(*PAIRS)
def test_comparisons(a, b):
    return a < b, a <= b, a == b, a != b, 0 < a < 8, not a, bool(b), a > 0 and b > 0, a in (7, 3), b not in (2, 5)


@cases((2**53 + 1, 2.0**53), (2**63 - 1, 2.0**63), (-(2**63), -(2.0**63)), (2**40 + 1, 2.0**40 + 1), (2**40, math.nan))
def test_an_int_and_a_float_compare_exactly(n, x):
    return n == x, n > x, x >= n, x != n


@cases(ints(9, below=256, dtype=np.uint8))
def test_a_start_that_a_narrow_type_cannot_hold(pixels):
    best, least = -1, 1000
    for pixel in pixels:
        if pixel > best:
            best = pixel
        least = min(least, pixel)
    return int(best), int(least), int(max(pixels[0], 300))


@cases(3, 4, 12)
def test_a_range_as_a_value(n):
    places = range(n) if n % 2 else range(n, 0, -2)
    return sum(places), range(10)[n]


@cases((12, 10), (-12, 3), (5, 0), (5, -1))
def test_bits(a, b):
    return a & b, a | b, a ^ b, ~a, a << b, a >> b, a << 2, a >> 1


@cases((2, 10), (2, -2), (-3, 3), (2.0, 0.5), (0.0, -1.0), (1.5, 3), (10.0, 400.0), (0, 0))
def test_powers(a, b):
    return a**b, a**2, pow(a, 3)


@cases(2.5, -2.5, 3.5, 0.0, float("nan"), float("inf"))
def test_conversions(x):
    return int(x), round(x), math.floor(x), math.ceil(x), math.trunc(x), float(int(x)), np.float32(x), np.int32(x)


@cases(0.25, 1.0, 0.0, -1.0, 1000.0, 2)
def test_math(x):
    return math.sqrt(x), math.log(x), math.exp(x), math.sin(x), math.atan2(x, 2), math.isnan(x), math.erf(x), math.pi


@cases((1 + 2j, 3 - 1j), (0.5j, 2.0))
def test_complex_numbers(a, b):
    return a * b + a / b - 1, abs(a), a.real, a.imag, a.conjugate(), a**2, complex(b.real, 1)


@cases((np.uint64(5), 1), (np.float32(1.5), 0.5), (np.int8(100), 100), (np.int8(1), 300), (np.uint8(3), np.int8(-4)))
def test_numpy_scalars(a, b):
    return a - b, a * b, a + b, a < b, a / b, a // b


@cases((3, 4), (4.0, 2.5), (float("nan"), 1.0), (1.0, float("nan")))
def test_min_and_max(a, b):
    return min(a, b), max(a, b), max(a, b, a + b), min((b, a))


@cases(0, 1, 27)
def test_while(n):
    steps = 0
    while n > 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


@cases((0, 10, 1), (10, 0, -3), (2, 20, 7), (5, 5, 1), (1, 5, 0), (-4, 4, 2))
def test_ranges(start, stop, step):
    total = 0
    for i in range(start, stop, step):
        total = 3 * total + i
    for i in reversed(range(start, stop)):
        total += i * total % 5
    return total, len(range(start, stop, step))


@cases(2, 9, 13, 91)
def test_break_continue_and_else(n):
    for divisor in range(2, n):
        if divisor % 2 == 0:
            continue
        if n % divisor == 0:
            break
    else:
        return -1
    return divisor


@cases(0, 3)
def test_unset_variable(n):
    for i in range(n):
        last = i
    return last


@cases(-1, 0, 1)
def test_results_of_different_types(n):
    if n < 0:
        return None
    if n == 0:
        return 1.5, np.zeros(2)
    return n


@cases(-1, 1, 5, 20)
def test_raise_and_assert(n):
    if n < 0:
        raise ValueError("negative")
    assert n != 5, "five"
    if n > 10:
        raise KeyError(f"{n} is too large")
    return n


@cases(floats(9), ints(5))
def test_accumulator_takes_the_type_of_the_elements(a):
    total, best = 0, a[0]
    for x in a:
        total += x
        if x > best:
            best = x
    return total, best


@cases((floats(6), signed(8)))
def test_enumerate_and_zip(a, b):
    total = 0.0
    for i, (x, y) in enumerate(zip(a, b), 1):  # noqa: B905
        total += i * x * y
    for i, j in np.ndindex(2, 3):
        total += a[3 * i + j]
    return total


@cases(10, 0)
def test_swapping(n):
    a, b = 0, 1
    for _ in range(n):
        a, b = b, a + b
    return a


def clamp(x, low=0.0, *, high=1.0):
    if x < low:
        return low
    if x > high:
        return high
    return x


@swath.jit
def twice(function, x):
    return function(function(x))


@cases(-0.5, 0.5, 3.0)
def test_calls(x):
    def shifted(y):
        return y + x

    return clamp(x), clamp(x, 0.75, high=2.0), twice(shifted, 1.0), twice(lambda y: y * y, x), twice(np.exp, x)


@cases((floats(3), None), (floats(3), floats(3, seed=5)))
def test_none(a, weights):
    if weights is None:
        weights = np.ones(len(a))
    return (a * weights).sum()


STEPS = np.array([1.0, 2.0])


def first_above(a, limit, steps=STEPS):
    for i in range(len(a)):
        if a[i] > limit + steps[0]:
            return i, a[i:]
    return None


@cases((signed(9), -1.0), (signed(9), 99.0), (signed(0), 0.0))
def test_none_on_some_paths(a, limit):
    best, found = None, first_above(a, limit)
    for x in a:
        if best is None or x > best:
            best = x
    if found:
        place, rest = found
        return place, rest * best
    return best if best is not None else None


@cases((2.0, "square"), (2.0, "other"))
def test_strings_as_options(x, kind):
    return x * x if kind == "square" else x


Point = namedtuple("Point", "x y values")


@cases(Point(1, 2.5, floats(3)))
def test_named_tuples(p):
    for _ in range(3):
        p = Point(p.x + 1, y=p.y * p.values[0], values=p.values)
    x, y, _ = p
    return p, x * y


@cases(((1, 2, 3), 1), ((1.5, 2.5), -1), ((1, 2), 2))
def test_tuples(items, i):
    return items[i], items[0], items[::-1], len(items), items + (4,), sum(items), (*items, 1)


@cases(0, 1, 100)
def test_lists(n):
    primes = []
    for k in range(2, n):
        for p in primes:
            if k % p == 0:
                break
        else:
            primes.append(k)
    return primes, len(primes), [2 * p for p in primes if p > 5], sum(primes)


@cases(6, 1)
def test_list_as_a_stack(n):
    stack, visited = [n], [0.5] * 3
    while stack:
        top = stack.pop()
        visited[top % 3] += 1
        if top > 1:
            stack.extend([top - 1, top - 2])
    visited.reverse()
    return visited, np.array(visited), visited[1:], max(visited)


@cases(signed(12), floats(0))
def test_lists_of_tuples_and_arrays(a):
    peaks, windows = [], []
    for i, x in enumerate(a):
        if x > 0:
            peaks.append(Point(i, x, a[:i] * 2))
            windows.append(np.outer(a[:i], a[:2]))
    total = np.float64(0)
    for i, x, values in peaks:
        total += i * x * values.sum()
    if windows:
        windows[0] = windows.pop()
    return peaks, windows, total, np.array([(i, i + 0.5) for i in range(len(a) + 1)]), sorted(a), a.tolist()


@cases(0, 4)
def test_lists_that_are_replaced(n):
    frontier, spare = [1], []
    while len(frontier) < 2**n:
        following = []
        for x in frontier:
            following += [x + 1, 2 * x]
        frontier, spare = following, frontier
    if n:
        spare = [9]
    spare.insert(-1, 7)
    spare.sort()
    frontier.remove(frontier[0])
    return frontier + spare, spare.index(7), spare.count(9)


@cases([1.5, 2.5, 4.0], [3, 1, 2], [floats(2), floats(3)])
def test_lists_as_arguments(items):
    total = 0.0
    for item in items:
        total += np.sum(item)
    return total, len(items)


@cases(floats(5))
def test_generator_expressions(a):
    assert any(a[i] > 0 for i in range(9)) and not all(a[i] < 0 for i in range(9))
    return sum(x * x for x in a), any(x > 1 for x in a), all(x > 1 for x in a), max(i * x for i, x in enumerate(a))


@cases(50)
def test_random_numbers_are_numpys(n):
    inside = 0
    for _ in range(n):
        x, y = np.random.random(), np.random.uniform(-1, 1)
        inside += x * x + y * y < 1
    return inside, np.random.normal(), np.random.randint(0, 10), np.random.rand(3), np.random.random()


@cases(1, 2, 1 << 40, 0)
def test_draws_in_compiled_code_and_in_numpy_take_turns(n):
    first = np.random.randn(), np.random.randn(2), np.random.normal(1, 2), np.random.randn(), np.random.randn(1)
    return first, np.random.randint(n), np.random.randint(-n, 5 * n), np.random.exponential(2), np.random.poisson(3.0)


@cases(2001, 2300, 9999)
def test_long_runs_of_draws_leave_the_generator_where_python_would(n):
    uniform = sum(np.random.random() * np.random.rand() for _ in range(n))
    normal = sum(np.random.randn() for _ in range(n))
    mixed = np.random.randint(9), np.random.randn(2), sum(np.random.normal() for _ in range(n)), np.random.random()
    return uniform, normal, mixed, sum(np.random.random() for _ in range(n))


@cases(3, 3000)
def test_pythons_own_random_numbers(n):
    random.seed(n)
    total = 0.0
    for _ in range(n):
        total += random.random() * random.uniform(1, 2)
    return total, random.gauss(0, 1), random.randint(0, n), random.random()


@cases((np.random.default_rng(1), np.random.RandomState(2)))
def test_generators_as_arguments(new, old):
    return new.random(), old.normal(), new.normal(), new.random(2), old.randint(9), new.integers(9), new.random()


@cases(floats(1000), parallel=True)
def test_prange(a):
    total, out = 0.0, np.empty_like(a)
    for i in swath.prange(len(a)):
        out[i] = 2 * a[i]
        total += a[i]
    return total, out


@cases(floats(40, 30), parallel=True)
def test_prange_over_rows(a):
    out = np.empty_like(a)
    for i in swath.prange(a.shape[0]):
        row = np.exp(a[i])
        out[i] = row / row.sum()
    return out
