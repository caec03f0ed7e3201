"""Checks one library of a bundle, in a process of its own, and then times it unless SECONDS is 0.

usage: check_case.py LABEL SECONDS
"""

import ctypes
import json
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from bundle import HERE, Case, contents, require_match
from peer import median_seconds, report
from run import Failure

# After the first. The second with the same addresses captures a CUDA graph, and the third only replays it.
CALLS = 1 if os.environ.get("TANGRAM_CUDA_GRAPHS") == "off" else 3


class Card:
    """Memory of the first GPU, through its driver."""

    def __init__(self) -> None:
        self.driver = ctypes.CDLL("libcuda.so.1")
        context, self.stream = ctypes.c_void_p(), ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxPushCurrent_v2", context)
        self.call("cuStreamCreate", ctypes.byref(self.stream), 1)

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.driver, name)(*arguments):
            raise Failure(f"{name} failed with status {status}")

    def copy(self, to: ctypes.c_void_p, source: ctypes.c_void_p, size: int) -> None:
        self.call("cuMemcpyAsync", to, source, ctypes.c_size_t(size), self.stream)
        self.call("cuStreamSynchronize", self.stream)

    def copy_of(self, array: np.ndarray) -> ctypes.c_void_p:
        memory = ctypes.c_void_p()
        self.call("cuMemAlloc_v2", ctypes.byref(memory), ctypes.c_size_t(array.nbytes))
        self.copy(memory, pointer_to(array), array.nbytes)
        return memory


def load_libraries_of_wheels() -> None:
    """Where there is no toolkit, NVIDIA's libraries came with PyTorch or JAX, and the loader does not see them."""
    for name in ("libnvJitLink", "libcublasLt", "libcublas", "libcusparse", "libcusolver", "libcufft", "libcudnn"):
        for path in sorted(path for folder in sys.path for path in Path(folder).glob(f"nvidia/*/lib/{name}.so.*")):
            with suppress(OSError):  # A library that needs it will say so.
                ctypes.CDLL(str(path))


def pointer_to(array: np.ndarray) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


def load(folder: Path) -> Callable[[list[ctypes.c_void_p]], None]:
    library = ctypes.CDLL(str(folder / "libcase.so"))
    function, last_error = library.case_run, library.case_last_error
    last_error.restype = ctypes.c_char_p
    size = re.findall(r"_RUN_WORKSPACE_BYTES (\d+)", (folder / "case.h").read_text())[0]
    workspace = np.empty(int(size), np.uint8)
    address = pointer_to(workspace)

    def call(pointers: list[ctypes.c_void_p], _: np.ndarray = workspace) -> None:
        if function(*pointers, address):
            raise Failure(last_error().decode())

    return call


def check_and_time(case: Case, seconds: float) -> float:
    """Each call finds NaN where its results go. The first has arrays of the host.

    The library then frees all that it has on the card, and the others have arrays there.
    """
    stored = json.loads((HERE / case.label / "case.json").read_text())
    given = case.workload.arguments() if case.workload else [np.load(HERE / case.label / "input.npy")]
    inputs = [np.asarray(a, order="C") for a in given]
    require_match("the seeded input", inputs, stored["inputs"])
    call = load(HERE / case.label)
    results = [np.full(result["shape"], np.nan, result["dtype"]) for result in stored["results"]]
    card = Card() if contents()[0] == "cuda" else None
    if card:
        load_libraries_of_wheels()
    pointers = [pointer_to(a) for a in inputs + results]
    call(pointers)
    require_match("result", results, stored["results"])

    if card:
        ctypes.CDLL(str(HERE / case.label / "libcase.so")).case_release_gpu_memory()
        pointers = [card.copy_of(a) for a in inputs + results]
    for _ in range(CALLS):
        for result, pointer in zip(results, pointers[len(inputs) :], strict=True):
            result.fill(np.nan)
            if card:
                card.copy(pointer, pointer_to(result), result.nbytes)
        call(pointers)
        for result, pointer in zip(results, pointers[len(inputs) :], strict=True):
            if card:
                card.copy(pointer_to(result), pointer, result.nbytes)
        require_match("result", results, stored["results"])
    if seconds == 0:
        return 0
    return median_seconds(lambda: call(pointers), seconds)


if __name__ == "__main__":
    try:
        report(median_seconds=check_and_time(Case(sys.argv[1]), float(sys.argv[2])))
    except (OSError, Failure) as failure:
        sys.exit(str(failure))
