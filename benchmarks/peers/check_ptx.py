#!/usr/bin/env python
"""Has ptxas assemble each workload's PTX, for the oldest and a newer card. A spill of registers fails."""

import argparse
import os
import re
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import registry
from backends import Jax
from run import Failure, output_of

CARDS = ("sm_80", "sm_90")


def write_derivative(w: registry.Workload, arguments: list[np.ndarray], tangram: Path, graph: Path) -> None:
    xp, primal = Jax(), graph.with_name("primal.mlir")
    types = [xp.jax.ShapeDtypeStruct(a.shape, a.dtype) for a in (arguments[:-1] if w.mode == "hvp" else arguments)]
    primal.write_text(xp.jax.jit(partial(w.function, xp), keep_unused=True).lower(*types).as_text())
    output_of(tangram, "diff", primal, "--mode", w.mode, "--wrt", ",".join(map(str, w.wrt)), "-o", graph)


def assemble(graph: Path, tangram: Path, ptxas: Path) -> str:
    """Raises if ptxas refuses the graph's PTX. Returns its complaint about spills, if it has one."""
    ptx = graph.with_suffix(".ptx")
    ptx.write_text(output_of(tangram, "dump", graph, "--stage", "ptx"))
    spills = ""
    for card in CARDS:
        command = [ptxas, f"-arch={card}", ptx, "-o", os.devnull]
        try:
            output_of(*command, "--warn-on-spills", "-Werror")
        except Failure as failure:
            output_of(*command)
            spills = f"for {card}: {failure}"
    return spills


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="+", type=Path, help="files such as workloads.py")
    parser.add_argument("--tangram", type=Path, required=True)
    parser.add_argument("--ptxas", type=Path, required=True)
    parser.add_argument("-k", default="", metavar="REGEX", help="only these workloads")
    options = parser.parse_args()
    passed = []
    with tempfile.TemporaryDirectory() as scratch:
        graph = Path(scratch) / "run.mlir"
        for name, w in (item for path in options.workloads for item in registry.load(path).items()):
            if not re.search(options.k, name):
                continue
            try:
                write_derivative(w, w.arguments(), options.tangram, graph)
                fault = assemble(graph, options.tangram, options.ptxas)
            except Failure as failure:
                fault = str(failure)
            print(f"{name}: {fault or 'assembles without spills'}", flush=True)
            passed.append(not fault)
    print(f"{passed.count(True)} passed, {passed.count(False)} failed")
    return int(not passed or not all(passed))


if __name__ == "__main__":
    sys.exit(main())
