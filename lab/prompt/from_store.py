"""Gives the context for a query from an engine's store. Each API's `context` calls this."""

from collections.abc import Sequence
from dataclasses import replace

from lab.clock import When
from lab.engine import Engine
from lab.engine.rankers import ServedRanker
from lab.engine.searching import similar_enough
from lab.engine.serving import Serving
from lab.filters import Filter
from lab.prompt import layout
from lab.prompt.layout import PromptContext
from lab.prompt.packing import ContextPacker, checked_budget
from lab.prompt.profile import PINNED_LAYERS
from lab.ranking.abstention import abstaining
from lab.ranking.reranking import Prior
from lab.ranking.search import DEPTH, Ranked, Search
from lab.records import Selection

_TOKENS_PER_HIT = 20
"""A large budget is offered one hit for this many tokens, if that is more than `DEPTH` hits."""


def context_from_store(
    engine: Engine,
    serving: Serving,
    query: str,
    within: Selection,
    tokens: int,
    *,
    where: Filter | None = None,
    as_of: When | None = None,
    min_similarity: float | None = None,
    keep_keyword_hits: bool = True,
    prior: Prior | None = None,
    pinned: Sequence[str] = PINNED_LAYERS,
) -> PromptContext:
    """Searches as `serving` says, and packs what it finds into a context of at most `tokens`.

    `pinned` names the layers that belong to the profile. The rest is as in `Engine.search`.
    """
    pack = ContextPacker(checked_budget(tokens), engine.encoder, pinned=pinned)
    context = layout.render([], layout.NOTHING_RELEVANT)  # It stays if no memory is admitted.

    def rank_and_pack(search: Search, depth: int) -> Ranked:
        """Runs as the search's ranker, since only then does the engine hold its index still."""
        nonlocal context
        ranked = serving.ranker(search, depth)
        if serving.abstains:
            ranked = abstaining(search, ranked)
        if prior is not None:
            ranked = prior.applied(search, ranked, search.asked_at)
        if min_similarity is not None:
            ranked = ranked.take(similar_enough(search, ranked, min_similarity, keep_keyword_hits))
        context = pack(search, ranked)
        return ranked.take(slice(0))

    served = serving.ranker
    ranker = replace(served, rank=rank_and_pack) if isinstance(served, ServedRanker) else None
    limit = max(DEPTH, tokens // _TOKENS_PER_HIT)
    engine.search(
        query, within, limit=limit, ranker=ranker or rank_and_pack, where=where, as_of=as_of
    )
    return context
