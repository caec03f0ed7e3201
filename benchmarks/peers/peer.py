"""Times one workload on one peer, in a process of its own, and prints `tangram bench --json`'s fields.

usage: peer.py WORKLOADS NAME PEER SECONDS FOLDER [cuda]
Leaves PEER.npz, the results, in FOLDER; JAX also leaves the primal graph and its inputs there. Under check_bundle.py,
nothing is left.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import registry
from backends import Array, Jax, Torch
from registry import Workload

Call = Callable[[], list[Any]]
Figures = dict[str, float]
TAKES_TURNS = "TANGRAM_TAKES_TURNS"


def save_primal(xp: Jax, w: Workload, args: list[Array], folder: Path) -> None:
    lowered = xp.jax.jit(partial(w.function, xp), keep_unused=True).lower(*(args[:-1] if w.mode == "hvp" else args))
    (folder / "primal.mlir").write_text(lowered.as_text())
    np.savez(folder / "inputs.npz", *args)


def prepare_jax(w: Workload, folder: Path, device: str, enzyme: bool = False) -> tuple[Call, Figures]:
    xp = Jax()
    xp.jax.config.update("jax_platforms", device)
    if device == "cuda":  # No contestant uses TF32.
        xp.jax.config.update("jax_default_matmul_precision", "highest")
    jax, primal = xp.jax, partial(w.function, xp)
    args = [xp.asarray(a) for a in w.arguments()]
    if enzyme:  # It differentiates the StableHLO and optimizes the derivative, which XLA then compiles.
        from enzyme_ad.jax import enzyme_jax_ir

        primal = enzyme_jax_ir()(primal)
    elif TAKES_TURNS not in os.environ:
        save_primal(xp, w, args, folder)
    lowered = jax.jit(xp.derivative(primal, w.mode, w.wrt)).lower(*args)
    start = time.perf_counter()
    compiled = lowered.compile()
    seconds = time.perf_counter() - start

    def call() -> list[Any]:
        results: list[Any] = compiled(*args)
        results[-1].block_until_ready()
        return results

    return call, {"compile_seconds": seconds}


def prepare_torch(w: Workload, compiled: bool, device: str) -> tuple[Call, Figures]:
    xp = Torch(device)
    xp.backends.cudnn.allow_tf32 = False
    primal = partial(w.function, xp)
    args = [xp.tensor(a, device=device) for a in w.arguments()]
    if compiled and w.mode == "value-and-grad":
        f = xp.derivative(xp.compile(primal), w.mode, w.wrt)
    else:
        f = xp.derivative(primal, w.mode, w.wrt)
        f = xp.compile(f) if compiled else f

    def call_and_wait() -> list[Any]:
        results: list[Any] = f(*args)
        xp.cuda.synchronize()
        return results

    call = call_and_wait if device == "cuda" else partial(f, *args)
    start = time.perf_counter()
    call()
    return call, {"compile_seconds": time.perf_counter() - start}


def timings(call: Callable[[], object], seconds: float, fewest: int = 5) -> list[float]:
    samples: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(samples) < fewest or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        samples.append(time.perf_counter() - start)
    return samples


def median_seconds(call: Callable[[], object], seconds: float) -> float:
    """Under check_bundle.py, many processes get ready at once, and each then waits for its turn."""
    call()
    if TAKES_TURNS not in os.environ:
        timings(call, 0.2)
        return statistics.median(timings(call, seconds))
    print("ready", flush=True)
    sys.stdin.readline()
    timings(call, seconds / 2, fewest=1)
    return statistics.median(timings(call, seconds, fewest=3))


def report(**figures: float) -> None:
    print(json.dumps(figures), flush=True)
    if TAKES_TURNS in os.environ:  # Ending takes time too, and would disturb the next.
        sys.stdin.read()


def main(workloads: str, name: str, peer: str, seconds: str, folder: str, device: str = "cpu") -> None:
    w = registry.load(Path(workloads))[name]
    if peer in ("jax", "enzyme"):
        call, figures = prepare_jax(w, Path(folder), device, peer == "enzyme")
        results = call()
    else:
        call, figures = prepare_torch(w, peer == "inductor", device)
        results = [r.resolve_conj().cpu() for r in call()]
    if TAKES_TURNS not in os.environ:
        np.savez(Path(folder) / f"{peer}.npz", *results)
    report(**figures, median_seconds=median_seconds(call, float(seconds)))


if __name__ == "__main__":
    main(*sys.argv[1:])
