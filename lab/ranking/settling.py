"""Applies the rule that a current fact stands above its stale one to a ranking."""

import numpy as np

from lab.ranking.current import current_first
from lab.ranking.search import Ranked, Search

SETTLED = 10
"""How many of the top hits are compared."""


def settle(search: Search, ranked: Ranked) -> Ranked:
    """Hits change places, and each place keeps its score."""
    if not ranked.settled:
        return ranked
    top = ranked.positions[:SETTLED]
    key = (settle, top.tobytes())
    if key not in search.memo:
        vectors = search.collection.vectors.get(top)
        search.memo[key] = current_first(search.fetch(top), vectors, top.tolist(), search.text)
    order = np.arange(len(ranked.positions))
    order[: len(top)] = search.memo[key]
    return ranked.take(order)._replace(scores=ranked.scores)
