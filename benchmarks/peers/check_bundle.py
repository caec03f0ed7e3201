#!/usr/bin/env python3
"""Checks a bundle's libraries against samples of the CPU's results, and times them beside JAX and PyTorch.

It keeps what it finds in a log, and stops in time. Run it again until nothing is left; till then it exits with 3.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from bundle import HERE, SUITES, Case, contents
from peer import TAKES_TURNS
from run import ENVIRONMENT, PEERS, Failure

SANITIZERS = ("memcheck", "racecheck", "synccheck")
STEPS = ("check", "time", *SANITIZERS)
# Left alone, JAX takes most of the card, and Inductor starts a process for each core.
SHARING = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TORCHINDUCTOR_COMPILE_THREADS": "1"}
SANITIZING = ("--error-exitcode", 1, "--log-file", "/dev/stderr")
OWN_KERNELS = ("--kernel-name", "regex=^kernel[0-9]+$")

# What a step has found: why it has "failed", or for each contestant its seconds, or why it has none.
Finding = dict[str, Any]


class Process:
    """It gives the card's memory back as it ends. A contestant gets ready, and is timed when it is asked."""

    def __init__(self, stack: ExitStack, limit: float, *command: object, **settings: str) -> None:
        self.limit = limit
        self.errors = stack.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.errors}
        environment = ENVIRONMENT | SHARING | {"TANGRAM_CUDA_GRAPHS": "required"} | settings
        self.process: Any = stack.enter_context(
            subprocess.Popen(list(map(str, command)), env=environment, text=True, process_group=0, **pipes)
        )
        stack.callback(self.kill)
        self.started = time.monotonic()

    def kill(self) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, 9)

    def wait_for(self, start: str | None) -> str:
        """Its next line that begins so or, with None, its successful end."""
        timer = threading.Timer(max(self.started + self.limit - time.monotonic(), 1), self.kill)
        timer.start()
        try:
            for line in self.process.stdout:
                if start and line.startswith(start):
                    return str(line)
            if self.process.wait() == 0 and not start:
                return ""
        finally:
            timer.cancel()
        if time.monotonic() >= self.started + self.limit:
            raise Failure(f"it takes over {self.limit:.0f} s")
        self.errors.seek(0)
        said = " ".join(self.errors.read().split())
        raise Failure(f"exit {self.process.wait()}: {said if len(said) < 600 else f'{said[:300]} … {said[-300:]}'}")

    def time(self) -> float:
        self.started = time.monotonic()
        print(file=self.process.stdin, flush=True)
        return float(json.loads(self.wait_for("{"))["median_seconds"])


def python(script: str, *arguments: object) -> list[object]:
    return [sys.executable, "-B", HERE / script, *arguments]


def applies(step: str, case: Case, target: str) -> bool:
    """A sanitizer would take too long over the largest."""
    if step in SANITIZERS:
        return target == "cuda" and case.suite not in ("large", "python") and not case.name.startswith("very_")
    return step == "check" or case.suite != "python"


def check(step: str, options: argparse.Namespace, case: Case) -> Finding | None:
    if time.monotonic() >= options.deadline:
        return None
    command = python("check_python.py") if case.suite == "python" else python("check_case.py", case.label, 0)
    if step in SANITIZERS:
        # Only memcheck can find a fault of ours in NVIDIA's kernels, over which the others would take minutes.
        command = [
            "compute-sanitizer",
            "--tool",
            step,
            *SANITIZING,
            *(() if step == "memcheck" else OWN_KERNELS),
            *command,
        ]
    # The sanitizers crash in a graph's conditional nodes, or report barriers there that are right.
    graphs = "off" if step in SANITIZERS else "required"
    try:
        with ExitStack() as stack:
            Process(stack, options.limit, *command, TANGRAM_CUDA_GRAPHS=graphs).wait_for(None)
    except (OSError, Failure) as failure:
        return {"failed": str(failure)}
    return {}


def start_contestants(case: Case, options: argparse.Namespace, stack: ExitStack) -> dict[str, Process]:
    commands = {"tangram": python("check_case.py", case.label, options.seconds)}
    if w := case.workload:
        for peer in options.peers:
            if peer != "inductor" or (w.inductor and w.family != "loops"):  # It would unroll every step.
                file = HERE / SUITES[case.suite]
                commands[peer] = python("peer.py", file, case.name, peer, options.seconds, HERE, options.target)
    return {who: Process(stack, options.limit, *command, **{TAKES_TURNS: ""}) for who, command in commands.items()}


def time_together(group: list[Case], options: argparse.Namespace) -> Iterator[tuple[Case, Finding]]:
    """Nothing is timed until all are ready, and then one at a time. A peer that fails loses only its own figure."""
    with ExitStack() as stack:
        started = {case: start_contestants(case, options, stack) for case in group}
        found: dict[Case, Finding] = {case: dict.fromkeys(started[case]) for case in group}
        for is_ready in (False, True):
            for case, contestants in started.items():
                for who, process in contestants.items():
                    try:
                        if not is_ready:
                            process.wait_for("ready")
                        elif found[case][who] is None:
                            found[case][who] = process.time()
                    except (OSError, Failure) as failure:
                        found[case][who] = str(failure)
    for case, figures in found.items():
        yield case, {"failed": figures["tangram"]} if isinstance(figures["tangram"], str) else figures


def take_step(step: str, cases: list[Case], options: argparse.Namespace) -> Iterator[tuple[Case, Finding]]:
    if step == "time":
        # A group waits for its slowest, and those of a family take about as long to compile.
        cases = sorted(cases, key=lambda case: case.label.split("/")[1:-1])
        for first in range(0, len(cases), options.jobs):
            if time.monotonic() < options.deadline:
                yield from time_together(cases[first : first + options.jobs], options)
        return
    with ThreadPoolExecutor(2 * options.jobs) as pool:
        for case, finding in zip(cases, pool.map(partial(check, step, options), cases), strict=True):
            if finding is not None:
                yield case, finding


def speedup(finding: Finding) -> float | None:
    peers = [seconds for who, seconds in finding.items() if who in PEERS and isinstance(seconds, float)]
    return min(peers) / finding["tangram"] if peers else None


def in_words(finding: Finding) -> str:
    if "failed" in finding:
        return f"FAILED: {finding['failed']}"
    figures = (f"{who} {x * 1e6:.1f} µs" if isinstance(x, float) else f"{who} failed" for who, x in finding.items())
    return "  ".join(["passed", *figures, *([f"{ratio:.2f}x"] if (ratio := speedup(finding)) else [])])


def summarize(times: dict[Case, Finding]) -> None:
    for suite in SUITES:
        rows = [x for case, x in times.items() if case.suite == suite and "/latency/" not in case.label]
        if ratios := [ratio for ratio in map(speedup, rows) if ratio]:
            mean, counted = statistics.geometric_mean(ratios), f"{len(ratios)} of {len(rows)} rows"
            print(f"{suite}: {mean:.2f}x the fastest peer (worst {min(ratios):.2f}x; {counted})")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("-k", default="", metavar="REGEX", help="only these cases, such as usual/fusion/")
    add("--steps", nargs="+", choices=STEPS, default=STEPS)
    add("--peers", nargs="*", choices=PEERS, default=PEERS)
    add("--seconds", type=float, default=0.3, help="timing window for each contestant")
    add("--jobs", type=int, default=max((os.cpu_count() or 1) // 4, 1), help="cases that get ready at once")
    add("--minutes", type=float, default=6, help="after which nothing more is started")
    add("--limit", type=float, default=150, help="seconds for a process to check, or to get ready")
    add("--log", type=Path, default=HERE / "log.json", help="it also says why a peer has failed")
    add("--again", action="store_true", help="repeat what the log has")
    options = parser.parse_args()
    if options.seconds <= 0 or options.jobs < 1:
        parser.error("--seconds and --jobs have to be positive")
    return options


def main() -> int:
    options = parse_options()
    options.deadline = time.monotonic() + 60 * options.minutes
    if not (HERE / "bundle.json").exists():
        sys.exit("error: this is not in a bundle; `./dev bundle` makes one")
    options.target, cases = contents()
    cases = [case for case in cases if re.search(options.k, case.label)]
    if not cases:
        sys.exit(f"error: no case matches {options.k}")

    log = json.loads(options.log.read_text()) if options.log.exists() else {}
    wanted = {step: [case for case in cases if applies(step, case, options.target)] for step in options.steps}
    for step, own in wanted.items():
        done = log.setdefault(step, {})
        for case in own if options.again else ():
            done.pop(case.label, None)
        for case in own:
            if case.label in done:
                print(f"{step:10}{case.label}: {in_words(done[case.label])}")
        for case, finding in take_step(step, [case for case in own if case.label not in done], options):
            print(f"{step:10}{case.label}: {in_words(finding)}", flush=True)
            done[case.label] = finding
            options.log.write_text(json.dumps(log, indent=1))

    summarize({case: log["time"][case.label] for case in wanted.get("time", ()) if case.label in log["time"]})
    findings = [log[step].get(case.label) for step, own in wanted.items() for case in own]
    failed, left = sum("failed" in (x or ()) for x in findings), findings.count(None)
    print(f"{len(findings) - failed - left} passed, {failed} failed, {left} left")
    return 3 if left else int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
