"""From a functional graph of ATen operators, with static shapes, to Tangram's ops."""

import functools
import operator
import os
import re
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils import _pytree as pytree

from tangram import _native
from tangram._error import Error
from tangram._torch.table import find
from tangram._torch.tensor import Tensor, constant, full

LIBRARIES = tuple(os.path.dirname(module.__file__ or "") + os.sep for module in (torch, _native))


def place_of(node: torch.fx.Node) -> tuple[str, int]:
    """The innermost line that is not PyTorch's own."""
    frames = re.findall(r'File "(.*)", line (\d+)', node.meta.get("stack_trace") or "")
    own = [(file, int(line)) for file, line in frames if not file.startswith((*LIBRARIES, "<eval_with_key"))]
    return own[-1] if own else ("", 0)


def unsupported(what: str) -> Error:
    return Error(f"{what} is not supported; see docs/python.md", "unsupported")


def _fake(x: Tensor) -> torch.Tensor:
    if x.strides is None:
        return torch.empty(x.shape, dtype=x.dtype)
    return torch.empty_strided(x.shape, x.strides[1], dtype=x.dtype)


def _conform(result: Any, model: Any) -> Any:
    if isinstance(model, list | tuple):
        return [_conform(*pair) for pair in zip(result, model, strict=True)]
    if not isinstance(model, torch.Tensor):
        return model
    if result is None or model.numel() == 0:
        result = full(model.shape, 0, model.dtype)
    if result.size != model.numel():
        raise Error(f"its translation has the shape {result.shape}, and not {tuple(model.shape)}", "internal")
    conformed = result.to(model.dtype).reshape(model.shape)
    conformed.strides = model.storage_offset(), tuple(model.stride())
    return conformed


def is_symbolic(module: torch.fx.GraphModule) -> bool:
    values = pytree.tree_leaves([node.meta.get("val") for node in module.graph.nodes])
    sizes = (n for x in values for n in ((*x.shape, x.storage_offset()) if isinstance(x, torch.Tensor) else [x]))
    return any(isinstance(n, torch.SymInt | torch.SymFloat | torch.SymBool) for n in sizes)


def retrace(function: Callable[..., Any], *examples: Any) -> torch.fx.GraphModule:
    """Without mutation, and with numbers as constants."""
    leaves, tree = pytree.tree_flatten(examples)
    tensors = [x for x in leaves if isinstance(x, torch.Tensor)]

    def on_tensors(*own: torch.Tensor) -> Any:
        given = iter(own)
        return function(*tree.unflatten([next(given) if isinstance(x, torch.Tensor) else x for x in leaves]))

    with torch.no_grad():
        traced = make_fx(on_tensors, tracing_mode="fake", _allow_non_fake_inputs=True)(*tensors)
        if not any(getattr(getattr(node.target, "_schema", None), "is_mutable", False) for node in traced.graph.nodes):
            return traced
        return make_fx(torch.func.functionalize(traced), tracing_mode="fake", _allow_non_fake_inputs=True)(*tensors)


def _decompose(target: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """By PyTorch's own definition of it in other operators."""
    definition = decomposition_table.get(target, target.decompose)
    with FakeTensorMode(allow_non_fake_inputs=True):
        fakes = pytree.tree_map_only(Tensor, _fake, (args, kwargs))

    def defined(own_args: Sequence[Any], own_kwargs: dict[str, Any]) -> Any:
        # FX has frozen the lists, and some definitions write to them.
        results = definition(*(list(x) if isinstance(x, list) else x for x in own_args), **own_kwargs)
        if results is NotImplemented:
            raise unsupported(f"the operator {target}")
        return list(results) if isinstance(results, tuple) else results

    try:
        module = retrace(defined, *fakes)
    except RuntimeError as error:
        raise unsupported(f"the operator {target}, whose definition cannot be traced here,") from error
    if is_symbolic(module) or [node.target for node in module.graph.nodes if node.op == "call_function"] == [target]:
        raise unsupported(f"the operator {target}")
    return translate(module, [x for x in pytree.tree_leaves((args, kwargs)) if isinstance(x, Tensor)], is_inner=True)


def _apply(target: Any, model: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    if target is torch.ops.higher_order.with_effects:
        token, effect, *own = args
        return [token, _apply(effect, None, own, kwargs)]
    if not isinstance(target, torch._ops.OpOverload):
        raise unsupported(f"the function {getattr(target, '__name__', target)}")
    if target._schema.is_mutable:
        raise unsupported(f"the operator {target}, which writes to an argument or a buffer,")
    if torch.Tag.nondeterministic_seeded in target.tags and "attention" not in str(target):
        raise Error(f"the random operator {target} is not supported\nhelp: for from_torch, call eval()", "unsupported")
    models = [y for y in pytree.tree_leaves(model) if isinstance(y, torch.Tensor)]
    if any(y.layout != torch.strided or y.device.type not in ("cpu", "meta") for y in models):
        raise unsupported(f"the operator {target}, on a tensor that is sparse or not on the CPU,")
    if models and not any(y.numel() for y in models):
        return pytree.tree_map_only(torch.Tensor, lambda y: _conform(None, y), model)
    if translation := find(target):
        return _conform(translation(model, *args, **kwargs), model)
    return _conform(_decompose(target, args, kwargs), model)


def call(target: Any, *args: Any, **kwargs: Any) -> Any:
    """Any operator, for the translations of others."""
    with FakeTensorMode(allow_non_fake_inputs=True):
        fake_args, fake_kwargs = pytree.tree_map_only(Tensor, _fake, (args, kwargs))
        model = target(*fake_args, **fake_kwargs)
    return _apply(target, model, args, kwargs)


def translate(module: torch.fx.GraphModule, inputs: Sequence[Any], is_inner: bool = False) -> Any:
    """Adds the ops to the graph that is being built. Those of an inner module keep the place of its operator."""
    values: dict[torch.fx.Node, Any] = {}
    given = iter(inputs)
    for node in module.graph.nodes:
        args, kwargs = torch.fx.map_arg((node.args, node.kwargs), values.__getitem__)
        model = node.meta.get("val")
        if node.op == "output":
            return args[0]
        if node.op == "placeholder":
            values[node] = next(given) if model is None else _conform(next(given), model)
        elif node.op == "get_attr":
            attribute = functools.reduce(getattr, node.target.split("."), module)
            values[node] = constant(attribute) if isinstance(attribute, torch.Tensor) else attribute
        elif node.target is operator.getitem:
            values[node] = args[0][args[1]]
        elif is_inner:
            values[node] = _apply(node.target, model, args, kwargs)
        else:
            place = place_of(node)
            _native.locate(*place)
            try:
                values[node] = _apply(node.target, model, args, kwargs)
            except Error as error:
                cause = error.cause if str(node.target) in error.cause else f"in {node.target}: {error.cause}"
                raise Error(cause, error.kind, *place) from None
    raise Error("the graph has no output", "internal")
