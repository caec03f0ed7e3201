"""Random numbers come from PyTorch's generator, ahead of a call, so that a seed gives what it does in eager mode."""

import functools
from collections.abc import Callable

import torch

aten = torch.ops.aten

# These read no more of a tensor than its shape, strides and type.
DRAWS = {aten.rand, aten.randn, aten.randint, aten.randperm}
DRAWS_LIKE = {aten.rand_like, aten.randn_like, aten.randint_like, aten.uniform, aten.normal_functional}
DRAWS_LIKE |= {aten.exponential, aten.cauchy, aten.geometric, aten.log_normal, aten.random, aten.bernoulli.p}


def _dropout(x: torch.Tensor, p: float, train: bool | None) -> tuple[torch.Tensor, torch.Tensor]:
    if train is False:
        return x.clone(), torch.ones_like(x, dtype=torch.bool)
    is_kept = aten.bernoulli.p(torch.empty_like(x, dtype=torch.bool), 1 - p)
    return x * is_kept * (0.0 if p == 1 else 1 / (1 - p)), is_kept


DECOMPOSITIONS = {aten.native_dropout.default: _dropout}


def _draw_like(node: torch.fx.Node) -> Callable[[], torch.Tensor]:
    """Eager mode fills a tensor in the order of its memory."""
    model = node.args[0].meta["val"]
    empty = functools.partial(torch.empty_strided, model.shape, model.stride(), dtype=model.dtype)
    fill = torch.Tensor.bernoulli_ if node.target is aten.bernoulli.p else node.target
    result = node.meta["val"]

    def draw() -> torch.Tensor:
        drawn = fill(torch.empty_like(empty()), *node.args[1:], **node.kwargs)
        if drawn.stride() == result.stride():
            return drawn
        return torch.empty_strided(result.shape, result.stride(), dtype=result.dtype).copy_(drawn)

    return draw


def take_draws(module: torch.fx.GraphModule) -> list[Callable[[], torch.Tensor]]:
    """Makes each draw a further input, and returns what gives those."""
    draws: list[Callable[[], torch.Tensor]] = []
    for node in list(module.graph.nodes):
        kinds = {node.target, getattr(node.target, "overloadpacket", None)}
        if kinds & DRAWS and not node.all_input_nodes:
            draws.append(functools.partial(node.target, *node.args, **node.kwargs))
        elif kinds & DRAWS_LIKE and node.all_input_nodes == [node.args[0]]:
            draws.append(_draw_like(node))
        else:
            continue
        with module.graph.inserting_before(next(other for other in module.graph.nodes if other.op != "placeholder")):
            drawn = module.graph.placeholder(f"drawn_{len(draws)}")
        drawn.meta["val"] = node.meta["val"]
        node.replace_all_uses_with(drawn)
        module.graph.erase_node(node)
    return draws
