"""The second stage of `best`: a fine-tuned cross-encoder corrects the order of the top hits."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from lab.models import cross_encoder
from lab.models.tuned.adapter import Adapter, shipped
from lab.models.tuned.network import load_network
from lab.provenance import note_use
from lab.ranking.learned import to_logits, to_match
from lab.ranking.question import period_asked_for
from lab.ranking.search import Ranked, Ranker, Search
from lab.records import Memory
from lab.text.sentences import chunks
from lab.text.words import foreign_share, keywords

_QUERY_CHARS, _TEXT_CHARS, _CONTEXT_CHARS = 400, 400, 120
_PIECE_CHARS = 130
_SEARCHED_CHARS = 20_000
"""How far into a long memory the parts that match the query are looked for."""


@dataclass(frozen=True)
class TunedReranker:
    """Adds the cross-encoder's logit to the log-odds of each of the top `depth` hits."""

    adapter: Adapter | None = None
    """By default, it is the one that comes with lab."""
    depth: int = 30

    def __call__(self, search: Search, ranked: Ranked) -> Ranked:
        adapter = self.adapter or shipped()
        note_use(adapter.fitted_on, adapter.digests)
        head = ranked.positions[: self.depth]
        if len(head) < 2 or not can_judge(search, adapter.model):
            return ranked
        logits = load_network(adapter).score(query_text(search), hit_texts(search, head))
        return ranked.rescored(blended(ranked.scores, adapter.weight * logits))

    def after(self, first: Ranker) -> Ranker:
        """Gives a ranker that reranks the hits of `first`."""
        return lambda search, k: self(search, first(search, max(k, self.depth))).take(slice(k))


def can_judge(search: Search, model: str) -> bool:
    """Is false for a question that has no topic, and for a script that the model cannot read."""
    is_unreadable = model == cross_encoder.DEFAULT and foreign_share(search.text) > 0.5
    return not is_unreadable and period_asked_for(search) is None


def log_odds(scores: np.ndarray, depth: int) -> np.ndarray:
    """Gives the scores' log-odds. If the first `depth` are not between 0 and 1, as BM25's are not,
    it gives each score's distance from the best in their standard deviations.
    """
    scores = scores.astype(np.float64)
    head = scores[:depth]
    if head.min() < 0 or head.max() > 1:
        return np.asarray((scores - head.max()) / (head.std() or 1))
    return to_logits(scores)


def blended(scores: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """Gives the scores with `changes` added to the log-odds of the first ones.

    Those keep the sum of their odds, so the scores of different queries can still be compared. The
    others fall as far as the one that fell most, and so they stay below.
    """
    read = len(changes)
    mixed = log_odds(scores, read)
    log_sum = np.logaddexp.reduce
    changes = changes + log_sum(mixed[:read]) - log_sum(mixed[:read] + changes)
    mixed[:read] += changes
    mixed[read:] += changes.min()
    return to_match(mixed)


def query_text(search: Search) -> str:
    """Gives the query as the model reads it. A long one asks at its start or at its end."""
    text, half = search.text, _QUERY_CHARS // 2
    return text if len(text) <= _QUERY_CHARS else f"{text[:half]} ... {text[-half:]}"


def hit_texts(search: Search, positions: np.ndarray) -> list[str]:
    """Gives each hit as the model reads it, with the turn before it if the search admits that."""
    before = search.collection["before"][positions]
    admitted = np.unique(before[(before >= 0) & search.mask[before]])
    previous = dict(zip(admitted.tolist(), search.fetch(admitted), strict=True))
    terms = set(keywords(search.text))
    return [
        hit_text(memory, previous.get(position), terms)
        for memory, position in zip(search.fetch(positions), before.tolist(), strict=True)
    ]


def hit_text(memory: Memory, previous: Memory | None, terms: set[str]) -> str:
    """Gives the speaker or the role, what was said, and the end of the turn that it replies to."""
    role = f"{memory.role}: " if memory.role and not memory.speaker else ""
    text = excerpt(role + memory.passage, terms)
    if previous is None:
        return text
    context = previous.text
    if len(context) > _CONTEXT_CHARS:
        context = context[-_CONTEXT_CHARS:].split(" ", 1)[-1]
    return f"{text} | after: {context}"


def excerpt(text: str, terms: set[str]) -> str:
    """Shortens a long text to its opening and the parts that have the rarest of these terms."""
    if len(text) <= _TEXT_CHARS:
        return text
    pieces = chunks(text[:_SEARCHED_CHARS], _PIECE_CHARS)
    matched = [terms.intersection(keywords(piece)) for piece in pieces]
    counts = Counter(term for found in matched for term in found)
    worth = [sum(counts[term] ** -0.5 for term in sorted(found)) for found in matched]
    kept, room = [], _TEXT_CHARS
    for place in sorted(range(len(pieces)), key=lambda place: (place > 0, -worth[place])):
        if (room := room - len(pieces[place])) < 0:
            break
        kept.append(place)
    return " ".join(pieces[place] for place in sorted(kept))
