#!/usr/bin/env python3
"""Runs GradBench's evals against Tangram and other tools, on one core, and tabulates their derivative times.

It fails unless the evals accept every result of Tangram's. The other tools run at the middle size only.
"""

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Process = subprocess.Popen[str]

TOOLS = ["tangram", "manual", "jax", "pytorch"]
PACKAGE = Path("python/gradbench")

# GradBench's JAX tool does not wait for a result before it stops the clock. This starts one that does.
SYNCHRONOUS_JAX = """
import jax, sys
jax.config.update("jax_cpu_enable_async_dispatch", False)
from gradbench import wrap
timed = wrap.multiple_runs
wrap.multiple_runs = lambda **options: lambda f: timed(**options)(lambda x: jax.block_until_ready(f(x)))
sys.path.insert(0, sys.argv.pop())
import run
run.main()
"""


@dataclass(frozen=True)
class Eval:
    derivative: str  # The function that the table shows.
    middle: str  # The eval's arguments for the size that the table shows.
    small: tuple[str, ...] = ()  # Those for the sizes that are only checked.


EVALS = {
    "ba": Eval("jacobian", "--min 4 --max 4", ("--min 1 --max 1",)),
    "det": Eval("gradient", "-l 8", ("-l 5",)),
    "gmm": Eval("jacobian", "-d 20 -k 25", ("-d 2 -k 5",)),
    "hello": Eval("double", ""),
    "ht": Eval(
        "jacobian",
        "--min 6 --max 6",
        ("--min 1 --max 1 --model small", "--min 1 --max 1 --model small --variant simple"),
    ),
    "kmeans": Eval("dir", "-k 100 -n 10000 -d 8", ("-k 10 -n 1000 -d 8",)),
    "llsq": Eval("gradient", "-n 1024", ("-n 16",)),
    "lse": Eval("gradient", "-n 80000", ("-n 2500",)),
    "lstm": Eval("jacobian", "-l 4 -c 4096", ("-l 2 -c 1024",)),
    "ode": Eval("gradient", "-n 10000 -s 10", ("-n 1000 -s 1", "-n 8 -s 10")),  # Unless n is small, y[-1] is 0.
    "particle": Eval("rr", ""),
    "saddle": Eval("rr", ""),
}


@dataclass
class Result:
    function: str
    size: str
    timings: list[dict[str, Any]]
    error: str | None = "the eval gave no verdict"

    def median(self, name: str) -> str:
        times = [timing["nanoseconds"] for timing in self.timings if timing["name"] == name]
        return duration(statistics.median(times)) if times else "–"


@dataclass
class Session:
    results: list[Result] = field(default_factory=list)
    error: str | None = None  # Why it ended early.

    def errors(self) -> list[str]:
        errors = [f"{result.function} {result.size}: {result.error}" for result in self.results if result.error]
        return [*errors, self.error] if self.error else errors

    def result(self, function: str) -> Result | None:
        return next((result for result in reversed(self.results) if result.function == function), None)


def duration(nanoseconds: float) -> str:
    for unit, size in [("s", 1e9), ("ms", 1e6), ("µs", 1e3)]:
        if nanoseconds >= 0.9995 * size:
            return f"{nanoseconds / size:.3g} {unit}"
    return f"{nanoseconds:.0f} ns"


def kill(*processes: Process) -> None:
    for process in processes:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def started(command: list[str], checkout: Path) -> Iterator[Process]:
    environment = os.environ | {"PYTHONPATH": str(checkout / PACKAGE), "OMP_NUM_THREADS": "1"}
    pipe = subprocess.PIPE
    process = Process(command, cwd=checkout, env=environment, stdin=pipe, stdout=pipe, text=True, process_group=0)
    with suppress(BrokenPipeError), process:
        try:
            yield process
        finally:
            kill(process)


def send(process: Process, line: str) -> None:
    assert process.stdin
    process.stdin.write(line)
    process.stdin.flush()


def relay(evaluator: Process, tool: Process, results: list[Result], *, is_defined: bool) -> str | None:
    """Passes messages and responses on until the eval ends, and says what went wrong if it ends early."""
    assert evaluator.stdout and tool.stdout
    by_id = {}
    for line in evaluator.stdout:
        message = json.loads(line)
        if message["kind"] == "define" and is_defined:
            send(evaluator, json.dumps({"id": message["id"], "success": True}) + "\n")
            continue
        send(tool, line)
        answer = tool.stdout.readline()
        if not answer.endswith("\n"):
            return "the tool stopped"
        response = json.loads(answer)
        if message["kind"] == "define" and not response["success"]:
            return f"the module is not defined: {response.get('error')}"
        if message["kind"] == "evaluate":
            result = Result(message["function"], message.get("description", ""), response.get("timings") or [])
            if not response["success"]:
                result.error = response.get("error") or "failed"
            by_id[message["id"]] = result
            results.append(result)
        if message["kind"] == "analysis":
            by_id[message["of"]].error = None if message["valid"] else message.get("error") or "invalid"
        send(evaluator, answer)
    return None if evaluator.wait() == 0 and results else "the eval failed"


def tool_command(tool: str, options: argparse.Namespace) -> list[str]:
    if tool == "tangram":
        return [str(options.tangram), "--threads", "1"]
    if tool == "manual":
        return [options.python, "-m", "gradbench.cpp", tool]
    folder = PACKAGE / "gradbench/tools" / tool
    if tool == "jax":
        return [options.python, "-c", SYNCHRONOUS_JAX, str(folder)]
    return [options.python, str(folder / "run.py")]


def run_session(name: str, size: str, tool: str, options: argparse.Namespace) -> Session:
    command = [options.python, "-m", f"gradbench.evals.{name}.run", *size.split()]
    if name != "hello":
        command += ["--min-runs", str(options.min_runs), "--min-seconds", str(options.min_seconds)]
    session = Session()
    with (
        started(command, options.checkout) as evaluator,
        started(tool_command(tool, options), options.checkout) as process,
    ):
        watchdog = threading.Timer(options.timeout, kill, [evaluator, process])
        watchdog.start()
        try:
            # To define a module, the manual tool would build again what `compare` has just built.
            session.error = relay(evaluator, process, session.results, is_defined=tool == "manual")
        except (BrokenPipeError, json.JSONDecodeError) as error:
            session.error = f"the conversation broke off: {error}"
        finally:
            if session.error and watchdog.finished.wait(0.1):
                session.error = f"no end after {options.timeout:g} s"
            watchdog.cancel()

    for result in session.results:
        times = f"{result.median('evaluate')}, compiled in {result.median('compile')}".removesuffix(", compiled in –")
        print(f"{name} {result.size} {result.function}, {tool}: {times}", file=sys.stderr)
    for problem in session.errors():
        print(f"error: {name}, {tool}: {problem}", file=sys.stderr)
    return session


def implements(tool: str, name: str, checkout: Path) -> bool:
    """GradBench lists a tool's evals, with a second word on the line of one that is known to fail."""
    return tool == "tangram" or name in (checkout / "tools" / tool / "evals.txt").read_text().splitlines()


def compare(name: str, options: argparse.Namespace) -> tuple[list[str], bool]:
    """The eval's row of the table, and whether it accepted all of Tangram's results."""
    spec = EVALS[name]
    if implements("manual", name, options.checkout):  # The eval checks results against this program.
        make = ["make", "-s", "-C", "tools/manual", f"bin/{name}"]
        subprocess.run(make, cwd=options.checkout, stdout=sys.stderr, check=True)

    size, cells, compiling, accepted = "", [], "–", True
    for tool in options.tools:
        if not implements(tool, name, options.checkout):
            cells.append("–")
            continue
        sizes = [*spec.small, spec.middle] if tool == "tangram" else [spec.middle]
        sessions = [run_session(name, each, tool, options) for each in sizes]
        result = sessions[-1].result(spec.derivative)
        cells.append(result.median("evaluate") if result and not result.error else "failed")
        size = result.size if result else size
        if tool == "tangram":
            accepted = not any(session.errors() for session in sessions)
            compiling = result.median("compile") if result else compiling
    return [name, spec.derivative, size, *cells, compiling], accepted


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("checkout", type=lambda path: Path(path).resolve(), help="a checkout of GradBench")
    parser.add_argument("tangram", type=lambda path: Path(path).resolve(), help="the built tool")
    parser.add_argument("--evals", nargs="+", choices=EVALS, default=list(EVALS), help="the evals to run")
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=TOOLS, help="the tools to run")
    parser.add_argument("--python", default=sys.executable, help="runs GradBench's evals and tools")
    parser.add_argument("--min-runs", type=int, default=3, help="of each function")
    parser.add_argument("--min-seconds", type=float, default=0.1, help="of each function")
    parser.add_argument("--timeout", type=float, default=90, help="in seconds, of one tool at one size")
    options = parser.parse_args()
    if not (options.checkout / PACKAGE).is_dir():
        parser.error(f"{options.checkout} is not a checkout of GradBench")
    if not options.tangram.is_file():
        parser.error(f"there is no file {options.tangram}")
    return options


def main() -> int:
    options = parse_options()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # Every child inherits this.
    outcomes = {name: compare(name, options) for name in options.evals}

    header = ["Eval", "Function", "Size", *options.tools, "Tangram's compilation"]
    rule = ["---"] * 3 + ["---:"] * (len(header) - 3)
    for row in [header, rule, *(row for row, _ in outcomes.values())]:
        print(f"| {' | '.join(row)} |")
    rejected = [name for name, (_, accepted) in outcomes.items() if not accepted]
    if rejected:
        print(f"error: not every result of Tangram's was accepted in {', '.join(rejected)}", file=sys.stderr)
    return 1 if rejected else 0


if __name__ == "__main__":
    sys.exit(main())
