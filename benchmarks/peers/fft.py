#!/usr/bin/env python
"""Times Tangram's Fourier transforms beside scipy.fft's, on the same threads, in one run."""

import argparse
import itertools
import json
import os
import statistics
import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import scipy.fft
from peer import timings
from run import ENVIRONMENT, output_of

LENGTHS = {
    "power of two": (64, 1024, 2**15, 2**20),
    "smooth": (90, 1000, 30_000, 10**6),
    "prime": (67, 1009, 32_749, 1_048_573),
}
TRANSFORMS = (("fft", "complex64"), ("fft", "complex128"), ("rfft", "float64"))
BATCHED_ELEMENTS = 2**20
MLIR_ELEMENTS = {"complex64": "complex<f32>", "complex128": "complex<f64>", "float64": "f64"}


def graph_for(kind: str, x: np.ndarray, y: np.ndarray) -> str:
    before, after = (f"tensor<{a.shape[0]}x{a.shape[1]}x{MLIR_ELEMENTS[a.dtype.name]}>" for a in (x, y))
    return f"""func.func @main(%x: {before}) -> {after} {{
      %0 = stablehlo.fft %x, type = {kind.upper()}, length = [{x.shape[1]}] : ({before}) -> {after}
      return %0 : {after}
    }}"""


def measure(kind: str, x: np.ndarray, folder: Path, options: argparse.Namespace) -> tuple[float, float]:
    """The median seconds of scipy.fft and of Tangram, whose results have to agree."""
    call = partial(getattr(scipy.fft, kind), x, workers=options.threads)
    expected = call()
    graph, inputs, results = folder / "fft.mlir", folder / "x.npy", folder / "y.npz"
    graph.write_text(graph_for(kind, x, expected))
    np.save(inputs, x)
    shared = (graph, inputs, "--threads", options.threads)
    output_of(options.tangram, "run", *shared, "-o", results)
    with np.load(results) as actual:
        error = np.linalg.norm(actual["arr_0"] - expected) / np.linalg.norm(expected)
    if not error <= 10 * np.finfo(x.dtype).eps:
        sys.exit(f"{kind} of {x.dtype}{list(x.shape)} differs from scipy.fft's by {error:.1e}")
    own = json.loads(output_of(options.tangram, "bench", *shared, "--seconds", options.seconds, "--json"))
    return statistics.median(timings(call, options.seconds)), own["median_seconds"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tangram", required=True, help="the command to time")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--seconds", type=float, default=0.2, help="timing window for each contestant")
    parser.add_argument("--at-least", type=float, default=0.0, help="fail if the closing speed-up is below this")
    options = parser.parse_args()
    if dict(os.environ) != ENVIRONMENT:  # The allocator reads its settings only as a process starts.
        os.execve(sys.executable, sys.orig_argv, ENVIRONMENT)

    rng = np.random.default_rng(0)
    speedups: dict[str, list[float]] = defaultdict(list)
    print(f"{'median, µs':36}{'scipy.fft':>11}{'tangram':>11}  speed-up")
    with tempfile.TemporaryDirectory() as folder:
        for family, lengths in LENGTHS.items():
            for n, is_batched, (kind, dtype) in itertools.product(lengths, (False, True), TRANSFORMS):
                shape = (max(4, BATCHED_ELEMENTS // n) if is_batched else 1, n)
                x = rng.normal(size=shape) + (1j * rng.normal(size=shape) if kind == "fft" else 0)
                theirs, ours = measure(kind, x.astype(dtype), Path(folder), options)
                speedups[f"{family}, {'batched' if is_batched else 'single'}"].append(theirs / ours)
                name = f"{kind} {dtype}{list(shape)}"
                print(f"{name:36}{theirs * 1e6:11.1f}{ours * 1e6:11.1f}{theirs / ours:9.2f}x", flush=True)

    for group, ratios in speedups.items():
        print(f"{group}: {statistics.geometric_mean(ratios):.2f}x (worst {min(ratios):.2f}x)")
    mean = statistics.geometric_mean(itertools.chain(*speedups.values()))
    print(f"speed-up over scipy.fft on {options.threads} threads {mean:.2f}x")
    return int(mean < options.at_least)


if __name__ == "__main__":
    sys.exit(main())
