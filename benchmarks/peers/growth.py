#!/usr/bin/env python
"""Runs Tangram on each workload and on ten times its data, and prints how time and workspace grow beside the work."""

import argparse
import json
import math
import re
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import wide
import workloads
from backends import Array, Jax
from peer import save_primal
from registry import Inputs, Workload, normal
from run import Failure, Figures, differentiate, output_of

WORKLOADS = vars(workloads) | vars(wide)


def longer(name: str, axes: dict[int, int], work: float = 10) -> tuple[str, Inputs, float]:
    """Ten draws of the inputs, joined. `axes` gives the axis of each argument that grows."""

    def inputs(rng: np.random.Generator) -> list[Array]:
        draws = zip(*(WORKLOADS[name].inputs(rng) for _ in range(10)), strict=True)
        return [np.concatenate(parts, axes[i]) if i in axes else parts[0] for i, parts in enumerate(draws)]

    return name, inputs, work


# Each workload's larger inputs, and the growth of the leading term of its work. A square matrix has three times
# the side, and so nine times the data. arm_jacobian has no axis to grow.
LARGER: list[tuple[str, Inputs, float]] = [
    longer("rosenbrock", {0: 0}),
    longer("log_sum_exp", {0: 0}),
    longer("gaussian_mixture", {4: 0}),
    ("bundle_adjustment", lambda rng: workloads.bundle_inputs(rng, 490, 77_760, 318_430), 10),
    longer("lennard_jones", {0: 0}, work=10**2),
    longer("black_scholes", dict.fromkeys(range(4), 0)),
    longer("norm_gelu_loss", {0: 0, 3: 0}),
    longer("lorenz96_rk4", {1: 0}),
    longer("wave_inversion", {2: 0}),
    longer("kalman_likelihood", {2: 0}),
    longer("lstm", {3: 0}),
    longer("mlp", {3: 0, 4: 0}),
    longer("cnn", {3: 0, 4: 0}),
    longer("transformer_block", {4: 0}),
    longer("logistic_hvp", {1: 0}),
    ("gaussian_process", normal((4,), (2304, 4), (2304, 1), scale=0.5), 3**3),
    longer("batched_solves", {0: 0, 1: 0}),
    longer("mps_expectation", {0: 0}),
    longer("truncated_svd", {0: 0, 1: 0}),
    ("neighbour_list", lambda rng: wide.neighbour_inputs(rng, 80_000), 10),
    ("image_warp", lambda rng: wide.warp_inputs(rng, 5080), 10),
    longer("sliced_wasserstein", {0: 0, 1: 0}, work=10 * math.log(40_960, 4096)),
    longer("chamfer", {0: 0, 1: 0}, work=10**2),
    longer("quantum_circuit", {1: 0}),
    longer("cox_likelihood", {0: 0}),
    longer("sinkhorn", {2: 0}),
    longer("reaction_diffusion", {2: 0}),
    longer("riccati", {2: 0}),
    longer("one_gru", {1: 0}),
    longer("causal_attention", dict.fromkeys(range(3), 0)),
    longer("residual_stage", {2: 0}),
    longer("depthwise_block", {3: 0}),
    longer("volume_convolution", {2: 0}),
    longer("message_passing", {3: 0, 4: 0}),
    longer("large_product", {0: 0}),
    longer("tensor_contraction", {0: 0}),
    longer("small_lu_solves", {0: 0, 1: 0}),
    longer("corotated_elasticity", {0: 0}),
    longer("least_squares", {0: 0, 1: 0}),
    ("dense_solve", normal((1800, 1800), (1800, 4), scale=0.02 / 3**0.5), 3**3),
    ("propagator", normal((144, 144), (144, 144), scale=0.1), 3**3),  # The same norm, so as many squarings.
]


def measure(w: Workload, folder: Path, options: argparse.Namespace) -> Figures:
    folder.mkdir(parents=True, exist_ok=True)
    save_primal(Jax(), w, w.arguments(), folder)
    graph = differentiate(options.tangram, w, folder)
    flags = ["--seconds", options.seconds, "--json"]
    return dict(json.loads(output_of(options.tangram, "bench", graph, folder / "inputs.npz", *flags)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tangram", required=True)
    parser.add_argument("-k", default="", metavar="REGEX", help="only these workloads or families")
    parser.add_argument("--seconds", type=float, default=1.0, help="timing window for each size")
    parser.add_argument("--keep", type=Path, help="leave graphs and inputs in this folder, for profiling")
    options = parser.parse_args()
    failed = 0
    print(f"{'':28}{'median, µs':>22}{'workspace, MB':>18}{'work':>8}{'time':>8}{'workspace':>11}")
    for name, inputs, work in LARGER:
        w = WORKLOADS[name]
        label = f"{w.family}/{name}"
        if not re.search(options.k, label):
            continue
        try:
            with tempfile.TemporaryDirectory() as scratch:
                folder = (options.keep or Path(scratch)) / name
                usual = measure(w, folder / "usual", options)
                large = measure(replace(w, inputs=inputs), folder / "large", options)
        except Failure as failure:
            print(f"{name}: {failure}", file=sys.stderr)
            failed += 1
            continue
        times = [figures["median_seconds"] * 1e6 for figures in (usual, large)]
        sizes = [figures["workspace_bytes"] / 1e6 for figures in (usual, large)]
        memory = f"{sizes[1] / sizes[0]:10.1f}x" if sizes[0] else f"{'-':>11}"
        row = f"{label:28}{times[0]:11.1f}{times[1]:11.1f}{sizes[0]:9.2f}{sizes[1]:9.2f}"
        print(f"{row}{work:7.1f}x{times[1] / times[0]:7.1f}x{memory}", flush=True)
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
