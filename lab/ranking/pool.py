"""The default ranker's candidates, and how well each matches the query by words and by meaning.

Products are taken row by row. A matrix product of this size would wake BLAS's threads, which then
spin and slow the encoder down.
"""

import numpy as np

from lab.index.columns import distinct
from lab.index.keywords import Postings
from lab.ranking.basic import Bm25, idf, saturation
from lab.ranking.period import DAY, in_sessions
from lab.ranking.question import read_question
from lab.ranking.search import Search
from lab.text.words import related_forms

BY_MEANING, BY_WORDS, BY_DATE, SEEDS = 80, 70, 30, 12
DATE_SLACK_DAYS = 7
"""How many days after a date a memory may still be about it."""
_MEAN_PRIOR = 20
"""Shrinks the mean vector towards zero, as if there were this many more empty memories."""

DOC_FREQS = "doc_freqs"
"""The key in a search's memo under which a pool leaves how many memories have each query term."""
TINY = 1e-6
_SHARPENING_STEPS = 3


def _centred(query: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Subtracts the memories' mean vector from the query, as far as the query points along it.

    Subtracting all of it from an unrelated query would make that query match every unusual memory.
    """
    share = float(query @ centre) / (float(centre @ centre) + 1e-6)
    return query - min(max(share, 0), 1) * centre


def _postings(search: Search, terms: list[str]) -> Postings:
    """Gives the postings of the terms. For one that no memory has, a related form stands in."""
    found, vocabulary = search.postings(terms), search.collection.keywords.vocabulary
    for place in np.flatnonzero(np.bincount(found.terms, minlength=len(terms)) == 0).tolist():
        forms = (f for f in related_forms(terms[place]) if f in vocabulary and f not in terms)
        for more in (search.postings([form]) for form in forms):
            if len(more.terms):
                moved = more._replace(terms=more.terms + place)
                found = Postings(*map(np.concatenate, zip(found, moved, strict=True)))
                break
    return found


class Pool:
    """The best memories by meaning, by words and by date, together with their neighbours.

    Arrays over the pool are indexed by slot. Each candidate has a slot, and so has each neighbour
    of one. One more slot, `padding`, stands for any memory outside the pool, and holds zeros.
    """

    def __init__(self, search: Search) -> None:
        self.search = search
        self.collection = collection = search.collection
        self.question = question = read_question(search)
        self.centre = (collection.vectors.total / (collection.texts + _MEAN_PRIOR)).astype("f4")
        self.query = search.embed(question.first_person)
        self.direction = _centred(self.query, self.centre)

        self.postings = _postings(search, question.terms)
        self.doc_freqs = np.bincount(self.postings.terms, minlength=len(question.terms))
        search.memo[DOC_FREQS] = self.doc_freqs
        self.idf = idf(self.doc_freqs, search.admitted).astype(np.float32)

        place = question.period.place
        self.in_sessions = in_sessions(search, place) if place and not place.is_message else None
        """The mask of the memories in the sessions that the question names, if it names any."""
        self.candidates = self._candidates()
        around = self._around(self.candidates)
        self.positions = distinct(around)
        self.padding = len(self.positions)
        self.slots = np.full(
            collection.size + 1, self.padding, np.min_scalar_type(-self.padding - 2)
        )
        """The slot of each position in the collection. Position -1 has the padding slot."""
        self.slots[self.positions] = np.arange(self.padding)
        self.near = self.slots[around].astype(np.intp)
        """Five rows of slots, for each candidate: two before it, itself, and two after it."""
        self.own = self.near[2]
        """The slot of each candidate."""

    def _candidates(self) -> np.ndarray:
        search, vectors = self.search, self.collection.vectors
        if search.candidates is not None:
            return np.flatnonzero(search.eligible)
        by_meaning = vectors.search(self.direction, BY_MEANING, search.mask)[0]
        by_words = Bm25().top(search, self.postings, self.idf, BY_WORDS).positions
        leaders = np.concatenate([by_meaning[:SEEDS], by_words[:SEEDS]])
        found = [by_meaning, by_words, self._around(leaders).ravel()]
        if self.question.days:
            dated, time = np.zeros_like(search.mask), self.collection["local_time"]
            for first, last in self.question.days:
                dated |= (time >= (first - 1) * DAY) & (time < (last + DATE_SLACK_DAYS) * DAY)
            found.append(vectors.search(self.direction, BY_DATE, dated & search.mask)[0])
            dated_words = self.postings.take(dated[self.postings.positions])
            found.append(Bm25().top(search, dated_words, self.idf, BY_DATE).positions)
        if self.in_sessions is not None:
            found.append(vectors.search(self.direction, BY_DATE, self.in_sessions)[0])
        return distinct(np.concatenate(found))

    def _around(self, positions: np.ndarray) -> np.ndarray:
        """Gives five rows of positions: two before each of these, itself, and two after it.

        A neighbour that is missing, or that the search does not admit, is -1.
        """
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
        """Gives a column of the collection, indexed by slot."""
        values = self.collection[name]
        padded = np.zeros((self.padding + 1, *values.shape[1:]), values.dtype)
        padded[:-1] = values.take(self.positions, axis=0)
        return padded


def share(values: np.ndarray, least: float = TINY) -> np.ndarray:
    """Divides the values by the highest one, or by `least` if that is higher."""
    return values / max(float(values.max()), least)


class Matches:
    """The keyword and vector scores of each slot of a pool, from which the signals are made."""

    def __init__(self, pool: Pool) -> None:
        collection, found, slots = pool.collection, pool.postings, pool.padding + 1
        self.traits = pool.column("traits").T
        self.length = pool.column("length") / collection.mean_length

        self.counts = np.zeros((len(pool.idf), slots), np.float32)
        self.counts[found.terms, pool.slots[found.positions]] = found.counts
        self.counts[:, pool.padding] = 0
        self.holds = np.minimum(self.counts, 1)
        """Is 1 where a query term (the row) occurs in a slot (the column)."""
        self.weights = pool.idf / max(float(pool.idf.sum()), TINY)
        self.keyword = self.bm25(self.counts, self.length)
        self.keyword_share = share(self.keyword)

        with_phrase = collection.keywords.find_pairs(pool.question.terms).positions
        self.phrases = np.log1p(np.bincount(pool.slots[with_phrase], minlength=slots))
        self.phrases[pool.padding] = 0

        self.vectors = collection.vectors.get(np.append(pool.positions, 0))
        self.plain = np.vecdot(self.vectors, pool.query)
        """Each slot's cosine with the query, as the encoder gives it."""
        self.vectors -= pool.centre
        self.vectors[pool.padding] = 0
        self.norms = np.sqrt(np.vecdot(self.vectors, self.vectors)) + TINY
        products = np.vecdot(self.vectors, pool.direction)
        self.meaning = self._cosine(pool.direction, products)
        """Each slot's cosine with the query, after both were centred."""
        self.meaning_share = share(self.meaning, 0.1)
        self.sharp = self._cosine(*self._sharpened(pool.direction, products))
        self.sharp_share = share(self.sharp, 0.1)
        self.match = self.meaning_share + self.keyword_share

        # Two turns back as well as one, since speakers who alternate differ in wording.
        before = pool.near[:2]
        overlap = np.vecdot(self.vectors.take(before, axis=0), self.vectors.take(pool.own, axis=0))
        self.flow = overlap / (self.norms[before] * self.norms[pool.own])
        """Each candidate's cosine with the memory two before it, and with the one before it."""
        self.usual_flow = float(self.flow.sum()) / (np.count_nonzero(before != pool.padding) + 10)

    def bm25(self, counts: np.ndarray, length: np.ndarray) -> np.ndarray:
        """Gives BM25 scores for term counts, with the terms' idf scaled to a sum of 1."""
        return self.weights @ saturation(counts, length, Bm25.k1, Bm25.b)

    def _cosine(self, direction: np.ndarray, products: np.ndarray) -> np.ndarray:
        return products / (self.norms * (float(direction @ direction) ** 0.5 + TINY))

    def _sharpened(self, step: np.ndarray, products: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whitens the query: directions that the whole pool shares count less, as common words do.

        These are the first conjugate-gradient steps to (V'V + ridge)^-1 q. `step` starts as q and
        `products` as Vq. The result is the solution x, and Vx.
        """
        rows, dimensions = self.vectors.shape
        ridge = 2 * float(self.norms @ self.norms) / dimensions * (1 + 20 / rows) + 1e-3
        solution, solved, residual = np.zeros_like(step), np.zeros_like(products), step
        error = float(residual @ residual) + TINY**2
        for left in reversed(range(_SHARPENING_STEPS)):
            size = error / (float(products @ products) + ridge * float(step @ step) + TINY**2)
            solution += size * step
            solved += size * products
            if not left:
                break
            bent = np.einsum("i,ij", products, self.vectors) + ridge * step
            residual = residual - size * bent
            previous, error = error, float(residual @ residual) + TINY**2
            step = residual + error / previous * step
            products = np.vecdot(self.vectors, step)
        return solution, solved
