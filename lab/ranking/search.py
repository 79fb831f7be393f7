"""What a ranker is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lab.index.collection import Collection
from lab.index.keywords import Postings
from lab.records import Memory


@dataclass
class Search:
    """One query against the memories that its scope, filter and time admit."""

    collection: Collection
    text: str
    embed: Callable[[str], np.ndarray]
    """The vector of the query, or of a rewording of it."""
    mask: np.ndarray
    asked_at: datetime | None
    fetch: Callable[[np.ndarray], list[Memory]]
    """The memories at some positions."""
    memo: dict[Any, Any] = field(default_factory=dict)
    """Work that several rankers of one search can share."""

    @property
    def vector(self) -> np.ndarray:
        return self.embed(self.text)

    @cached_property
    def admitted(self) -> int:
        return int(np.count_nonzero(self.mask))

    def postings(self, terms: list[str]) -> Postings:
        found = self.collection.keywords.find(terms)
        return found if self.admitted == len(self.mask) else found.take(self.mask[found.positions])


class Ranked(NamedTuple):
    """Positions in the collection, best first."""

    positions: np.ndarray
    scores: np.ndarray
    signals: np.ndarray | None = None
    """One row for each position, and one column for each of `signal_names`."""
    signal_names: tuple[str, ...] = ()
    settled: bool = False
    """Whether current facts stand above stale ones, as they then must after any rescoring."""

    def take(self, picked: np.ndarray | slice) -> "Ranked":
        signals = None if self.signals is None else self.signals[picked]
        return Ranked(self.positions[picked], self.scores[picked], signals, *self[3:])

    def rescored(self, scores: np.ndarray) -> "Ranked":
        """Ordered by new scores. Ties keep their order."""
        return self._replace(scores=scores).take(np.argsort(-scores, kind="stable"))


Ranker = Callable[[Search, int], Ranked]
"""Gives the best k, or fewer if there are no more."""

DEPTH = 100
"""How many hits a later stage gets to reorder."""
