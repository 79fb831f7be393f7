"""An inverted index that takes one text at a time without a rebuild."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

_SMALL = 2_048


class Postings(NamedTuple):
    """Term `terms[i]` occurs `counts[i]` times in the text at `positions[i]`."""

    terms: np.ndarray
    positions: np.ndarray
    counts: np.ndarray

    def take(self, picked: np.ndarray) -> "Postings":
        return Postings(self.terms[picked], self.positions[picked], self.counts[picked])


NO_POSTINGS = Postings(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.uint8))


def _joined(parts: Sequence[Postings]) -> Postings:
    if len(parts) == 1:
        return parts[0]
    return Postings(*map(np.concatenate, zip(NO_POSTINGS, *parts, strict=True)))


def _merged(parts: Sequence[Postings]) -> Postings:
    whole = _joined(parts)
    return whole.take(np.argsort(whole.terms, kind="stable"))


def _pair(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Hashes two adjacent terms to a number below -1, so that bigrams need no vocabulary."""
    mixed = first.astype(np.int64) * 2_654_435_761 + second
    return (-2 - mixed % (2**31 - 19)).astype(np.int32)


class KeywordIndex:
    """An inverted index of terms and bigrams, kept as segments that are sorted by term.

    Segments are merged until each is over twice the size of the next, so there are few to search.
    """

    def __init__(self, vocabulary: Sequence[str] = (), postings: Postings = NO_POSTINGS) -> None:
        self.vocabulary = {term: number for number, term in enumerate(vocabulary)}
        self._segments = [postings]

    def add(self, positions: np.ndarray, texts: Sequence[Sequence[str]]) -> None:
        """Indexes the texts at these positions. Each text is given as its terms."""
        known = self.vocabulary
        flat = [known.setdefault(term, len(known)) for term in chain.from_iterable(texts)]
        numbers = np.array(flat, np.int64)
        places = np.repeat(positions, [len(terms) for terms in texts])
        adjacent = places[1:] == places[:-1]
        numbers = np.concatenate([numbers, _pair(numbers[:-1], numbers[1:])[adjacent]])
        places = np.concatenate([places, places[1:][adjacent]])
        pairs, counts = np.unique(numbers << 32 | places, return_counts=True)
        columns = ((pairs >> 32).astype(np.int32), pairs.astype(np.int32))
        segments = self._segments
        segments.append(Postings(*columns, np.minimum(counts, 255).astype(np.uint8)))
        while len(segments) > 1 and len(segments[-2].terms) <= 2 * len(segments[-1].terms) + _SMALL:
            segments[-2:] = [_merged(segments[-2:])]

    def remove(self, positions: np.ndarray) -> None:
        """Hides the texts at these positions, by setting their counts to zero."""
        for segment in self._segments:
            segment.counts[np.isin(segment.positions, positions)] = 0

    def renumber(self, positions: np.ndarray) -> None:
        """Moves the text at each position `p` to `positions[p]`."""
        for segment in self._segments:
            segment.positions[:] = positions[segment.positions]

    def find(self, terms: Sequence[str]) -> Postings:
        """Gives the postings of these terms. In them, a term is its place in this list."""
        return self._find(self._numbers(terms))

    def find_pairs(self, terms: Sequence[str]) -> Postings:
        """Gives the postings of the bigrams that adjacent terms of this list form."""
        numbers = self._numbers(terms)
        first, second = numbers[:-1], numbers[1:]
        return self._find(_pair(first, second)[np.minimum(first, second) >= 0])

    def _numbers(self, terms: Sequence[str]) -> np.ndarray:
        return np.array([self.vocabulary.get(term, -1) for term in terms], np.int32)

    def _find(self, numbers: np.ndarray) -> Postings:
        parts = []
        for segment in self._segments:
            start = segment.terms.searchsorted(numbers)
            size = segment.terms.searchsorted(numbers, "right") - start
            if total := size.sum():
                picked = np.arange(total) + (start - size.cumsum() + size).repeat(size)
                which = np.arange(len(numbers)).repeat(size)
                parts.append(Postings(which, segment.positions[picked], segment.counts[picked]))
        found = _joined(parts)
        return found if found.counts.all() else found.take(found.counts > 0)

    def packed(self) -> Postings:
        """Merges all segments into one, and gives it."""
        if len(self._segments) > 1:
            self._segments = [_merged(self._segments)]
        return self._segments[0]
