#!/usr/bin/env python
"""Times gradients through adaptive solves, by benchmarks/ode.cc and by Diffrax, at equal error.

Both run at a range of tolerances, and Diffrax with several methods. For each bound on the gradient's error, a side's
time is that of its fastest run within it. The true gradient comes from SciPy, on the sensitivity equations.
"""

import argparse
import json
import os
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

os.environ["EQX_ON_ERROR"] = "nan"
os.environ["JAX_ENABLE_X64"] = "1"

import diffrax
import jax
import jax.numpy as jnp
import numpy as np
from scipy.integrate import solve_ivp
from timing import medians

DIGITS = range(3, 11)
ERROR_BOUNDS = (1e-4, 1e-6, 1e-8)


@dataclass
class Problem:
    rate: Callable[[Any, Any], Any]
    constants: list[float]
    initial: Any
    times: Any
    is_stiff: bool = False
    absolute_per_relative: float = 1


@dataclass
class Run:
    name: str
    seconds: float
    gradient: Any


def lotka_volterra(k: Any, y: Any) -> Any:
    return y * jnp.stack([k[0] - k[1] * y[1], k[3] * y[0] - k[2]])


def lorenz_96(k: Any, y: Any) -> Any:
    return k[0] * (jnp.roll(y, -1) - jnp.roll(y, 2)) * jnp.roll(y, 1) - k[1] * y + k[2]


def robertson(k: Any, y: Any) -> Any:
    made, used = k[0] * y[0] - k[2] * y[1] * y[2], k[1] * y[1] * y[1]
    return jnp.stack([-made, made - used, used])


PROBLEMS = {
    "lotka_volterra": Problem(lotka_volterra, [1.5, 1, 3, 1], np.ones(2), np.linspace(0, 10, 21)),
    "lorenz_96": Problem(lorenz_96, [1, 1, 8], 4 * np.sin(np.arange(128)), np.linspace(0, 2, 11)),
    "robertson": Problem(
        robertson,
        [0.04, 3e7, 1e4],
        np.array([1.0, 0, 0]),
        np.array([0, 0.1, 1, 10, 1e2, 1e3, 1e4, 1e5]),
        is_stiff=True,
        absolute_per_relative=1e-4,
    ),
}


def true_gradient(problem: Problem) -> Any:
    """Of the states' mean square, in the constants' logarithms."""
    k = np.array(problem.constants, float)

    def rates(_: Any, packed: Any) -> Any:
        rows = packed.reshape(1 + k.size, -1)
        rate, linear = jax.linearize(problem.rate, k, rows[0])
        return jnp.concatenate([rate, jax.vmap(linear)(np.diag(k), rows[1:]).ravel()])

    start = np.pad(problem.initial, (0, problem.initial.size * k.size))
    method = "LSODA" if problem.is_stiff else "DOP853"
    solution = solve_ivp(jax.jit(rates), problem.times[[0, -1]], start, method, problem.times, rtol=1e-13, atol=1e-16)
    assert solution.success, solution.message
    rows = solution.y.reshape(1 + k.size, -1)
    return 2 * np.mean(rows[0] * rows[1:], axis=1)


def tangram_runs(program: str, name: str, seconds: float) -> Iterator[Run]:
    flags = [f"--benchmark_filter=^{name}/", f"--benchmark_min_time={seconds}s", "--benchmark_format=json"]
    for run in json.loads(subprocess.check_output([program, *flags]))["benchmarks"]:
        gradient = np.array(json.loads(run["label"].split(maxsplit=1)[1]))
        yield Run(f"1e-{run['name'].split('/')[1]}", run["real_time"] * 1e-6, gradient)


def diffrax_runs(problem: Problem, method: str, seconds: float) -> Iterator[Run]:
    def loss(log_constants: Any, tolerance: Any) -> Any:
        solution = diffrax.diffeqsolve(
            diffrax.ODETerm(lambda _, y, k: problem.rate(k, y)),
            getattr(diffrax, method)(),
            problem.times[0],
            problem.times[-1],
            None,
            jnp.asarray(problem.initial),
            jnp.exp(log_constants),
            saveat=diffrax.SaveAt(ts=problem.times),
            stepsize_controller=diffrax.PIDController(tolerance, tolerance * problem.absolute_per_relative),
        )
        return jnp.mean(solution.ys**2)

    gradient = jax.jit(jax.grad(loss))
    x = jnp.log(jnp.array(problem.constants, float))

    def call(tolerance: Any) -> Any:
        return gradient(x, tolerance).block_until_ready()

    calls = {f"{method} 1e-{digits}": partial(call, jnp.array(10.0**-digits)) for digits in DIGITS}
    for name, time in medians(calls, seconds, rounds=2).items():
        yield Run(name, time, np.asarray(calls[name]()))


def report(name: str, ours: list[Run], theirs: list[Run], truth: Any) -> None:
    def error(run: Run) -> float:
        return float(np.linalg.norm(run.gradient - truth) / np.linalg.norm(truth))

    for bound in ERROR_BOUNDS:
        sides = [[run for run in runs if error(run) <= bound] for runs in (ours, theirs)]
        best = [min(runs, key=lambda run: run.seconds) if runs else None for runs in sides]
        cells = [f"{run.seconds * 1e6:,.0f} µs ({run.name}: {error(run):.0e})" if run else "not met" for run in best]
        ratio = f"{best[1].seconds / best[0].seconds:.1f}" if best[0] and best[1] else ""
        print(f"| {name} | {bound:.0e} | {cells[0]} | {cells[1]} | {ratio} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the binary of //benchmarks:ode")
    parser.add_argument("--problem", choices=PROBLEMS, action="append", help="by default, all")
    parser.add_argument("--seconds", type=float, default=0.2, help="for each run")
    arguments = parser.parse_args()
    print("| Problem | Error | Tangram (tolerance: error) | Diffrax | Ratio |\n| --- | --- | --- | --- | --- |")
    for name in arguments.problem or PROBLEMS:
        problem = PROBLEMS[name]
        methods = ["Kvaerno5"] if problem.is_stiff else ["Tsit5", "Dopri5", "Dopri8"]
        ours = list(tangram_runs(arguments.program, name, arguments.seconds))
        theirs = [run for method in methods for run in diffrax_runs(problem, method, arguments.seconds)]
        report(name, ours, theirs, true_gradient(problem))


if __name__ == "__main__":
    main()
