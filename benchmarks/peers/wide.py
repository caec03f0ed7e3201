"""More of what people compute, chosen to differ from workloads.py in kind."""

import numpy as np
from backends import Array, Jax, Torch
from registry import normal, workload

Backend = Jax | Torch

# ---- fusion


def neighbour_inputs(rng: np.random.Generator, n: int = 8000) -> list[np.ndarray]:
    return [20 * rng.random((n, 3)), (np.arange(n)[:, None] + rng.integers(1, 400, size=(n, 48))) % n]


@workload("fusion", neighbour_inputs)
def neighbour_list(xp: Backend, x: Array, neighbours: Array) -> Array:
    d = x[neighbours] - x[:, None]
    d = d - 20 * xp.round(d / 20)
    r = xp.sqrt((d * d).sum(-1))
    return xp.where(r < 9, (1 - xp.exp(1 - r)) ** 2 * (1 + xp.cos(r / 3)), 0 * r).sum()


def warp_inputs(rng: np.random.Generator, rows: int = 508) -> list[np.ndarray]:
    grid = np.indices((rows, 508)) + 2
    places = (grid + rng.uniform(-1, 1, grid.shape)).astype("f4")
    return [places, *normal((rows + 4, 512), (rows, 508), dtype="f4")(rng)]


@workload("fusion", warp_inputs, wrt=(0, 1))
def image_warp(xp: Backend, places: Array, image: Array, target: Array) -> Array:
    corner = xp.floor(places)
    (i, j), (u, v) = xp.to_index(corner), places - corner
    top, bottom = (1 - v) * image[i, j] + v * image[i, j + 1], (1 - v) * image[i + 1, j] + v * image[i + 1, j + 1]
    return (((1 - u) * top + u * bottom - target) ** 2).mean()


@workload("fusion", normal((4096, 8), (4096, 8), (8, 64), dtype="f4"))
def sliced_wasserstein(xp: Backend, a: Array, b: Array, directions: Array) -> Array:
    return ((xp.sorted((a @ directions).T) - xp.sorted((b @ directions).T)) ** 2).mean()


@workload("fusion", normal((2048, 3), (2048, 3), dtype="f4"), wrt=(0, 1))
def chamfer(xp: Backend, a: Array, b: Array) -> Array:
    d = ((a[:, None] - b) ** 2).sum(-1)
    return xp.amin(d, 0).mean() + xp.amin(d, 1).mean()


@workload(
    "fusion",
    lambda rng: [rng.normal(size=(3, 14)), rng.normal(size=2**14) + 1j * rng.normal(size=2**14)],
    inductor=False,
)
def quantum_circuit(xp: Backend, angles: Array, state: Array) -> Array:
    for layer in angles:
        for qubit, angle in enumerate(layer):
            pairs, c, s = state.reshape(2**qubit, 2, -1), xp.cos(angle), 1j * xp.sin(angle)
            state = xp.stack([c * pairs[:, 0] - s * pairs[:, 1], c * pairs[:, 1] - s * pairs[:, 0]], 1).reshape(-1)
        state = xp.roll(state, 5)
    return (xp.abs(state[: 2**13]) ** 2).sum()


@workload("fusion", normal((200_000, 10), (10,), scale=0.3), wrt=(1,))
def cox_likelihood(xp: Backend, x: Array, beta: Array) -> Array:
    risk = x @ beta
    return (xp.log(xp.cumsum(xp.exp(risk), 0)) - risk).sum()


# ---- loops


@workload("loops", normal((400, 2), (400, 2), (30,)), wrt=(0, 1))
def sinkhorn(xp: Backend, a: Array, b: Array, steps: Array) -> Array:
    cost = ((a[:, None] - b) ** 2).sum(-1)

    def step(g: Array, _: Array) -> Array:
        f = -xp.logsumexp(g - cost, 1)
        return -xp.logsumexp(f[:, None] - cost, 0)

    return xp.fold(step, b[:, 0] * 0, steps).mean()


@workload("loops", normal((48, 48, 48), (48, 48, 48), (20,), dtype="f4"), wrt=(0, 1))
def reaction_diffusion(xp: Backend, u: Array, rate: Array, steps: Array) -> Array:
    def step(u: Array, _: Array) -> Array:
        around = sum(xp.roll(u, shift, axis) for shift in (1, -1) for axis in range(3))
        return u + 0.05 * (around - 6 * u) + 0.01 * rate**2 * (xp.tanh(u) - u / 2)

    return (xp.fold(step, u, steps) ** 2).mean()


@workload("loops", normal((12, 12), (12, 4), (200,), scale=0.2), wrt=(0, 1))
def riccati(xp: Backend, a: Array, b: Array, steps: Array) -> Array:
    eye = xp.eye(12, dtype=a.dtype)

    def step(p: Array, _: Array) -> Array:
        gain = xp.linalg.solve(eye[:4, :4] + b.T @ p @ b, b.T @ p @ a)
        return eye + a.T @ p @ (a - b @ gain)

    return xp.trace(xp.fold(step, eye, steps))


@workload("loops", normal((32, 96), (2000, 96), dtype="f4", scale=0.2), wrt=(0, 1))
def one_gru(xp: Backend, w: Array, inputs: Array) -> Array:
    def step(h: Array, x: Array) -> Array:
        g = h @ w
        keep, reset = xp.sigmoid(g[:32] + x[:32]), xp.sigmoid(g[32:64] + x[32:64])
        return keep * h + (1 - keep) * xp.tanh(reset * g[64:] + x[64:])

    return (xp.fold(step, w[:, 0] * 0, inputs) ** 2).sum()


# ---- dense


@workload("dense", normal(*[(4, 1024, 64)] * 3, dtype="f4"), wrt=range(3))
def causal_attention(xp: Backend, q: Array, k: Array, v: Array) -> Array:
    place = xp.arange(1024)
    scores = q @ k.mT / 8
    return ((xp.softmax(xp.where(place[:, None] >= place, scores, scores * 0 - 1e9), -1) @ v) ** 2).mean()


def normalised(xp: Backend, x: Array) -> Array:
    centred = x - x.mean((0, 2, 3))[:, None, None]
    return xp.relu(centred / xp.sqrt((centred**2).mean((0, 2, 3)) + 1e-5)[:, None, None])


@workload("dense", normal((128, 64, 3, 3), (128, 128, 3, 3), (8, 64, 28, 28), dtype="f4", scale=0.1), wrt=range(3))
def residual_stage(xp: Backend, k1: Array, k2: Array, x: Array) -> Array:
    y = normalised(xp, xp.conv(x, k1, stride=2))
    return ((y + normalised(xp, xp.conv(y, k2))) ** 3).mean()


@workload("dense", normal((96, 24, 1, 1), (96, 1, 3, 3), (24, 96, 1, 1), (8, 24, 56, 56), dtype="f4"), wrt=range(4))
def depthwise_block(xp: Backend, widen: Array, kernel: Array, narrow: Array, x: Array) -> Array:
    y = xp.relu(xp.conv(xp.relu(xp.conv(x, widen)), kernel, groups=96))
    return ((x + xp.conv(y, narrow)) ** 2).mean()


@workload("dense", normal((8, 1, 3, 3, 3), (8, 8, 3, 3, 3), (1, 1, 40, 40, 40), dtype="f4"), wrt=(0, 1))
def volume_convolution(xp: Backend, k1: Array, k2: Array, x: Array) -> Array:
    return (xp.conv(xp.tanh(xp.conv(x, k1)), k2) ** 2).mean()


def graph_inputs(rng: np.random.Generator) -> list[np.ndarray]:
    return [*normal((128, 64), (64, 64), (5000, 64), dtype="f4", scale=0.1)(rng), *rng.integers(5000, size=(2, 40_000))]


@workload("dense", graph_inputs, wrt=range(3))
def message_passing(xp: Backend, w1: Array, w2: Array, nodes: Array, source: Array, target: Array) -> Array:
    messages = xp.tanh(xp.concatenate([nodes[source], nodes[target]], 1) @ w1)
    return (xp.tanh(xp.segment_sum(messages, target, 5000) @ w2) ** 2).mean()


@workload("dense", normal(*[(1024, 1024)] * 2, scale=0.03), wrt=(0, 1))
def large_product(xp: Backend, a: Array, b: Array) -> Array:
    return xp.tanh(a @ b).sum()


@workload("dense", normal((32, 32, 32, 32), (32, 32, 32, 32), scale=0.05), wrt=(0, 1))
def tensor_contraction(xp: Backend, t: Array, v: Array) -> Array:
    return (xp.einsum("aibj,jbck->ciak", t, v) * xp.permute(t, (2, 3, 0, 1))).sum()


# ---- linalg


@workload("linalg", normal((10_000, 6, 6), (10_000, 6, 1), scale=0.2), wrt=(0, 1))
def small_lu_solves(xp: Backend, a: Array, b: Array) -> Array:
    return (xp.linalg.solve(a + xp.eye(6, dtype=a.dtype) * 2, b) ** 2).sum()


@workload("linalg", normal((10_000, 3, 3)))
def corotated_elasticity(xp: Backend, f: Array) -> Array:
    return ((xp.linalg.svdvals(f) - 1) ** 2).sum()


@workload("linalg", normal((2000, 100), (2000, 1)), wrt=(0, 1))
def least_squares(xp: Backend, a: Array, b: Array) -> Array:
    q, r = xp.linalg.qr(a)
    return (xp.linalg.solve(r, q.T @ b) ** 2).sum()


@workload("linalg", normal((600, 600), (600, 4), scale=0.02), wrt=(0, 1))
def dense_solve(xp: Backend, a: Array, b: Array) -> Array:
    return (xp.linalg.solve(a + xp.eye(len(a), dtype=a.dtype), b) ** 2).sum()


@workload("linalg", normal((48, 48), (48, 48), scale=0.3), inductor=False)
def propagator(xp: Backend, h: Array, target: Array) -> Array:
    return (xp.abs(xp.expm(1j * (h + h.T)) - target) ** 2).sum()
