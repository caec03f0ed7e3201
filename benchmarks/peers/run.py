#!/usr/bin/env python
"""Times Tangram beside JAX, PyTorch and torch.compile on the same derivatives, in one run."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import registry
from registry import Workload

HERE = Path(__file__).resolve().parent
PEERS = ("jax", "torch", "inductor")
Figures = dict[str, float]

# The peers at their best: freed memory stays mapped, so that they are not timed on page faults.
ENVIRONMENT = os.environ | {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**33), "MALLOC_ARENA_MAX": "1"}

# What holds each library to AVX2, on a processor that has more.
ONLY_AVX2 = {
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
}


class Failure(Exception):
    """A contestant crashed or gave another answer."""


def output_of(*command: object) -> str:
    try:
        words = [str(word) for word in command]
        done = subprocess.run(words, capture_output=True, text=True, timeout=600, env=ENVIRONMENT)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(str(error)) from error
    if done.returncode:
        raise Failure(f"exit {done.returncode}: {done.stderr.strip()[-300:]}")
    return done.stdout


def require_agreement(actual: Path, expected: Path) -> None:
    with np.load(actual) as got, np.load(expected) as want:
        if sorted(got) != sorted(want):
            raise Failure(f"{len(got)} results, expected {len(want)}")
        for key, value in want.items():
            tolerance = 5e-3 if value.dtype in (np.float32, np.complex64) else 1e-8
            if got[key].shape != value.shape or got[key].dtype != value.dtype:
                raise Failure(f"{key} has another shape or type")
            if not np.linalg.norm(got[key] - value) <= tolerance * np.linalg.norm(value):
                raise Failure(f"{key} differs from JAX's")


def time_peer(peer: str, name: str, folder: Path, options: argparse.Namespace) -> Figures:
    python = options.enzyme if peer == "enzyme" else sys.executable
    printed = output_of(python, "-B", HERE / "peer.py", options.workloads, name, peer, options.seconds, folder)
    require_agreement(folder / f"{peer}.npz", folder / "jax.npz")
    return dict(json.loads(printed.splitlines()[-1]))


def differentiate(tangram: str, w: Workload, folder: Path) -> Path:
    """Tangram gets only the primal graph, and differentiates it itself."""
    graph, wrt = folder / "derivative.mlir", ",".join(map(str, w.wrt))
    output_of(tangram, "diff", folder / "primal.mlir", "--mode", w.mode, "--wrt", wrt, "-o", graph)
    return graph


def time_tangram(w: Workload, folder: Path, options: argparse.Namespace) -> Figures:
    graph, inputs, results = differentiate(options.tangram, w, folder), folder / "inputs.npz", folder / "tangram.npz"
    output_of(options.tangram, "run", graph, inputs, "-o", results)
    require_agreement(results, folder / "jax.npz")
    flags = ["--seconds", options.seconds, "--cpu", options.cpu, "--json"]
    return dict(json.loads(output_of(options.tangram, "bench", graph, inputs, *flags)))


def peak_memory(who: str, name: str, folder: Path, options: argparse.Namespace) -> Figures:
    if who == "tangram":
        library = folder / "libworkload.so"
        output_of(options.tangram, "compile", folder / "derivative.mlir", "--cpu", options.cpu, "-o", library)
    printed = output_of(sys.executable, "-B", HERE / "memory.py", options.workloads, name, who, folder)
    return dict(json.loads(printed.splitlines()[-1]))


def measure(name: str, w: Workload, folder: Path, options: argparse.Namespace) -> dict[str, Figures]:
    folder.mkdir(parents=True, exist_ok=True)
    # torch.compile would unroll a loop's every step, and take many minutes over it.
    inductor = w.inductor and w.family != "loops"
    others = [p for p in options.peers if p != "jax" and (p != "inductor" or inductor)]
    figures = {}
    try:
        for who in ("jax", *others):
            figures[who] = time_peer(who, name, folder, options)
        # Enzyme has no derivatives for the LAPACK calls of JAX's factorizations.
        if options.enzyme and w.family == "loops" and "@lapack_" not in (folder / "primal.mlir").read_text():
            who = "enzyme"
            figures[who] = time_peer(who, name, folder, options)
        who = "jax"
        figures[who] |= peak_memory(who, name, folder, options)
        if options.tangram:
            who = "tangram"
            figures[who] = time_tangram(w, folder, options) | peak_memory(who, name, folder, options)
    except Failure as failure:  # a peer's failure voids the row too: it might have been the fastest
        print(f"{name}: {who}: {failure}", file=sys.stderr)
    return figures


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tangram", help="the command to time; without it, only the peers run")
    parser.add_argument("-k", default="", metavar="REGEX", help="only these workloads or families")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS, help="JAX always runs")
    parser.add_argument("--enzyme", metavar="PYTHON", help="a Python with enzyme-ad, to add Enzyme as a peer on loops")
    parser.add_argument("--seconds", type=float, default=1.0, help="timing window for each contestant")
    parser.add_argument("--workloads", type=Path, default=HERE / "workloads.py")
    parser.add_argument("--avx2", action="store_true", help="hold every contestant to AVX2")
    parser.add_argument("--keep", type=Path, help="leave graphs and inputs in this folder, for profiling")
    parser.add_argument("--at-least", type=float, default=0.0, help="fail if the closing speed-up is below this")
    options = parser.parse_args()
    options.cpu = "x86-64-v3" if options.avx2 else "native"
    return options


def main() -> int:
    options = parse_options()
    ENVIRONMENT.update(ONLY_AVX2 if options.avx2 else {})
    chosen = {n: w for n, w in registry.load(options.workloads).items() if re.search(options.k, f"{w.family}/{n}")}
    speedups: dict[str, list[float]] = defaultdict(list)
    compile_ratios: list[float] = []
    columns = (*PEERS, "enzyme", "tangram") if options.enzyme else (*PEERS, "tangram")
    print(f"{'median, µs':28}" + "".join(f"{c:>11}" for c in columns) + "  speed-up  compile s, peak MB (jax, tangram)")
    with tempfile.TemporaryDirectory() as scratch:
        for name, w in chosen.items():
            figures = measure(name, w, (options.keep or Path(scratch)) / name, options)
            times = {who: f["median_seconds"] for who, f in figures.items()}
            row = "".join(f"{times[c] * 1e6:11.1f}" if c in times else f"{'-':>11}" for c in columns)
            compiles = [figures[who]["compile_seconds"] for who in ("jax", "tangram") if who in figures]
            if own := times.pop("tangram", None):
                speedups[w.family].append(min(times.values()) / own)
                compile_ratios.append(compiles[1] / compiles[0])
            row += f"{speedups[w.family][-1]:9.2f}x" if own else f"{'-':>10}"
            sizes = [f["peak_bytes"] / 1e6 for f in figures.values() if "peak_bytes" in f]
            print(f"{w.family + '/' + name:28}{row}  " + " ".join(f"{c:.2f}" for c in compiles + sizes), flush=True)
    if not options.tangram:
        return 0

    for family, ratios in speedups.items():
        print(f"{family}: {statistics.geometric_mean(ratios):.2f}x")
    # The peers' latency figures are mostly Python's, so they stay out of the closing figure.
    counted = [r for family, ratios in speedups.items() if family != "latency" for r in ratios]
    counted = counted or speedups["latency"]
    failed = len(chosen) - len(compile_ratios)
    if not counted:
        print(f"no speed-up to report, {failed} failed")
        return 1
    mean = statistics.geometric_mean(counted)
    print(
        f"speed-up over the fastest peer {mean:.2f}x (worst {min(counted):.2f}x), "
        f"compile time {statistics.geometric_mean(compile_ratios):.2f}x JAX's, {failed} failed"
    )
    return int(failed > 0 or mean < options.at_least)


if __name__ == "__main__":
    sys.exit(main())
