"""Ipopt with JAX's dense derivatives, through Ipopt's C interface."""

import ctypes
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, c_bool, c_double, c_int, c_void_p
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jax.extend.core import jaxpr_as_fun

MOST_COMPILED_OPS = 1200  # XLA takes minutes to compile a long unrolled sum, so that runs op by op.

Doubles, Ints = POINTER(c_double), POINTER(c_int)
OfObjective = CFUNCTYPE(c_bool, c_int, Doubles, c_bool, Doubles, c_void_p)
OfConstraints = CFUNCTYPE(c_bool, c_int, Doubles, c_bool, c_int, Doubles, c_void_p)
Jacobian = CFUNCTYPE(c_bool, c_int, Doubles, c_bool, c_int, c_int, Ints, Ints, Doubles, c_void_p)
Hessian = CFUNCTYPE(
    c_bool, c_int, Doubles, c_bool, c_double, c_int, Doubles, c_bool, c_int, Ints, Ints, Doubles, c_void_p
)
Progress = CFUNCTYPE(c_bool, c_int, c_int, *[c_double] * 8, c_int, c_void_p)


@dataclass
class Problem:
    """Minimize objective(x), with lower <= x <= upper and 0 <= constraints(x) <= constraints_upper."""

    objective: Callable[[Any], Any]
    constraints: Callable[[Any], Any]
    start: Any
    lower: Any
    upper: Any
    constraints_upper: Any


@dataclass
class Outcome:
    status: int  # Ipopt's ApplicationReturnStatus.
    iterations: int
    x: Any


def staged(f: Callable[..., Any], *examples: Any) -> Callable[..., Any]:
    program = jax.make_jaxpr(f)(*examples)
    run = jaxpr_as_fun(program)
    if len(program.eqns) <= MOST_COMPILED_OPS:
        run = jax.jit(run)
    return lambda *arguments: np.asarray(run(*arguments)[0])


def give(values: Any, memory: Any) -> bool:
    flat = np.ravel(values)
    for i, value in enumerate(flat.tolist()):
        memory[i] = value
    return bool(np.isfinite(flat).all())


def give_pattern(pattern: Any, rows: Any, columns: Any) -> bool:
    return give(pattern[0], rows) and give(pattern[1], columns)


def solve(ipopt: ctypes.CDLL, problem: Problem) -> Outcome:
    n, m = problem.start.size, problem.constraints_upper.size
    everywhere, triangle = np.nonzero(np.ones((m, n))), np.tril_indices(n)

    def lagrangian(x: Any, weight: Any, multipliers: Any) -> Any:
        return weight * problem.objective(x) + multipliers @ problem.constraints(x)

    f, gradient = (staged(own, problem.start) for own in (problem.objective, jax.grad(problem.objective)))
    g, jacobian = (staged(own, problem.start) for own in (problem.constraints, jax.jacfwd(problem.constraints)))
    hessian = staged(jax.hessian(lagrangian), problem.start, 1.0, np.zeros(m))
    iterations = 0

    def eval_jac_g(_n: int, x: Any, _new: bool, _m: int, _size: int, rows: Any, columns: Any, out: Any, _: Any) -> bool:
        return give(jacobian(np.array(x[:n])), out) if out else give_pattern(everywhere, rows, columns)

    def eval_h(_n: int, x: Any, _new: bool, weight: float, _m: int, multipliers: Any, *rest: Any) -> bool:
        rows, columns, out = rest[2:5]
        if not out:
            return give_pattern(triangle, rows, columns)
        return give(hessian(np.array(x[:n]), weight, np.array(multipliers[:m]))[triangle], out)

    def count(_mode: int, iteration: int, *_: Any) -> bool:
        nonlocal iterations
        iterations = iteration
        return True

    callbacks = (
        OfObjective(lambda _n, x, _new, out, _: give(f(np.array(x[:n])), out)),
        OfConstraints(lambda _n, x, _new, _m, out, _: give(g(np.array(x[:n])), out)),
        OfObjective(lambda _n, x, _new, out, _: give(gradient(np.array(x[:n])), out)),
        Jacobian(eval_jac_g),
        Hessian(eval_h),
    )
    progress = Progress(count)
    x, lower, upper = ((c_double * n)(*own) for own in (problem.start, problem.lower, problem.upper))
    limits = [(c_double * m)(), (c_double * m)(*problem.constraints_upper)] if m else [None, None]
    ipopt.CreateIpoptProblem.restype = c_void_p
    handle = c_void_p(ipopt.CreateIpoptProblem(n, lower, upper, m, *limits, m * n, triangle[0].size, 0, *callbacks))
    ipopt.AddIpoptIntOption(handle, b"print_level", 0)
    ipopt.AddIpoptStrOption(handle, b"sb", b"yes")
    ipopt.AddIpoptStrOption(handle, b"option_file_name", b"")
    ipopt.SetIntermediateCallback(handle, progress)
    status = ipopt.IpoptSolve(handle, x, None, None, None, None, None, None)
    ipopt.FreeIpoptProblem(handle)
    return Outcome(status, iterations, np.array(x))
