"""Stopwatches. They need only the standard library, so the peers' environment can use them."""

import json
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from experiments.peers import ROOT

T = TypeVar("T")
_FEWEST = 3


class Measured(NamedTuple):
    seconds: float
    peak_mb: float
    """The peak resident memory of its largest process."""
    stdout: str


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_ms(
    work: Callable[[T], Any],
    items: Iterable[T],
    budget: float = 1.5,
    before: Callable[[T], Any] = lambda item: None,
) -> float:
    """The median time of `work` on an item. After three, it stops when `budget` seconds are spent.

    `before` is called with each item first, off the stopwatch.
    """
    deadline = time.perf_counter() + budget
    times: list[float] = []
    for item in items:
        before(item)
        start = time.perf_counter()
        work(item)
        times.append(time.perf_counter() - start)
        if len(times) >= _FEWEST and time.perf_counter() > deadline:
            break
    return 1000 * statistics.median(times)


def run_measured(command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> Measured:
    """Runs a program from the repository's root, with `env` added to the environment."""
    # A process starts with its parent's peak memory as its own, so a small one must start it.
    done = subprocess.run(
        [sys.executable, "-m", __spec__.name, *command],
        cwd=ROOT,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr[-3000:]}")
    return Measured(*json.loads(done.stdout))


def _measure(command: Sequence[str]) -> Measured:
    start = time.perf_counter()
    stdout = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    elapsed = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return Measured(elapsed, peak / (1e6 if sys.platform == "darwin" else 1e3), stdout)


if __name__ == "__main__":
    print(json.dumps(_measure(sys.argv[1:])))
