"""Meets a budget of frames by merging the neighbours whose loss matters least."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

NEARBY_SECONDS = 10
SLIGHT = 0.1
"""Distances below this count for less than their size, as they are mostly flicker and sway."""

Distance = Callable[[int, int], float]
"""Gives the distance between two candidates, by their positions."""


@dataclass(slots=True)
class _Shot:
    """A span of the video, and the candidate that stands for it."""

    start: float
    end: float
    before: int | None
    after: int | None

    @property
    def length(self) -> float:
        return self.end - self.start


def thin(
    times: np.ndarray, duration: float, apart: Distance, budget: int
) -> list[tuple[int, float]]:
    """Merges neighbouring shots, least loss first, until `budget` remain.

    It gives the position of each remaining candidate, and the time at which its shot starts.
    """
    edges = [0.0, *times[1:].tolist(), duration]
    last = len(times) - 1
    shots = {
        n: _Shot(start, end, n - 1 if n else None, n + 1 if n < last else None)
        for n, (start, end) in enumerate(pairwise(edges))
    }
    nearby = _nearby_change(times, np.array([0, *(apart(n, n + 1) for n in range(last))]))

    def merger(one: int, other: int) -> tuple[float, int, int, float]:
        # A brief shot vanishes in a long one, but lives on in another brief one of its event.
        shorter, longer = sorted(shots[n].length for n in (one, other))
        weight = np.sqrt(shorter * np.sqrt(longer) / (nearby[one] + nearby[other]))
        step = apart(one, other)
        loss = weight * step * step / (step + SLIGHT)
        return loss, one, other, shots[other].end - shots[one].start

    queue = sorted(merger(n, n + 1) for n in range(last))
    while len(shots) > budget:
        _, one, other, length = heapq.heappop(queue)
        if one not in shots or shots[one].after != other:
            continue
        if shots[other].end - shots[one].start != length:  # One of them has grown since.
            continue
        kept = _better(shots, one, other, apart)
        _merge(shots, one, other, kept)
        for pair in ((shots[kept].before, kept), (kept, shots[kept].after)):
            if pair[0] is not None and pair[1] is not None:
                heapq.heappush(queue, merger(pair[0], pair[1]))
    return [(place, shot.start) for place, shot in shots.items()]


def _nearby_change(times: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Sums the change around each candidate, so that a lone event outweighs one of many."""
    total = np.append(0, steps.cumsum())
    first, stop = times.searchsorted([times - NEARBY_SECONDS, times + NEARBY_SECONDS])
    return total[stop] - total[first] + 1


def _better(shots: dict[int, _Shot], one: int, other: int, apart: Distance) -> int:
    """Picks which of two neighbours to keep: a much longer one, else the one less like those
    around.
    """
    brief, long = sorted((one, other), key=lambda n: shots[n].length)
    around = [n for n in (shots[one].before, shots[other].after) if n is not None]
    if not around or shots[long].length > 4 * shots[brief].length:
        return long
    return max((long, brief), key=lambda n: min(apart(n, outer) for outer in around))


def _merge(shots: dict[int, _Shot], one: int, other: int, kept: int) -> None:
    left, right = shots[one], shots[other]
    del shots[one + other - kept]
    shots[kept] = _Shot(left.start, right.end, left.before, right.after)
    if left.before is not None:
        shots[left.before].after = kept
    if right.after is not None:
        shots[right.after].before = kept
