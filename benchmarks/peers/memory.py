"""Prints how far calls of one workload raise a process's peak memory, measured alike for JAX and for Tangram.

usage: memory.py WORKLOADS NAME jax|tangram FOLDER
The figure is resident memory that no file backs, above what the process had with the code compiled and the
arguments loaded. So it counts results, temporaries, thread stacks, and the scratch that libraries take or keep.
Linux lets its count lag by 32 pages for each processor: about 0.3 MB on two.
"""

import ctypes
import gc
import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import registry
from peer import prepare_jax

LIBC = ctypes.CDLL(None)
PR_SET_THP_DISABLE = 41
M_MMAP_THRESHOLD, M_MMAP_MAX = -3, -4


def status() -> dict[str, int]:
    fields = re.findall(r"(\w+):\s+(\d+) kB", Path("/proc/self/status").read_text())
    return {name: int(size) * 1024 for name, size in fields}


def start_afresh() -> None:
    """Gives free memory back, so that using it again counts, and resets the high-water mark."""
    gc.collect()
    time.sleep(0.05)  # XLA frees a call's temporaries after its results are ready.
    LIBC.malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")


def peak_bytes(call: Callable[[], object]) -> int:
    """The least of three calls, after one that pages the code in. What that one keeps is counted."""
    start_afresh()
    before = status()["RssAnon"]
    call()
    peaks = []
    for _ in range(3):
        start_afresh()
        call()
        after = status()
        peaks.append(after["VmHWM"] - after["RssFile"] - after["RssShmem"])
    return max(min(peaks) - before, 0)


def prepare_tangram(folder: Path) -> Callable[[], object]:
    """As JAX does, each call allocates its results and its workspace."""
    function = ctypes.CDLL(str(folder.resolve() / "libworkload.so")).workload_derivative
    with np.load(folder / "inputs.npz") as inputs, np.load(folder / "tangram.npz") as outputs:
        arguments = [np.ascontiguousarray(a) for a in inputs.values()]
        types = [(a.shape, a.dtype) for a in outputs.values()]

    def call() -> object:
        results = [np.empty(shape, dtype) for shape, dtype in types]
        if failure := function(*(ctypes.c_void_p(a.ctypes.data) for a in arguments + results), None):
            sys.exit(f"the library returned status {failure}")
        return results

    return call


def main(workloads: str, name: str, who: str, folder: str) -> None:
    # Neither huge pages nor holes in the heap are held against a contestant.
    LIBC.prctl(PR_SET_THP_DISABLE, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    LIBC.mallopt(M_MMAP_THRESHOLD, 1 << 16)
    LIBC.mallopt(M_MMAP_MAX, 1 << 16)
    w = registry.load(Path(workloads))[name]
    call = prepare_jax(w, Path(folder), "cpu")[0] if who == "jax" else prepare_tangram(Path(folder))
    print(json.dumps({"peak_bytes": peak_bytes(call)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
