"""How well each slot of a pool matches the query, by words and by meaning.

Products are taken row by row: a matrix product of this size would wake BLAS's threads, which then
spin, and slow the encoder down.
"""

import numpy as np

from lab.ranking.basic import Bm25, saturation
from lab.ranking.pool import Pool

TINY = 1e-6
_SHARPENING_STEPS = 3


def share(values: np.ndarray, least: float = TINY) -> np.ndarray:
    """As a part of the highest value, or of `least` if that is higher."""
    return values / max(float(values.max()), least)


class Matches:
    def __init__(self, pool: Pool) -> None:
        collection, found, slots = pool.collection, pool.postings, pool.nobody + 1
        self.traits = pool.column("traits").T
        self.length = pool.column("length") / collection.mean_length

        self.counts = np.zeros((len(pool.rarity), slots), np.float32)
        self.counts[found.terms, pool.slots[found.positions]] = found.counts
        self.counts[:, pool.nobody] = 0
        self.holds = np.minimum(self.counts, 1)
        self.weights = pool.rarity / max(float(pool.rarity.sum()), TINY)
        self.keyword = self.bm25(self.counts, self.length)
        self.keyword_share = share(self.keyword)

        with_phrase = collection.keywords.find_pairs(pool.question.terms).positions
        self.phrases = np.log1p(np.bincount(pool.slots[with_phrase], minlength=slots))
        self.phrases[pool.nobody] = 0

        self.vectors = collection.vectors.get(np.append(pool.positions, 0))
        self.vectors -= pool.centre
        self.vectors[pool.nobody] = 0
        self.norms = np.sqrt(np.vecdot(self.vectors, self.vectors)) + TINY
        products = np.vecdot(self.vectors, pool.direction)
        self.meaning = self._cosine(pool.direction, products)
        self.meaning_share = share(self.meaning, 0.1)
        self.sharp = self._cosine(*self._sharpened(pool.direction, products))
        self.sharp_share = share(self.sharp, 0.1)
        self.match = self.meaning_share + self.keyword_share

        # Two turns back as well as one, since speakers who alternate differ in wording.
        before = pool.near[:2]
        overlap = np.vecdot(self.vectors.take(before, axis=0), self.vectors.take(pool.own, axis=0))
        self.flow = overlap / (self.norms[before] * self.norms[pool.own])
        """Each candidate's cosine with the memory two before it, and with the one before it."""
        self.usual_flow = float(self.flow.sum()) / (np.count_nonzero(before != pool.nobody) + 10)

    def bm25(self, counts: np.ndarray, length: np.ndarray) -> np.ndarray:
        return self.weights @ saturation(counts, length, Bm25.k1, Bm25.b)

    def _cosine(self, direction: np.ndarray, products: np.ndarray) -> np.ndarray:
        return products / (self.norms * (float(direction @ direction) ** 0.5 + TINY))

    def _sharpened(self, step: np.ndarray, products: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The query with less of what the pool has in common, as rare words count for more.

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
