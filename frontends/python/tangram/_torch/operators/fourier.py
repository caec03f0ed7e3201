import enum
import math
from typing import Any

from tangram import _native
from tangram._torch.table import translates
from tangram._torch.tensor import Shape, Tensor, computing_type


class Kind(enum.IntEnum):
    """As ir::Fourier."""

    FORWARD, BACKWARD, FROM_REAL, TO_REAL = range(4)


def _transform(kind: Kind, x: Tensor, dims: Shape, whole: Shape, normalization: int) -> Tensor:
    """`normalization` is twice the power of the length that divides the result."""
    lengths = [whole[dim] for dim in dims]
    y = Tensor(_native.fourier(kind, x.value, [x.axis(dim) for dim in dims], lengths))
    return y * math.prod(lengths) ** (-normalization / 2) if normalization else y


@translates("_fft_c2c")
def complex_transform(_: Any, x: Tensor, dim: Shape, normalization: int, forward: bool) -> Tensor:
    return _transform(Kind.FORWARD if forward else Kind.BACKWARD, x, dim, x.shape, normalization) if dim else x


@translates("_fft_r2c")
def from_real(out: Any, x: Tensor, dim: Shape, normalization: int, onesided: bool) -> Tensor:
    if onesided:
        return _transform(Kind.FROM_REAL, x.widened(), dim, x.shape, normalization)
    return _transform(Kind.FORWARD, x.to(computing_type(out.dtype)), dim, x.shape, normalization)


@translates("_fft_c2r")
def to_real(out: Any, x: Tensor, dim: Shape, normalization: int, last_dim_size: int) -> Tensor:
    half = x.pad(dim[-1], 0, last_dim_size // 2 + 1 - x.shape[dim[-1]])
    return _transform(Kind.TO_REAL, half, dim, out.shape, normalization)
