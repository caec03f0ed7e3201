"""Arrays in a GPU's memory: Tangram's own, and those that come by DLPack."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tangram import _native
from tangram._arrays import CPU, CUDA, NUMPY_NAMES, as_numpy, numpy_type
from tangram._error import Error

# DLPack's number for CUDA's default stream, which each call waits for.
DEFAULT_STREAM = 1


class GpuArray(np.lib.mixins.NDArrayOperatorsMixin):  # type: ignore[misc]
    """An array that stays on the GPU. Other libraries take it by DLPack, and `np.asarray` reads it where it is.

    Indexing, arithmetic and other members are NumPy's, on the host.
    """

    def __init__(self, managed: np.ndarray) -> None:
        self._managed = managed
        self.shape: tuple[int, ...] = managed.shape
        self.dtype: np.dtype = managed.dtype

    def __repr__(self) -> str:
        return f"GpuArray({np.array2string(self._managed, separator=', ', prefix='GpuArray(')}, dtype={self.dtype})"

    def __reduce__(self) -> tuple[Any, ...]:
        return to_gpu, (self._managed,)

    def __float__(self) -> float:
        return float(self._managed)

    def __int__(self) -> int:
        return int(self._managed)

    def __format__(self, spec: str) -> str:
        return format(self._managed, spec) if spec else repr(self)

    def __len__(self) -> int:
        return len(self._managed)

    def __getitem__(self, index: Any) -> Any:
        return self._managed[index].copy()

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._managed.item(), digits)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        unchanging = self._managed.view()
        unchanging.flags.writeable = False
        return getattr(unchanging, name)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if any(isinstance(x, GpuArray) for x in (operands[:1] if method == "at" else options.get("out", ()))):
            raise Error("a GpuArray cannot be changed\nhelp: take a copy with np.array")
        if "where" in options:
            options["where"] = np.asarray(options["where"])
        return getattr(ufunc, method)(*(np.asarray(x) if isinstance(x, GpuArray) else x for x in operands), **options)

    def _makes_new(self, other: Any) -> Any:
        """Python then takes the plain operator."""
        return NotImplemented

    __iadd__ = __isub__ = __imul__ = __imatmul__ = __itruediv__ = __ifloordiv__ = __imod__ = __ipow__ = _makes_new
    __ilshift__ = __irshift__ = __iand__ = __ixor__ = __ior__ = _makes_new

    def __bool__(self) -> bool:
        return bool(self._managed)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._managed.view(), dtype, copy=copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return CUDA, 0

    def __dlpack__(
        self, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: bool | None = None
    ) -> Any:
        """It is complete already, so no `stream` has to wait."""
        if dl_device is not None and tuple(dl_device) == (CPU, 0):
            return self._managed.__dlpack__(max_version=max_version, copy=copy)
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            raise BufferError(f"a GpuArray cannot move to the DLPack device {tuple(dl_device)}")
        # A result with a bounded extent is cropped on the host, and has no capsule as it is.
        capsule = None if copy else _native.gpu_capsule(self._managed, _native_type(self.dtype), self.shape)
        return capsule or to_gpu(self).__dlpack__()


@dataclass(frozen=True)
class Borrowed:
    """Another library's array on the GPU, which the host cannot read."""

    native: Any
    dtype: np.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # In elements, and none for row-major order.


def _native_type(dtype: np.dtype) -> Any:
    for own, name in NUMPY_NAMES.items():
        if name == dtype.name:
            return _native.DType[own]
    raise Error(f"Tangram has no element type for {dtype}")


def borrow(given: Any) -> Borrowed | None:
    """None unless it is another library's array on a GPU."""
    if isinstance(given, GpuArray | np.ndarray) or not hasattr(given, "__dlpack_device__"):
        return None
    kind, number = given.__dlpack_device__()
    if kind != CUDA:
        return None
    if number != 0:
        help = "help: choose the first with CUDA_VISIBLE_DEVICES"
        raise Error(f"the array is on GPU {number}, but Tangram uses the first\n{help}", "unsupported")
    if hasattr(given, "resolve_conj"):  # PyTorch's.
        given = given.detach().resolve_conj().resolve_neg()
    native = _native.GpuTensor(given.__dlpack__(stream=DEFAULT_STREAM))
    return Borrowed(native, numpy_type(NUMPY_NAMES[native.dtype.name]), tuple(native.shape), tuple(native.strides))


def to_gpu(array: Any) -> GpuArray:
    """A copy that stays on the GPU, of an array of the host or of the GPU."""
    if isinstance(array, GpuArray):
        return to_gpu(array._managed)
    if borrowed := borrow(array):
        if borrowed.strides:
            raise Error("to_gpu copies only a contiguous array of the GPU\nhelp: a graph takes any as it is")
        source, dtype, shape = borrowed.native, borrowed.dtype, borrowed.shape
    else:
        source = as_numpy(array)
        source = source.astype(source.dtype.newbyteorder("="), copy=False)
        dtype, shape = source.dtype, source.shape
    return GpuArray(_native.to_gpu(source, _native_type(dtype), shape).view(dtype))


def release_gpu_memory() -> None:
    """Frees all of the GPU's memory that no living array has. Graphs take theirs again when called."""
    _native.release_gpu_memory()
