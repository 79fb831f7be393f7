"""Stopwatches. They need only the standard library, so the peers' environment can use them."""

import os
import statistics
import subprocess
import sys
import tempfile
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
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=ROOT, env={**os.environ, **(env or {})}, stdout=out, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        elapsed = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        errors.seek(0)
        if process.returncode:
            raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{errors.read()[-3000:]}")
        return Measured(
            elapsed, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), out.read()
        )
