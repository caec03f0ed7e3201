"""Padding by copies, resampling and distances. PyTorch decomposes their forward passes, and not their backward ones."""

import math
from functools import partial
from typing import Any

import torch

from tangram._torch.operators.elementwise import sign
from tangram._torch.table import translates
from tangram._torch.tensor import Shape, Tensor, apply, full, pull_back, where
from tangram._torch.translation import call

aten = torch.ops.aten


def resample_backward(forward: Any, _: Any, slope: Tensor, sizes: Shape, given: Shape, *options: Any) -> Tensor:
    return pull_back(lambda x: call(forward, x, sizes, *options), [full(given, 0, slope.dtype)], slope)


def pad_backward(forward: Any, _: Any, slope: Tensor, x: Tensor, padding: Shape) -> Tensor:
    return pull_back(lambda own: call(forward, own, padding), [x], slope)


for n, linear in enumerate(["linear", "bilinear", "trilinear"], 1):
    for name in (f"upsample_nearest{n}d", f"_upsample_nearest_exact{n}d", f"upsample_{linear}{n}d"):
        translates(f"{name}_backward")(partial(resample_backward, getattr(aten, name).default))
    for name in (f"reflection_pad{n}d", f"replication_pad{n}d"):
        translates(f"{name}_backward")(partial(pad_backward, getattr(aten, name).default))
translates("upsample_bicubic2d_backward")(partial(resample_backward, aten.upsample_bicubic2d.default))


@translates("grid_sampler_2d_backward")
def grid_sample_backward(_: Any, slope: Tensor, x: Tensor, grid: Tensor, *options: Any) -> list[Tensor]:
    def sample(image: Tensor, places: Tensor) -> Any:
        return call(aten.grid_sampler_2d.default, image, places, *options[:-1])

    return [pull_back(sample, [x, grid], slope, wrt) for wrt in (0, 1)]


def _differences(a: Tensor, b: Tensor) -> Tensor:
    return a.unsqueeze(-2) - b.unsqueeze(-3)


@translates("_cdist_forward")
def distances(_: Any, a: Tensor, b: Tensor, p: float, compute_mode: int | None) -> Any:
    return call(aten.linalg_vector_norm.default, _differences(a, b), p, [-1])


@translates("_cdist_backward")
def distances_backward(out: Any, slope: Tensor, a: Tensor, b: Tensor, p: float, lengths: Tensor) -> Tensor:
    if slope.size == 0:
        return full(out.shape, 0, a.dtype)
    steps, lengths = _differences(a, b), lengths.unsqueeze(-1)
    if p == math.inf:
        shares = abs(steps).eq(lengths).to(a.dtype)
    else:
        shares = where(steps.eq(0) | lengths.eq(0), 0, apply("pow", abs(steps) / lengths, p - 1)) * (p != 0)
    return (sign(steps) * shares * slope.unsqueeze(-1)).sum(-2)
