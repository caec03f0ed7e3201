#!/usr/bin/env python
"""Times a seven-joint arm's dynamics, and their Jacobian, beside CasADi's generated C. Both run on one thread."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import casadi
import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)

JOINTS = 7
RANDOM = np.random.default_rng(0)
# Each joint turns about its own z, a quarter turn from the last one's. CasADi drops the zeros of that.
TWISTS = [np.array([[1.0, 0, 0], [0, 0, -sign], [0, sign, 0]]) for sign in (1, -1, 1, 1, -1, 1, 1)]
OFFSETS = RANDOM.uniform(0.05, 0.3, (JOINTS, 3))
CENTRES = RANDOM.uniform(-0.1, 0.1, (JOINTS, 3))
MASSES = RANDOM.uniform(1, 5, JOINTS).tolist()
INERTIAS = [0.01 * (root @ root.T + np.eye(3)) for root in RANDOM.normal(size=(JOINTS, 3, 3))]

TIMER = """
#include <stdio.h>
#include <time.h>
static double now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec + 1e-9 * t.tv_nsec; }
int main(void) {
  static double state[] = {STATE}, out[1024], work[1 << 16];
  const double* arguments[] = {state};
  double* results[] = {out};
  int (*volatile call)(const double**, double**, casadi_int*, double*, int) = f;
  double least = 1e9;
  for (double end = now() + 1, start; (start = now()) < end;) {
    for (int i = 0; i < 20; ++i) call(arguments, results, 0, work, 0);
    const double seconds = (now() - start) / 20;
    if (seconds < least) least = seconds;
  }
  printf("%g", least);
}
"""


class Casadi:
    """The few names of jax.numpy that the arm needs."""

    sin, cos, cross, dot = map(staticmethod, (casadi.sin, casadi.cos, casadi.cross, casadi.dot))

    @staticmethod
    def array(rows: Any) -> Any:
        return casadi.blockcat(rows) if isinstance(rows[0], list) else casadi.SX(casadi.DM(rows))

    @staticmethod
    def stack(elements: list[Any]) -> Any:
        return casadi.vertcat(*elements)


def torques(xp: Any, state: Any) -> Any:
    """The recursive Newton-Euler algorithm. The state has the angles, their rates and their accelerations."""
    axis = xp.array([0.0, 0.0, 1.0])
    spin, spin_rate, acceleration = 0 * axis, 0 * axis, 9.81 * axis
    links = []
    for j in range(JOINTS):
        c, s = xp.cos(state[j]), xp.sin(state[j])
        turn = xp.array(TWISTS[j]) @ xp.array([[c, -s, 0.0], [s, c, 0.0], [0.0, 0.0, 1.0]])
        offset, centre, inertia = xp.array(OFFSETS[j]), xp.array(CENTRES[j]), xp.array(INERTIAS[j])
        acceleration = turn.T @ (acceleration + xp.cross(spin_rate, offset) + xp.cross(spin, xp.cross(spin, offset)))
        carried, own = turn.T @ spin, state[JOINTS + j] * axis
        spin, spin_rate = carried + own, turn.T @ spin_rate + xp.cross(carried, own) + state[2 * JOINTS + j] * axis
        force = MASSES[j] * (acceleration + xp.cross(spin_rate, centre) + xp.cross(spin, xp.cross(spin, centre)))
        moment = inertia @ spin_rate + xp.cross(spin, inertia @ spin) + xp.cross(centre, force)
        links.append((turn, offset, force, moment))

    outer_force, outer_moment, found = 0 * axis, 0 * axis, []
    for turn, offset, force, moment in reversed(links):
        found.append(xp.dot(moment + outer_moment, axis))
        outer_force = turn @ (force + outer_force)
        outer_moment = turn @ (moment + outer_moment) + xp.cross(offset, outer_force)
    return xp.stack(found[::-1])


def output_of(*command: object, folder: Path) -> str:
    return subprocess.run([*map(str, command)], check=True, stdout=subprocess.PIPE, text=True, cwd=folder).stdout


def time_casadi(f: casadi.Function, state: np.ndarray, folder: Path) -> float:
    generator = casadi.CodeGenerator("f")
    generator.add(f)
    (folder / "f.c").write_text(generator.dump() + TIMER.replace("STATE", ",".join(map(str, state))))
    output_of("gcc", "-O3", "-march=native", "-fno-math-errno", "f.c", "-o", "f", "-lm", folder=folder)
    return float(output_of("./f", folder=folder))


def time_tangram(tangram: Path, graph: str, expected: np.ndarray, folder: Path) -> float:
    output_of(tangram, "run", graph, "inputs.npz", "-o", "out.npz", folder=folder)
    with np.load(folder / "out.npz") as out:
        np.testing.assert_allclose(out["arr_0"], expected.squeeze(), atol=1e-11)
    printed = output_of(tangram, "bench", graph, "inputs.npz", "--threads", 1, "--json", folder=folder)
    return float(json.loads(printed)["min_seconds"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tangram", required=True, type=lambda path: Path(path).resolve())
    parser.add_argument("--keep", type=Path, help="leave the graphs in this folder, for profiling")
    options = parser.parse_args()
    state, symbols = RANDOM.normal(size=3 * JOINTS), casadi.SX.sym("state", 3 * JOINTS)
    dynamics = torques(Casadi, symbols)
    ratios = []
    print(f"{'least, µs':12}{'casadi':>9}{'tangram':>9}  speed-up")
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        np.savez(folder / "inputs.npz", state)
        (folder / "dynamics.mlir").write_text(jax.jit(lambda x: torques(jnp, x)).lower(state).as_text())
        output_of(options.tangram, "diff", "dynamics.mlir", "--mode", "jacobian", "-o", "jacobian.mlir", folder=folder)
        for name, expression in (("dynamics", dynamics), ("jacobian", casadi.jacobian(dynamics, symbols))):
            f = casadi.Function("f", [symbols], [expression], {"cse": True})
            peer = time_casadi(f, state, folder)
            own = time_tangram(options.tangram, f"{name}.mlir", f(state).full(), folder)
            ratios.append(peer / own)
            print(f"{name:12}{peer * 1e6:9.3f}{own * 1e6:9.3f}{ratios[-1]:9.2f}x", flush=True)
    return int(min(ratios) < 1)


if __name__ == "__main__":
    sys.exit(main())
