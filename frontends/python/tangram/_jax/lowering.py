"""From a jaxpr to a graph, by JAX's own lowering to StableHLO."""

import contextvars
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import jax
from jax.interpreters import mlir

from tangram import _native
from tangram._jax.jaxprs import Aval

# Whether the module that JAX is writing is for Tangram, and not for XLA.
is_for_tangram = contextvars.ContextVar("is_for_tangram", default=False)

# Where JAX's own choice is slower here. The multiply-add of JAX 0.12 may round twice, and Tangram fuses it anyway.
_LOWERINGS: tuple[tuple[Any, Any], ...] = tuple(
    (getattr(jax.lax, name), rule)
    for name, rule in {"fmuladd_p": mlir.lower_fun(lambda a, b, c: a * b + c, multiple_results=False)}.items()
    if hasattr(jax.lax, name)
)


@contextmanager
def _for_tangram() -> Iterator[None]:
    token = is_for_tangram.set(True)
    try:
        yield
    finally:
        is_for_tangram.reset(token)


def stablehlo_of(function: Callable[..., Sequence[Any]], avals: Sequence[Aval]) -> str:
    """`function` has to be new, since JAX keeps what it has lowered."""
    jitted = jax.jit(function, keep_unused=True)
    with _for_tangram():
        if all(isinstance(size, int) for aval in avals for size in aval.shape):
            parameters = mlir.LoweringParameters(override_lowering_rules=_LOWERINGS, hoist_constants_as_args=False)
            module = (
                jitted.trace(*avals).lower(lowering_platforms=("cpu",), _private_parameters=parameters).compiler_ir()
            )
            # The generic form does not change from one release to the next.
            text = module.operation.get_asm(enable_debug_info=True, print_generic_op_form=True)
        else:
            unchecked = [jax.export.DisabledSafetyCheck.custom_call("tangram.extent")]
            models = [jax.ShapeDtypeStruct(aval.shape, aval.dtype, weak_type=aval.weak_type) for aval in avals]
            text = jax.export.export(jitted, platforms=["cpu"], disabled_checks=unchecked)(*models).mlir_module()
    return str(text)


def read(text: str, name: str) -> Any:
    return _native.read_stablehlo(text, f"<StableHLO of {name}>")
