"""Derivatives that people compute, each written the plain way."""

import numpy as np
from backends import Array, Jax, Torch
from registry import Inputs, normal, workload

Arrays = tuple[Array, ...]
Backend = Jax | Torch

# ---- latency: a call so small that its overhead shows


@workload("latency", normal((16,)))
def rosenbrock(xp: Backend, x: Array) -> Array:
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


@workload("latency", normal((7,), (7, 3, 3), (7, 3), scale=0.5), mode="jacobian")
def arm_jacobian(xp: Backend, angles: Array, axes: Array, links: Array) -> Array:
    eye = xp.eye(3, dtype=angles.dtype)
    frame, tip = eye, links[0] * 0
    for j in range(7):
        k = axes[j] - axes[j].T
        frame = frame @ (eye + xp.sin(angles[j]) * k + (1 - xp.cos(angles[j])) * (k @ k))
        tip = tip + frame @ links[j]
    return tip


# ---- fusion: elementwise work and reductions, bound by memory traffic or by exp and log


@workload("fusion", normal((1_280_000,), scale=10))
def log_sum_exp(xp: Backend, x: Array) -> Array:
    return xp.logsumexp(x, 0)


@workload("fusion", normal((25,), (25, 10), (25, 10), (25, 10, 10), (4000, 10), scale=0.3), wrt=range(4))
def gaussian_mixture(
    xp: Backend, weights: Array, means: Array, log_diagonal: Array, lower: Array, points: Array
) -> Array:
    centred = points[:, None, :] - means
    whitened = xp.exp(log_diagonal) * centred + xp.einsum("kij,nkj->nki", xp.tril(lower, -1), centred)
    scores = weights + log_diagonal.sum(-1) - 0.5 * (whitened**2).sum(-1)
    return xp.logsumexp(scores, 1).sum() - len(points) * xp.logsumexp(weights, 0)


def bundle_inputs(rng: np.random.Generator, cameras: int = 49, points: int = 7776, seen: int = 31843) -> list[Array]:
    return [
        0.2 * rng.normal(size=(cameras, 9)),
        rng.normal(size=(points, 3)) + [0, 0, 10],
        rng.integers(cameras, size=seen),
        rng.integers(points, size=seen),
        rng.normal(size=(seen, 2)),
    ]


@workload("fusion", bundle_inputs, wrt=(0, 1))
def bundle_adjustment(
    xp: Backend, cameras: Array, points: Array, camera_of: Array, point_of: Array, pixels: Array
) -> Array:
    camera = cameras[camera_of]
    x = points[point_of] - camera[:, 3:6]
    angle = xp.sqrt((camera[:, :3] ** 2).sum(-1))[:, None]
    axis = camera[:, :3] / angle
    along = axis * (axis * x).sum(-1)[:, None]
    x = along + (x - along) * xp.cos(angle) + xp.linalg.cross(axis, x) * xp.sin(angle)
    plane = x[:, :2] / x[:, 2:]
    r2 = (plane**2).sum(-1)[:, None]
    return ((plane * camera[:, 6:7] * (1 + r2 * (camera[:, 7:8] + r2 * camera[:, 8:])) - pixels) ** 2).sum()


def lattice(rng: np.random.Generator, side: int = 10) -> list[Array]:
    return [1.2 * np.indices((side,) * 3).reshape(3, -1).T + 0.05 * rng.normal(size=(side**3, 3))]


@workload("fusion", lattice)
def lennard_jones(xp: Backend, x: Array) -> Array:
    same = xp.arange(len(x))[:, None] == xp.arange(len(x))
    r2 = xp.where(same, 1.0, ((x[:, None] - x) ** 2).sum(-1))
    return xp.where(same, 0.0, 2 * (r2**-6 - r2**-3)).sum()


@workload("fusion", lambda rng: list(rng.uniform(0.5, 1.5, size=(4, 200_000))), wrt=range(3))
def black_scholes(xp: Backend, spot: Array, volatility: Array, years: Array, strike: Array) -> Array:
    def cdf(x: Array) -> Array:
        return 0.5 * (1 + xp.erf(x * 0.5**0.5))

    spread = volatility * xp.sqrt(years)
    d = (xp.log(spot / strike) + 0.03 * years) / spread + 0.5 * spread
    return (spot * cdf(d) - strike * xp.exp(-0.03 * years) * cdf(d - spread)).sum()


def layer_norm(xp: Backend, x: Array) -> Array:
    x = x - x.mean(-1)[..., None]
    return x / xp.sqrt((x * x).mean(-1)[..., None] + 1e-5)


def gelu(xp: Backend, x: Array) -> Array:
    return 0.5 * x * (1 + xp.tanh(0.7978845608 * (x + 0.044715 * x**3)))


def cross_entropy(xp: Backend, logits: Array, labels: Array) -> Array:
    return (xp.logsumexp(logits, 1) - logits[xp.arange(len(labels)), labels]).mean()


def labelled(inputs: Inputs, rows: int, classes: int) -> Inputs:
    return lambda rng: [*inputs(rng), rng.integers(classes, size=rows)]


@workload("fusion", labelled(normal((2048, 1024), (1024,), (1024,), dtype="f4"), 2048, 1024), wrt=range(3))
def norm_gelu_loss(xp: Backend, x: Array, gain: Array, bias: Array, labels: Array) -> Array:
    return cross_entropy(xp, gelu(xp, layer_norm(xp, x) * gain + bias), labels)


# ---- loops: reverse mode through many sequential steps


@workload("loops", normal((40,), (1000, 40), scale=0.3), wrt=(0, 1))
def lorenz96_rk4(xp: Backend, state: Array, forcing: Array) -> Array:
    def step(x: Array, f: Array) -> Array:
        def rate(x: Array) -> Array:
            return (xp.roll(x, -1) - xp.roll(x, 2)) * xp.roll(x, 1) - x + 4 + f

        a = rate(x)
        b = rate(x + 0.001 * a)
        c = rate(x + 0.001 * b)
        return x + 0.002 / 6 * (a + 2 * b + 2 * c + rate(x + 0.002 * c))

    return (xp.fold(step, state, forcing) ** 2).sum()


@workload("loops", normal((128, 128), (128, 128), (200,), dtype="f4", scale=0.1))
def wave_inversion(xp: Backend, log_speed: Array, source: Array, wavelet: Array) -> Array:
    courant = 0.2 * xp.exp(log_speed)

    def step(fields: Arrays, amplitude: Array) -> Arrays:
        u, before = fields
        laplacian = xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1) - 4 * u
        return 2 * u - before + courant * laplacian + amplitude * source, u

    return (xp.fold(step, (source * 0, source * 0), wavelet)[0] ** 2).mean()


@workload("loops", normal((6, 6), (3, 6), (500, 3), scale=0.3), wrt=(0, 1))
def kalman_likelihood(xp: Backend, dynamics: Array, sensor: Array, readings: Array) -> Array:
    eye = xp.eye(6, dtype=dynamics.dtype)

    def step(state: Arrays, reading: Array) -> Arrays:
        mean, cov, loss = state
        mean, cov = dynamics @ mean, dynamics @ cov @ dynamics.T + 0.1 * eye
        root = xp.linalg.cholesky(sensor @ cov @ sensor.T + eye[:3, :3])
        gain = xp.solve_lower(root, sensor @ cov)
        surprise = xp.solve_lower(root, (reading - sensor @ mean)[:, None])[:, 0]
        loss = loss + 0.5 * surprise @ surprise + xp.log(xp.diagonal(root)).sum()
        return mean + gain.T @ surprise, cov - gain.T @ gain, loss

    return xp.fold(step, (eye[0] * 0, eye, eye[0, 1]), readings)[2]


@workload("loops", normal((64, 512), (128, 512), (512,), (50, 32, 64), dtype="f4", scale=0.2), wrt=range(3))
def lstm(xp: Backend, w_input: Array, w_hidden: Array, bias: Array, sequence: Array) -> Array:
    def step(state: Arrays, x: Array) -> Arrays:
        hidden, cell = state
        gates = x @ w_input + hidden @ w_hidden + bias
        i, f, o, g = (gates[:, 128 * k : 128 * (k + 1)] for k in range(4))
        cell = xp.sigmoid(f) * cell + xp.sigmoid(i) * xp.tanh(g)
        return xp.sigmoid(o) * xp.tanh(cell), cell

    zero = xp.zeros((sequence.shape[1], 128), dtype=bias.dtype)
    return (xp.fold(step, (zero, zero), sequence)[0] ** 2).sum()


# ---- dense: bound by matrix products

MLP = normal((784, 512), (512, 512), (512, 10), (256, 784), dtype="f4", scale=0.1)
CNN = normal((32, 3, 3, 3), (64, 32, 3, 3), (4096, 10), (64, 3, 32, 32), dtype="f4", scale=0.1)
BLOCK = normal((3, 256, 8, 32), (8, 32, 256), (256, 1024), (1024, 256), (4, 256, 256), dtype="f4", scale=0.06)


@workload("dense", labelled(MLP, 256, 10), wrt=range(3))
def mlp(xp: Backend, w1: Array, w2: Array, w3: Array, x: Array, labels: Array) -> Array:
    return cross_entropy(xp, xp.relu(xp.relu(x @ w1) @ w2) @ w3, labels)


@workload("dense", labelled(CNN, 64, 10), wrt=range(3))
def cnn(xp: Backend, k1: Array, k2: Array, w: Array, x: Array, labels: Array) -> Array:
    for kernel in (k1, k2):
        x = xp.max_pool(xp.relu(xp.conv(x, kernel)))
    return cross_entropy(xp, x.reshape(len(x), -1) @ w, labels)


@workload("dense", BLOCK, wrt=range(5))
def transformer_block(xp: Backend, w_qkv: Array, w_out: Array, w_up: Array, w_down: Array, x: Array) -> Array:
    q, k, v = xp.einsum("btd,cdhe->cbhte", layer_norm(xp, x), w_qkv)
    scores = xp.einsum("bhte,bhse->bhts", q, k) * 32**-0.5
    scores = xp.where(xp.arange(256)[:, None] >= xp.arange(256), scores, -1e30)
    x = x + xp.einsum("bhte,hed->btd", xp.softmax(scores, -1) @ v, w_out)
    return ((x + gelu(xp, layer_norm(xp, x) @ w_up) @ w_down) ** 2).mean()


@workload("dense", normal((200,), (20_000, 200), (200,), scale=0.2), mode="hvp")
def logistic_hvp(xp: Backend, w: Array, signed_rows: Array) -> Array:
    return xp.log1p(xp.exp(-(signed_rows @ w))).sum()


# ---- linalg: decompositions and tensor networks


@workload("linalg", normal((4,), (768, 4), (768, 1), scale=0.5))
def gaussian_process(xp: Backend, log_scales: Array, x: Array, y: Array) -> Array:
    x = x * xp.exp(log_scales)
    kernel = xp.exp(-0.5 * ((x[:, None] - x) ** 2).sum(-1)) + 0.1 * xp.eye(len(x), dtype=x.dtype)
    root = xp.linalg.cholesky(kernel)
    return 0.5 * (xp.solve_lower(root, y) ** 2).sum() + xp.log(xp.diagonal(root)).sum()


@workload("linalg", normal((4096, 6, 6), (4096, 6, 1)), wrt=(0, 1))
def batched_solves(xp: Backend, a: Array, b: Array) -> Array:
    root = xp.linalg.cholesky(a @ a.mT + xp.eye(6, dtype=a.dtype))
    return (xp.solve_lower(root, b) ** 2).sum()


def matrix_product_state(rng: np.random.Generator, bond: int = 32) -> list[Array]:
    shape = (20, bond, 2, bond)
    return [(rng.normal(size=shape) + 1j * rng.normal(size=shape)) / (4 * bond) ** 0.5, rng.normal(size=(2, 2)) + 0j]


@workload("linalg", matrix_product_state)
def mps_expectation(xp: Backend, sites: Array, operator: Array) -> Array:
    def step(envs: Arrays, a: Array) -> Arrays:
        norm, energy = envs
        local = xp.einsum("ab,asc,st,btd->cd", norm, a, operator, a.conj())
        norm, energy = (xp.einsum("ab,asc,bsd->cd", e, a, a.conj()) for e in (norm, energy))
        return norm, energy + local

    eye = xp.eye(sites.shape[1], dtype=sites.dtype)
    norm, energy = xp.fold(step, (eye, eye * 0), sites)
    return (xp.trace(energy) / xp.trace(norm)).real


@workload("linalg", normal((192, 128), (192, 128)))
def truncated_svd(xp: Backend, a: Array, target: Array) -> Array:
    u, s, vt = xp.linalg.svd(a, full_matrices=False)
    return (((u[:, :16] * s[:16]) @ vt[:16] - target) ** 2).sum()
