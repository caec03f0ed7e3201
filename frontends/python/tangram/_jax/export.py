import inspect
from collections.abc import Callable, Sequence
from typing import Any

import jax

from tangram._error import Error
from tangram._graph import Graph
from tangram._jax import jaxprs
from tangram._jax.lowering import read, stablehlo_of
from tangram._jax.rules import Level, Rewriter, refuse
from tangram._names import leaf_name, result_name


def _leaf_names(tree: Any, name: str) -> list[str]:
    return [leaf_name(path, name) for path, _ in jax.tree.leaves_with_path(tree)]


def _parameter_names(function: Callable[..., Any], examples: Sequence[Any]) -> list[str]:
    try:
        bound = inspect.signature(function).bind(*examples)
    except (TypeError, ValueError):
        return [f"arg{i}" for i in range(len(examples))]
    names: list[str] = []
    for name, value in bound.arguments.items():
        is_many = bound.signature.parameters[name].kind is inspect.Parameter.VAR_POSITIONAL
        names += [f"{name}[{i}]" for i in range(len(value))] if is_many else [name]
    return names


def graph_with_rules(
    function: Callable[..., Any], examples: Sequence[Any], argnums: int | Sequence[int] | None, order: int
) -> Graph:
    if order < 0:
        raise Error(f"the order cannot be negative, as {order} is")
    positions = range(len(examples))
    chosen = positions if argnums is None else [argnums] if isinstance(argnums, int) else argnums
    if not set(chosen) <= set(positions):
        raise Error(f"argnums is {argnums}, and there are {len(examples)} examples")
    closed, results = jax.make_jaxpr(function, return_shape=True)(*examples)
    jaxprs.require_pure(closed, closed.jaxpr.debug_info.func_name)
    if any(isinstance(constant, jax.core.Tracer) for constant in closed.consts):
        raise Error("the function uses a value that JAX is tracing; pass it as an argument")

    names = list(map(_leaf_names, examples, _parameter_names(function, examples)))
    leaves = [(name, i in chosen) for i in positions for name in names[i]]
    levels = [
        Level(is_chosen and jaxprs.is_inexact(x)) for (_, is_chosen), x in zip(leaves, closed.in_avals, strict=True)
    ]
    needed = jaxprs.rebuilt(closed, closed.jaxpr.eqns, closed.jaxpr.invars, closed.jaxpr.outvars)
    marked = Rewriter().rewrite(needed, levels, order)

    def flat(*arguments: Any) -> list[Any]:
        guarded = [
            x if is_chosen else refuse(f"`{name}` is not among the argnums of from_jax", x)
            for x, (name, is_chosen) in zip(arguments, leaves, strict=True)
        ]
        return jaxprs.evaluate(marked, *guarded)

    graph = read(stablehlo_of(flat, closed.in_avals), closed.jaxpr.debug_info.func_name)
    result_names = list(map(result_name, _leaf_names(results, "")))
    return Graph(graph.with_signature([name for name, _ in leaves], result_names, {}))
