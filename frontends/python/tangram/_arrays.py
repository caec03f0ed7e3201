"""Element types, and arrays as NumPy has them."""

import os
import sys
from typing import Any

import numpy as np

from tangram import _native
from tangram._error import Error

type Path = str | os.PathLike[str]

CPU, CUDA = 1, 2  # DLPack's kinds of device.

NUMPY_NAMES = {
    "bool": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bf16": "bfloat16",
    "c64": "complex64",
    "c128": "complex128",
}


def numpy_type(name: str) -> np.dtype:
    if name != "bfloat16":
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        raise Error("NumPy has no bfloat16; install the ml_dtypes package", "unsupported") from None
    return np.dtype(ml_dtypes.bfloat16)


def as_numpy(given: Any) -> np.ndarray:
    """Without a copy, if it is an array of any library."""
    # The own conversion of a JAX array or a GpuArray is no copy either, and has bfloat16.
    converts_itself = isinstance(given, np.ndarray) or hasattr(given, "aval") or hasattr(given, "_managed")
    if converts_itself or not hasattr(given, "__dlpack__"):
        return np.asarray(given)
    if hasattr(given, "__dlpack_device__") and given.__dlpack_device__()[0] == CUDA:
        raise Error('the array is on a GPU\nhelp: move it to the CPU, or call graph.on("cuda")', "unsupported")
    if hasattr(given, "resolve_conj"):  # PyTorch's.
        torch = sys.modules["torch"]
        given = given.detach().resolve_conj().resolve_neg()
        if given.dtype == torch.bfloat16:
            return np.from_dlpack(given.view(torch.int16)).view(numpy_type("bfloat16"))
    return np.from_dlpack(given)


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    """The arrays of a .safetensors or .npz file, by name."""
    entries = _native.load_arrays(os.fsencode(path))
    return {name: array.view(numpy_type(NUMPY_NAMES[dtype.name])) for name, dtype, array in entries}
