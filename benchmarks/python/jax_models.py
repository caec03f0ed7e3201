#!/usr/bin/env python
"""Times gradients of models from Diffrax, NumPyro and JAX-MD, and a tiny call, by tangram.jit and by jax.jit."""

import argparse
import os
import re
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

os.environ["EQX_ON_ERROR"] = "nan"
os.environ["JAX_ENABLE_X64"] = "1"

import jax
import jax.numpy as jnp
import numpy as np
from timing import medians

import tangram

type Model = tuple[Callable[[Any], Any], Any]

random = np.random.default_rng(0)


def predators_and_prey(solver: str, is_adaptive: bool) -> Model:
    import diffrax

    def rates(_: Any, y: Any, k: Any) -> Any:
        return y * jnp.stack([k[0] - k[1] * y[1], k[3] * y[0] - k[2]])

    control = diffrax.PIDController(1e-4, 1e-6) if is_adaptive else diffrax.ConstantStepSize()
    options = {"saveat": diffrax.SaveAt(ts=jnp.linspace(0, 10, 20)), "stepsize_controller": control, "max_steps": 256}

    def misfit(unknowns: Any) -> Any:
        method = getattr(diffrax, solver)()
        solution = diffrax.diffeqsolve(diffrax.ODETerm(rates), method, 0, 10, 0.1, *unknowns, **options)
        return jnp.mean((solution.ys - 1) ** 2)

    return misfit, (jnp.ones(2), jnp.array([1.5, 1, 3, 1]))


def _potential(program: Callable[[], None]) -> Model:
    from numpyro.infer.util import initialize_model

    start = initialize_model(jax.random.key(0), program)
    return start.potential_fn, jax.tree.map(lambda z: 0.3 * z, start.param_info.z)


def varying_slopes() -> Model:
    """Of the size of Gelman and Hill's radon data, with made-up numbers."""
    from numpyro import distributions as d
    from numpyro import plate, sample

    group, x, y = random.integers(85, size=919), random.integers(2, size=919), random.normal(size=919)

    def program() -> None:
        spread = sample("spread", d.HalfCauchy(jnp.ones(2)))[:, None] * sample("factor", d.LKJCholesky(2, 2.0))
        centre = sample("centre", d.Normal(jnp.zeros(2), 5))
        with plate("groups", 85):
            line = sample("line", d.MultivariateNormal(centre, scale_tril=spread))[group]
        tails, noise = sample("tails", d.Gamma(2, 0.1)), sample("noise", d.Exponential(1))
        sample("y", d.StudentT(tails, line[:, 0] + line[:, 1] * x, noise), obs=y)

    return _potential(program)


def pooled_rates() -> Model:
    from numpyro import distributions as d
    from numpyro import plate, sample

    successes = random.binomial(45, 0.27, 18)

    def program() -> None:
        mean, weight = sample("mean", d.Uniform()), sample("weight", d.Pareto(1, 1.5))
        with plate("units", 18):
            rate = sample("rate", d.Beta(mean * weight, (1 - mean) * weight))
            sample("successes", d.Binomial(45, rate), obs=successes)

    return _potential(program)


def lennard_jones() -> Model:
    from jax_md import energy, space

    lattice = np.indices((6, 6, 6)).reshape(3, -1).T * 1.15
    return energy.lennard_jones_pair(space.periodic(6.9)[0]), jnp.asarray(lattice + random.normal(0, 0.05, (216, 3)))


MODELS: dict[str, Callable[[], Model]] = {
    "diffrax_adaptive": partial(predators_and_prey, "Tsit5", True),
    "diffrax_fixed": partial(predators_and_prey, "Tsit5", False),
    "diffrax_stiff": partial(predators_and_prey, "Kvaerno3", True),
    "numpyro_slopes": varying_slopes,
    "numpyro_rates": pooled_rates,
    "jax_md": lennard_jones,
}


def compare(name: str, function: Callable[[Any], Any], x: Any, seconds: float) -> float:
    def call(jitted: Callable[[Any], Any]) -> list[Any]:
        results: list[Any] = jitted(x)
        results[-1].block_until_ready()
        return results

    calls, first, results = {}, {}, {}
    for who, jit in {"jax": jax.jit, "tangram": tangram.jit}.items():
        jax.clear_caches()  # Both pay for tracing.
        calls[who] = partial(call, jit(lambda own: jax.tree.leaves(function(own))))
        start = time.perf_counter()
        results[who] = calls[who]()
        first[who] = time.perf_counter() - start
    for ours, theirs in zip(results["tangram"], results["jax"], strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-7, atol=1e-9)
    times = medians(calls, seconds)
    figures = "".join(f"  {who} {times[who] * 1e6:9.1f} µs (first {first[who]:4.1f} s)" for who in calls)
    print(f"{name:18}{figures}  {times['jax'] / times['tangram']:.2f}x", flush=True)
    return times["jax"] / times["tangram"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", metavar="REGEX", help="only these models")
    parser.add_argument("--seconds", type=float, default=1, help="timing window for each contestant")
    options = parser.parse_args()
    compare("tiny_call", lambda x: x * 2 + 1, jnp.ones(4), options.seconds)
    ratios = []
    for name in filter(re.compile(options.k).search, MODELS):
        loss, x = MODELS[name]()
        ratios.append(compare(name, jax.grad(loss), x, options.seconds))
    if ratios:
        print(f"gradients: {statistics.geometric_mean(ratios):.2f}x jax.jit (worst {min(ratios):.2f}x)")


if __name__ == "__main__":
    main()
