"""Finds the frames at which a video changes: by much, or by a little that lasts."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from lab.video.decoding.reader import Frame
from lab.video.pictures import NOTICEABLE, compare_pixels, distance, widened
from lab.video.sampling.stabilizer import Stabilizer

LASTING = 0.3
"""A lasting change in a quiet place counts as at least this `distance`, however small it is."""
LASTING_SECONDS = 1.75
"""A small change counts if it shows in every frame for this long, as a blinking cursor does not."""
HABIT_SECONDS = 10
"""How quickly a place's earlier changes are forgotten."""
RESTLESS = 3
"""A place that has lately changed more often than this counts for less, as a speaker's inset."""


class Candidate(NamedTuple):
    """A frame that differs from the candidate before it."""

    frame: Frame
    sketch: np.ndarray
    """Its sketch, without the camera's shake."""
    least_distance: float
    """How far it counts as being from all earlier frames, for a small change that lasts."""


@dataclass
class _Probe:
    frame: Frame
    sketch: np.ndarray
    camera_moved: bool

    @cached_property
    def pixels(self) -> np.ndarray:
        return np.asarray(self.frame.image)


def candidates(frames: Iterable[Frame]) -> Iterator[Candidate]:
    """Yields the first frame, and each later one that shows something new."""
    kept, lasting = None, _LastingChanges()
    for window in _with_what_follows(frames):
        probe = window[0]
        step = 1 if kept is None else distance(probe.sketch, kept)
        if step >= LASTING:  # The pixels could add nothing to so large a change.
            lasting.start_from(probe)
            least = 0.0
        else:
            least = LASTING * lasting.novelty(window)
        if least or step >= NOTICEABLE:
            kept = probe.sketch
            yield Candidate(probe.frame, probe.sketch, least)


def _with_what_follows(frames: Iterable[Frame]) -> Iterator[list[_Probe]]:
    """Yields each frame together with those of the next `LASTING_SECONDS`."""
    stabilizer = Stabilizer()
    window: deque[_Probe] = deque()
    for frame in frames:
        while window and frame.time - window[0].frame.time > LASTING_SECONDS:
            yield list(window)
            window.popleft()
        seen = stabilizer.sketch(frame.image)
        window.append(_Probe(frame, seen, stabilizer.moved))
    while window:
        yield list(window)
        window.popleft()


class _LastingChanges:
    """Remembers the value at which each pixel last settled, and how often each block changed."""

    def __init__(self) -> None:
        self._start: _Probe | None = None
        self._settled: np.ndarray = np.zeros(())
        self._time = 0.0
        self._habit: np.ndarray = np.zeros(())

    def start_from(self, probe: _Probe) -> None:
        """Takes a new scene as settled. Its pixels are copied only if they come to be compared."""
        self._start = probe

    def novelty(self, window: list[_Probe]) -> float:
        """Gives 0 if nothing lasting begins here, and up to 1 if it does on a quiet screen."""
        if any(probe.camera_moved for probe in window[1:]):
            return 0
        if self._start:
            self._settled, self._start = self._start.pixels, None
        # A pixel has changed only as far as all the frames of the window agree that it has.
        low = reduce(np.minimum, (probe.pixels for probe in window))
        high = reduce(np.maximum, (probe.pixels for probe in window))
        now = np.minimum(np.maximum(self._settled, low), high)
        changed, grain = compare_pixels(self._settled, now)
        if not changed.any():
            return 0
        time = window[0].frame.time
        self._habit = self._habit * np.exp((self._time - time) / HABIT_SECONDS)
        self._habit = self._habit + widened(widened(changed))
        self._settled, self._time = now, time
        quiet = min(1, RESTLESS / float(self._habit[changed].min()))
        # In a camera's picture, a small change is as likely a glint or a nudge of the tripod.
        return (quiet / (1 + grain)) ** 2
