"""Puts a current fact above the stale one that it outdates, among the top hits of a search."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from lab.records import Memory
from lab.text.claims import read
from lab.text.cues import ASKS_FOR_PAST
from lab.text.pairing import compare, oldest_first
from lab.text.relation import Relation
from lab.text.topics import topics_named, topics_of, word_class
from lab.text.words import terms

_SHORT = 160
"""Characters. Facts are short; longer hits are compared only when they are much alike."""
_ALIKE = 0.8


def current_first(
    memories: Sequence[Memory], vectors: np.ndarray, written: Sequence[int], query: str = ""
) -> list[int]:
    """The hits' new order. Each takes the place of the best hit that it outdates.

    `memories` are in rank order, and `written` grows with the order in which they were stored.
    """
    order = list(range(len(memories)))
    pairs = _candidates(memories, vectors)
    if not pairs or ASKS_FOR_PAST.search(query):
        return order
    by_writing = sorted(order, key=written.__getitem__)
    by_age = [by_writing[i] for i in oldest_first([memories[i] for i in by_writing])]
    age = {hit: place for place, hit in enumerate(by_age)}
    successors: dict[int, list[int]] = {}
    for a, b, similarity in pairs:
        old, new = (a, b) if age[a] < age[b] else (b, a)
        if _outdates(memories[old], memories[new], similarity, query):
            successors.setdefault(old, []).append(new)
    placed: dict[int, None] = {}

    def place(hit: int) -> None:
        if hit not in placed:
            for successor in sorted(successors.get(hit, ())):
                place(successor)
            placed[hit] = None

    for hit in order:
        place(hit)
    return list(placed)


def _candidates(memories: Sequence[Memory], vectors: np.ndarray) -> list[tuple[int, int, float]]:
    if len(memories) < 2:
        return []
    similarities = (vectors @ vectors.T).tolist()
    short = [len(memory.text) <= _SHORT for memory in memories]
    return [
        (a, b, similarity)
        for a, row in enumerate(similarities)
        for b, similarity in enumerate(row[:a])
        if (short[a] and short[b]) or similarity >= _ALIKE
    ]


def _outdates(old: Memory, new: Memory, similarity: float, query: str) -> bool:
    relation = compare(old, new, similarity).relation
    if relation is Relation.MAYBE:
        return not _asks_for(old.passage, new.passage, query)
    return relation is Relation.UPDATE


def _asks_for(old_text: str, new_text: str, query: str) -> bool:
    """Whether the query names something that only the older text speaks of."""
    new_terms = _terms(new_text)
    only_old = (_terms(query) & _terms(old_text)) - new_terms - word_class("vague")
    covered = topics_of(new_terms)
    claims = read(new_text).claims
    return any(covered.isdisjoint(topics_named([term])) for term in only_old) and bool(claims)


@lru_cache(maxsize=4096)
def _terms(text: str) -> frozenset[str]:
    return frozenset(terms(text))
