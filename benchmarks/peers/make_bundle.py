#!/usr/bin/env python
"""Packs what check_bundle.py needs on a machine that has a GPU and no toolchain."""

import argparse
import json
import shutil
import tarfile
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from backends import Jax
from check_bundle import Case, cases, describe
from run import output_of

HERE = Path(__file__).resolve().parent


def build(case: Case, tangram: Path, folder: Path, scratch: Path) -> None:
    w, xp = case.workload, Jax()
    arguments = w.arguments()
    types = [xp.jax.ShapeDtypeStruct(a.shape, a.dtype) for a in (arguments[:-1] if w.mode == "hvp" else arguments)]
    primal, graph = scratch / "primal.mlir", scratch / "run.mlir"
    primal.write_text(xp.jax.jit(partial(w.function, xp), keep_unused=True).lower(*types).as_text())
    output_of(tangram, "diff", primal, "--mode", w.mode, "--wrt", ",".join(map(str, w.wrt)), "-o", graph)

    folder.mkdir(parents=True)
    output_of(tangram, "compile", graph, "--cpu", "x86-64-v3", "-o", folder / "libcpu.so")
    output_of(tangram, "compile", graph, "--target", "cuda", "-o", folder / "libcuda_build.so")
    np.savez(scratch / "inputs.npz", *arguments)
    output_of(tangram, "run", graph, scratch / "inputs.npz", "-o", scratch / "results.npz")
    with np.load(scratch / "results.npz") as stored:
        results = [describe(stored[f"arr_{i}"]) for i in range(len(stored))]
    (folder / "samples.json").write_text(json.dumps({"inputs": [describe(a) for a in arguments], "results": results}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="a .tar.gz file")
    parser.add_argument("--tangram", type=Path, required=True)
    parser.add_argument("-k", default="", metavar="REGEX", help="only these workloads, such as usual/fusion/")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch) / "tangram-bundle"
        for case in cases(options.k):
            print(case.label, flush=True)
            build(case, options.tangram, root / case.label, Path(scratch))
        for source in HERE.glob("*.py"):
            shutil.copy(source, root)
        with tarfile.open(options.output, "w:gz") as archive:
            archive.add(root, root.name)


if __name__ == "__main__":
    main()
