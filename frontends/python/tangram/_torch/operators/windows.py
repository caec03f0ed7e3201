"""Convolution and pooling."""

import math
from functools import partial
from typing import Any

import torch

from tangram import _native
from tangram._torch.table import translates
from tangram._torch.tensor import Shape, Tensor, along, apply, full, iota, pull_back, scatter, where


def _each(values: int | Shape, count: int) -> list[int]:
    listed = [values] if isinstance(values, int) else list(values)
    return listed * count if len(listed) == 1 else listed


def _convolve(x: Tensor, kernel: Tensor, *options: Any) -> Tensor:
    strides, padding, dilations, is_transposed, extra, groups = options
    sizes = kernel.shape[2:]
    axes = list(zip(sizes, *(_each(own, len(sizes)) for own in (strides, padding, dilations, extra)), strict=True))
    window = [_native.WindowAxis(size, stride, dilation, pad, pad) for size, stride, pad, dilation, _ in axes]
    if is_transposed:
        inputs, outputs = kernel.shape[0] // groups, kernel.shape[1]
        swapped = kernel.reshape([groups, inputs, outputs, *sizes]).moved(1, 2)
        kernel = swapped.reshape([groups * outputs, inputs, *sizes]).flip(range(2, kernel.ndim))
        window = [
            _native.WindowAxis(size, 1, dilation, low := dilation * (size - 1) - pad, low + more, stride)
            for size, stride, pad, dilation, more in axes
        ]
    is_channels_last = x.strides is not None and x.strides[1][1] == 1 and x.shape[1] > 1
    return Tensor(_native.convolve(x.value, kernel.value, window, groups, is_channels_last))


@translates("convolution")
def convolution(_: Any, x: Tensor, kernel: Tensor, bias: Tensor | None, *options: Any) -> Tensor:
    y = _convolve(x.widened(), kernel.widened(), *options)
    return y if bias is None else y + bias.spread(y.shape, [1])


@translates("convolution_backward")
def convolution_backward(out: Any, slope: Tensor, x: Tensor, kernel: Tensor, _: Any, *options: Any) -> list[Any]:
    slope, x, kernel, options = slope.widened(), x.widened(), kernel.widened(), options[:-1]
    if slope.size == 0:
        return [None, None, None]

    def convolve(own: Tensor, weights: Tensor) -> Tensor:
        own.strides = x.strides
        return _convolve(own, weights, *options)

    strides, padding, dilations, is_transposed, _, groups = options
    if out[0] is None:
        of_input = None
    elif not is_transposed and set(strides) == {1} and math.prod(kernel.shape[2:]) > 1:
        # As a convolution, it needs no matrix of all the windows.
        of_input = _convolve(slope, kernel, strides, padding, dilations, True, 0, groups)
    else:
        of_input = pull_back(convolve, [x, kernel], slope, 0)
    return [
        of_input,
        None if out[1] is None else pull_back(convolve, [x, kernel], slope, 1),
        slope.sum(0, *range(2, slope.ndim)),
    ]


def _pooling_window(x: Tensor, result: Shape, count: int, *options: Any) -> list[tuple[int, ...]]:
    """For each of the last `count` axes: the size, stride, dilation, and padding before and after."""
    sizes, strides, padding, dilations = (
        _each(own, count) for own in (options[0], options[1] or options[0], *options[2:])
    )
    axes = zip(x.shape[-count:], result[-count:], sizes, strides, padding, dilations, strict=True)
    return [
        (size, stride, dilation, pad, (places - 1) * stride + (size - 1) * dilation + 1 - length - pad)
        for length, places, size, stride, pad, dilation in axes
    ]


def _native_window(x: Tensor, axes: list[tuple[int, ...]]) -> list[Any]:
    return [_native.WindowAxis()] * (x.ndim - len(axes)) + [_native.WindowAxis(*axis) for axis in axes]


def _flat_places(shape: Shape) -> Tensor:
    return iota([math.prod(shape)]).reshape(shape)


def _lowest(dtype: torch.dtype) -> float:
    return -math.inf if dtype.is_floating_point else torch.iinfo(dtype).min


def _largest_in(windows: Tensor, places: Tensor, rank: int) -> list[Tensor]:
    """Over the axes after `rank`. A place of -1 is padding."""
    axes = range(rank, windows.ndim)
    largest = windows.reduce("max", axes, keepdim=True)
    is_chosen = (windows.eq(largest) | windows.ne(windows)) & (places >= 0)
    return [largest, where(is_chosen, places, torch.iinfo(places.dtype).max).reduce("min", axes)]


def max_pool(
    count: int, out: Any, x: Tensor, size: Shape, stride: Shape = (), padding: Any = 0, dilation: Any = 1, *_: Any
) -> list[Tensor]:
    axes = _pooling_window(x, out[0].shape, count, size, stride, padding, dilation)
    places = _flat_places(x.shape[-count:]).to(torch.int32 if x.size < 2**31 else torch.int64)
    windows, numbers = (
        Tensor(_native.windows(own.value, full([], fill, own.dtype).value, _native_window(own, axes)))
        for own, fill in ((x, _lowest(x.dtype)), (places, -1))
    )
    return _largest_in(windows, numbers, x.ndim)


def max_pool_backward(count: int, _: Any, slope: Tensor, x: Tensor, *options: Any) -> Tensor:
    def flat(own: Tensor) -> Tensor:
        return own.reshape([*own.shape[:-count], math.prod(own.shape[-count:])])

    zeros = flat(full(x.shape, 0, slope.widened().dtype))
    return scatter("add", zeros, flat(slope), [flat(options[-1])], along(zeros, -1))


def _average_pool(
    count: int,
    shape: Shape,
    x: Tensor,
    size: Shape,
    stride: Shape = (),
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    axes = _pooling_window(x, shape, count, size, stride, padding, 1)
    totals = Tensor(_native.reduce_window("reduce_sum", x.widened().value, _native_window(x, axes)))
    divisor = full([], 1, torch.int64)
    for i, (width, step, _, pad, _) in enumerate(axes):
        start, margin = iota(shape[-count:], i) * step - pad, pad if count_include_pad else 0
        divisor *= apply("min", start + width, x.shape[i - count] + margin) - apply("max", start, -margin)
    return totals / (divisor_override or divisor)


def average_pool_backward(count: int, _: Any, slope: Tensor, x: Tensor, *options: Any) -> Tensor:
    return pull_back(lambda own: _average_pool(count, slope.shape, own, *options), [x.widened()], slope.widened())


def _adaptive_windows(x: Tensor, sizes: Shape, fill: float) -> Tensor:
    """Those axes of `x` get the sizes, and an axis for the elements of the windows along each follows them."""
    for axis, size in enumerate(sizes, x.ndim - len(sizes)):
        length = x.shape[axis]
        shape = [size, max(-(-(i + 1) * length // size) - i * length // size for i in range(size))]
        places = iota(shape, 0) * length / size + iota(shape, 1)
        taken = x.take(axis, places)
        is_inside = (places * size < (iota(shape, 0) + 1) * length).spread(taken.shape, [axis, axis + 1])
        x = where(is_inside, taken, fill).moved(axis + 1, -1)
    return x


def _adaptive_average(x: Tensor, sizes: Shape) -> Tensor:
    def totals(own: Tensor) -> Tensor:
        if all(size == 1 for size in sizes):
            return own.sum(*range(-len(sizes), 0), keepdim=True)
        return _adaptive_windows(own, sizes, 0).sum(*range(-len(sizes), 0))

    return totals(x) / totals(full(x.shape[-len(sizes) :], 1, x.dtype))


def adaptive_max_pool(count: int, out: Any, x: Tensor, _: Any) -> list[Tensor]:
    sizes = out[0].shape[-count:]
    places = _adaptive_windows(_flat_places(x.shape[-count:]), sizes, -1)
    return _largest_in(_adaptive_windows(x, sizes, _lowest(x.dtype)), places, x.ndim)


for n in (2, 3):
    translates(f"max_pool{n}d_with_indices")(partial(max_pool, n))
    translates(f"adaptive_max_pool{n}d")(partial(adaptive_max_pool, n))
    translates(f"max_pool{n}d_with_indices_backward adaptive_max_pool{n}d_backward fractional_max_pool{n}d_backward")(
        partial(max_pool_backward, n)
    )
    translates(f"avg_pool{n}d")(lambda out, *args, n=n: _average_pool(n, out.shape, *args))
    translates(f"avg_pool{n}d_backward")(partial(average_pool_backward, n))
    translates(f"_adaptive_avg_pool{n}d")(lambda out, x, _, n=n: _adaptive_average(x.widened(), out.shape[-n:]))
    translates(f"_adaptive_avg_pool{n}d_backward")(
        lambda _, slope, x, n=n: pull_back(
            partial(_adaptive_average, sizes=slope.shape[-n:]), [x.widened()], slope.widened()
        )
    )
