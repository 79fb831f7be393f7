"""Cuts a long text down to the passages that matter to a query."""

from collections import Counter

import numpy as np

from lab.models.encoder import Encoder
from lab.ranking.search import Search
from lab.text.sentences import chunks
from lab.text.words import count_tokens, keywords

GAP = "…"
_PASSAGE_TOKENS = 50
_CHARS_PER_TOKEN = 4
_MOST_EMBEDDED = 24


def excerpt(text: str, tokens: int, search: Search, encoder: Encoder | None = None) -> str:
    """Gives the best passages that fit into `tokens`, in their order, with "…" for each gap.

    A passage scores by the query's keywords that few other passages have, and with an `encoder`
    also by its cosine with the query.
    """
    passages = _passages(text, min(tokens - 2, _PASSAGE_TOKENS))
    scores = _keyword_scores(passages, search.text)
    if encoder is not None:
        read = np.argsort(-scores, kind="stable")[:_MOST_EMBEDDED]
        scores[read] += 1 + encoder.encode([passages[place] for place in read]) @ search.vector
    kept, room = [], tokens - 1
    for place in np.argsort(-scores, kind="stable")[:_MOST_EMBEDDED].tolist():
        if (cost := count_tokens(passages[place]) + 1) <= room:
            kept.append(place)
            room -= cost
    return _with_gaps(passages, kept)


def _passages(text: str, tokens: int) -> list[str]:
    """Cuts a text, between sentences where it can, into passages of at most `tokens`."""
    return [
        part
        for passage in chunks(text, _CHARS_PER_TOKEN * tokens)
        for part in ([passage] if count_tokens(passage) <= tokens else chunks(passage, tokens))
    ]


def _with_gaps(passages: list[str], kept: list[int]) -> str:
    """Joins the passages at the places `kept`, and marks where others are left out."""
    parts, following = [], 0
    for place in sorted(kept):
        parts += [GAP] * (place > following) + [passages[place]]
        following = place + 1
    return " ".join(parts + [GAP] * (0 < following < len(passages)))


def _keyword_scores(passages: list[str], query: str) -> np.ndarray:
    """Shares a weight of 1 among the query's keywords, and each one's among its passages."""
    asked = set(keywords(query))
    matched = [asked.intersection(keywords(passage)) for passage in passages]
    holders = Counter(term for terms in matched for term in terms)
    shares = [sum(1 / holders[term] for term in sorted(terms)) for terms in matched]
    return np.array(shares, float) / max(len(asked), 1)
