#!/usr/bin/env python
"""Times the training step of examples/transformer.h in Tangram, JAX and PyTorch.

All start from the parameters and the batches that benchmarks/transformer.cc draws, and their first losses have to
agree. Tangram's time includes a round trip through a pipe.
"""

import argparse
import itertools
import math
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
import torch
import torch.nn.functional as F
from safetensors.numpy import load_file
from timing import medians

SIZES = {"context": 64, "width": 128, "heads": 4, "blocks": 4, "batch": 12}
# Those of optimizer_for(100).
STEPS, WARMUP, PEAK, END, BETA2, DECAY, CLIP = 100, 5, 3e-3, 3e-4, 0.99, 0.1, 1.0
COMPARED_STEPS = 10
TOLERANCE = 1e-4

Step = Callable[[], float]
Parameters = dict[str, Any]


def rate_at(step: Any, xp: Any) -> Any:
    passed = xp.clip((step - WARMUP) / (STEPS - WARMUP), 0, 1)
    return xp.where(step < WARMUP, PEAK * (step + 1) / WARMUP, END + (PEAK - END) * xp.cos(math.pi / 2 * passed) ** 2)


class Model:
    """The network, over the few ops that each framework has its own best form of."""

    def __init__(self, heads: int, blocks: int) -> None:
        self.heads, self.blocks = heads, blocks

    embed: Callable[[Any, Any], Any]
    linear: Callable[[Any, Any, Any], Any]
    layer_norm: Callable[[Any, Any, Any], Any]
    gelu: Callable[[Any], Any]
    attend: Callable[[Any, Any, Any], Any]
    cross_entropy: Callable[[Any, Any], Any]

    def loss(self, parameters: Parameters, passages: Any) -> Any:
        def dense(name: str, x: Any) -> Any:
            return self.linear(x, parameters[f"{name}.weight"], parameters[f"{name}.bias"])

        def norm(name: str, x: Any) -> Any:
            return self.layer_norm(x, parameters[f"{name}.weight"], parameters[f"{name}.bias"])

        x = self.embed(passages[:, :-1], parameters["tokens.weight"]) + parameters["positions"]
        for block in (f"blocks[{i}]" for i in range(self.blocks)):
            y = norm(f"{block}.attention_norm", x)
            in_heads = (*x.shape[:2], self.heads, -1)
            q, k, v = (dense(f"{block}.attention.{part}", y).reshape(in_heads) for part in ("query", "key", "value"))
            x = x + dense(f"{block}.attention.output", self.attend(q, k, v).reshape(x.shape))
            x = x + dense(f"{block}.down", self.gelu(dense(f"{block}.up", norm(f"{block}.mlp_norm", x))))
        return self.cross_entropy(dense("head", norm("norm", x)), passages[:, 1:])


class JaxModel(Model):
    """Its weights are [inputs, outputs], as Flax has them."""

    embed = staticmethod(lambda tokens, table: table[tokens])
    linear = staticmethod(lambda x, w, b: (x.reshape(-1, len(w)) @ w + b).reshape(*x.shape[:-1], -1))
    layer_norm = staticmethod(lambda x, w, b: jax.nn.standardize(x, epsilon=1e-5) * w + b)
    gelu = staticmethod(lambda x: jax.nn.gelu(x, approximate=False))
    attend = staticmethod(lambda q, k, v: jax.nn.dot_product_attention(q, k, v, is_causal=True))
    cross_entropy = staticmethod(lambda z, labels: optax.softmax_cross_entropy_with_integer_labels(z, labels).mean())


class TorchModel(Model):
    embed = staticmethod(F.embedding)
    linear = staticmethod(F.linear)
    layer_norm = staticmethod(lambda x, w, b: F.layer_norm(x, w.shape, w, b))
    gelu = staticmethod(F.gelu)
    attend = staticmethod(
        lambda *qkv: F.scaled_dot_product_attention(*(x.transpose(1, 2) for x in qkv), is_causal=True).transpose(1, 2)
    )
    cross_entropy = staticmethod(lambda z, labels: F.cross_entropy(z.flatten(0, 1), labels.flatten()))


def jax_step(model: JaxModel, start: Parameters, batches: list[np.ndarray]) -> Step:
    tables = ("tokens.weight", "positions")
    parameters = {name: jnp.array(x if name in tables else x.T) for name, x in start.items()}
    matrices = {name: x.ndim >= 2 for name, x in start.items()}
    optimizer = optax.chain(
        optax.clip_by_global_norm(CLIP),
        optax.adamw(lambda step: rate_at(step, jnp), b2=BETA2, weight_decay=DECAY, mask=matrices),
    )

    def descend(state: Any, passages: Any) -> Any:
        parameters, moments = state
        loss, slope = jax.value_and_grad(model.loss)(parameters, passages)
        updates, moments = optimizer.update(slope, moments, parameters)
        return (optax.apply_updates(parameters, updates), moments), loss

    compiled = jax.jit(descend, donate_argnums=0)
    state = (parameters, optimizer.init(parameters))
    passages = itertools.cycle([jnp.array(batch) for batch in batches])

    def step() -> float:
        nonlocal state
        state, loss = jax.block_until_ready(compiled(state, next(passages)))
        return float(loss)

    return step


def torch_step(loss_of: Callable[[Parameters, Any], Any], start: Parameters, batches: list[np.ndarray]) -> Step:
    parameters = {name: torch.tensor(x, requires_grad=True) for name, x in start.items()}
    groups = [
        {"params": [x for x in parameters.values() if x.ndim >= 2], "weight_decay": DECAY},
        {"params": [x for x in parameters.values() if x.ndim < 2], "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, BETA2), fused=True)
    numbered = enumerate(itertools.cycle([torch.tensor(batch, dtype=torch.int64) for batch in batches]))

    def step() -> float:
        number, passages = next(numbered)
        for group in optimizer.param_groups:
            group["lr"] = float(rate_at(number, np))
        optimizer.zero_grad()
        loss = loss_of(parameters, passages)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters.values(), CLIP, foreach=True)
        optimizer.step()
        return float(loss.detach())

    return step


@contextmanager
def contestants(program: str, sizes: dict[str, int], compiles_torch: bool) -> Iterator[dict[str, Step]]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "start.safetensors"
        command = [program, *(str(sizes[name]) for name in SIZES), str(file)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
            requests, replies = server.stdin, server.stdout
            if not requests or not replies or not replies.readline():
                raise SystemExit(f"{program} has failed")

            def tangram_step() -> float:
                print(file=requests, flush=True)
                return float(replies.readline())

            arrays = load_file(file)
            start = {name.removeprefix("model."): x for name, x in arrays.items() if name.startswith("model.")}
            batches = [arrays[f"batches[{i}]"] for i in range(len(arrays) - len(start))]
            torch_loss = TorchModel(sizes["heads"], sizes["blocks"]).loss
            steps = {
                "Tangram": tangram_step,
                "JAX": jax_step(JaxModel(sizes["heads"], sizes["blocks"]), start, batches),
                "PyTorch": torch_step(torch_loss, start, batches),
            }
            if compiles_torch:
                steps["torch.compile"] = torch_step(torch.compile(torch_loss), start, batches)
            yield steps


def compare_losses(steps: dict[str, Step]) -> None:
    losses = {name: np.array([step() for _ in range(COMPARED_STEPS)]) for name, step in steps.items()}
    for name, own in losses.items():
        gap = np.max(np.abs(own / losses["Tangram"] - 1))
        print(f"{name}: the loss goes from {own[0]:.5f} to {own[-1]:.5f}, within {gap:.0e} of Tangram's", flush=True)
        if not gap <= TOLERANCE:
            raise SystemExit("the losses disagree")


def compare_times(steps: dict[str, Step], seconds: float) -> None:
    times = medians(steps, seconds)
    print("| Framework | Step, ms | Over Tangram's |\n| --- | ---: | ---: |")
    for name, time in times.items():
        print(f"| {name} | {time * 1e3:.1f} | {time / times['Tangram']:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the binary of //benchmarks:transformer")
    for name, size in SIZES.items():
        parser.add_argument(f"--{name}", type=int, default=size)
    parser.add_argument("--seconds", type=float, default=4, help="for each framework")
    parser.add_argument("--no-torch-compile", action="store_true", help="it takes a minute to compile")
    arguments = parser.parse_args()
    with contestants(arguments.program, vars(arguments), not arguments.no_torch_compile) as steps:
        compare_losses(steps)
        compare_times(steps, arguments.seconds)


if __name__ == "__main__":
    main()
