"""Gathers and scatters. An index that is out of range fails the call, as it does in PyTorch."""

from collections.abc import Sequence
from typing import Any

import torch

from tangram import _native
from tangram._torch.operators.elementwise import promoted
from tangram._torch.table import translates
from tangram._torch.tensor import (
    Operand,
    Shape,
    Tensor,
    along,
    as_tensor,
    concatenate,
    full,
    gather,
    iota,
    scatter,
    where,
)
from tangram._torch.translation import unsupported

COMBINERS = {"sum": "add", "add": "add", "mean": "add", "prod": "mul", "multiply": "mul", "amax": "max", "amin": "min"}


def _checked(result: Tensor, index: Tensor, size: int, from_end: bool = False) -> Tensor:
    return Tensor(_native.checked(result.value, index.value, size, from_end, "an index is out of range"))


@translates("gather")
def gather_along(_: Any, x: Tensor, dim: int, index: Tensor, sparse_grad: bool = False) -> Tensor:
    x = x.at_least_1d()
    return _checked(x.take_along(dim, index.at_least_1d()), index, x.shape[dim])


@translates("index_select")
def index_select(_: Any, x: Tensor, dim: int, index: Tensor) -> Tensor:
    x = x.at_least_1d()
    return _checked(x.take(dim, index), index, x.shape[dim])


translates("embedding")(lambda out, weight, indices, *_: index_select(out, weight, 0, indices))


@translates("embedding_dense_backward")
def embedding_backward(out: Any, slope: Tensor, index: Tensor, rows: int, padding: int, by_frequency: bool) -> Tensor:
    slope = slope.widened()
    if by_frequency:
        ones = full(index.shape, 1, slope.dtype)
        counts = scatter("add", full([rows], 0, slope.dtype), ones, [index], _native.Indexing([0], [], True, False))
        slope = slope / counts.take(0, index).unsqueeze(-1)
    # An index of -1 is dropped.
    places = where(index.eq(padding), -1, index).spread(slope.shape, range(index.ndim))
    indexing = _native.Indexing([0], [(1, index.ndim, 1)], False, False)
    return scatter("add", full(out.shape, 0, slope.dtype), slope, [places], indexing)


@translates("scatter scatter_reduce")
def scatter_along(
    _: Any, x: Tensor, dim: int, index: Tensor, source: Operand, reduce: str | None = None, include_self: bool = True
) -> Tensor:
    if index.size == 0:
        return x
    x, index = x.at_least_1d(), index.at_least_1d()
    updates = source.at_least_1d() if isinstance(source, Tensor) else full(index.shape, source, x.dtype)
    for axis, size in enumerate(index.shape):
        updates = updates.slice(axis, 0, size)

    def put(combiner: str, start: Tensor, values: Operand) -> Tensor:
        return scatter(combiner, start, as_tensor(values, start.dtype).expand(index.shape), [index], along(x, dim))

    combiner = COMBINERS[reduce] if reduce else "set"
    neutral: Operand = {"add": 0, "mul": 1}.get(combiner, updates)
    result = put(combiner, x if include_self else put("set", x, neutral), updates)
    if reduce == "mean":
        counts = put("add", full(x.shape, int(include_self), x.dtype), 1)
        result = _mean_of(result, where(counts.eq(0), 1, counts))
    return _checked(result, index, x.shape[dim])


def _mean_of(total: Tensor, count: Tensor) -> Tensor:
    if total.dtype.is_floating_point or total.dtype.is_complex:
        return total / count
    return where(total < 0, total - count + 1, total) / count


translates("scatter_add")(lambda out, x, dim, index, source: scatter_along(out, x, dim, index, source, "add"))


@translates("index_reduce")
def index_reduce(
    out: Any, x: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, include_self: bool = True
) -> Tensor:
    source = source.at_least_1d()
    places = index.at_least_1d().spread(source.shape, [source.axis(dim)])
    return scatter_along(out, x, dim, places, source, reduce, include_self)


class _Subscript:
    """NumPy's advanced indexing: the indices' axes stand in for neighbouring indexed axes, or else come first."""

    def __init__(self, x: Tensor, indices: Sequence[Tensor | None]) -> None:
        self.given = {axis: index for axis, index in enumerate(indices) if index is not None}
        if any(index.dtype in (torch.bool, torch.uint8) for index in self.given.values()):
            raise unsupported("indexing by a mask, whose result's shape depends on its values,")
        axes, self.sizes = list(self.given), x.shape
        block = torch.broadcast_shapes(*(index.shape for index in self.given.values()))
        first = axes[0] if axes[-1] - axes[0] == len(axes) - 1 else 0
        others = [axis for axis in range(x.ndim) if axis not in self.given]
        self.shape: Shape = [x.shape[i] for i in others[:first]] + list(block) + [x.shape[i] for i in others[first:]]
        walks = [(axis, i if i < first else i + len(block), 1) for i, axis in enumerate(others)]
        self.indexing = _native.Indexing(axes, walks, True, False)
        self.indices = [
            where(index < 0, index + x.shape[axis], index)
            .expand(block)
            .spread(self.shape, range(first, first + len(block)))
            for axis, index in self.given.items()
        ]

    def checked(self, result: Tensor) -> Tensor:
        for axis, index in self.given.items():
            result = _checked(result, index, self.sizes[axis], from_end=True)
        return result


@translates("index.Tensor _unsafe_index.Tensor")
def subscript(_: Any, x: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    own = _Subscript(x, indices)
    return own.checked(gather(x, own.indices, own.indexing, own.shape))


@translates("index_put _unsafe_index_put")
def index_put(_: Any, x: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool = False) -> Tensor:
    given = [(axis, index) for axis, index in enumerate(indices) if index is not None]
    if len(given) == 1 and given[0][1].dtype == torch.bool and values.size == 1:
        axis, mask = given[0]
        value = values.reshape([]).to(x.dtype)
        return where(mask.spread(x.shape, range(axis, axis + mask.ndim)), x + value if accumulate else value, x)
    own = _Subscript(x, indices)
    updates = values.reshape(values.shape[max(values.ndim - len(own.shape), 0) :]).expand(own.shape)
    return own.checked(scatter("add" if accumulate else "set", x, updates, own.indices, own.indexing))


def _places_among(flags: Tensor) -> Tensor:
    return Tensor(_native.cumulative("cumsum", flags.to(torch.int64).value, 0)) - 1


@translates("masked_scatter")
def masked_scatter(out: Any, x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    flags = mask.expand(out.shape).reshape([out.numel()])
    places = where(flags, _places_among(flags), 0)
    taken = source.reshape([source.size]).take(0, places)
    return _checked(where(flags, taken, x.expand(out.shape).reshape(flags.shape)), places, max(source.size, 1))


@translates("searchsorted")
def searchsorted(out: Any, sequence: Tensor, values: Operand, **options: Any) -> Tensor:
    if options.get("sorter") is not None:
        sequence = sequence.take_along(-1, options["sorter"])
    sequence, wanted = promoted(sequence, values)
    is_right, size = options.get("right") or options.get("side") == "right", sequence.shape[-1]
    count = full(out.shape, 0, torch.int64)
    for bit in reversed(range(size.bit_length())):
        probe = count + (1 << bit)
        found = sequence.take(0, probe - 1) if sequence.ndim == 1 else sequence.take_along(-1, probe - 1)
        count = where((probe <= size) & ~(found > wanted if is_right else found >= wanted), probe, count)
    return count


translates("bucketize")(lambda out, values, boundaries, **options: searchsorted(out, boundaries, values, **options))


@translates("repeat_interleave.Tensor")
def repeated_positions(out: Any, repeats: Tensor, output_size: int | None = None) -> Tensor:
    ends = Tensor(_native.cumulative("cumsum", repeats.to(torch.int64).value, 0))
    return searchsorted(out, ends, iota(out.shape), right=True)


@translates("put")
def put(out: Any, x: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    return index_put(out, x.reshape([x.size]), [index.reshape([index.size])], source.reshape([source.size]), accumulate)


@translates("masked_scatter_backward")
def masked_scatter_backward(out: Any, slope: Tensor, mask: Tensor, _: Shape) -> Tensor:
    flags = mask.expand(slope.shape).reshape([slope.size])
    return _packed(flags, slope.reshape(flags.shape), full([out.numel()], 0, slope.dtype))


def _packed(flags: Tensor, values: Tensor, start: Tensor) -> Tensor:
    """`start`, with the values that are flagged in its first places."""
    places = where(flags, _places_among(flags), -1)
    return scatter("set", start, values, [places], _native.Indexing([0], [], False, False))


@translates("nonzero_static")
def nonzero_static(_: Any, x: Tensor, size: int, fill_value: int = -1) -> Tensor:
    flags, start = x.ne(0).reshape([x.size]), full([size], fill_value, torch.int64)
    columns = [_packed(flags, iota(x.shape, axis).reshape(flags.shape), start) for axis in range(x.ndim)]
    return concatenate([column.unsqueeze(1) for column in columns], 1)


translates("take")(lambda out, x, index: subscript(out, x.reshape([x.size]), [index]))
