import statistics
import time
from collections.abc import Callable, Mapping


def medians(calls: Mapping[str, Callable[[], object]], seconds: float, rounds: int = 5) -> dict[str, float]:
    """Seconds for a call of each. They take turns, so that a slow spell of the machine falls on all."""
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            time.sleep(0.05)  # The last one's threads stop spinning.
            call()
            deadline = time.perf_counter() + seconds / rounds
            while (start := time.perf_counter()) < deadline:
                call()
                samples[name].append(time.perf_counter() - start)
    return {name: statistics.median(own) for name, own in samples.items()}
