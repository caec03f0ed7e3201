#!/usr/bin/env python3
"""Checks a bundle's libraries against samples of the CPU's results, and times them beside JAX and PyTorch."""

import argparse
import ctypes
import json
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import registry
from peer import TAKES_TURNS, median_seconds, report
from run import ENVIRONMENT, PEERS, Failure, output_of

HERE = Path(__file__).resolve().parent
SIZES = {"usual": HERE / "workloads.py", "large": HERE / "large_workloads.py"}
LIBRARIES = {"cpu": "cpu", "cuda": "cuda_build"}
SANITIZERS = ("memcheck", "racecheck", "synccheck")
SAMPLES = 500
# Left alone, JAX takes most of the card, and Inductor starts a process for each core.
SHARING = {TAKES_TURNS: "", "XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TORCHINDUCTOR_COMPILE_THREADS": "1"}


@dataclass(frozen=True)
class Case:
    size: str
    name: str
    workload: registry.Workload

    @property
    def label(self) -> str:
        return f"{self.size}/{self.workload.family}/{self.name}"


def cases(pattern: str) -> Iterator[Case]:
    every = (Case(size, name, w) for size, path in SIZES.items() for name, w in registry.load(path).items())
    return (case for case in every if re.search(pattern, case.label))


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


class Card:
    """Memory of the first GPU, through its driver."""

    def __init__(self) -> None:
        self.driver = ctypes.CDLL("libcuda.so.1")
        context, self.stream = ctypes.c_void_p(), ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxPushCurrent_v2", context)
        self.call("cuStreamCreate", ctypes.byref(self.stream), 1)

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.driver, name)(*arguments):
            raise Failure(f"{name} failed with status {status}")

    def copy(self, to: ctypes.c_void_p, source: ctypes.c_void_p, size: int) -> None:
        self.call("cuMemcpyAsync", to, source, ctypes.c_size_t(size), self.stream)
        self.call("cuStreamSynchronize", self.stream)

    def copy_of(self, array: np.ndarray) -> ctypes.c_void_p:
        memory = ctypes.c_void_p()
        self.call("cuMemAlloc_v2", ctypes.byref(memory), ctypes.c_size_t(array.nbytes))
        self.copy(memory, pointer_to(array), array.nbytes)
        return memory


def load_libraries_of_wheels() -> None:
    """Where there is no toolkit, NVIDIA's libraries came with PyTorch or JAX, and the loader does not see them."""
    for name in ("libnvJitLink", "libcublasLt", "libcublas", "libcusparse", "libcusolver", "libcufft"):
        for path in sorted(path for folder in sys.path for path in Path(folder).glob(f"nvidia/*/lib/{name}.so.*")):
            with suppress(OSError):  # A library that needs it will say so.
                ctypes.CDLL(str(path))


def pointer_to(array: np.ndarray) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


def load(folder: Path, name: str) -> Callable[[list[ctypes.c_void_p]], None]:
    library = ctypes.CDLL(str(folder / f"lib{name}.so"))
    function, last_error = library[f"{name}_run"], library[f"{name}_last_error"]
    last_error.restype = ctypes.c_char_p
    size = re.findall(r"_RUN_WORKSPACE_BYTES (\d+)", (folder / f"{name}.h").read_text())[0]
    workspace = np.empty(int(size), np.uint8)
    address = pointer_to(workspace)

    def call(pointers: list[ctypes.c_void_p], _: np.ndarray = workspace) -> None:
        if function(*pointers, address):
            raise Failure(last_error().decode())

    return call


def check_and_time(case: Case, options: argparse.Namespace) -> float:
    """Each call finds NaN where its results go. On a card, the second and later ones replay a CUDA graph."""
    stored = json.loads((HERE / case.label / "samples.json").read_text())
    inputs = [np.ascontiguousarray(a) for a in case.workload.arguments()]
    require_match("the seeded input", inputs, stored["inputs"])
    call = load(HERE / case.label, LIBRARIES[options.target])
    results = [np.full(result["shape"], np.nan, result["dtype"]) for result in stored["results"]]
    card = Card() if options.target == "cuda" else None
    if card:
        load_libraries_of_wheels()
    pointers = [pointer_to(a) for a in inputs + results]
    call(pointers)
    require_match("result", results, stored["results"])

    if card:
        pointers = [card.copy_of(a) for a in inputs + results]
    for _ in range(options.calls):
        for result, pointer in zip(results, pointers[len(inputs) :], strict=True):
            result.fill(np.nan)
            if card:
                card.copy(pointer, pointer_to(result), result.nbytes)
        call(pointers)
        for result, pointer in zip(results, pointers[len(inputs) :], strict=True):
            if card:
                card.copy(pointer_to(result), pointer, result.nbytes)
        require_match("result", results, stored["results"])
    if options.seconds == 0:
        return 0
    return median_seconds(lambda: call(pointers), options.seconds)


class Contestant:
    """A process of its own, which gives the card's memory back. It gets ready, and is timed when it is asked."""

    def __init__(self, stack: ExitStack, *command: object) -> None:
        self.errors = stack.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.errors}
        process = subprocess.Popen(list(map(str, command)), env=ENVIRONMENT | SHARING, text=True, **pipes)
        self.process: Any = stack.enter_context(process)

    def line(self, start: str) -> str:
        for line in self.process.stdout:
            if line.startswith(start):
                return str(line)
        self.errors.seek(0)
        raise Failure(f"exit {self.process.wait()}: {self.errors.read().strip()[-300:]}")

    def time(self) -> float:
        print(file=self.process.stdin, flush=True)
        return float(json.loads(self.line("{"))["median_seconds"])


def alone(case: Case, options: argparse.Namespace, seconds: float) -> list[object]:
    chosen = ["-k", f"^{case.label}$", "--target", options.target, "--calls", options.calls, "--seconds", seconds]
    return [sys.executable, "-B", __file__, "--alone", *chosen]


def get_ready(case: Case, options: argparse.Namespace, stack: ExitStack) -> dict[str, Contestant]:
    """Checks the results too."""
    if options.target == "cuda" and case.size == "usual" and not options.no_sanitizer:
        for tool in SANITIZERS:
            log = ["--log-file", "/dev/stderr"]
            output_of("compute-sanitizer", "--tool", tool, "--error-exitcode", 1, *log, *alone(case, options, 0))
    if options.seconds == 0:
        output_of(*alone(case, options, 0))
        return {}
    contestants = {"tangram": Contestant(stack, *alone(case, options, options.seconds))}
    for peer in options.peers:
        if (peer, case.workload.family) != ("inductor", "loops"):  # It would unroll every step.
            scratch = stack.enter_context(tempfile.TemporaryDirectory())  # noqa: SIM115
            command = [HERE / "peer.py", SIZES[case.size], case.name, peer, options.seconds, scratch, options.target]
            contestants[peer] = Contestant(stack, sys.executable, "-B", *command)
    for contestant in contestants.values():
        contestant.line("ready")
    return contestants


def measure(group: list[Case], options: argparse.Namespace) -> Iterator[tuple[Case, dict[str, float] | Failure]]:
    """Nothing is timed until all are ready, and then one at a time."""
    with ExitStack() as stack:
        with ThreadPoolExecutor(options.jobs) as pool:
            prepared = [pool.submit(get_ready, case, options, stack) for case in group]
        for case, contestants in zip(group, prepared, strict=True):
            try:
                yield case, {who: contestant.time() for who, contestant in contestants.result().items()}
            except Failure as failure:
                yield case, failure


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", choices=LIBRARIES, default="cuda")
    parser.add_argument("-k", default="", metavar="REGEX", help="only these workloads, such as usual/fusion/")
    parser.add_argument("--calls", type=int, default=2, help="to check, after the first")
    parser.add_argument("--seconds", type=float, default=0.5, help="timing window for each contestant; 0 only checks")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--no-sanitizer", action="store_true", help="leave out compute-sanitizer")
    parser.add_argument("--jobs", type=int, default=4, help="workloads that get ready at once")
    parser.add_argument("--alone", action="store_true", help=argparse.SUPPRESS)
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    chosen = [case for case in cases(options.k) if (HERE / case.label).is_dir()]
    if not chosen:
        sys.exit("error: there are no such workloads here; `./dev bundle` makes a bundle")
    if options.alone:
        try:
            report(median_seconds=check_and_time(chosen[0], options))
        except (OSError, Failure) as failure:
            sys.exit(str(failure))
        return 0

    failed = 0
    speedups: dict[str, list[float]] = {}
    count = options.jobs if options.seconds else len(chosen)
    for first in range(0, len(chosen), count):
        for case, times in measure(chosen[first : first + count], options):
            if isinstance(times, Failure):
                print(f"{case.label}: FAILED: {times}", flush=True)
                failed += 1
                continue
            figures = "".join(f"  {who} {seconds * 1e6:.1f} µs" for who, seconds in times.items())
            own = times.pop("tangram", 0)
            if times and case.workload.family != "latency":
                speedups.setdefault(case.size, []).append(min(times.values()) / own)
                figures += f"  {speedups[case.size][-1]:.2f}x"
            print(f"{case.label}: agrees{figures}", flush=True)
    for size, ratios in speedups.items():
        print(f"{size} sizes: {statistics.geometric_mean(ratios):.2f}x the fastest peer (worst {min(ratios):.2f}x)")
    print(f"{failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
