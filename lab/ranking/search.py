"""What a ranker is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lab.facts.judge import Judge
from lab.facts.rule_judge import RuleJudge
from lab.index.collection import Collection
from lab.index.keywords import Postings
from lab.records import Memory

_Key = TypeVar("_Key")


@dataclass
class Search:
    """One query against the memories that its scope, filter and time admit."""

    collection: Collection
    """The index of the memories. A memory is known by its position there."""
    text: str
    """The query."""
    embed: Callable[[str], np.ndarray]
    """Gives the vector of the query, or of a rewording of it."""
    mask: np.ndarray
    """For each position, whether the search admits that memory."""
    asked_at: datetime | None
    """When the query is asked, if that is known."""
    fetch: Callable[[np.ndarray], list[Memory]]
    """Gives the memories at some positions."""
    memo: dict[Any, Any] = field(default_factory=dict)
    """Work that several rankers of one search can share."""
    judge: Judge = field(default_factory=RuleJudge)
    """Decides which of the top hits outdates which."""
    candidates: np.ndarray | None = None
    """The positions that an earlier stage found, if only they are to be ranked."""
    question_row: Any = None
    """In a served pipeline, the one-row table that the last rewriting step gave."""
    encoder: str = ""
    """The name of the encoder that made the vectors."""

    @cached_property
    def eligible(self) -> np.ndarray:
        """The mask of the memories that may be hits. The others can still be context."""
        if self.candidates is None:
            return self.mask
        return self.mask & np.isin(np.arange(len(self.mask)), self.candidates)

    @property
    def vector(self) -> np.ndarray:
        """The query's vector."""
        return self.embed(self.text)

    @cached_property
    def admitted(self) -> int:
        """How many memories the search admits."""
        return int(np.count_nonzero(self.mask))

    def postings(self, terms: list[str]) -> Postings:
        """Gives the occurrences of these stems in the admitted memories."""
        found = self.collection.keywords.find(terms)
        return found if self.admitted == len(self.mask) else found.take(self.mask[found.positions])


class Ranked(NamedTuple):
    """A ranker's hits, as positions in the collection with their scores, best first.

    Scores fall with the rank, except where a current fact has been put above the stale one that it
    outdates.
    """

    positions: np.ndarray
    """The position of each hit in the search's collection."""
    scores: np.ndarray
    """The score of each hit. Higher is better."""
    signals: np.ndarray | None = None
    """One row for each position, and one column for each of `signal_names`."""
    signal_names: tuple[str, ...] = ()
    """The name of each column of `signals`."""
    outdated_by: Mapping[int, int] = MappingProxyType({})
    """For the position of each stale hit, the position of the hit that outdates it."""

    def take(self, picked: np.ndarray | slice) -> "Ranked":
        """Gives some of the hits, picked by a slice, a mask or their places."""
        signals = None if self.signals is None else self.signals[picked]
        return Ranked(self.positions[picked], self.scores[picked], signals, *self[3:])

    def rescored(self, scores: np.ndarray) -> "Ranked":
        """Orders the hits by new scores. Ties keep their order, and current facts stay on top."""
        ranked = self._replace(scores=scores).take(np.argsort(-scores, kind="stable"))
        return ranked.current_first()

    def current_first(self) -> "Ranked":
        """Moves each hit that outdates a better one to just above it."""
        if not self.outdated_by:
            return self
        return self.take(np.array(current_order(self.positions.tolist(), self.outdated_by), int))

    def renumbered(self, positions: np.ndarray) -> "Ranked":
        """Gives the same hits under other positions, such as their rows in a table."""
        new = dict(zip(self.positions.tolist(), positions.tolist(), strict=True))
        links = {new[a]: new[b] for a, b in self.outdated_by.items() if a in new and b in new}
        return self._replace(positions=positions, outdated_by=links)


def current_order(hits: Sequence[_Key], outdated_by: Mapping[_Key, _Key]) -> list[int]:
    """Gives the places of the hits, so ordered that each comes after the one that outdates it.

    A chain of changes is followed through hits that are missing, and a cycle is cut.
    """
    places = {hit: place for place, hit in reversed(list(enumerate(hits)))}
    order: dict[int, None] = {}
    for place, hit in enumerate(hits):
        if hit in outdated_by:
            chain = [hit]
            while chain[-1] in outdated_by and outdated_by[chain[-1]] not in chain:
                chain.append(outdated_by[chain[-1]])
            order.update({places[link]: None for link in reversed(chain) if link in places})
        order[place] = None
    return list(order)


Ranker = Callable[[Search, int], Ranked]
"""A function from a search and a number k to the best k hits, or fewer if there are no more."""

DEPTH = 100
"""How many hits a later stage gets to reorder."""
