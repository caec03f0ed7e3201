"""The workloads that can be widened, at sizes that fill a GPU."""

from dataclasses import replace

import numpy as np
import workloads as w
from backends import Array
from registry import Inputs, Workload, normal


def widened(workload: Workload, inputs: Inputs) -> Workload:
    return replace(workload, inputs=inputs)


def bundle_inputs(rng: np.random.Generator) -> list[Array]:
    return w.bundle_inputs(rng, cameras=1778, points=993_923, seen=5_001_946)


def floats(*shapes: tuple[int, ...], scale: float) -> Inputs:
    return normal(*shapes, dtype="f4", scale=scale)


log_sum_exp = widened(w.log_sum_exp, normal((1 << 26,), scale=10))
gaussian_mixture = widened(
    w.gaussian_mixture, normal((25,), (25, 10), (25, 10), (25, 10, 10), (250_000, 10), scale=0.3)
)
bundle_adjustment = widened(w.bundle_adjustment, bundle_inputs)
lennard_jones = widened(w.lennard_jones, lambda rng: w.lattice(rng, side=20))
black_scholes = widened(w.black_scholes, lambda rng: list(rng.uniform(0.5, 1.5, size=(4, 16_000_000))))
norm_gelu_loss = widened(w.norm_gelu_loss, w.labelled(floats((32_768, 2048), (2048,), (2048,), scale=1), 32_768, 2048))

lorenz96_rk4 = widened(w.lorenz96_rk4, normal((1 << 18,), (100, 1 << 18), scale=0.3))
wave_inversion = widened(w.wave_inversion, floats((1024, 1024), (1024, 1024), (200,), scale=0.1))
lstm = widened(w.lstm, floats((64, 512), (128, 512), (512,), (50, 4096, 64), scale=0.2))

mlp = widened(w.mlp, w.labelled(floats((784, 4096), (4096, 4096), (4096, 10), (8192, 784), scale=0.03), 8192, 10))
cnn = widened(
    w.cnn, w.labelled(floats((32, 3, 3, 3), (64, 32, 3, 3), (4096, 10), (2048, 3, 32, 32), scale=0.1), 2048, 10)
)
transformer_block = widened(
    w.transformer_block, floats((3, 256, 8, 32), (8, 32, 256), (256, 1024), (1024, 256), (128, 256, 256), scale=0.06)
)
logistic_hvp = widened(w.logistic_hvp, normal((200,), (500_000, 200), (200,), scale=0.2))

gaussian_process = widened(w.gaussian_process, normal((4,), (4096, 4), (4096, 1), scale=0.5))
batched_solves = widened(w.batched_solves, normal((1 << 20, 6, 6), (1 << 20, 6, 1)))
mps_expectation = widened(w.mps_expectation, lambda rng: w.matrix_product_state(rng, bond=256))
truncated_svd = widened(w.truncated_svd, normal((1536, 1024), (1536, 1024)))
