"""jax.jit sees one call of Tangram's code. It keeps the pytrees, the static arguments, the cache and the dispatch."""

import functools
from collections.abc import Callable
from typing import Any

import jax

from tangram._jax.program import Staged
from tangram._target import Target


def jitted(function: Callable[..., Any], *, target: Target, **options: Any) -> Any:
    if not callable(function):
        raise TypeError(f"tangram.jit needs a function, not {type(function)}")

    @functools.wraps(function, updated=())
    def as_one_call(*args: Any, **kwargs: Any) -> Any:
        if jax.config.jax_disable_jit:
            return function(*args, **kwargs)
        # The arguments that are not static are tracers, and so become the program's operands.
        bound = functools.partial(function, *args, **kwargs)
        closed, results = jax.make_jaxpr(bound, return_shape=True)()
        return jax.tree.unflatten(jax.tree.structure(results), Staged(closed, target, as_one_call.__name__)())

    return jax.jit(as_one_call, **options)
