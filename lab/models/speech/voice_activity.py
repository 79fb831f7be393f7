"""Finds where somebody speaks in a sound, so that no model is asked to write down anything else."""

from collections.abc import Callable

import numpy as np

from lab.models.concurrency import PerProcess
from lab.models.speech import whisper
from lab.models.speech.whisper import RATE

Stretch = tuple[int, int]
"""The first sample of some speech, and the one after its last."""

FRAME = 512
"""The number of samples that are judged together."""
_MARGIN = RATE * 2 // 5
_SHORTEST = RATE // 8
_SILENCE = 10 ** (-66 / 20)
_ABOVE_BACKGROUND = 1.5
_LIKELY = 0.5
_PEAK, _FAINTEST = 0.5, 0.005
_AFRESH = 160 * FRAME
"""The detector starts afresh every five seconds. After long music it is slow to hear speech."""


def find_speech(sound: np.ndarray) -> list[Stretch]:
    """Gives the stretches of speech in order, each with a small margin.

    With the `speech` extra, Silero's voice detector decides. Without it, loudness does, which
    leaves out silence and steady noise but not music.
    """
    levels = loudness(sound)
    if not (levels > _SILENCE).any():
        return []
    if whisper.is_installed():
        is_speech = _chances(sound[: len(levels) * FRAME]) > _LIKELY
    else:
        is_speech = levels > max(_SILENCE, _ABOVE_BACKGROUND * float(np.quantile(levels, 0.05)))
    starts = np.flatnonzero(is_speech) * FRAME
    runs = np.split(starts, np.flatnonzero(np.diff(starts) > 2 * _MARGIN + FRAME) + 1)
    return [
        (max(int(run[0]) - _MARGIN, 0), min(int(run[-1]) + FRAME + _MARGIN, len(sound)))
        for run in runs
        if len(run) * FRAME >= _SHORTEST
    ]


def loudness(sound: np.ndarray) -> np.ndarray:
    """Gives the standard deviation of each whole `FRAME` of the sound."""
    return sound[: len(sound) // FRAME * FRAME].reshape(-1, FRAME).std(axis=1)


def _chances(sound: np.ndarray) -> np.ndarray:
    """Gives the chance of speech in each frame. A quiet part is amplified first."""
    parts = (sound[start : start + _AFRESH] for start in range(0, len(sound), _AFRESH))
    louder = (part * np.float32(_PEAK / max(np.abs(part).max(), _FAINTEST)) for part in parts)
    return np.concatenate([_silero.get()(part).ravel() for part in louder])


def _load_silero() -> Callable[[np.ndarray], np.ndarray]:
    import onnxruntime
    from faster_whisper.vad import get_vad_model

    onnxruntime.disable_telemetry_events()
    return get_vad_model()


_silero = PerProcess(_load_silero)
