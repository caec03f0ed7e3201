"""Writes tables of values and first derivatives from mpmath, as table.h reads them."""

import argparse
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import mpmath as mp

type Real = Any  # An mpmath number.
type Point = Sequence[float]
type Sampler = Callable[[random.Random], Point]

DIGITS = 60


@dataclass(frozen=True)
class Function:
    name: str
    # The value and then each partial derivative.
    expected: Callable[..., Sequence[Real]]
    # They take turns to draw a point.
    samplers: Sequence[Sampler]
    # Points that are in every table.
    fixed: Sequence[Point] = ()


def with_differences(f: Callable[..., Real]) -> Callable[..., list[Real]]:
    """`f` and its partial derivatives, by central differences. An argument of 0 gets an absolute step."""

    def expected(*x: Real) -> list[Real]:
        results = [f(*x)]
        for i, at in enumerate(x):
            step = (abs(at) or 1) * mp.mpf(10) ** (-mp.mp.dps // 3)
            above, below = (f(*x[:i], at + sign * step, *x[i + 1 :]) for sign in (1, -1))
            results.append((above - below) / (2 * step))
        return results

    return expected


def short(x: float) -> float:
    """Few digits keep a table small. The double nearest to them still has a full mantissa."""
    return float(f"{x:.4g}")


def uniform(rng: random.Random, low: float, high: float) -> float:
    return short(rng.uniform(low, high))


def log_uniform(rng: random.Random, low: float, high: float) -> float:
    return short(math.exp(rng.uniform(math.log(low), math.log(high))))


def main(functions: Sequence[Function]) -> None:
    parser = argparse.ArgumentParser(description="Prints a table of expected values.")
    parser.add_argument("--points", type=int, default=40, help="random points for each function")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("names", nargs="*", help="the functions; by default, all")
    options = parser.parse_args()
    mp.mp.dps = DIGITS
    for function in functions:
        if options.names and function.name not in options.names:
            continue
        rng = random.Random(options.seed)
        drawn = [function.samplers[i % len(function.samplers)](rng) for i in range(options.points)]
        print(f"# {function.name}")
        for point in [*function.fixed, *drawn]:
            expected = function.expected(*map(mp.mpf, point))
            print(*(repr(float(number)).removesuffix(".0") for number in [*point, *expected]))
