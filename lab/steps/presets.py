"""The pipelines that have names."""

from collections.abc import Callable

from lab.errors import unknown
from lab.steps.base import Pipeline, Step
from lab.steps.ingest import Ingest
from lab.steps.rank import BM25, Dense, Rank
from lab.steps.rerank import CrossEncode
from lab.steps.video import Adaptive, Caption, Subtitles

PRESETS: dict[str, Callable[[], Step]] = {
    "cosine": Dense,
    "bm25": BM25,
    "hybrid": lambda: Dense() + BM25(),
    "default": Rank,
    "best": lambda: Rank() >> CrossEncode(),
    "multilingual": lambda: Rank(encoder="multilingual"),
    "video": lambda: Adaptive() >> Caption() >> Rank(),
    "subtitles": lambda: Subtitles() >> Rank(),
}


def pipeline(name: str) -> Pipeline:
    """Whole turns, then the named steps."""
    if name not in PRESETS:
        raise unknown("pipeline", name, PRESETS)
    return Ingest() >> PRESETS[name]()
