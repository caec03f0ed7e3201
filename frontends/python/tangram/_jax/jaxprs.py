"""Small tools for JAX's programs. A `Closed` is a jaxpr with its constants."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import jax
from jax.extend import core, source_info_util

from tangram._error import Error

type Closed = Any
type Jaxpr = Any
type Equation = Any
type Var = Any
type Aval = Any


def trace(function: Callable[..., Sequence[Any]], avals: Iterable[Aval]) -> Closed:
    return jax.make_jaxpr(function)(*avals)


def evaluate(closed: Closed, *arguments: Any) -> list[Any]:
    return list(core.jaxpr_as_fun(closed)(*arguments))


def opened(program: Closed | Jaxpr) -> Jaxpr:
    return getattr(program, "jaxpr", program)


def variables(atoms: Iterable[Var]) -> list[Var]:
    """Those that are not literals."""
    return [atom for atom in atoms if not isinstance(atom, core.Literal)]


def avals_of(atoms: Iterable[Var]) -> list[Aval]:
    return [atom.aval for atom in atoms]


def is_inexact(aval: Aval) -> bool:
    return hasattr(aval, "dtype") and bool(jax.dtypes.issubdtype(aval.dtype, jax.numpy.inexact))


def pick[T](items: Iterable[T], flags: Iterable[object]) -> list[T]:
    return [item for item, flag in zip(items, flags, strict=True) if flag]


def merge[T](flags: Iterable[object], chosen: Iterable[T], others: Iterable[T]) -> list[T]:
    """The inverse of picking by the flags and by their opposites."""
    sources = {True: iter(chosen), False: iter(others)}
    return [next(sources[bool(flag)]) for flag in flags]


def replaced[T](items: Iterable[T], flags: Iterable[object], chosen: Iterable[T]) -> list[T]:
    source = iter(chosen)
    return [next(source) if flag else item for item, flag in zip(items, flags, strict=True)]


def rebuilt(closed: Closed, equations: Iterable[Equation], inputs: list[Var], outputs: list[Var]) -> Closed:
    """With the same constants, and with those of the equations that are needed."""
    needed = set(variables(outputs))
    kept = []
    for equation in reversed(list(equations)):
        if equation.effects or not needed.isdisjoint(equation.outvars):
            kept.append(equation)
            needed.update(variables(equation.invars))
    is_used = [var in needed for var in closed.jaxpr.constvars]
    constants = pick(closed.jaxpr.constvars, is_used)
    names = closed.jaxpr.debug_info.with_unknown_names()
    jaxpr = core.Jaxpr(constants, inputs, outputs, kept[::-1], closed.jaxpr.effects, names)
    return core.ClosedJaxpr(jaxpr, pick(closed.consts, is_used))


def alone(equation: Equation) -> Closed:
    """A program of that equation, which takes all its operands. It keeps its literals, since a rule may test one."""

    def bind(*given: Any) -> list[Any]:
        operands = [getattr(atom, "val", x) for atom, x in zip(equation.invars, given, strict=True)]
        with equation.ctx.manager:
            results = equation.primitive.bind(*operands, **equation.primitive.get_bind_params(equation.params))
        return list(results) if equation.primitive.multiple_results else [results]

    return trace(bind, avals_of(equation.invars))


def dependents(equations: Iterable[Equation], sources: Iterable[Var]) -> set[Var]:
    reached = set(sources)
    for equation in equations:
        if not reached.isdisjoint(variables(equation.invars)):
            reached.update(equation.outvars)
    return reached


def transposed(linear: Closed, is_linear: Sequence[bool]) -> Closed:
    """(The inexact results' cotangents…, the other inputs…) -> the cotangents of the linear inputs."""
    others = [not flag for flag in is_linear]
    has_cotangent = [is_inexact(aval) for aval in linear.out_avals]

    def pull_back(*arguments: Any) -> list[Any]:
        cotangents, known = arguments[: sum(has_cotangent)], arguments[sum(has_cotangent) :]

        def forward(*tangents: Any) -> list[Any]:
            return pick(evaluate(linear, *merge(is_linear, tangents, known)), has_cotangent)

        return list(jax.linear_transpose(forward, *pick(linear.in_avals, is_linear))(list(cotangents)))

    return trace(pull_back, pick(linear.out_avals, has_cotangent) + pick(linear.in_avals, others))


def linearized(closed: Closed, is_perturbed: Sequence[bool]) -> Closed:
    """(x…, the perturbed ones' tangents…) -> (y…, the inexact ones' tangents…). No equation gives both kinds."""
    count = len(closed.in_avals)
    has_tangent = [is_inexact(aval) for aval in closed.out_avals]

    def both(*arguments: Any) -> list[Any]:
        def primal(*perturbed: Any) -> tuple[list[Any], list[Any]]:
            results = evaluate(closed, *replaced(arguments[:count], is_perturbed, perturbed))
            return pick(results, has_tangent), results

        _, linear, results = jax.linearize(primal, *pick(arguments[:count], is_perturbed), has_aux=True)
        return [*results, *linear(*arguments[count:])]

    return trace(both, [*closed.in_avals, *pick(closed.in_avals, is_perturbed)])


def has_tracers(program: Closed | Jaxpr) -> bool:
    """Among its constants, or those of any program in it."""
    given = (value for equation in opened(program).eqns for value in equation.params.values())
    parts = (part for value in given for part in (value if isinstance(value, tuple) else [value]))
    inner = (part for part in parts if isinstance(part, core.ClosedJaxpr | core.Jaxpr))
    return any(isinstance(x, jax.core.Tracer) for x in getattr(program, "consts", ())) or any(map(has_tracers, inner))


def require_pure(closed: Closed, name: str) -> None:
    """JAX drops a call whose results are not used, so the call may do nothing else."""
    if not all(isinstance(x.aval, jax.core.ShapedArray) for x in (*closed.jaxpr.constvars, *closed.jaxpr.invars)):
        raise Error(f"`{name}` takes or captures a jax.Ref or a token, and Tangram takes only arrays", "unsupported")
    for equation in closed.jaxpr.eqns:
        if any(
            type(effect).__name__.endswith(("DebugEffect", "IOEffect", "ErrorEffect")) for effect in equation.effects
        ):
            place = source_info_util.summarize(equation.source_info)
            cause = "jax.debug and io_callback are Python callbacks, and checkify needs to see its checks"
            raise Error(
                f"{place}: `{equation.primitive.name}` has an effect that cannot be compiled: {cause}", "unsupported"
            )


def are_alike(first: Closed, second: Closed) -> bool:
    constants = zip(first.consts, second.consts, strict=True)
    return str(first) == str(second) and all(a is b for a, b in constants)
