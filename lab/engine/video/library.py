"""The clips of several videos, searched as one collection."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from lab.engine import Engine
from lab.models.encoder import Encoder
from lab.ranking.basic import Fusion, cosine
from lab.ranking.learned import LearnedRanker
from lab.records import Memory
from lab.video.spans import Span, clock_time, spans_in

_RANKER = Fusion((LearnedRanker(), cosine), (1, 1))
"""That of the `video` pipeline. A question seldom has the words of a caption or a slide."""
_LABELS = {"speech": "Said: ", "screen": "On screen: "}


@dataclass(frozen=True)
class DescribedVideo:
    """A video whose clips have been described."""

    name: str
    duration: float
    """The video's length in seconds."""
    clips: Sequence[Memory]
    vectors: np.ndarray
    """A row for each clip."""
    encoder: str
    """The name of the encoder that made the vectors."""
    subjects: Mapping[str, Any]
    failed: Sequence[Span]
    """The clips that have no description."""
    frames: Path
    """The folder of the saved frames. An audio file has none."""
    lacks: Sequence[str] = ()
    """What was left out for want of a model, such as "the speech was not transcribed"."""


class ClipLibrary:
    """An index of the videos' clips, held in memory. Use it in a `with` block.

    Clips whose vectors came from another encoder than `encoder` are embedded again.
    """

    def __init__(self, videos: Iterable[DescribedVideo], encoder: Encoder) -> None:
        self.videos = {video.name: video for video in videos}
        self._engine = Engine(encoder=encoder)
        for video in self.videos.values():
            self._engine.add(video.clips, video.vectors if video.encoder == encoder.name else None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._engine.close()

    def search(self, query: str, limit: int) -> list[Memory]:
        """Gives at most `limit` clips, with the best match for `query` first."""
        return [hit.memory for hit in self._engine.search(query, limit=limit, ranker=_RANKER)]

    def gaps(self) -> list[str]:
        """Gives a line for each part that is missing, lest its absence be taken as an answer."""
        lines = []
        for video in self.videos.values():
            retry = "Not described; add the video again to retry."
            lines += [f"{_heading(span)} {retry}" for span in video.failed]
            if video.lacks:
                lines.append(f"[{video.name}] For want of a model, {', and '.join(video.lacks)}.")
        return lines


def format_clips(clips: Iterable[Memory]) -> str:
    """Writes each clip on a line of its own, after its video's name and its times."""
    return "\n".join(
        f"{_heading(span_of(clip))} {_LABELS.get(clip.metadata.get('source', ''), '')}"
        + " ".join(clip.text.split())
        for clip in clips
    )


def span_of(clip: Memory) -> Span:
    """Gives the part of a video that the clip describes."""
    return spans_in(clip.sources)[0]


def _heading(span: Span) -> str:
    return f"[{span.video} {clock_time(span.start)} to {clock_time(span.end)}]"
