"""A value of the graph that is being built, with PyTorch's types and NumPy's broadcasting."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

from tangram import _native
from tangram._arrays import NUMPY_NAMES
from tangram._error import Error

type Number = bool | int | float | complex
type Operand = Tensor | Number
type Shape = Sequence[int]

_TORCH_TYPES = {_native.DType[name]: getattr(torch, spelled) for name, spelled in NUMPY_NAMES.items()}
_NATIVE_TYPES = {dtype: native for native, dtype in _TORCH_TYPES.items()}


def native_type(dtype: torch.dtype) -> Any:
    if dtype not in _NATIVE_TYPES:
        raise Error(f"the type {dtype} is not supported", "unsupported")
    return _NATIVE_TYPES[dtype]


def computing_type(dtype: torch.dtype) -> torch.dtype:
    """As in PyTorch, an operator on halves rounds only its result."""
    return torch.float32 if dtype in (torch.float16, torch.bfloat16) else dtype


def is_inexact(dtype: torch.dtype) -> bool:
    return bool(dtype.is_floating_point or dtype.is_complex)


def _operator(name: str, is_reflected: bool = False) -> Callable[["Tensor", Operand], "Tensor"]:
    return lambda a, b: apply(name, b, a) if is_reflected else apply(name, a, b)


class Tensor:
    __slots__ = ("dtype", "shape", "strides", "value")

    def __init__(self, value: Any) -> None:
        self.value = value
        self.dtype: torch.dtype = _TORCH_TYPES[value.dtype]
        self.shape: tuple[int, ...] = tuple(value.shape)
        # Where PyTorch would keep it, if that is known: an offset, and the strides.
        self.strides: tuple[int, tuple[int, ...]] | None = None

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", True)
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
    __lt__, __le__, __gt__, __ge__ = _operator("lt"), _operator("le"), _operator("gt"), _operator("ge")
    eq, ne = _operator("eq"), _operator("ne")

    def __neg__(self) -> "Tensor":
        return apply("neg", self)

    def __invert__(self) -> "Tensor":
        return apply("not", self)

    def __abs__(self) -> "Tensor":
        return Tensor(_native.abs(self.value))

    def __bool__(self) -> bool:
        raise TypeError("a tensor of a graph has no value yet")

    def __matmul__(self, other: "Tensor") -> "Tensor":
        a, b = with_one_batch(self, other)
        batch = list(range(a.ndim - 2))
        return Tensor(_native.dot(a.value, b.value, [batch, batch, [a.ndim - 1], [a.ndim - 2]]))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def real(self) -> "Tensor":
        return self.to(self.dtype.to_real())

    @property
    def imag(self) -> "Tensor":
        return Tensor(_native.imag(self.value))

    @property
    def transposed(self) -> "Tensor":
        return self.moved(-1, -2)

    @property
    def adjoint(self) -> "Tensor":
        return self.transposed.conj()

    def axis(self, dim: int) -> int:
        """PyTorch lets a scalar have the axis 0."""
        return dim % max(self.ndim, 1)

    def conj(self) -> "Tensor":
        return Tensor(_native.conj(self.value))

    def to(self, dtype: torch.dtype) -> "Tensor":
        if dtype == self.dtype:
            return self
        return self.ne(0) if dtype == torch.bool else Tensor(_native.convert(self.value, native_type(dtype)))

    def widened(self) -> "Tensor":
        return self.to(computing_type(self.dtype))

    def reshape(self, shape: Shape) -> "Tensor":
        return Tensor(_native.reshape(self.value, list(shape)))

    def at_least_1d(self) -> "Tensor":
        return self.reshape(self.shape or [1])

    def unsqueeze(self, dim: int) -> "Tensor":
        axis = dim % (self.ndim + 1)
        return self.reshape([*self.shape[:axis], 1, *self.shape[axis:]])

    def permute(self, axes: Iterable[int]) -> "Tensor":
        return Tensor(_native.transpose(self.value, [self.axis(dim) for dim in axes]))

    def moved(self, source: int, target: int) -> "Tensor":
        order = [axis for axis in range(self.ndim) if axis != self.axis(source)]
        order.insert(self.axis(target), self.axis(source))
        return self.permute(order)

    def spread(self, shape: Shape, axes: Iterable[int]) -> "Tensor":
        """Its axes become those of `shape` at the given places."""
        return Tensor(_native.broadcast(self.value, list(shape), list(axes)))

    def expand(self, shape: Shape) -> "Tensor":
        return self.spread(shape, range(len(shape) - self.ndim, len(shape)))

    def slice(self, dim: int, start: int | None, stop: int | None = None, step: int = 1) -> "Tensor":
        axis, starts, stops, steps = self.axis(dim), [0] * self.ndim, list(self.shape), [1] * self.ndim
        starts[axis], end, steps[axis] = slice(start, stop, step).indices(self.shape[axis])
        stops[axis] = max(end, starts[axis])
        return Tensor(_native.slice(self.value, starts, stops, steps))

    def select(self, dim: int, index: int) -> "Tensor":
        axis = self.axis(dim)
        return self.slice(axis, index, index + 1 or None).reshape(self.shape[:axis] + self.shape[axis + 1 :])

    def flip(self, dims: Iterable[int]) -> "Tensor":
        return Tensor(_native.reverse(self.value, [self.axis(dim) for dim in dims])) if self.ndim else self

    def pad(self, dim: int, low: int, high: int, fill: Number = 0, interior: int = 0) -> "Tensor":
        amounts = ([n * (axis == self.axis(dim)) for axis in range(self.ndim)] for n in (low, high, interior))
        return Tensor(_native.pad(self.value, full([], fill, self.dtype).value, *amounts))

    def reduce(self, name: str, dims: Iterable[int], keepdim: bool = False) -> "Tensor":
        axes = sorted({self.axis(dim) for dim in dims}) if self.ndim else []
        reduced = Tensor(_native.reduce(f"reduce_{name}", self.value, axes))
        return reduced.reshape([1 if i in axes else n for i, n in enumerate(self.shape)]) if keepdim else reduced

    def sum(self, *dims: int, keepdim: bool = False) -> "Tensor":
        return self.reduce("sum", dims, keepdim)

    def any(self) -> "Tensor":
        return self.reduce("max", range(self.ndim))

    def take_along(self, dim: int, index: "Tensor") -> "Tensor":
        """The indices are in range."""
        return gather(self, [index], along(self, dim), index.shape)

    def take(self, dim: int, index: "Tensor") -> "Tensor":
        """The axes of `index` take the place of `dim`. The indices are in range."""
        axis = self.axis(dim)
        shape = self.shape[:axis] + index.shape + self.shape[axis + 1 :]
        walks = [(i, i if i < axis else i + index.ndim - 1, 1) for i in range(self.ndim) if i != axis]
        indexing = _native.Indexing([axis], walks, True, False)
        return gather(self, [index.spread(shape, range(axis, axis + index.ndim))], indexing, shape)


def full(shape: Shape, number: Number, dtype: torch.dtype) -> Tensor:
    if dtype == torch.bool or (isinstance(number, int) and not is_inexact(dtype)):
        whole = int(number != 0) if dtype == torch.bool else int(number.real)
        return Tensor(_native.full_integer(list(shape), native_type(dtype), (whole + 2**63) % 2**64 - 2**63))
    return Tensor(_native.full(list(shape), native_type(dtype), complex(number)))


def as_tensor(operand: Operand, dtype: torch.dtype) -> Tensor:
    return operand.to(dtype) if isinstance(operand, Tensor) else full([], operand, dtype)


def constant(tensor: torch.Tensor) -> Tensor:
    dense = tensor.detach().resolve_conj().resolve_neg().contiguous()
    return Tensor(_native.constant(torch.to_dlpack(dense), native_type(dense.dtype), list(dense.shape)))


def iota(shape: Shape, dim: int = 0, dtype: torch.dtype = torch.int64) -> Tensor:
    return Tensor(_native.iota(list(shape), native_type(dtype), dim % len(shape)))


def _broadcast(operands: Sequence[Tensor]) -> list[Any]:
    shapes = {x.shape for x in operands if x.shape}
    shape = torch.broadcast_shapes(*shapes) if len(shapes) > 1 else next(iter(shapes), ())
    return [x.value if x.shape == shape else x.expand(shape).value for x in operands]


def _alike(operands: Sequence[Operand]) -> list[Tensor]:
    dtype = next(x.dtype for x in operands if isinstance(x, Tensor))
    return [as_tensor(x, dtype) for x in operands]


def apply(name: str, *operands: Operand) -> Tensor:
    """An elementwise op of Tangram's, in the type of the first tensor."""
    return Tensor(_native.apply(name, _broadcast(_alike(operands))))


def where(condition: Tensor, a: Operand, b: Operand) -> Tensor:
    return Tensor(_native.apply("select", _broadcast([condition, *_alike([a, b])])))


def concatenate(parts: Sequence[Tensor], dim: int) -> Tensor:
    return Tensor(_native.concatenate([part.value for part in parts], parts[0].axis(dim)))


def with_one_batch(*matrices: Tensor) -> list[Tensor]:
    batch = torch.broadcast_shapes(*(a.shape[:-2] for a in matrices))
    return [a.expand([*batch, *a.shape[-2:]]) for a in matrices]


def along(x: Tensor, dim: int) -> Any:
    """The indexing in which only `dim` is indexed, and the other axes keep step."""
    axis = x.axis(dim)
    return _native.Indexing([axis], [(i, i, 1) for i in range(x.ndim) if i != axis], True, False)


def gather(x: Tensor, indices: Sequence[Tensor], indexing: Any, shape: Shape) -> Tensor:
    if 0 in shape or x.size == 0:
        return full(shape, 0, x.dtype)
    return Tensor(_native.gather(x.value, [index.value for index in indices], indexing, list(shape)))


def scatter(combiner: str, x: Tensor, updates: Tensor, indices: Sequence[Tensor], indexing: Any) -> Tensor:
    if updates.size == 0 or x.size == 0:
        return x
    if x.dtype == torch.bool:
        combiner = {"add": "max", "mul": "min"}.get(combiner, combiner)
    return Tensor(_native.scatter(combiner, x.value, updates.to(x.dtype).value, [i.value for i in indices], indexing))


def fail_if(condition: Tensor, message: str) -> None:
    _native.fail_if(condition.value, message)


def build(models: Iterable[Any], body: Callable[..., Sequence[Tensor]]) -> Any:
    """A graph of its own, whose arguments have the types and the shapes of `models`."""
    signature = [(native_type(model.dtype), list(model.shape)) for model in models]
    return _native.build(signature, lambda values: [y.value for y in body(*map(Tensor, values))])


def pull_back(function: Callable[..., Tensor], operands: Sequence[Tensor], cotangent: Tensor, wrt: int = 0) -> Tensor:
    """The cotangent of one operand, by Tangram's own rules."""
    derivative = build(operands, lambda *own: [function(*own)]).derive(_native.Mode.vjp, [wrt], None)
    return Tensor(_native.inline(derivative, [x.value for x in (*operands, cotangent)])[1])
