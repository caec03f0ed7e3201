"""The benchmarks' workloads, at full size, as libraries for AArch64 against the reference evaluator."""

import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import registry
from backends import Jax
from inner_loops import arithmetic_loops
from run import differentiate, require_agreement

WORKLOADS = registry.load(Path("benchmarks/peers/workloads.py")) | registry.load(Path("benchmarks/peers/wide.py"))
# What --cpu calls it, and what qemu does.
PROCESSORS = [("neoverse-n1", "neoverse-n1"), ("cortex-a72", "cortex-a72"), ("aarch64", "cortex-a53")]


def run(*command):
    subprocess.run([str(word) for word in command], check=True)


def call(library, processor, arguments, like):
    """The results have the types of `like`. An element that is never written is a NaN."""
    contents = [a.tobytes() for a in arguments] + [b"\xff" * a.nbytes for a in like]
    files = [library.with_name(f"array{i}") for i in range(len(contents))]
    for file, own in zip(files, contents, strict=True):
        file.write_bytes(own)
    run("tests/arm/qemu", "-cpu", processor, "tests/arm/call", library, *files)
    return [np.fromfile(file, a.dtype).reshape(a.shape) for file, a in zip(files[len(arguments) :], like, strict=True)]


@pytest.mark.parametrize("name", WORKLOADS)
def test_matches_the_reference_evaluator(name, tmp_path):
    w, xp = WORKLOADS[name], Jax()
    arguments = w.arguments()
    primal = xp.jax.jit(partial(w.function, xp), keep_unused=True)
    (tmp_path / "primal.mlir").write_text(primal.lower(*(arguments[:-1] if w.mode == "hvp" else arguments)).as_text())
    graph = differentiate("tangram", w, tmp_path)
    inputs, expected, actual = (tmp_path / f"{stem}.npz" for stem in ("inputs", "expected", "actual"))
    np.savez(inputs, *arguments)
    run("tangram", "run", graph, inputs, "--target", "reference", "-o", expected)
    with np.load(expected) as stored:
        wanted = [stored[f"arr_{i}"] for i in range(len(stored))]

    cpu, emulated = PROCESSORS[list(WORKLOADS).index(name) % len(PROCESSORS)]
    library = tmp_path / "libtested.so"
    run("tangram", "compile", graph, "--name", "run", "--cpu", cpu, "--threads", 4, "-o", library)
    results = call(library, emulated, arguments, wanted)
    np.savez(actual, *results)
    error = max(np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(results, wanted, strict=True))
    loops = arithmetic_loops(library)
    vector, scalar = (sum(loop.arithmetic(registers) for loop in loops) for registers in ("v", "sd"))
    print(f"\n{name} on {cpu}: {wanted[0].dtype}, error {error:.1e}; inner loops: {vector} NEON, {scalar} scalar")
    require_agreement(actual, expected)
    assert vector >= scalar
