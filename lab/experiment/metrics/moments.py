"""Finding moments in videos, and what the frames cost."""

import json
import math
from collections.abc import Callable

import numpy as np

from lab.errors import InputError
from lab.experiment.metrics.outcome import Outcome
from lab.experiment.metrics.registry import metric
from lab.video.spans import Span, spans_in

_RANKED = ("hits", "videos")
_SAMPLED = ("frames", "videos")


def _mean_over_labels(outcome: Outcome, score: Callable[[int, Span], float]) -> list[float]:
    labels = enumerate(map(spans_in, outcome.evidence))
    return [
        float(np.mean([score(question, span) for span in spans])) if spans else math.nan
        for question, spans in labels
    ]


def _top(outcome: Outcome, k: int) -> list[list[Span]]:
    """Each question's top k spans. k counts spans, so a memory that cites many gains nothing."""
    # A silent video leaves `Transcribe` with no memory at all, and that scores 0.
    if len(outcome.sources) and not any(map(spans_in, outcome.sources)):
        raise InputError(
            "No memory comes from a video. Begin the pipeline with Adaptive() >> Watch(), "
            "Transcribe() or Subtitles()."
        )
    return [spans_in(ranking[:k]) for ranking in outcome.ranking]


@metric("moment_recall", needs=_RANKED, at=1, defaults=("moment_recall@1", "moment_recall@5"))
def moment_recall(outcome: Outcome, k: int) -> list[float]:
    """The share of the labelled spans that hold the middle of one of the top k spans."""
    top = _top(outcome, k)
    return _mean_over_labels(
        outcome, lambda n, label: any(label.holds(hit.video, hit.middle) for hit in top[n])
    )


@metric("iou", needs=_RANKED, at=1, defaults=("iou@1",))
def iou(outcome: Outcome, k: int) -> list[float]:
    """Temporal intersection over union, of each labelled span with the best of the top k."""
    top = _top(outcome, k)
    return _mean_over_labels(outcome, lambda n, label: max(map(label.iou, top[n]), default=0))


@metric("event_coverage", needs=_SAMPLED, defaults=("event_coverage",))
def event_coverage(outcome: Outcome) -> list[float]:
    """The share of the labelled spans in which a frame was sampled."""
    frames = outcome.tables["frames"]
    sampled = list(zip(frames["video_id"].tolist(), frames["time"].tolist(), strict=True))
    return _mean_over_labels(outcome, lambda n, label: any(label.holds(*at) for at in sampled))


def _count(name: str) -> Callable[[Callable[[Outcome], int]], object]:
    """Registers a conversation's count, which is given to each of its questions."""
    register = metric(name, needs=_SAMPLED, defaults=(name,), lower_is_better=True)
    return lambda count: register(lambda outcome: [count(outcome)] * len(outcome.questions))


@_count("frames_decoded")
def frames_decoded(outcome: Outcome) -> int:
    return int(outcome.tables["frames"]["decoded"].sum())


@_count("frames_captioned")
def frames_captioned(outcome: Outcome) -> int:
    return len(outcome.tables["frames"])


@_count("frames_distinct")
def frames_distinct(outcome: Outcome) -> int:
    """Counts the frames that the model was shown. Frames that look alike share one caption."""
    cells = outcome.memories.filter(["metadata"]).to_numpy().ravel()
    notes = [json.loads(cell) for cell in cells if isinstance(cell, str) and cell]
    return len({picture for note in notes for picture in note.get("pictures", [])})
