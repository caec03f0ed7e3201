#!/usr/bin/env python
"""Times the log-density and gradient of three hierarchical models: benchmarks/hierarchical.cc, NumPyro and Stan.

NumPyro's are timed inside one compiled loop, as its sampler calls them, so that Python's overhead does not count.
"""

import argparse
import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["JAX_ENABLE_X64"] = "1"

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from numpyro import handlers, sample
from numpyro.infer.util import potential_energy
from timing import medians

STEPS = 200
STAN_FILES = Path(__file__).parent.parent / "stan"


def scattered(count: int, stride: int) -> Any:
    i = np.arange(count)
    return (i * i * stride + i) % 10007 / 10007


def groups(count: int, stride: int, number: int) -> Any:
    return (scattered(count, stride) * number).astype(np.int64)


def schools() -> None:
    offsets = sample("offsets", dist.Normal(0, 1).expand([8]))
    effects = sample("mean", dist.Normal(0, 5)) + sample("spread", dist.HalfCauchy(5)) * offsets
    errors = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])
    sample("estimates", dist.Normal(effects, errors), obs=np.array([28.0, 8, -3, 7, -1, 1, 18, 12]))


def radon() -> None:
    def by_county(name: str) -> Any:
        mean, spread = sample(f"{name}_mean", dist.Normal(0, 10)), sample(f"{name}_spread", dist.HalfNormal(1))
        return sample(name, dist.Normal(mean, spread).expand([85]))[groups(919, 31, 85)]

    expected = by_county("intercept") + by_county("slope") * np.floor(2 * scattered(919, 57))
    sample("log_radon", dist.Normal(expected, sample("noise", dist.HalfNormal(1))), obs=3 * scattered(919, 101))


def responses() -> None:
    student, question = groups(10000, 31, 500), groups(10000, 57, 50)
    ability = sample("ability", dist.Normal(0, 1).expand([500]))
    mean, spread = sample("mean", dist.Cauchy(0, 5)), sample("spread", dist.HalfCauchy(5))
    difficulty = sample("difficulty", dist.Normal(mean, spread).expand([50]))
    sharpness_spread = sample("sharpness_spread", dist.HalfCauchy(5))
    sharpness = jnp.exp(sample("log_sharpness", dist.Normal(0, sharpness_spread).expand([50])))
    logits = sharpness[question] * (ability[student] - difficulty[question])
    sample("is_right", dist.Bernoulli(logits=logits), obs=groups(10000, 101, 2))


MODELS = (schools, radon, responses)


def numpyro_run(model: Callable[[], None], seconds: float) -> tuple[float, Any]:
    """The seconds for one evaluation, and the gradient followed by the value."""
    sites = handlers.trace(handlers.seed(model, 0)).get_trace()
    shapes = {name: np.shape(site["value"]) for name, site in sites.items() if not site["is_observed"]}
    ends = np.cumsum([np.prod(shape, dtype=int) for shape in shapes.values()])

    def log_density(x: Any) -> Any:
        parts = zip(shapes.items(), jnp.split(x, ends[:-1]), strict=True)
        return -potential_energy(model, (), {}, {name: part.reshape(shape) for (name, shape), part in parts})

    both = jax.value_and_grad(log_density)

    def step(_: Any, state: tuple[Any, Any]) -> tuple[Any, Any]:
        value, gradient = both(state[0])
        return state[0] + 1e-9 * gradient, state[1] + value

    x = jnp.asarray(scattered(ends[-1], 7919) - 0.5)
    loop = jax.jit(lambda x: jax.lax.fori_loop(0, STEPS, step, (x, 0.0)))
    # Some logits are exactly 0 at x, where NumPyro's gradient is wrong.
    value, gradient = jax.jit(both)(x + 1e-15 * np.arange(len(x)))
    return medians({"": lambda: jax.block_until_ready(loop(x))}, seconds)[""] / STEPS, np.append(gradient, value)


def tangram_run(program: str, name: str, seconds: float) -> tuple[float, Any]:
    options = [f"--benchmark_filter={name}", f"--benchmark_min_time={seconds / 5}s", "--benchmark_repetitions=5"]
    output = subprocess.run([program, *options, "--benchmark_format=json"], check=True, capture_output=True).stdout
    runs = [run for run in json.loads(output)["benchmarks"] if run["run_type"] == "iteration"]
    return float(np.median([run["real_time"] for run in runs])) * 1e-9, np.array(runs[0]["label"].split(), float)


def build_stan(prefix: Path, program: Path) -> None:
    """With stanc's optimizations, for this processor, and without range checks."""
    cmdstan = prefix / "bin/cmdstan"
    classes = []
    for model in MODELS:
        header, source = program.parent / f"{model.__name__}.hpp", STAN_FILES / f"{model.__name__}.stan"
        options = ["--O1", f"--include-paths={STAN_FILES}", f"--o={header}"]
        subprocess.run([cmdstan / "bin/stanc", *options, source], check=True)
        # What follows would make it a program's only model.
        classes.append(header.read_text().partition("using stan_model =")[0])
    (program.parent / "models.hpp").write_text("".join(classes))
    math = cmdstan / "stan/lib/stan_math"
    folders = [program.parent, prefix / "include", cmdstan / "stan/src", math]
    folders += [*math.glob("lib/boost_*"), *math.glob("lib/eigen_*"), *math.glob("lib/sundials_*/include")]
    flags = ["-std=c++17", "-O3", "-march=native", "-w", "-pthread", *(f"-I{folder}" for folder in folders)]
    flags += ["-DNDEBUG", "-DSTAN_NO_RANGE_CHECKS", "-DTBB_INTERFACE_NEW"]
    libraries = [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-ltbb"]
    subprocess.run(["g++", *flags, STAN_FILES / "time_gradient.cpp", *libraries, "-o", program], check=True)


def stan_run(program: Path, name: str, seconds: float) -> tuple[float, Any]:
    """The seconds, and the gradient alone: Stan's value lacks the constant terms."""
    numbers = np.array(subprocess.check_output([program, name, str(seconds)], text=True).split(), float)
    return numbers[0], numbers[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the binary of //benchmarks:hierarchical")
    parser.add_argument("prefix", type=Path, help="of a conda environment with cmdstan; Stan's side is built there")
    parser.add_argument("--seconds", type=float, default=1, help="for each model, on each side")
    arguments = parser.parse_args()
    stan = arguments.prefix.absolute() / "hierarchical/time_gradient"
    if not stan.exists() or any(file.stat().st_mtime > stan.stat().st_mtime for file in STAN_FILES.iterdir()):
        stan.parent.mkdir(exist_ok=True)
        build_stan(arguments.prefix.absolute(), stan)
    print("| Model | Tangram, µs | Stan, µs | NumPyro, µs | Ratio |\n| --- | ---: | ---: | ---: | ---: |")
    for model in MODELS:
        ours, expected = tangram_run(arguments.program, model.__name__, arguments.seconds)
        peers = [stan_run(stan, model.__name__, arguments.seconds), numpyro_run(model, arguments.seconds)]
        for _, numbers in peers:
            np.testing.assert_allclose(numbers, expected[: len(numbers)], rtol=1e-9, atol=1e-9)
        times = [seconds for seconds, _ in peers]
        cells = " | ".join(f"{seconds * 1e6:.3g}" for seconds in [ours, *times])
        print(f"| {model.__name__} | {cells} | {min(times) / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
