"""Reductions, running totals and orderings."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from tangram import _native
from tangram._torch.table import translates
from tangram._torch.tensor import Tensor, apply, computing_type, iota, where

type Dims = int | Sequence[int] | None


def _axes(x: Tensor, dim: Dims) -> list[int]:
    """No axes mean all."""
    return [dim] if isinstance(dim, int) else list(dim or range(x.ndim))


def _count(x: Tensor, axes: list[int]) -> int:
    return math.prod(x.shape[axis] for axis in axes) if x.ndim else 1


def reduce(name: str, out: Any, x: Tensor, dim: Dims = None, *_: Any, **__: Any) -> Tensor:
    x = x.to(out.dtype).widened()
    return x.reduce({"sum": "max", "prod": "min"}.get(name, name) if x.dtype == torch.bool else name, _axes(x, dim))


translates("sum")(partial(reduce, "sum"))
translates("prod")(partial(reduce, "prod"))
translates("amax max.default")(partial(reduce, "max"))
translates("amin min.default")(partial(reduce, "min"))
for name, own in {"sum": "sum", "prod": "prod", "amax": "max", "amin": "min"}.items():
    translates(f"prims.{name}")(lambda out, x, dims, own=own, **_: reduce(own, out, x, dims) if dims != [] else x)
for name, own in {"any": "max", "all": "min"}.items():
    translates(name)(lambda _, x, dim=None, *__, own=own: x.ne(0).reduce(own, dim if dim == [] else _axes(x, dim)))


@translates("mean")
def mean(out: Any, x: Tensor, dim: Dims = None, *_: Any, **__: Any) -> Tensor:
    return reduce("sum", out, x, dim) / _count(x, _axes(x, dim))


@translates("var_mean.correction")
def var_mean(_: Any, x: Tensor, dim: Dims = None, *, correction: float | None = None, **__: Any) -> list[Tensor]:
    x, axes = x.widened(), _axes(x, dim)
    centre = x.sum(*axes, keepdim=True) / _count(x, axes)
    squares = ((x - centre) * (x - centre).conj()).real
    return [squares.sum(*axes) / max(_count(x, axes) - (1 if correction is None else correction), 0), centre]


translates("var.correction")(lambda out, *args, **options: var_mean(out, *args, **options)[0])
translates("prims.var")(lambda out, x, dims, correction=1, **_: var_mean(out, x, dims, correction=correction)[0])


def position_of(name: str, _: Any, x: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    x = x.at_least_1d()
    return Tensor(_native.first_extremum(f"reduce_{name}", x.value, [x.axis(i) for i in _axes(x, dim)]))


def extremum(name: str, out: Any, x: Tensor, dim: int, keepdim: bool = False) -> list[Tensor]:
    return [x.reduce(name, [dim]), position_of(name, out, x, dim)]


def running(name: str, x: Tensor, dim: int) -> Tensor:
    return Tensor(_native.cumulative(name, x.at_least_1d().value, x.axis(dim)))


def running_extremum(name: str, _: Any, x: Tensor, dim: int) -> list[Tensor]:
    """Of equals, the last gives the position."""
    x, values = x.at_least_1d(), running(f"cum{name}", x, dim)
    return [values, running("cummax", where(x.eq(values) | x.ne(x), iota(x.shape, dim), 0), dim)]


for name in ("max", "min"):
    translates(f"arg{name}")(partial(position_of, name))
    translates(f"{name}.dim")(partial(extremum, name))
    translates(f"cum{name}")(partial(running_extremum, name))
for name in ("cumsum", "cumprod"):
    translates(name)(lambda out, x, dim, name=name, **_: running(name, x.to(computing_type(out.dtype)), dim))


@translates("logcumsumexp")
def logcumsumexp(_: Any, x: Tensor, dim: int) -> Tensor:
    x = x.at_least_1d().to(torch.promote_types(x.dtype, torch.float64))  # Its backward magnifies every rounding.
    for bit in range((x.shape[dim] - 1).bit_length()):
        earlier = x.pad(dim, 1 << bit, -(1 << bit), -math.inf)
        gap = where(x.eq(earlier), 0, abs(x - earlier))
        x = apply("max", x, earlier) + apply("log1p", apply("exp", -gap))
    return x


def _first_in_order(x: Tensor, dim: int, count: int | None, descending: bool) -> list[Tensor]:
    x = x.at_least_1d()
    order = _native.sorting_order(x.value, x.axis(dim), x.shape[dim] if count is None else count, descending)
    return [x.take_along(dim, Tensor(order)), Tensor(order)]


@translates("sort")
def sort(_: Any, x: Tensor, dim: int = -1, descending: bool = False, stable: bool | None = None) -> list[Tensor]:
    return _first_in_order(x, dim, None, descending)


@translates("topk")
def topk(_: Any, x: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> list[Tensor]:
    return _first_in_order(x, dim, k, largest)


@translates("kthvalue")
def kthvalue(_: Any, x: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> list[Tensor]:
    return [y.select(dim, k - 1) for y in _first_in_order(x, dim, k, False)]


def median(skips_nans: bool, _: Any, x: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    if dim is None:
        return median(skips_nans, _, x.reshape([x.size]), 0)[0]
    x = x.at_least_1d()
    numbers = x.eq(x).to(torch.int64).sum(dim, keepdim=True)
    middle = apply("max", numbers - 1, 0) / 2
    place = middle if skips_nans else where(numbers < x.shape[dim], numbers, middle)
    return [y.take_along(dim, place) for y in _first_in_order(x, dim, None, False)]


translates("median")(partial(median, False))
translates("nanmedian")(partial(median, True))


@translates("_native_batch_norm_legit_no_training")
def batch_norm_in_eval(
    out: Any,
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    _: float,
    eps: float,
) -> list[Tensor]:
    """PyTorch's definition writes the statistics back."""
    inverse = apply("rsqrt", variance.widened() + eps)
    y = (x.widened() - mean.spread(x.shape, [1])) * (inverse if weight is None else inverse * weight).spread(
        x.shape, [1]
    )
    return [y if bias is None else y + bias.spread(x.shape, [1]), mean, inverse]
