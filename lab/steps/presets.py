"""The pipelines that have names."""

from collections.abc import Callable

from lab.engine.serving import EXTREMIS_CHUNK_CHARS, EXTREMIS_MIN_SIMILARITY
from lab.errors import unknown
from lab.steps.core.step import Pipeline
from lab.steps.ranking.rerank import Abstain, MinSimilarity, Weigh
from lab.steps.ranking.retrieve import BM25, Dense, Rank
from lab.steps.ranking.tuned import Rerank
from lab.steps.video import Adaptive, Subtitles, Watch
from lab.steps.writing.ingest import Ingest, Remember

PRESETS: dict[str, Callable[[], Pipeline]] = {
    "cosine": lambda: Ingest() >> Dense(),
    "bm25": lambda: Ingest() >> BM25(),
    "hybrid": lambda: Ingest() >> (Dense() + BM25()),
    "fast": lambda: Ingest() >> Rank(encoder="static"),
    "default": lambda: Ingest() >> Rank(),
    "best": lambda: Ingest() >> Rank() >> Rerank(),
    "multilingual": lambda: Ingest() >> Rank(encoder="multilingual"),
    "video": lambda: Ingest() >> Adaptive() >> Watch() >> (Rank() + Dense()),
    "subtitles": lambda: Ingest() >> Subtitles() >> Rank(),
    "mem0": lambda: Remember() >> Rank() >> Abstain() >> MinSimilarity(),
    "telemem": lambda: Remember() >> Rank() >> Abstain() >> MinSimilarity(),
    "extremis": lambda: (
        Remember(chunk=EXTREMIS_CHUNK_CHARS)
        >> Rank()
        >> Abstain()
        >> Weigh()
        >> MinSimilarity(floor=EXTREMIS_MIN_SIMILARITY)
    ),
}


def pipeline(name: str) -> Pipeline:
    """Gives the steps of a named pipeline. An API's name stands for its default behaviour."""
    if name not in PRESETS:
        raise unknown("pipeline", name, PRESETS)
    return PRESETS[name]()
