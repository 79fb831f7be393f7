"""The parts of `Engine.search`: the mask of admitted memories, and the making of hits."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from lab.filters import Condition, Filter
from lab.index.collection import Collection
from lab.index.fields import Field
from lab.ranking.question import period_asked_for
from lab.ranking.reranking import Prior
from lab.ranking.search import DEPTH, Ranked, Ranker, Search
from lab.records import Hit
from lab.store.memories import Store
from lab.text.words import keywords

_DEEPEST = 25_600
_FIELDS_KEPT = 32


def admitted(
    collection: Collection,
    store: Store,
    unexpired_at: datetime | None,
    as_of: datetime | None = None,
    layers: Sequence[str] | None = None,
    where: Filter | None = None,
) -> np.ndarray:
    """Gives the mask of the memories that a search may return.

    Without `unexpired_at`, expired memories are admitted. The rest is as in `Engine.search`.
    """
    mask = collection["expires_at"] > (unexpired_at.timestamp() if unexpired_at else -np.inf)
    if as_of is None:
        mask &= collection["valid_until"] == np.inf
    else:
        moment = as_of.timestamp()
        mask &= (collection["valid_until"] > moment) & ~(collection["time"] > moment)
    if layers is not None and not collection.layers.keys() <= set(layers):
        mask &= np.array([layer in layers for layer in collection.layers]).take(collection["layer"])

    def test(condition: Condition) -> np.ndarray:
        fields, name = collection.fields, condition.field
        field = fields.pop(name, None) or Field(collection.size)
        holds = field.mask(
            condition, collection.size, lambda at: store.field_values(rows(collection, at), name)
        )
        fields[name] = field  # An interrupt before this line loses it, rather than spoil it.
        if len(fields) > _FIELDS_KEPT:
            del fields[next(iter(fields))]
        return holds

    if where is not None and collection.size:
        mask &= where.evaluate(test)
    return mask


def rows(collection: Collection, positions: np.ndarray) -> list[int]:
    return list(collection["row"][positions].tolist())


def find_hits(
    search: Search,
    ranker: Ranker,
    limit: int,
    *,
    now: datetime,
    prior: Prior | None,
    min_similarity: float | None,
    keep_keyword_hits: bool,
    signals: bool,
) -> list[Hit]:
    """Ranks, applies the prior and the similarity floor, and gives the best `limit` as hits.

    With a prior, it ranks deeper until no memory further down could rise into the hits.
    """
    depth = limit if prior is None and min_similarity is None else max(limit, DEPTH)
    while True:
        matched = ranker(search, depth)
        hits = matched if prior is None else prior.applied(search, matched, now)
        head = hits.take(slice(limit))
        if min_similarity is not None and (_similarity(search, head) < min_similarity).any():
            hits = hits.take(similar_enough(search, hits, min_similarity, keep_keyword_hits))
        if prior is None or not _may_hide_better(matched, depth, prior, hits.scores, limit):
            break
        depth *= 4
    hits = hits.take(slice(limit))
    successors = _successor_ids(search, hits)
    matches = dict(zip(matched.positions.tolist(), matched.scores.tolist(), strict=True))
    columns = (hits.positions, hits.scores, _similarity(search, hits))
    return [
        Hit(
            memory,
            score,
            matches[position],
            cosine,
            _signals(hits, i) if signals else {},
            successors.get(position, ""),
        )
        for i, (memory, position, score, cosine) in enumerate(
            zip(search.fetch(hits.positions), *(c.tolist() for c in columns), strict=True)
        )
    ]


def similar_enough(search: Search, hits: Ranked, floor: float, lenient: bool) -> np.ndarray:
    """Gives the mask of the hits whose cosine with the query reaches the `floor`.

    If `lenient`, it also keeps hits that share a keyword, those of a period that the query asks
    for, and the successor of each stale hit kept.
    """
    kept = _similarity(search, hits) >= floor
    if lenient and not kept.all():
        kept |= np.isin(
            hits.positions, search.postings(keywords(search.text)).positions, kind="table"
        )
        if (period := period_asked_for(search)) is not None:
            kept |= period[hits.positions]
        for place in reversed(np.flatnonzero(np.isin(hits.positions, list(hits.outdated_by)))):
            if kept[place]:  # From the bottom up, so that a whole chain of changes is kept.
                kept |= hits.positions == hits.outdated_by[int(hits.positions[place])]
    return kept


def _successor_ids(search: Search, hits: Ranked) -> dict[int, str]:
    """Gives the id of the memory that outdates each stale hit, by the hit's position."""
    stale = [position for position in hits.positions.tolist() if position in hits.outdated_by]
    if not stale:
        return {}
    current = search.fetch(np.array([hits.outdated_by[position] for position in stale]))
    return {position: memory.id for position, memory in zip(stale, current, strict=True)}


def _similarity(search: Search, ranked: Ranked) -> np.ndarray:
    return np.vecdot(search.collection.vectors.get(ranked.positions), search.vector).clip(-1, 1)


def _may_hide_better(
    ranked: Ranked, depth: int, prior: Prior, kept: np.ndarray, limit: int
) -> bool:
    """Is true if the prior could lift a memory from below `depth` into the hits."""
    if len(ranked.scores) < depth or depth >= _DEEPEST or not len(kept):
        return False
    # A current fact holds its place by the score of the stale one below it.
    to_beat = kept[min(limit, len(kept)) - 1 :].max()
    return bool(ranked.scores[-1] * prior.ceiling > to_beat > 0)


def _signals(hits: Ranked, place: int) -> dict[str, float]:
    values = [] if hits.signals is None else hits.signals[place].tolist()
    return dict(zip(hits.signal_names, values, strict=True))
