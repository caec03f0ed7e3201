"""Steers a chain of pendulums upright, by gradient descent through its simulation in JAX.

The one changed line is the `jit`. This runs the descent under both, and prints what each took.
"""

import time
from collections.abc import Callable

import jax
import jax.numpy as jnp

import tangram

LINKS, STEPS, DT = 4, 200, 0.02


def cost(torques: jax.Array) -> jax.Array:
    def step(state: tuple[jax.Array, jax.Array], torque: jax.Array) -> tuple[tuple[jax.Array, jax.Array], None]:
        angle, speed = state
        twist = jnp.diff(angle, prepend=angle[0], append=angle[-1])
        speed += DT * (torque - jnp.sin(angle) + 2 * jnp.diff(twist) - 0.1 * speed)
        return (angle + DT * speed, speed), None

    (angle, speed), _ = jax.lax.scan(step, (jnp.linspace(0, 0.3, LINKS), jnp.zeros(LINKS)), torques)
    return jnp.mean((angle - jnp.pi) ** 2 + speed**2) + 1e-3 * jnp.mean(torques**2)


def improve(torques: jax.Array) -> jax.Array:
    return torques - 4 * jax.grad(cost)(torques)


def descend(name: str, step: Callable[[jax.Array], jax.Array]) -> float:
    torques = step(jnp.zeros((STEPS, LINKS))).block_until_ready()
    start = time.perf_counter()
    for _ in range(2000):
        torques = step(torques)
    torques.block_until_ready()
    seconds = time.perf_counter() - start
    print(f"{name:12} cost {cost(torques):.5f} after {seconds:.3f} s")
    return float(cost(torques))


if __name__ == "__main__":
    before = descend("jax.jit", jax.jit(improve))
    after = descend("tangram.jit", tangram.jit(improve))
    assert abs(after - before) < 1e-5 and after < 0.01
