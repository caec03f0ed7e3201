#!/usr/bin/env python
"""Packs what check_bundle.py needs on a machine that has a GPU and no toolchain."""

import argparse
import json
import re
import shutil
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import registry
from bundle import SUITES, Case, describe
from check_ptx import assemble, write_derivative
from run import Failure, output_of

HERE = Path(__file__).resolve().parent
MOST_BYTES = 64 << 20


def cases(programs: Path) -> Iterator[Case]:
    for suite, file in SUITES.items():
        for name, workload in registry.load(HERE / file).items():
            yield Case(f"{suite}/{workload.family}/{name}")
    yield from (Case(f"programs/{path.stem}") for path in sorted(programs.glob("*.mlirbc")))


def build(case: Case, folder: Path, scratch: Path, options: argparse.Namespace) -> None:
    folder.mkdir(parents=True)
    if workload := case.workload:
        arguments, graph = workload.arguments(), scratch / "run.mlir"
        write_derivative(workload, arguments, options.tangram, graph)
    else:
        shutil.copy(scratch / f"{case.name}.npy", folder / "input.npy")
        arguments, graph = [np.load(folder / "input.npy")], scratch / f"{case.name}.mlirbc"
    target = ["--target", "cuda"] if options.target == "cuda" else ["--cpu", "x86-64-v3"]
    output_of(options.tangram, "compile", graph, *target, "--name", "run", "-o", folder / "libcase.so")
    if options.target == "cuda" and (spills := assemble(graph, options.tangram, options.ptxas)):
        print(f"  {spills}")

    np.savez(scratch / "inputs.npz", *arguments)
    output_of(options.tangram, "run", graph, scratch / "inputs.npz", "-o", scratch / "results.npz")
    with np.load(scratch / "results.npz") as stored:
        results = [describe(array) for array in stored.values()]
    (folder / "case.json").write_text(json.dumps({"inputs": list(map(describe, arguments)), "results": results}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="a .tar.xz file")
    parser.add_argument("--tangram", type=Path, required=True)
    parser.add_argument("--programs", type=Path, required=True, help="tests/gpu's save_programs")
    parser.add_argument("--ptxas", type=Path, required=True)
    parser.add_argument("--package", type=Path, help="the contents of the wheel")
    parser.add_argument("--target", choices=("cuda", "cpu"), default="cuda", help="cpu tries the scripts without a GPU")
    parser.add_argument("-k", default="", metavar="REGEX", help="only these cases, such as usual/fusion/")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch, root = Path(folder), Path(folder) / "tangram-bundle"
        root.mkdir()
        output_of(options.programs, scratch)
        labels = []
        for case in filter(lambda case: re.search(options.k, case.label), cases(scratch)):
            print(case.label, flush=True)
            build(case, root / case.label, scratch, options)
            labels.append(case.label)
        if options.package and re.search(options.k, "python"):
            # Only a compiled library for the CPU needs the archives.
            unneeded = shutil.ignore_patterns("libopenblas*.a", "__pycache__")
            copy = partial(shutil.copytree, ignore=unneeded, copy_function=shutil.copyfile)
            copy(options.package / "tangram", root / "python" / "tangram")
            labels.append("python")
        if not labels:
            sys.exit(f"error: no case matches {options.k}")
        (root / "bundle.json").write_text(json.dumps({"target": options.target, "cases": labels}))
        for source in HERE.glob("*.py"):
            shutil.copy(source, root)
        with tarfile.open(options.output, "w:xz", preset=1) as archive:
            archive.add(root, root.name)
    size = options.output.stat().st_size
    print(f"{options.output}: {len(labels)} cases, {size / 2**20:.1f} MiB")
    if size > MOST_BYTES and options.target == "cuda":
        sys.exit(f"error: that is over {MOST_BYTES >> 20} MiB; make several, with -k")


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"error: {failure}")
