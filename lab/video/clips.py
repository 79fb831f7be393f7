"""Cuts a video into clips, the spans that are described and remembered, by frames and subtitles."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from lab.video.pictures import NOTICEABLE, alike, distance, from_jpeg, sketch
from lab.video.sampling.samplers import Sample
from lab.video.subtitles import Cue

SPEECH_SECONDS = 10
"""Speech over one unchanging picture is cut into clips of this length."""
BRIEF_SECONDS = 2
"""Shots that last no longer than this may be joined into one clip of action."""
ACTION_SECONDS = 5
"""The greatest length of a clip that is joined from brief shots."""
CUT = 0.6
"""The `distance` from which two pictures count as different scenes."""
QUIET = 0.05
"""An action does not join the pictures before it if each is within this `distance` of the next."""
_SLIVER = 0.5
_RECENT = 32

log = logging.getLogger(__name__)


class Clip(NamedTuple):
    start: float
    end: float
    frames: tuple[Sample, ...]
    """The frames that it shows. A run of frames that look alike is represented by its first."""
    transcript: str = ""


def make_clips(
    samples: Iterable[Sample], duration: float, cues: Sequence[Cue], seconds: float | None = None
) -> Iterator[Clip]:
    """Yields a clip for each lasting picture and each burst of action, or one every `seconds`."""
    cues = _within(cues, duration)
    shots = _shots(samples, duration)
    clips = _windows(shots, duration, seconds) if seconds else _cut_at_speech(_actions(shots), cues)
    starts, ends = np.array([cue[:2] for cue in cues]).reshape(-1, 2).T
    for clip in clips:
        heard = (starts < clip.end) & ((ends > clip.start) | (starts >= clip.start))
        yield clip._replace(transcript=" ".join(cues[n].text for n in np.flatnonzero(heard)))


def speech_clips(cues: Sequence[Cue], duration: float, seconds: float) -> Iterator[Clip]:
    """Yields clips without frames, each with the cues that begin in one window of `seconds`."""
    for _, group in groupby(_within(cues, duration), lambda cue: cue.start // seconds):
        starts, ends, texts = zip(*group, strict=True)
        yield Clip(starts[0], min(max(ends), duration), (), " ".join(texts))


def _within(cues: Sequence[Cue], duration: float) -> list[Cue]:
    kept = [cue for cue in cues if cue.start < duration]
    if late := len(cues) - len(kept):
        log.warning("%d subtitles begin after the video's end at %g s: left out.", late, duration)
    return kept


def _shots(samples: Iterable[Sample], duration: float) -> Iterator[Clip]:
    shown = None
    for sample in _with_repeats_equal(samples):
        if shown and sample.jpeg == shown.jpeg:
            continue
        if shown:
            yield Clip(shown.start, sample.start, (shown,))
        shown = sample
    if shown:
        yield Clip(shown.start, duration, (shown,))


def _with_repeats_equal(samples: Iterable[Sample]) -> Iterator[Sample]:
    """Gives a frame that looks like a recent one the same JPEG, so they share a description."""
    recent: dict[bytes, np.ndarray] = {}
    for sample in samples:
        image = from_jpeg(sample.jpeg)
        seen = sketch(image)
        near = (old for old in reversed(recent) if distance(seen, recent[old]) < NOTICEABLE)
        jpeg = next((old for old in near if alike(from_jpeg(old), image)), sample.jpeg)
        recent[jpeg] = recent.pop(jpeg, seen)
        if len(recent) > _RECENT:
            del recent[next(iter(recent))]
        yield sample._replace(jpeg=jpeg)


def _actions(shots: Iterable[Clip]) -> Iterator[Clip]:
    """Joins brief pictures that follow each other without a cut, as when a car drives through."""
    run: list[Clip] = []
    steps: list[float] = []
    before = None
    for shot in shots:
        seen = sketch(from_jpeg(shot.frames[0].jpeg))
        if before is not None:
            steps.append(distance(before, seen))
            if not _continues(run, shot, steps):
                yield _joined(run)
                run, steps = [], []
        run.append(shot)
        before = seen
    if run:
        yield _joined(run)


def _continues(run: list[Clip], shot: Clip, steps: list[float]) -> bool:
    """`steps` holds the distance from each shot of the run to the next, and last to `shot`."""
    brief = all(part.end - part.start <= BRIEF_SECONDS for part in (run[-1], shot))
    fits = shot.end - run[0].start <= ACTION_SECONDS
    action_begins = len(steps) > 1 and max(steps[:-1]) < QUIET <= steps[-1]
    return brief and fits and steps[-1] < CUT and not action_begins


def _joined(run: list[Clip]) -> Clip:
    return Clip(run[0].start, run[-1].end, tuple(shot.frames[0] for shot in run))


def _cut(shot: Clip, edges: np.ndarray) -> Iterator[Clip]:
    inner = edges[(edges > shot.start) & (edges < shot.end)].tolist()
    for start, end in pairwise([shot.start, *inner, shot.end]):
        yield Clip(start, end, shot.frames)


def _cut_at_speech(shots: Iterable[Clip], cues: Sequence[Cue]) -> Iterator[Clip]:
    windows = np.array([cue.start for cue in cues]) // SPEECH_SECONDS
    edges = np.union1d(windows, windows + 1) * SPEECH_SECONDS
    for shot in shots:
        if shot.end - shot.start > SPEECH_SECONDS:
            yield from _cut(shot, edges[(edges > shot.start + 1) & (edges < shot.end - 1)])
        else:
            yield shot


def _windows(shots: Iterable[Clip], duration: float, seconds: float) -> Iterator[Clip]:
    edges = np.arange(seconds, duration - min(_SLIVER, seconds / 2), seconds)
    pieces = (piece for shot in shots for piece in _cut(shot, edges))
    for _, group in groupby(pieces, lambda piece: edges.searchsorted(piece.start, "right")):
        parts = list(group)
        start, end = parts[0].start, parts[-1].end
        # A neighbour's frame belongs here only if it stands for more than a sliver of this clip.
        own = [p for p in parts if start <= p.frames[0].time < end or p.end - p.start > _SLIVER]
        yield Clip(start, end, tuple(part.frames[0] for part in own or parts))
