"""from_torch. The whole model is one function, whose pullback is the one that PyTorch's autograd traces.

That keeps whatever autograd knows: detach, no_grad, hooks, an autograd.Function's backward, and its choice at a kink.
"""

import contextlib
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from unittest import mock

import torch
from torch._subclasses import fake_tensor
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode
from torch.utils import _pytree as pytree

from tangram import _native
from tangram._error import Error
from tangram._graph import Graph
from tangram._names import leaf_name, result_name
from tangram._torch import operators  # noqa: F401
from tangram._torch.tensor import Tensor, build, constant, is_inexact
from tangram._torch.translation import LIBRARIES, is_symbolic, retrace, translate

type Flat = Callable[..., list[torch.Tensor]]

DATA_DEPENDENT = (
    GuardOnDataDependentSymNode,
    fake_tensor.DataDependentOutputException,
    fake_tensor.DynamicOutputShapeException,
)


class _WithLines(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Gives each traced node the user's line."""

    def __torch_function__(self, function: Any, _: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        frames = traceback.walk_stack(sys._getframe())
        frame, line = next(pair for pair in frames if not pair[0].f_code.co_filename.startswith(LIBRARIES))
        torch.fx.traceback.set_stack_trace([f'File "{frame.f_code.co_filename}", line {line}'])
        return function(*args, **(kwargs or {}))


def _trace(function: Flat, examples: Sequence[torch.Tensor]) -> torch.fx.GraphModule:
    detached = list(map(torch.empty_like, examples))
    try:
        with (
            # Libraries of models skip their checks of values if they see this.
            mock.patch.object(torch.compiler, "_is_compiling_flag", True),
            torch.compiler.set_stance("force_eager"),
            torch.backends.mkldnn.flags(enabled=False, allow_tf32=None),
            torch.fx.traceback.preserve_node_meta(),
            torch.enable_grad(),
        ):
            located = _WithLines()

            def with_lines(*tensors: torch.Tensor) -> list[torch.Tensor]:
                with located:
                    return function(*tensors)

            module = make_fx(with_lines, tracing_mode="fake", _allow_non_fake_inputs=True)(*detached)
    except DATA_DEPENDENT as error:
        cause = "the model's control flow or shapes depend on the values of tensors, which a graph cannot keep"
        raise Error(f"{cause}: {str(error).splitlines()[0]}", "unsupported") from error
    if is_symbolic(module):
        raise Error("the model takes a number out of a tensor, or has a shape that depends on values", "unsupported")
    with torch.fx.traceback.preserve_node_meta():
        module = retrace(torch.fx.Interpreter(module).run, *detached)
    if module.graph.find_nodes(op="call_function", target=torch.ops.aten.copy_.default):
        remedy = "call eval() if it keeps running statistics, or clone() an argument before changing it"
        raise Error(f"the model writes to an argument or a buffer\nhelp: {remedy}", "unsupported")
    return module


def _require_derivatives(outputs: Sequence[torch.Tensor]) -> None:
    """@once_differentiable leaves a node that raises if it is run, and autograd.grad would pass it over."""
    pending, seen = [y.grad_fn for y in outputs], set()
    while pending:
        if (node := pending.pop()) is None or node in seen:
            continue
        if type(node).__name__ == "Error":
            raise Error("an autograd.Function is marked once_differentiable", "no_derivative")
        seen.add(node)
        pending += [source for source, _ in node.next_functions]


@contextlib.contextmanager
def _restoring(model: torch.nn.Module) -> Iterator[None]:
    """A model that keeps a tensor for its next call would keep a fake one."""
    tables = [table for module in model.modules() for table in (vars(module), module._buffers, module._parameters)]
    copies = [dict(table) for table in tables]
    try:
        yield
    finally:
        for table, copy in zip(tables, copies, strict=True):
            table.clear()
            table.update(copy)


def _pullback_of(function: Flat, count: int, fixed: int, is_last: bool) -> Flat:
    """(x…, ȳ…, the fixed ones…) -> (x̄…), for `count` of x."""

    def pullback(*tensors: torch.Tensor) -> list[torch.Tensor]:
        x = [t if t.requires_grad or not is_inexact(t.dtype) else t.detach().requires_grad_() for t in tensors[:count]]
        seeds = tensors[count : len(tensors) - fixed]
        pairs = zip(function(*x, *tensors[len(tensors) - fixed :]), seeds, strict=True)
        used = [(y, seed) for y, seed in pairs if y.requires_grad]
        wrt = [t for t in x if t.requires_grad]
        if not used or not wrt:
            return [torch.zeros_like(t) for t in x]
        outputs, cotangents = zip(*used, strict=True)
        _require_derivatives(outputs)
        slopes = iter(torch.autograd.grad(outputs, wrt, cotangents, create_graph=not is_last, materialize_grads=True))
        return [next(slopes) if t.requires_grad else torch.zeros_like(t) for t in x]

    return pullback


def _refusing(tensors: Sequence[Tensor], reason: str) -> list[Tensor]:
    return [Tensor(_native.without_derivative(x.value, reason)) for x in tensors]


def _with_rules(
    function: Flat, examples: list[torch.Tensor], x: list[Tensor], fixed: list[Tensor], order: int, is_model: bool
) -> list[Tensor]:
    """`function` takes x… and then the fixed ones, which have no derivatives, and so do the examples."""
    module = _trace(function, examples)
    if order == 0:
        reason = "from_torch has kept PyTorch's rules only to a lower order; give it a higher `order`"
        return list(translate(module, [*_refusing(x, reason), *fixed]))
    results = [torch.empty(y.meta["val"].shape, dtype=y.meta["val"].dtype) for y in module.graph.output_node().args[0]]
    count, after = len(x), len(x) + len(results)
    pullback = _pullback_of(function, count, len(fixed), order == 1)
    seeded = [*examples[:count], *results, *examples[count:]]

    def backward(*own: Tensor) -> list[Tensor]:
        given = [*own[:count], *own[after : after + len(results)]]
        return _with_rules(pullback, seeded, given, list(own[after + len(results) :]), order - 1, False)

    try:
        rule = build([*x, *results, *results, *fixed], backward)
    except (RuntimeError, NotImplementedError, Error) as error:
        reason = f"the {'backward' if is_model else 'double backward'} pass cannot be kept: {error}"
        return list(translate(module, [*_refusing(x, reason), *fixed]))
    forward = build([*x, *fixed], lambda *own: translate(module, own))
    return list(map(Tensor, _native.custom_vjp([t.value for t in x], forward, rule, [t.value for t in fixed])))


def _tensors_of(tree: Any) -> list[tuple[str, torch.Tensor]]:
    return [(leaf_name(path), x) for path, x in pytree.tree_leaves_with_path(tree) if isinstance(x, torch.Tensor)]


@torch.inference_mode(False)  # type: ignore[untyped-decorator]
def graph_of_model(
    model: Callable[..., Any], examples: Sequence[Any], named: dict[str, Any], weights: str, order: int
) -> Graph:
    if weights not in ("constants", "arguments"):
        raise Error(f"weights are `constants` or `arguments`, not `{weights}`")
    if order < 0:
        raise Error(f"the order cannot be negative, as {order} is")
    model = getattr(model, "_orig_mod", model)  # Inside a torch.compile.
    is_module = isinstance(model, torch.nn.Module)
    if weights == "arguments" and not is_module:
        raise Error("only a module has weights to make arguments of; wrap the function in one")
    module: Any = model if is_module else torch.nn.Module()
    try:
        signature = inspect.signature(module.forward if is_module else model)
        positional = signature.bind_partial(*examples).arguments
    except ValueError:  # One of PyTorch's own functions.
        positional = {"args": examples}
    inputs = _tensors_of({**positional, **named})
    saved = module.state_dict().keys() if weights == "arguments" else ()
    parameters = [(name, x) for name, x in module.named_parameters() if name in saved]
    buffers = [(name, x) for name, x in module.named_buffers() if name in saved]
    constants = [(name, x) for name, x in (*module.named_parameters(), *module.named_buffers()) if name not in saved]
    state, every = [*parameters, *buffers, *constants], [*inputs, *parameters, *buffers, *constants]
    if any(x.device.type != "cpu" for _, x in every):
        raise Error("from_torch takes only tensors on the CPU", "unsupported")
    result_names: list[str] = []

    def flat(*tensors: torch.Tensor) -> list[torch.Tensor]:
        given = iter(tensors)
        args, kwargs = pytree.tree_map_only(torch.Tensor, lambda _: next(given), (tuple(examples), named))
        own = {name: next(given) for name, _ in state}
        with _restoring(module):
            outputs = torch.func.functional_call(module, own, args, kwargs) if is_module else model(*args, **kwargs)
        results = _tensors_of(outputs)
        result_names[:] = [result_name(name) for name, _ in results]
        return [y for _, y in results]

    def body(*tensors: Tensor) -> list[Tensor]:
        count = len(inputs) + len(parameters)
        fixed = [
            _refusing([x], f"`{name}` is a buffer, and not a parameter; choose the others with `wrt`")[0]
            for x, (name, _) in zip(tensors[count:], buffers, strict=True)
        ]
        fixed += [constant(x) for _, x in constants]
        return _with_rules(flat, [x for _, x in every], list(tensors[:count]), fixed, order, True)

    arguments = every[: len(every) - len(constants)]
    graph = build([x for _, x in arguments], body)
    return Graph(graph.with_signature([name for name, _ in arguments], result_names, {}))
