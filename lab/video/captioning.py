"""Turns clips into memories, with a vision model's description of each."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from lab.errors import ModelError
from lab.records import Memory
from lab.video.captioners import Captioner, Description
from lab.video.checkpoints import Asker, Checkpoints, Priced, batches, key_of
from lab.video.clips import Clip
from lab.video.memories import TimedMemories, timed_memory
from lab.video.spans import Span

TRIES = 3
_FORMAT = 1


class _SavedDescription(Description, Priced):
    pass


def clip_memory(video_id: str, clip: Clip, description: Description | None = None) -> Memory:
    """Gives the memory of a clip's description and subtitles, or of its subtitles alone."""
    span = Span(video_id, clip.start, clip.end)
    if description is None:
        return timed_memory("subtitles", span, clip.transcript)
    return timed_memory(
        "caption",
        span,
        description.text + (f"\nSubtitles: {clip.transcript}" if clip.transcript else ""),
        pictures=[hashlib.sha256(frame.jpeg).hexdigest()[:12] for frame in clip.frames],
        subjects=[subject.model_dump() for subject in description.subjects],
    )


def caption_clips(
    video_id: str,
    clips: Iterable[Clip],
    captioner: Captioner,
    cache: Path | None,
    other_caches: Sequence[Path] = (),
) -> TimedMemories:
    """Describes each clip. Those with the same pictures and words share one description.

    Descriptions are saved in the folder `cache`. Those in `other_caches` are copied into it.
    """
    asker = Asker(_SavedDescription, Checkpoints(cache, other_caches), captioner.workers, TRIES)
    result = TimedMemories([], {})
    for batch in batches(clips, 4 * captioner.workers):
        requests = [_requests(captioner, clip) for clip in batch]
        todo = {key: part for parts in requests for key, part in parts.items()}
        found = asker.answers({key: partial(_describe, captioner, todo[key]) for key in todo})
        for keys, clip in zip(requests, batch, strict=True):
            if isinstance(outcome := _joined([found[key] for key in keys]), ModelError):
                result.failed[Span(video_id, clip.start, clip.end)] = str(outcome)
            else:
                result.memories.append(clip_memory(video_id, clip, outcome))
    return result


def _requests(captioner: Captioner, clip: Clip) -> dict[str, Clip]:
    """Gives the clip, or each of its frames, under the key of its description."""
    singly = (clip._replace(frames=(frame,)) for frame in clip.frames)
    return {
        key_of((_FORMAT, captioner.request(part)), *(frame.jpeg for frame in part.frames)): part
        for part in (singly if captioner.frame_by_frame else [clip])
    }


def _describe(captioner: Captioner, clip: Clip) -> _SavedDescription:
    return _SavedDescription(**dict(captioner.describe(clip)))


def _joined(outcomes: Sequence[Description | ModelError]) -> Description | ModelError:
    parts = []
    for outcome in outcomes:
        if isinstance(outcome, ModelError):
            return outcome
        parts.append(outcome)
    return Description(
        text=" ".join(dict.fromkeys(part.text for part in parts)),
        subjects=[subject for part in parts for subject in part.subjects],
    )
