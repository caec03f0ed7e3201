"""Compiles JAX and PyTorch programs, and their derivatives, to native code. See docs/python.md."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

from tangram import _native
from tangram._arrays import load_arrays
from tangram._error import Error
from tangram._gpu import GpuArray, release_gpu_memory, to_gpu
from tangram._graph import Graph, Parameter, SparseGraph, load, save_library
from tangram._target import Target, TargetName

__all__ = [
    "Error",
    "GpuArray",
    "Graph",
    "Parameter",
    "SparseGraph",
    "from_jax",
    "from_torch",
    "jit",
    "load",
    "load_arrays",
    "release_gpu_memory",
    "save_library",
    "to_gpu",
]
__version__: str = _native.version

# JAX and PyTorch are imported only by the functions that need them.


def jit(
    fun: Callable[..., Any] | None = None, /, *, target: TargetName = "cpu", threads: int = 0, **options: Any
) -> Any:
    """As `jax.jit`, whose options it takes, with Tangram as the compiler."""
    from tangram._jax.jit import jitted

    decorate: Callable[..., Any] = partial(jitted, target=Target(target, threads), **options)
    return decorate if fun is None else decorate(fun)


def from_jax(
    fun: Callable[..., Any], /, *examples: Any, argnums: int | Sequence[int] | None = None, order: int = 2
) -> Graph:
    """The graph of a JAX function, with JAX's derivative rules.

    Its arguments and results are the leaves of the pytrees, in order. An example may be a `jax.ShapeDtypeStruct`,
    with symbolic extents too. The rules are kept for the examples at `argnums`, or all, and to at least that `order`.
    """
    from tangram._jax.export import graph_with_rules

    return graph_with_rules(fun, examples, argnums, order)


def from_torch(
    model: Callable[..., Any],
    /,
    *examples: Any,
    weights: Literal["constants", "arguments"] = "constants",
    order: int = 1,
    **named: Any,
) -> Graph:
    """The graph of a PyTorch module or function, with its `detach`, `no_grad` and `autograd.Function`s.

    Its arguments are the tensors among the examples and, with `weights="arguments"`, then those of the `state_dict`.
    It has derivatives up to that `order`.
    """
    from tangram._torch.export import graph_of_model

    graph: Graph = graph_of_model(model, examples, named, weights, order)
    return graph
