"""The rankers that an API accepts: a name, a pipeline, or a function."""

from typing import Any

from lab.errors import InputError, unknown
from lab.models.encoder import Encoder
from lab.ranking.basic import Bm25, Fusion, cosine
from lab.ranking.learned import Learned
from lab.ranking.reread import Reread
from lab.ranking.search import Ranker

_NAMED: dict[str, Ranker] = {
    "default": Learned(),
    "cosine": cosine,
    "bm25": Bm25(),
    "hybrid": Fusion((cosine, Bm25()), (1, 1)),
    "best": Reread().after(Learned()),
}


def resolve_ranker(ranker: Any, encoder: Encoder | None = None) -> Ranker:
    if ranker is None or isinstance(ranker, str):
        if (name := ranker or "default") not in _NAMED:
            raise unknown("ranker", name, _NAMED)
        return _NAMED[name]
    resolved = ranker.as_ranker() if hasattr(ranker, "as_ranker") else ranker
    if not callable(resolved):
        raise InputError(f"ranker={ranker!r} is not a pipeline, or one of: {', '.join(_NAMED)}.")
    named: set[str] = getattr(resolved, "encoders", set())
    if encoder and (others := named - {encoder.name}):
        raise InputError(
            f"The ranker uses the encoder {min(others)!r}, and the store {encoder.name!r}. "
            "Configure the store's embedder to be the same."
        )
    return resolved
