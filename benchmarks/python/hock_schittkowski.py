#!/usr/bin/env python
"""Solves sif2jax's Hock-Schittkowski problems by Ipopt, with Tangram's derivatives and with JAX's.

Both sides use one Ipopt library, with its default options, and JAX evaluates the points that they reach. The check
fails if JAX's side reaches a published optimum and Tangram's does not, or if Tangram refuses a problem.
"""

import argparse
import ctypes
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

os.environ["JAX_ENABLE_X64"] = "1"

import jax
import jax.numpy as jnp
import jax_ipopt
import numpy as np
import sif2jax
from jax.flatten_util import ravel_pytree
from jax_ipopt import Outcome, Problem

import tangram

CONVERGED = (0, 1)  # To Ipopt's tolerance, or to its acceptable one.
TOLERANCE = 1e-5  # Of an objective, relative above 1. Some optima are published to only six digits.
MOST_VIOLATION = 1e-4  # Ipopt's default.
FAULT = "FAULT: only JAX's side reaches the published optimum"


def problem_of(source: Any) -> Problem:
    start = np.asarray(source.y0, float)
    args = source.args

    def both_kinds(x: Any) -> list[Any]:
        kinds = source.constraint(x) if hasattr(source, "constraint") else (None, None)
        return [ravel_pytree(kind)[0].astype(float) for kind in kinds]

    equalities, inequalities = jax.eval_shape(both_kinds, start)
    lower, upper = (np.full(start.shape, bound, float) for bound in source.bounds or (-np.inf, np.inf))
    return Problem(
        lambda x: jnp.asarray(source.objective(x, args), float),
        lambda x: jnp.concatenate(both_kinds(x)),
        start,
        lower,
        upper,
        np.repeat([0, np.inf], [equalities.size, inequalities.size]),
    )


def published_optimum(source: Any) -> float | None:
    value = source.expected_objective_value
    return None if value is None else float(value)


def solve_with_tangram(program: str, problem: Problem) -> Outcome:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in ("objective", "constraints"):
            tangram.from_jax(getattr(problem, name), problem.start).save(folder / f"{name}.mlirbc")
        data = {name: getattr(problem, name) for name in ("start", "lower", "upper", "constraints_upper")}
        np.savez(folder / "data.npz", **data)
        status, iterations, *x = subprocess.check_output([program, folder], text=True).split()
    return Outcome(int(status), int(iterations), np.array(x, float))


def objective_reached(problem: Problem, outcome: Outcome) -> float:
    """NaN unless Ipopt has converged to a feasible point."""
    if outcome.status not in CONVERGED:
        return float("nan")
    x = jnp.asarray(outcome.x)
    values = problem.constraints(x)
    excess = np.concatenate([problem.lower - x, x - problem.upper, -values, values - problem.constraints_upper])
    return float(problem.objective(x)) if excess.max() <= MOST_VIOLATION else float("nan")


def are_close(a: float, b: float) -> bool:
    return abs(a - b) <= TOLERANCE * max(1, abs(b))


def verdict(published: float | None, ours: float, theirs: float) -> str:
    if published is not None and are_close(theirs, published):
        return "both reach the published optimum" if are_close(ours, published) else FAULT
    if published is not None and are_close(ours, published):
        return "only Tangram's side reaches the published optimum"
    if np.isnan(ours) and np.isnan(theirs):
        return "neither converges"
    if not are_close(ours, theirs):
        return "they differ, and neither reaches a published optimum"
    if published is None:
        return "they agree, and no optimum is published"
    return f"they agree, {'below' if theirs < published else 'above'} the published optimum"


def ipopt_of(program: str) -> ctypes.CDLL:
    found = re.search(r"libipopt\S* => (\S+)", subprocess.check_output(["ldd", program], text=True))
    if not found:
        sys.exit(f"{program} does not link Ipopt")
    return ctypes.CDLL(found[1])


def main() -> None:
    sources = [source for source in sif2jax.problems if re.match(r"HS\d", source.name)]
    names = [source.name for source in sources]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the binary of //benchmarks:ipopt_graphs")
    parser.add_argument("--problem", choices=names, action="append", metavar="NAME", help="by default, all")
    arguments = parser.parse_args()
    ipopt = ipopt_of(arguments.program)
    groups = defaultdict(list)
    print("| Problem | Published | Tangram | JAX | Iterations |\n| --- | --- | --- | --- | --- |")
    for source in sources:
        if source.name not in (arguments.problem or names):
            continue
        name, problem, published = source.name, problem_of(source), published_optimum(source)
        outcomes = solve_with_tangram(arguments.program, problem), jax_ipopt.solve(ipopt, problem)
        ours, theirs = (objective_reached(problem, outcome) for outcome in outcomes)
        counts = [outcome.iterations for outcome in outcomes]
        print(f"| {name} | {published} | {ours:.9g} | {theirs:.9g} | {counts[0]}, {counts[1]} |", flush=True)
        groups[verdict(published, ours, theirs)].append(name)
        if counts[0] != counts[1]:
            groups["their numbers of iterations differ"].append(name)
    for title, members in sorted(groups.items()):
        print(f"\n{len(members)}, {title}: {' '.join(members)}")
    sys.exit(FAULT in groups)


if __name__ == "__main__":
    main()
