"""The pipelines that have names."""

from collections.abc import Callable

from lab.errors import unknown
from lab.steps.base import Pipeline, Step
from lab.steps.ingest import Ingest
from lab.steps.rank import BM25, Dense, Rank
from lab.steps.rerank import CrossEncode

PRESETS: dict[str, Callable[[], Step]] = {
    "cosine": Dense,
    "bm25": BM25,
    "hybrid": lambda: Dense() + BM25(),
    "default": Rank,
    "best": lambda: Rank() >> CrossEncode(),
    "multilingual": lambda: Rank(encoder="multilingual"),
}


def pipeline(name: str) -> Pipeline:
    """A named ranker over whole turns."""
    if name not in PRESETS:
        raise unknown("pipeline", name, PRESETS)
    return Ingest() >> PRESETS[name]()
