"""The default ranker's candidates, and the measurements from which their signals are made."""

import numpy as np

from lab.index.keywords import joined
from lab.ranking.basic import Bm25, rarity
from lab.ranking.question import read_question
from lab.ranking.related import related
from lab.ranking.search import Search

BY_MEANING, BY_WORDS, BY_DATE, SEEDS = 70, 70, 30, 12
_MEAN_PRIOR = 20
"""A few memories say little about what is usual, so their mean vector counts for less."""
_RELATED_UP_TO = 50_000
"""Related words are looked up rarest first, until this many postings are read."""
DATE_SLACK_DAYS = 7


class Pool:
    """Arrays by *slot*: one slot for each candidate or neighbour of one, and a last for nobody."""

    def __init__(self, search: Search) -> None:
        self.search = search
        self.collection = collection = search.collection
        self.question = question = read_question(search)
        self.centre = collection.mean_vector() * (
            collection.texts / (collection.texts + _MEAN_PRIOR)
        )
        self.direction = search.vector - self.centre

        self._look_up()
        self.candidates = self._candidates()
        around = self._around(self.candidates)
        self.positions = _distinct(around)
        slots = np.full(collection.size + 1, len(self.positions), np.int32)
        slots[self.positions] = np.arange(len(self.positions))
        self.slots = slots
        self.near = slots[around]
        """Rows: the slots two before, one before, of the candidate, one after, two after."""
        self.own = self.near[2]

    def _look_up(self) -> None:
        """Reads the postings of the query's terms and of words related to them."""
        terms, vocabulary = self.question.terms, self.collection.keywords.vocabulary
        kin = [
            (word, place, closeness)
            for place, term in enumerate(terms)
            for word, closeness in related(term)
            if word in vocabulary
        ]
        self.exact = self.search.postings(terms)
        holders = np.bincount(self.exact.terms, minlength=len(terms))
        self.holders = holders
        self.rarity = rarity(holders, self.search.admitted).astype(np.float32)
        words, places, closeness = zip(*kin, strict=True) if kin else ((), (), ())
        self.kin = self.search.postings(list(words), _RELATED_UP_TO)
        kin_rarity = rarity(np.bincount(self.kin.terms, minlength=len(kin)), self.search.admitted)
        self.kin_place = np.array(places, np.int64)
        self.kin_closeness = np.array(closeness, np.float32)
        self.kin_rarity = np.minimum(kin_rarity, self.rarity[self.kin_place]).astype(np.float32)

    def _candidates(self) -> np.ndarray:
        search, vectors = self.search, self.collection.vectors
        by_meaning = vectors.search(self.direction, BY_MEANING, search.mask)[0]
        weights = np.concatenate([self.rarity, self.kin_rarity * self.kin_closeness**2])
        kin = self.kin._replace(terms=self.kin.terms + len(self.rarity))
        both = joined([self.exact, kin])
        by_words = Bm25().top(search, both, weights, BY_WORDS).positions
        found = [by_meaning, by_words]
        self.leaders = np.concatenate([by_meaning[:SEEDS], by_words[:SEEDS]])
        found.append(self._around(self.leaders).ravel())
        if self.question.days:
            dated = np.zeros_like(search.mask)
            time = self.collection["time"]
            for first, last in self.question.days:
                dated |= (time >= (first - 1) * 86_400) & (time < (last + DATE_SLACK_DAYS) * 86_400)
            found.append(vectors.search(self.direction, BY_DATE, dated & search.mask)[0])
        return _distinct(np.concatenate(found))

    def _around(self, positions: np.ndarray) -> np.ndarray:
        """Each position between its four nearest neighbours. -1: none, or none that is admitted."""
        around = np.empty((5, len(positions)), np.int64)
        around[2] = positions
        for link, near, far in (("before", 1, 0), ("after", 3, 4)):
            links = self.collection[link]
            around[near] = links[positions]
            around[far] = np.where(around[near] < 0, -1, links[around[near]])
        if self.search.admitted < self.collection.size:
            around[~self.search.mask[around]] = -1
        return around

    def column(self, name: str) -> np.ndarray:
        """A column of the collection by slot."""
        values = self.collection[name]
        padded = np.zeros((len(self.positions) + 1, *values.shape[1:]), values.dtype)
        values.take(self.positions, axis=0, out=padded[:-1])
        return padded


def _distinct(positions: np.ndarray) -> np.ndarray:
    ordered = np.sort(positions, axis=None)
    return ordered[(np.diff(ordered, prepend=-1) > 0)]
