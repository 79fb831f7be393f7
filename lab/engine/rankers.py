"""The rankers that a search accepts: a name, a served pipeline, or a function."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from lab.errors import InputError, unknown
from lab.ranking.abstention import abstaining
from lab.ranking.basic import Bm25, Fusion, cosine
from lab.ranking.learned import LearnedRanker
from lab.ranking.reranking import CrossEncoderReranker
from lab.ranking.search import Ranked, Ranker, Search
from lab.ranking.tuned import TunedReranker

_NAMED: dict[str, Ranker] = {
    "default": LearnedRanker(),
    "cosine": cosine,
    "bm25": Bm25(),
    "hybrid": Fusion((cosine, Bm25()), (1, 1)),
    "best": TunedReranker().after(LearnedRanker()),
}


@dataclass(frozen=True)
class ServedRanker:
    """The search side of a pipeline."""

    rank: Ranker
    rewrite: Callable[[Search], Search]
    """Runs the steps that rewrite the question. The engine calls it once, before it ranks."""
    weighs: bool
    """Whether it applies a prior for utility and recency itself, so that an API must not."""

    def __call__(self, search: Search, k: int) -> Ranked:
        return self.rank(search, k)


def followed_by(first: Ranker, reranker: CrossEncoderReranker) -> Ranker:
    """Gives `first` with the reranker after it. A served pipeline still rewrites its question."""
    if isinstance(first, ServedRanker):
        return replace(first, rank=reranker.after(first.rank))
    return reranker.after(first)


def or_nothing(first: Ranker) -> Ranker:
    """Gives a ranker that has the hits of `first`, or none if no memory seems to be relevant."""
    return lambda search, k: abstaining(search, first(search, k))


def resolve_ranker(ranker: Any) -> Ranker:
    """Gives the ranker that a name stands for. A ranker stays as it is, and None is "default"."""
    if ranker is None or isinstance(ranker, str):
        if (name := ranker or "default") not in _NAMED:
            raise unknown("ranker", name, _NAMED)
        return _NAMED[name]
    if not callable(ranker):
        raise InputError(
            f"ranker={ranker!r} is not a ranker, or one of: {', '.join(_NAMED)}. "
            "To serve a pipeline, give it to one of the APIs."
        )
    return ranker
