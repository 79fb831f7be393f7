"""Cuts a stream of sound into the pieces that a speech model is given, leaving out all else."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lab.models.speech.voice_activity import FRAME, Stretch, find_speech, loudness
from lab.models.speech.whisper import RATE

LONGEST = 30 * RATE
"""Whisper hears 30 seconds at a time."""
_EDGE = RATE // 2
"""Speech that begins this near the end of a window may be too short there to be found."""
_LATE = LONGEST // 2
_MUTED_GAP = RATE
_CUT_WITHIN = 6 * RATE
_QUIET_FRAMES = 7
"""A cut goes into a quiet of this length, since a briefer one may lie within a word."""


class Piece(NamedTuple):
    """Up to 30 seconds of sound, which begin and end with speech."""

    start: float
    """Its time in the recording, in seconds."""
    sound: np.ndarray
    speech: list[tuple[float, float]]
    """When somebody speaks, in seconds from its own start."""

    @property
    def seconds(self) -> float:
        return len(self.sound) / RATE


def speech_pieces(
    blocks: Iterable[np.ndarray], detect: Callable[[np.ndarray], list[Stretch]] = find_speech
) -> Iterator[Piece]:
    """Yields the pieces in order, cut at pauses. It holds one window of sound at a time."""
    stream, held, position = iter(blocks), np.zeros(0, np.float32), 0
    while len(held := _topped_up(held, stream)):
        window, is_last = held[:LONGEST], len(held) <= LONGEST
        stretches = detect(window)
        used = len(window)
        if not is_last:
            stretches, used = _complete(stretches, window)
        if stretches:
            yield _piece(window, stretches, position)
        held, position = held[used:], position + used


def _topped_up(held: np.ndarray, stream: Iterator[np.ndarray]) -> np.ndarray:
    parts, size = [held], len(held)
    while size <= LONGEST and (block := next(stream, None)) is not None:
        parts.append(block)
        size += len(block)
    return np.concatenate(parts)


def _complete(stretches: list[Stretch], window: np.ndarray) -> tuple[list[Stretch], int]:
    """Gives the speech to take from a window that more sound follows, and where the next begins."""
    safe = len(window) - _EDGE
    if not stretches or stretches[-1][1] <= safe:
        return stretches, safe
    *whole, (start, _) = stretches
    if start > _LATE:  # The last stretch began late and runs on, so the next window takes it.
        return whole, start
    earliest = safe - _CUT_WITHIN
    levels = np.convolve(loudness(window[earliest:safe]), np.ones(_QUIET_FRAMES), "valid")
    cut = earliest + int(levels.argmin()) * FRAME + _QUIET_FRAMES * FRAME // 2
    return [*whole, (start, cut)], cut


def _piece(window: np.ndarray, stretches: list[Stretch], position: int) -> Piece:
    first = stretches[0][0]
    own = [(start - first, end - first) for start, end in stretches]
    sound = window[first : stretches[-1][1]].copy()
    for (_, end), (start, _) in pairwise(own):
        if start - end > _MUTED_GAP:  # Whisper finds words in music and noise.
            sound[end:start] = 0
    return Piece((position + first) / RATE, sound, [(a / RATE, b / RATE) for a, b in own])
