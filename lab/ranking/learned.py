"""The default ranker."""

from dataclasses import dataclass

import numpy as np

from lab.facts.judge import Judge
from lab.index.columns import top_k
from lab.ranking.abstention import chance_of_answer
from lab.ranking.current.outdated import COMPARED, find_outdated
from lab.ranking.question import narrowed, period_asked_for, read_question
from lab.ranking.search import Ranked, Search
from lab.ranking.signals import ExtraSignal, measure
from lab.ranking.weights import Weights, shipped

_ASKED_FOR = 0.9
"""The least score in a period that is asked for, since all that was said in it is evidence."""
_LEAST_CHANCE = 1e-3


def to_match(logits: np.ndarray) -> np.ndarray:
    """Maps log-odds to chances, which are never quite 0 or 1."""
    return 1 / (1 + np.exp(np.clip(-logits.astype(np.float64), -30, 30)))


def to_logits(match: np.ndarray) -> np.ndarray:
    """Maps chances to log-odds, which stay finite for a chance of 0 or 1."""
    chances = np.clip(match.astype(np.float64), 1e-12, 1 - 1e-12)
    return np.log(chances / (1 - chances))


@dataclass(frozen=True)
class LearnedRanker:
    """Scores a pool of candidates by their signals. A score is the chance of being evidence.

    The network orders one query's candidates, and its calibration gives each a chance. That is
    multiplied by the chance that any memory is relevant.
    """

    weights: Weights | None = None
    """The fitted weights. By default, they are the shipped ones for the search's encoder."""
    without: tuple[str, ...] = ()
    """The groups of signals to switch off, by holding each at its mean in the training data."""
    current_first: bool = True
    """Whether a current fact is put above the stale one that it outdates."""
    judge: Judge | None = None
    """Takes the place of the search's own judge."""
    extra_signals: tuple[ExtraSignal, ...] = ()
    """Your own signals. The weights must have been fitted with them."""

    def __call__(self, search: Search, k: int) -> Ranked:
        chance, search = chance_of_answer(search), narrowed(search)
        positions, values, names = measure(search, self.extra_signals)
        weights = (self.weights or shipped(search.encoder)).for_signals(names)
        if self.without:
            values = np.where(np.isin(weights.groups, self.without), weights.usual, values)
        logits = weights.logits(values)
        scores = to_match(weights.calibration.log_odds(logits, values)) * max(chance, _LEAST_CHANCE)
        if period_asked_for(search) is search.mask:
            scores = _ASKED_FOR + (1 - _ASKED_FOR) * scores
        order = top_k(logits, max(k, COMPARED))
        links: dict[int, int] = {}
        if self.current_first:
            judge = search.judge if self.judge is None else self.judge
            links = find_outdated(search, positions, positions[order[:COMPARED]], judge)
        for position in sorted(set(links.values()).difference(positions[order].tolist())):
            order = np.concatenate([order, np.flatnonzero(positions == position)])
        ranked = Ranked(positions[order], scores[order], values[order], names, links)
        ranked = ranked.current_first().take(slice(k))
        is_short = search.candidates is None and len(positions) < min(k, search.admitted)
        return _padded(search, ranked, k) if is_short else ranked


def _padded(search: Search, ranked: Ranked, k: int) -> Ranked:
    """Appends hits by cosine, below all candidates, so that `k` cannot change the top."""
    others = search.mask.copy()
    others[ranked.positions] = False
    said = search.embed(read_question(search).first_person)
    more = search.collection.vectors.search(said, k - len(ranked.positions), others)[0]
    blank = np.full((len(more), len(ranked.signal_names)), np.nan, np.float32)
    return ranked._replace(
        positions=np.concatenate([ranked.positions, more]),
        scores=np.concatenate([ranked.scores, ranked.scores.min() / np.arange(2, len(more) + 2)]),
        signals=np.concatenate([ranked.signals, blank]),
    )
