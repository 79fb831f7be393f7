"""Later stages that reorder a ranker's hits: by feedback and age, or with a cross-encoder."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import ArrayLike

from lab.models import cross_encoder
from lab.ranking.learned import to_logits, to_match
from lab.ranking.search import Ranked, Ranker, Search

LOGIT = "cross_encoder.logit"
"""The signal under which a hit has the cross-encoder's own score, if that alone set the order."""
_TEXT_CHARS = 500


@dataclass(frozen=True)
class Prior:
    """Weighs each hit by its feedback and its age. It is Extremis's formula, with a floor added."""

    alpha: float = 0.5
    """How much feedback counts. It multiplies a score by `1 + alpha * tanh(utility)`."""
    half_life_days: float = 90
    """The days after which the weight for age has fallen halfway to `floor`."""
    floor: float = 0.8
    """The weight of a very old memory. At 0, the weight keeps halving, as in Extremis."""

    @property
    def ceiling(self) -> float:
        """The highest weight that any memory can get."""
        return 1 + abs(self.alpha)

    def weights(self, utility: ArrayLike, age_days: ArrayLike) -> np.ndarray:
        """Gives the factor for each memory's score. An unknown age (NaN) counts as zero days."""
        days = np.floor(np.fmax(age_days, 0))
        recency = self.floor + (1 - self.floor) * np.exp2(-days / self.half_life_days)
        return np.asarray((1 + self.alpha * np.tanh(np.asarray(utility, np.float64))) * recency)

    def applied(self, search: Search, ranked: Ranked, now: datetime | None) -> Ranked:
        """Reorders hits by their weighted scores. Age counts to `now`, or to the latest memory."""
        collection, positions = search.collection, ranked.positions
        present = now.timestamp() if now else collection.latest or 0
        age_days = (present - collection["time"][positions]) / 86_400
        weights = self.weights(collection["utility"][positions], age_days)
        return ranked.rescored(ranked.scores * weights)


@dataclass(frozen=True)
class CrossEncoderReranker:
    """Has a cross-encoder read the query together with each of the top `depth` hits."""

    model: str = cross_encoder.DEFAULT
    depth: int = 20
    weight: float | None = 0.22
    """How much its logit counts beside the first ranker's. With None, it alone sets the order."""

    def __call__(self, search: Search, ranked: Ranked) -> Ranked:
        head = ranked.take(slice(self.depth))
        if not len(head.positions):
            return ranked
        length = None if self.weight is None else _TEXT_CHARS
        texts = [memory.passage[:length] for memory in search.fetch(head.positions)]
        logits = cross_encoder.load_cross_encoder(self.model).score(search.text, texts)
        if self.weight is None:
            earlier = [] if head.signals is None else [head.signals]
            signals = np.column_stack([*earlier, logits])
            head = head._replace(signals=signals, signal_names=(*head.signal_names, LOGIT))
            return head.take(np.argsort(-logits, kind="stable")).current_first()
        mixed = to_logits(ranked.scores)
        mixed[: len(logits)] += self.weight * (logits - logits.max())
        mixed[len(logits) :] += self.weight * (logits.min() - logits.max())
        return ranked.rescored(to_match(mixed))

    def after(self, first: Ranker) -> Ranker:
        """Gives a ranker that reranks the hits of `first`."""
        return lambda search, k: self(search, first(search, max(k, self.depth))).take(slice(k))
