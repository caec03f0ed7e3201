"""Operators that make tensors, or only move their elements."""

from collections.abc import Sequence
from typing import Any

import torch

from tangram import _native
from tangram._torch.table import translates
from tangram._torch.tensor import (
    Number,
    Operand,
    Shape,
    Tensor,
    apply,
    as_tensor,
    concatenate,
    full,
    gather,
    iota,
    is_inexact,
    native_type,
    scatter,
    where,
)
from tangram._torch.translation import unsupported

# The elements keep their order, and the result's fake has the rest.
translates(
    """alias alias_copy clone contiguous detach lift_fresh lift_fresh_copy _to_copy view.default view_copy.default
    _unsafe_view reshape _reshape_alias squeeze squeeze_copy unsqueeze unsqueeze_copy prims.clone prims.collapse
    prims.collapse_view prims.convert_element_type prims.device_put prims.reshape prims.split_dim prims.squeeze
    prims.view_of"""
)(lambda _, x, *__, **___: x)
translates(
    """empty empty_like empty_permuted empty_strided new_empty new_empty_strided new_zeros zero zeros zeros_like
    _efficientzerotensor prims.empty prims.empty_permuted prims.empty_strided"""
)(lambda out, *_, **__: full(out.shape, 0, out.dtype))
translates("ones ones_like new_ones")(lambda out, *_, **__: full(out.shape, 1, out.dtype))
translates("scalar_tensor prims.scalar_tensor")(lambda out, number, **_: full([], number, out.dtype))
translates("expand expand_copy")(lambda out, x, *_, **__: x.expand(out.shape))
translates("prims.broadcast_in_dim")(lambda out, x, _, axes: x.spread(out.shape, axes))
translates("permute permute_copy prims.transpose")(lambda _, x, dims: x.permute(dims))
translates("t t_copy")(lambda _, x: x.permute(reversed(range(x.ndim))))
translates("flip prims.rev")(lambda _, x, dims: x.flip(dims))
translates("select.int select_copy.int")(lambda _, x, dim, index: x.select(dim, index))
translates("slice.Tensor slice_copy")(lambda _, x, dim=0, start=None, end=None, step=1: x.slice(dim, start, end, step))
translates("view_as_real")(lambda _, x: concatenate([x.real.unsqueeze(-1), x.imag.unsqueeze(-1)], -1))
translates("view_as_complex")(lambda _, x: apply("complex", x.select(-1, 0), x.select(-1, 1)))
translates("unbind.int unbind_copy.int")(lambda out, x, dim=0: [x.select(dim, i) for i in range(len(out))])


@translates("full full_like fill copy new_full prims.fill")
def fill(out: Any, *args: Any, **_: Any) -> Tensor:
    filling: Operand = args[2] if isinstance(args[1], Sequence) else args[1]
    return as_tensor(filling, out.dtype).expand(out.shape)


@translates("arange")
def arange(out: Any, *bounds: Number, **options: Any) -> Tensor:
    start, step = bounds[0] if len(bounds) > 1 else 0, bounds[2] if len(bounds) > 2 else options.get("step", 1)
    return iota(out.shape, 0, torch.float64 if is_inexact(out.dtype) else torch.int64) * step + start


translates("prims.iota")(lambda out, _, *, start, step, **__: iota(out.shape) * step + start)


@translates("transpose.int transpose_copy.int")
def transpose(_: Any, x: Tensor, dim0: int, dim1: int) -> Tensor:
    swaps = {x.axis(dim0): dim1, x.axis(dim1): dim0}
    return x.permute(swaps.get(axis, axis) for axis in range(x.ndim))


@translates("cat prims.cat")
def cat(out: Any, parts: Sequence[Tensor], dim: int = 0) -> Tensor:
    return concatenate([part.to(out.dtype) for part in parts if part.size > 0], dim)


@translates("split.Tensor split_with_sizes split_with_sizes_copy")
def split(out: Any, x: Tensor, _: Any, dim: int = 0) -> list[Tensor]:
    parts, start = [], 0
    for model in out:
        parts.append(x.slice(dim, start, start + model.shape[dim]))
        start += model.shape[dim]
    return parts


@translates("repeat")
def repeat(_: Any, x: Tensor, repeats: Shape) -> Tensor:
    sizes = [1] * (len(repeats) - x.ndim) + list(x.shape)
    pairs = [size for pair in zip(repeats, sizes, strict=True) for size in pair]
    return x.reshape(sizes).spread(pairs, range(1, len(pairs), 2))


@translates("constant_pad_nd")
def constant_pad(_: Any, x: Tensor, pad: Shape, value: Number = 0) -> Tensor:
    for i in range(len(pad) // 2):
        x = x.pad(-1 - i, pad[2 * i], pad[2 * i + 1], value)
    return x


def _embedded(part: Tensor, size: int, dim: int, start: int | None, end: int | None, step: int) -> Tensor:
    places = range(*slice(start, end, step).indices(size))
    return part.pad(dim, places[0], size - 1 - places[-1], 0, step - 1)


@translates("slice_scatter")
def slice_scatter(
    _: Any, x: Tensor, part: Tensor, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1
) -> Tensor:
    if part.size == 0:
        return x
    is_inside = _embedded(full([part.shape[dim]], True, torch.bool), x.shape[dim], 0, start, end, step)
    spread = _embedded(part.to(x.dtype), x.shape[dim], dim, start, end, step)
    return where(is_inside.spread(x.shape, [x.axis(dim)]), spread, x)


@translates("select_scatter")
def select_scatter(out: Any, x: Tensor, part: Tensor, dim: int, index: int) -> Tensor:
    return where(iota(x.shape, dim).eq(index % x.shape[dim]), part.to(x.dtype).unsqueeze(dim), x)


@translates("slice_backward")
def slice_backward(_: Any, slope: Tensor, sizes: Shape, dim: int, start: int, end: int, step: int) -> Tensor:
    return _embedded(slope, sizes[dim], dim, start, end, step) if slope.size else full(sizes, 0, slope.dtype)


@translates("view.dtype prims.view_of_dtype")
def reinterpret(out: Any, x: Tensor, _: Any) -> Tensor:
    ratio = out.dtype.itemsize // x.dtype.itemsize
    grouped = x.reshape([*out.shape, ratio]) if ratio > 1 else x
    return Tensor(_native.reinterpret(grouped.value, native_type(out.dtype)))


def _places(shape: Shape, strides: Shape, offset: int) -> Tensor:
    return sum((iota(shape, axis) * stride for axis, stride in enumerate(strides)), full(shape, offset, torch.int64))


def _memory_of(x: Tensor, shape: Shape, strides: Shape, offset: int | None) -> tuple[Tensor, list[int], int]:
    """The elements of `x` as PyTorch would store them, its axes in that order, and where among them the view starts."""
    own_offset, own = x.strides or (0, torch.empty(x.shape, device="meta").stride())
    start = 0 if offset is None else offset - own_offset
    order = sorted(range(x.ndim), key=lambda axis: -own[axis])
    is_dense = torch.empty_strided(x.shape, own, device="meta").permute(order).is_contiguous()
    last = start + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    if not is_dense or start < 0 or last >= x.size:
        raise unsupported("a view of memory that is not its tensor's own, or that has gaps,")
    return x.permute(order).reshape([x.size]), order, start


@translates("as_strided as_strided_copy prims.as_strided")
def as_strided(_: Any, x: Tensor, size: Shape, stride: Shape, storage_offset: int | None = None) -> Tensor:
    memory, _, start = _memory_of(x, size, stride, storage_offset)
    walks = [(0, axis, step) for axis, step in enumerate(stride) if step > 0]
    return gather(memory.slice(0, start), [], _native.Indexing([], walks, True, False), size)


@translates("as_strided_scatter prims.as_strided_scatter")
def as_strided_scatter(
    _: Any, x: Tensor, part: Tensor, size: Shape, stride: Shape, storage_offset: int | None = None
) -> Tensor:
    memory, order, start = _memory_of(x, size, stride, storage_offset)
    written = scatter("set", memory, part, [_places(size, stride, start)], _native.Indexing([0], [], True, False))
    return written.reshape([x.shape[axis] for axis in order]).permute(order.index(axis) for axis in range(x.ndim))


def _diagonal_indexing(x: Tensor, offset: int, dims: tuple[int, int], shape: Shape) -> tuple[list[Tensor], Any]:
    axes = [x.axis(dim) for dim in dims]
    others = [axis for axis in range(x.ndim) if axis not in axes]
    walks = [(axis, i, 1) for i, axis in enumerate(others)] + [(axis, len(others), 1) for axis in axes]
    return [full(shape, abs(offset), torch.int64)], _native.Indexing([axes[offset > 0]], walks, True, True)


@translates("diagonal.default diagonal_copy")
def diagonal(out: Any, x: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    return gather(x, *_diagonal_indexing(x, offset, (dim1, dim2), out.shape), out.shape)


@translates("diagonal_scatter")
def diagonal_scatter(_: Any, x: Tensor, part: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    return scatter("set", x, part, *_diagonal_indexing(x, offset, (dim1, dim2), part.shape))


@translates("unfold unfold_copy")
def unfold(out: Any, x: Tensor, dimension: int, size: int, step: int) -> Tensor:
    if x.ndim == 0:
        return x
    axis = x.axis(dimension)
    walks = [(i, i, step if i == axis else 1) for i in range(x.ndim)] + [(axis, x.ndim, 1)]
    return gather(x, [], _native.Indexing([], walks, True, False), out.shape)
