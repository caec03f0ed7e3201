"""A bundle's cases, and the samples of the CPU's results that it has for each."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import registry
from run import Failure

HERE = Path(__file__).resolve().parent
SUITES = {"usual": "workloads.py", "wide": "wide.py", "fourier": "phase_retrieval.py", "large": "large_workloads.py"}
SAMPLES = 500


@dataclass(frozen=True)
class Case:
    """Its label is SUITE/FAMILY/NAME for a workload, programs/NAME for one of tests/gpu/programs.cc, or python."""

    label: str

    @property
    def suite(self) -> str:
        return self.label.partition("/")[0]

    @property
    def name(self) -> str:
        return self.label.rpartition("/")[2]

    @property
    def workload(self) -> registry.Workload | None:
        return registry.load(HERE / SUITES[self.suite])[self.name] if self.suite in SUITES else None


def contents() -> tuple[str, list[Case]]:
    """The target and the cases of the bundle that this file is in."""
    listed = json.loads((HERE / "bundle.json").read_text())
    return listed["target"], list(map(Case, listed["cases"]))


def describe(array: np.ndarray) -> dict[str, Any]:
    """Its type, its norm, and some of its elements; a complex one counts as two."""
    numbers = np.ascontiguousarray(array).reshape(-1).view(array.real.dtype)
    chosen = np.linspace(0, len(numbers) - 1, min(len(numbers), SAMPLES)).astype(int)
    norm = float(np.linalg.norm(numbers.astype("f8")))
    return {"dtype": array.dtype.str, "shape": array.shape, "norm": norm, "samples": numbers[chosen].tolist()}


def require_match(what: str, arrays: list[np.ndarray], stored: list[dict[str, Any]]) -> None:
    for position, (array, want) in enumerate(zip(arrays, stored, strict=True)):
        got = describe(array)
        # In f32, one ReLU whose input rounds to the other side of 0 moves a gradient's elements by 1e-3.
        tolerances = (2e-4, 5e-3) if array.real.dtype == np.float32 else (1e-8, 1e-8)
        for key, tolerance in zip(("norm", "samples"), tolerances, strict=True):
            if not np.linalg.norm(np.subtract(got[key], want[key])) <= tolerance * np.linalg.norm(want[key]):
                raise Failure(f"{what} {position} differs in its {key} from what the bundle has")
