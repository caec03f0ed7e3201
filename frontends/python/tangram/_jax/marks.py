"""A primitive that computes its `function`, and lowers to a composite that tells Tangram how to differentiate it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jax.extend import core
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import func, stablehlo
from jax.interpreters import mlir

from tangram._jax.jaxprs import Closed, evaluate

mark_p = core.Primitive("tangram_mark")
mark_p.multiple_results = True
mark_p.def_effectful_abstract_eval(lambda *_, mark: (mark.function.out_avals, mark.function.effects))


class Mark:
    """docs/graphs.md has the kinds and their attributes. A program among those becomes a function.

    The kind "call" says nothing, and leaves no composite.
    """

    def __init__(self, kind: str, function: Closed, **attributes: Closed | str | int) -> None:
        self.kind, self.function, self.attributes = kind, function, attributes

    def __call__(self, *operands: Any) -> list[Any]:
        return list(mark_p.bind(*operands, mark=self))

    def __repr__(self) -> str:
        return self.kind


def _extent(name: str, model: ir.Value) -> ir.Value:
    call = stablehlo.CustomCallOp([model.type], [], call_target_name=ir.StringAttr.get("tangram.extent"))
    call.attributes["extent"] = ir.StringAttr.get(name)
    return call.results[0]


def _emit_function(context: Any, closed: Closed, name: str) -> ir.Attribute:
    module = context.module_context
    inputs, outputs = (
        [mlir.aval_to_ir_type(module, aval) for aval in avals] for avals in (closed.in_avals, closed.out_avals)
    )
    function = func.FuncOp(name, ir.FunctionType.get(inputs, outputs), visibility="private", ip=module.ip)
    module.symbol_table.insert(function)
    with ir.InsertionPoint(function.add_entry_block()):
        extents = zip(module.shape_poly_state.dim_vars, context.dim_var_values, strict=True)
        inner = context.replace(
            avals_in=closed.in_avals,
            avals_out=closed.out_avals,
            tokens_in=mlir.TokenSet(),
            tokens_out=None,
            const_lowering={},
            dim_var_values=[_extent(*pair) for pair in extents],
        )
        func.ReturnOp(list(mlir.lower_fun(lambda *x: evaluate(closed, *x))(inner, *function.arguments)))
    return ir.FlatSymbolRefAttr.get(function.name.value)


def _lower(context: Any, *operands: ir.Value, mark: Mark) -> Sequence[ir.Value]:
    if mark.kind == "call":
        return list(mlir.lower_fun(lambda *x: evaluate(mark.function, *x))(context, *operands))

    def attribute(name: str, value: Closed | str | int) -> ir.Attribute:
        if isinstance(value, str):
            return ir.StringAttr.get(value)
        return mlir.ir_attribute(np.int64(value)) if isinstance(value, int) else _emit_function(context, value, name)

    composite = stablehlo.CompositeOp(
        [mlir.aval_to_ir_type(context.module_context, aval) for aval in context.avals_out],
        operands,
        name=ir.StringAttr.get(f"tangram.{mark.kind}"),
        decomposition=_emit_function(context, mark.function, mark.kind),
        composite_attributes=ir.DictAttr.get({name: attribute(name, x) for name, x in mark.attributes.items()}),
    )
    return list(composite.results)


mlir.register_lowering(mark_p, _lower)
