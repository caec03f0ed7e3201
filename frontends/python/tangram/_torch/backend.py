"""torch.compile(model, backend="tangram")."""

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch import config
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.utils import _pytree as pytree

from tangram import _native
from tangram._error import Error
from tangram._target import Target
from tangram._torch import operators  # noqa: F401
from tangram._torch.random import DECOMPOSITIONS, take_draws
from tangram._torch.tensor import Tensor, build
from tangram._torch.translation import is_symbolic, place_of, retrace, translate, unsupported

aten = torch.ops.aten

# The oldest code for a graph is forgotten when it has more.
MOST_SIGNATURES = 64
VIEWS = {aten.alias.default, aten.detach.default, aten.t.default, aten.transpose.int, aten.permute.default}


def _memory_order(model: torch.Tensor) -> list[int]:
    """Its axes, from the outermost in memory."""
    is_plain = model.is_contiguous() or 0 in model.stride()
    return sorted(range(model.ndim), key=lambda axis: 0 if is_plain else -model.stride(axis))


def _view_of_input(node: Any, inputs: list[torch.fx.Node]) -> Callable[[list[Any]], Any] | None:
    """What gives `node` from the inputs, if that takes no work: most weights are saved for backward so."""
    if not isinstance(node, torch.fx.Node):
        return lambda _: node
    if node.op == "placeholder":
        position = inputs.index(node)
        return lambda arguments: arguments[position]
    source = _view_of_input(node.args[0], inputs) if node.target in VIEWS else None
    return source and (lambda arguments: node.target(source(arguments), *node.args[1:]))


def _result(position: int, model: torch.Tensor) -> Callable[[list[Any]], torch.Tensor]:
    order, dtype = _memory_order(model), model.dtype
    back = None if order == sorted(order) else [order.index(axis) for axis in range(model.ndim)]

    def take(arrays: list[Any]) -> torch.Tensor:
        tensor = torch.from_numpy(arrays[position])
        tensor = tensor.view(dtype) if dtype == torch.bfloat16 else tensor
        return tensor if back is None else tensor.permute(back)

    return take


class _Code:
    """A graph with static shapes, compiled for the strides that its arguments have."""

    def __init__(self, module: torch.fx.GraphModule, arguments: list[torch.Tensor], target: Target) -> None:
        self._draws = take_draws(module)
        inputs = list(module.graph.find_nodes(op="placeholder"))
        output = module.graph.output_node()
        results = list(output.args[0])
        views = [_view_of_input(node, inputs) for node in results]
        computed = list(dict.fromkeys(node for node, view in zip(results, views, strict=True) if view is None))
        self._results = [
            (True, view) if view else (False, _result(computed.index(node), node.meta["val"]))
            for node, view in zip(results, views, strict=True)
        ]
        output.args = (computed,)

        def body(*tensors: Tensor) -> list[Tensor]:
            outputs = zip(translate(module, tensors), computed, strict=True)
            return [y.permute(_memory_order(node.meta["val"])) for y, node in outputs]

        models = [*arguments, *(node.meta["val"] for node in inputs[len(arguments) :])]
        strides = [[] if x.is_contiguous() else list(x.stride()) for x in models]
        self._code = _native.compile(build(models, body), target.native(), strides)

    def __call__(self, tensors: list[torch.Tensor]) -> list[Any]:
        tensors += [draw() for draw in self._draws]
        arrays = self._code.run(list(map(torch.to_dlpack, tensors)))
        return [take(tensors if is_view else arrays) for is_view, take in self._results]


class _Compiled:
    """Compiles a graph of AOTAutograd's for each set of shapes and strides that it meets."""

    def __init__(self, target: Target, module: torch.fx.GraphModule, _: Sequence[Any]) -> None:
        self._module, self._target = module, target
        self._boxed_call = True  # It takes one list.
        self._code: dict[Hashable, _Code] = {}

    def __call__(self, arguments: list[Any]) -> list[Any]:
        key = tuple([(x.shape, x.stride()) if isinstance(x, torch.Tensor) else x for x in arguments])
        tensors = [x.resolve_conj().resolve_neg() for x in arguments if isinstance(x, torch.Tensor)]
        code = self._code.get(key)
        if code is None:
            if len(self._code) >= MOST_SIGNATURES:
                self._code.pop(next(iter(self._code)), None)
            code = self._code[key] = self._compile(arguments, tensors)
        arguments.clear()
        return code(tensors)

    def _compile(self, arguments: list[Any], tensors: list[torch.Tensor]) -> _Code:
        if any(x.device.type != "cpu" or x.layout != torch.strided for x in tensors):
            raise Error("the backend takes only dense tensors on the CPU", "unsupported")
        for node in self._module.graph.nodes:
            if node.meta.get("unbacked_bindings") and node.op != "placeholder":
                cause = unsupported(f"the operator {node.target}, whose result's shape depends on values,").cause
                raise Error(cause, "unsupported", *place_of(node))
        if len(tensors) == len(arguments) and not is_symbolic(self._module):
            graph = torch.fx.Graph()
            graph.output(graph.graph_copy(self._module.graph, {}))
            return _Code(torch.fx.GraphModule(self._module, graph), tensors, self._target)
        detached = pytree.tree_map_only(torch.Tensor, torch.Tensor.detach, arguments)
        with torch.fx.traceback.preserve_node_meta():
            return _Code(retrace(torch.fx.Interpreter(self._module).run, *detached), tensors, self._target)


def _partition(*args: Any, **kwargs: Any) -> Any:
    # PyTorch would take two calls of randn_like on one tensor for one. Tangram shares equal ops anyway.
    with config.patch(cse=False):
        return min_cut_rematerialization_partition(*args, **kwargs)


def backend(
    module: torch.fx.GraphModule, examples: Sequence[Any], options: Mapping[str, Any] | None = None, mode: str = ""
) -> Any:
    """`options` may have `threads`, which is otherwise PyTorch's own number, and `target`. `mode` is Inductor's."""
    chosen = {"target": "cpu", "threads": torch.get_num_threads(), **(options or {})}
    if len(chosen) > 2:
        raise Error(f"the backend's options are target and threads, not {', '.join(list(chosen)[2:])}")
    compiler = functools.partial(_Compiled, Target(chosen["target"], chosen["threads"]))
    return aot_autograd(fw_compiler=compiler, decompositions=DECOMPOSITIONS, partition_fn=_partition)(module, examples)
