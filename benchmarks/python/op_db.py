#!/usr/bin/env python
"""Holds the backend against eager PyTorch, forward and backward, on the f32 samples of its operator database."""

import argparse
import random
import re
import sys
import warnings
from collections import Counter
from typing import Any

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils import _pytree as pytree

import tangram
from tangram._torch.backend import backend

# Their results are whatever was in memory.
UNINITIALIZED = re.compile(r"(new_)?empty|resize")
TOLERANCE = 2e-4


def operators(pattern: str) -> list[Any]:
    return [op for op in op_db if torch.float32 in op.supported_dtypes("cpu") and re.search(pattern, op.full_name)]


def samples(op: Any, most: int, seed: int = 0) -> tuple[list[Any], int]:
    """A seeded choice, and how many there are."""
    torch.manual_seed(0)
    has_backward = op.supports_autograd and torch.float32 in op.supported_backward_dtypes("cpu")
    every = list(op.sample_inputs("cpu", torch.float32, requires_grad=has_backward))
    return random.Random(f"{op.full_name} {seed}").sample(every, min(most or len(every), len(every))), len(every)


def outcome(function: Any, sample: Any, dtype: torch.dtype = torch.float32) -> list[torch.Tensor]:
    """The results, and the gradient of a weighted sum of them."""

    def own(x: torch.Tensor) -> torch.Tensor:
        copy = x.detach().to(dtype) if x.dtype == torch.float32 else x.detach()
        return copy.requires_grad_(x.requires_grad) if x.requires_grad else copy.clone() if x.is_contiguous() else copy

    args, kwargs = pytree.tree_map_only(torch.Tensor, own, ((sample.input, *sample.args), sample.kwargs))
    torch.manual_seed(0)
    # That leaves out what is not unique, such as the signs of singular vectors.
    given = sample.output_process_fn_grad(function(*args, **kwargs))
    results = [y for y in pytree.tree_leaves(given) if isinstance(y, torch.Tensor)]
    inputs = [x for x in pytree.tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor) and x.requires_grad]
    outputs = [y for y in results if y.requires_grad]
    if not outputs or not inputs:
        return results
    seeds = [torch.arange(i, i + y.numel()).cos().reshape(y.shape).to(y.dtype) for i, y in enumerate(outputs)]
    return results + list(torch.autograd.grad(outputs, inputs, seeds, materialize_grads=True))


def difference(actual: list[torch.Tensor], expected: list[torch.Tensor]) -> str:
    """Each element is judged beside the largest of its tensor."""
    if [y.shape for y in actual] != [y.shape for y in expected]:
        return "the shapes differ"
    for position, (got, want) in enumerate(zip(actual, expected, strict=True)):
        is_exact = not (want.dtype.is_floating_point or want.dtype.is_complex)
        got, want = (y.detach().to_dense().to(torch.complex128) for y in (got, want))
        scale = max([1e-2, *want[want.isfinite()].abs().tolist()])
        is_good = (got == want) | (got.isnan() & want.isnan())
        is_good |= (got - want).abs() <= (0 if is_exact else TOLERANCE * scale)
        if not is_good.all():
            return f"result {position} has {got[~is_good][0].real:.6g} for {want[~is_good][0].real:.6g}"
    return ""


def judge(op: Any, sample: Any) -> tuple[str, str]:
    """One of match, refused, wrong, crashed and unreached, with a reason."""
    graphs = []

    def counting(module: torch.fx.GraphModule, examples: list[Any]) -> Any:
        graphs.append(module)
        return backend(module, examples)

    def function(*args: Any, **kwargs: Any) -> Any:
        return op.op(*args, **kwargs)

    try:
        expected = outcome(function, sample)
    except Exception as error:
        return "unreached", f"eager raises {error}"
    torch.compiler.reset()
    try:
        actual = outcome(torch.compile(function, backend=counting), sample)
    except tangram.Error as error:
        return ("refused" if error.kind == "unsupported" else "crashed"), error.cause
    except Exception as error:
        torch.compiler.reset()
        try:
            outcome(torch.compile(function, backend="aot_eager"), sample)
        except Exception:
            return "unreached", "PyTorch cannot trace it"
        return "crashed", f"{type(error).__name__}: {error}"
    if not graphs:
        return "unreached", "Dynamo leaves it to eager"
    if [y.dtype for y in actual] != [y.dtype for y in expected]:
        return "wrong", "the types differ"
    if UNINITIALIZED.match(op.name):
        actual, expected = ([torch.zeros(y.shape) for y in own] for own in (actual, expected))
    cause = difference(actual, expected)
    # Where eager's own rounding is the larger, its result in f64 decides.
    if cause and (
        torch.float64 not in op.supported_dtypes("cpu") or difference(actual, outcome(function, sample, torch.float64))
    ):
        return "wrong", cause
    return "match", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", metavar="REGEX", help="only these operators")
    parser.add_argument("--most", type=int, default=0, help="samples to try of each operator; 0 tries all")
    parser.add_argument("--seed", type=int, default=0, help="for the choice of those")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    tried: Counter[str] = Counter()
    weighted: dict[str, float] = dict.fromkeys(["match", "refused", "wrong", "crashed", "unreached"], 0)
    for op in operators(options.k):
        chosen, count = samples(op, options.most, options.seed)
        for sample in chosen:
            verdict, reason = judge(op, sample)
            tried[verdict] += 1
            weighted[verdict] += count / len(chosen)
            if verdict not in ("match", "unreached"):
                print(f"{op.full_name} ({count}): {verdict}: {' '.join(reason.split())[:200]}", flush=True)
    share = weighted["match"] / max(sum(weighted.values()) - weighted["unreached"], 1)
    print(", ".join(f"{tried[verdict]} {verdict}" for verdict in weighted))
    print(f"{share:.1%} of the samples that reach the backend match, each operator weighted by its number of samples")
    return int(tried["wrong"] + tried["crashed"] > 0 or share < 0.9)


if __name__ == "__main__":
    sys.exit(main())
