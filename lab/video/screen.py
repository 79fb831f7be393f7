"""Makes a memory of the text in each state of a screen, such as a slide or a terminal."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
from PIL import Image

from lab.errors import ModelError
from lab.models import costs, ocr
from lab.models.encoding import usable_cores
from lab.video.checkpoints import Asker, Checkpoints, Priced, batches, key_of
from lab.video.decoding.reader import Video
from lab.video.memories import TimedMemories, timed_memory
from lab.video.pictures import alike
from lab.video.sampling.samplers import Sample
from lab.video.spans import Span

SIZE = 1920
"""The most pixels along the longer side of a frame that is read."""
FEW_WORDS = 60
"""If no more words than this stay on screen while others change, the next memory repeats them."""
_HEADING = 1.2
"""A first line that is this much taller than the usual one is a heading."""
_CURSORS = " ■█▌▮□|"
_MOST_WORKERS = 4
_FORMAT = 1


class Line(NamedTuple):
    """A line of text on screen, and its height in pixels."""

    text: str
    height: float

    @property
    def letters(self) -> str:
        """The text without what differs between two readings: spaces, case, and O or 0."""
        return "".join(self.text.casefold().split()).replace("0", "o")


class Screen(NamedTuple):
    """The lines that are on screen from `start` to `end`, from the top down."""

    start: float
    end: float
    lines: Sequence[Line]


class _Reading(Priced):
    boxes: list[ocr.Box]


def read_screens(
    video_id: str,
    path: str | Path,
    samples: Iterable[Sample],
    checkpoints: Checkpoints,
    size: int = SIZE,
) -> TimedMemories:
    """Decodes the sampled frames again, at up to `size` pixels, and reads those that changed."""
    request, workers = ("screen", _FORMAT, ocr.revision()), min(usable_cores(), _MOST_WORKERS)
    asker, timer = Asker(_Reading, checkpoints, workers), costs.RequestTimer()
    video = Video(path, size)
    starts: list[float] = []
    readings: list[_Reading | ModelError] = []
    for batch in batches(_changes(video, samples), 4 * workers):
        keyed = [(key_of((request, image.size), image.tobytes()), image) for _, image in batch]
        found = asker.answers({key: partial(_read, image, timer) for key, image in keyed})
        starts += [start for start, _ in batch]
        readings += [found[key] for key, _ in keyed]
    screens, failed = [], {}
    for (start, end), reading in zip(pairwise([*starts, video.duration]), readings, strict=True):
        if isinstance(reading, ModelError):
            failed[Span(video_id, start, end)] = str(reading)
        boxes = [] if isinstance(reading, ModelError) else reading.boxes
        screens.append(Screen(start, end, lines_of(boxes)))
    written = ((Span(video_id, start, end), text) for start, end, text in states(screens))
    return TimedMemories([timed_memory("screen", *shown) for shown in written], failed)


def _changes(video: Video, samples: Iterable[Sample]) -> Iterator[tuple[float, Image.Image]]:
    """Yields the start and picture of each sample that differs from the last one yielded."""
    times, starts = np.array([(s.time, s.start) for s in samples]).reshape(-1, 2).T
    shown = video.index.times[video.showing(times)]
    last = None
    for time, image in video.frames_at(times):
        if last is None or not alike(last, image):
            last = image
            yield float(starts[max(shown.searchsorted(time, "right") - 1, 0)]), image


def _read(image: Image.Image, timer: costs.RequestTimer) -> _Reading:
    model = ocr.load_ocr()
    with costs.paused():
        boxes, time = timer.timed(partial(model.read, image))
    costs.charge({ocr.NAME: time})
    return _Reading(boxes=boxes)


def lines_of(boxes: Iterable[ocr.Box]) -> list[Line]:
    """Joins the boxes that stand side by side into lines. A lone sign or letter is left out."""
    rows: list[list[ocr.Box]] = []
    for box in sorted(boxes, key=lambda box: box.top + box.bottom):
        if rows and (box.top + box.bottom) / 2 < min(other.bottom for other in rows[-1]):
            rows[-1].append(box)
        else:
            rows.append([box])
    lines = (
        Line(
            " ".join(box.text for box in sorted(row, key=lambda box: box.left)).rstrip(_CURSORS),
            max(box.bottom - box.top for box in row),
        )
        for row in rows
    )
    return [line for line in lines if len(line.letters) > 1 and re.search(r"\w", line.text)]


def states(screens: Iterable[Screen]) -> Iterator[tuple[float, float, str]]:
    """Yields the start, end and text of each state: a run of screens that read alike."""
    runs: list[Screen] = []
    for screen in screens:
        if runs and _letters(runs[-1].lines) == _letters(screen.lines):
            runs[-1] = runs[-1]._replace(end=screen.end)
        else:
            runs.append(screen)
    before: Sequence[Line] = []
    for start, end, lines in runs:
        if end > start and (kept := _worth_keeping(lines, before)):
            yield start, end, "\n".join(line.text for line in kept)
        before = lines


def _letters(lines: Iterable[Line]) -> list[str]:
    return [line.letters for line in lines]


def _worth_keeping(lines: Sequence[Line], before: Sequence[Line]) -> Sequence[Line]:
    """Gives the lines of a state's memory.

    Where lines were only added, or much text stayed, as when a terminal scrolls, these are the new
    lines and the heading. A line is then found at the time when it appeared.
    """
    old, now = set(_letters(before)), _letters(lines)
    new = [line for line in lines if line.letters not in old]
    stayed = sum(len(line.text.split()) for line in lines if line.letters in old)
    only_added = all(any(line.startswith(letters) for line in now) for letters in old)
    if not stayed or (stayed <= FEW_WORDS and not only_added):
        return lines
    is_heading = len(lines) > 1 and lines[0].height > _HEADING * median(x.height for x in lines[1:])
    return [lines[0], *new] if new and is_heading and lines[0].letters in old else new
