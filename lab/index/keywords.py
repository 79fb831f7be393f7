"""An inverted index that takes one text at a time without a rebuild."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

_GROWTH = 4


class Postings(NamedTuple):
    """Term `terms[i]` stands `counts[i]` times in the text at `positions[i]`."""

    terms: np.ndarray
    positions: np.ndarray
    counts: np.ndarray

    def take(self, picked: np.ndarray) -> "Postings":
        return Postings(self.terms[picked], self.positions[picked], self.counts[picked])


NO_POSTINGS = Postings(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.uint8))


def joined(parts: Sequence[Postings]) -> Postings:
    if len(parts) == 1:
        return parts[0]
    return Postings(*map(np.concatenate, zip(NO_POSTINGS, *parts, strict=True)))


def _merged(parts: Sequence[Postings]) -> Postings:
    whole = joined(parts)
    return whole.take(np.argsort(whole.terms, kind="stable"))


class KeywordIndex:
    """Segments sorted by term, each several times the size of the next, so there are few."""

    def __init__(self, vocabulary: Sequence[str] = (), postings: Postings = NO_POSTINGS) -> None:
        self.vocabulary = {term: number for number, term in enumerate(vocabulary)}
        self._segments = [postings]

    def add(self, positions: np.ndarray, texts: Sequence[Sequence[str]]) -> None:
        known = self.vocabulary
        numbers = [known.setdefault(term, len(known)) for term in chain.from_iterable(texts)]
        places = np.repeat(positions, [len(terms) for terms in texts])
        pairs, counts = np.unique(np.array(numbers, np.int64) << 32 | places, return_counts=True)
        columns = ((pairs >> 32).astype(np.int32), pairs.astype(np.int32))
        segments = self._segments
        segments.append(Postings(*columns, np.minimum(counts, 255).astype(np.uint8)))
        while len(segments) > 1 and len(segments[-1].terms) * _GROWTH >= len(segments[-2].terms):
            segments[-2:] = [_merged(segments[-2:])]

    def remove(self, positions: np.ndarray) -> None:
        for segment in self._segments:
            segment.counts[np.isin(segment.positions, positions)] = 0

    def find(self, terms: Sequence[str], at_most: int | None = None) -> Postings:
        """The postings of these terms, each named by its place in the list.

        To stay within `at_most` postings, the commonest terms are left out.
        """
        numbers = np.array([self.vocabulary.get(term, -1) for term in terms], np.int32)
        starts = np.array([segment.terms.searchsorted(numbers) for segment in self._segments])
        sizes = np.array([s.terms.searchsorted(numbers, "right") for s in self._segments]) - starts
        if at_most is not None and sizes.sum() > at_most:
            totals = sizes.sum(axis=0)
            rarest = np.argsort(totals, kind="stable")
            sizes[:, rarest[totals[rarest].cumsum() > at_most]] = 0
        parts = []
        for segment, start, size in zip(self._segments, starts, sizes, strict=True):
            if total := size.sum():
                picked = np.arange(total) + (start - size.cumsum() + size).repeat(size)
                which = np.arange(len(terms)).repeat(size)
                parts.append(Postings(which, segment.positions[picked], segment.counts[picked]))
        found = joined(parts)
        return found if found.counts.all() else found.take(found.counts > 0)

    def packed(self) -> Postings:
        """Everything, as one segment."""
        if len(self._segments) > 1:
            self._segments = [_merged(self._segments)]
        return self._segments[0]
