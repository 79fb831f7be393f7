"""Cuts a long text down to the part that matches a question."""

import re
from collections import Counter
from functools import lru_cache

from lab.report.formatting import visible
from lab.text.words import UNSPACED, terms

_PIECE = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]{{1,60}}")


def excerpt(text: str, query: str, width: int) -> str:
    """Returns about `width` characters of the text, around its best match with the query.

    It keeps the line breaks, and puts "…" where it cuts. Without a match, it gives the start.
    """
    text = visible(text)
    if len(text) <= width:
        return text
    first, last = _best_match(text, query, width * 3 // 4)
    start = 0 if last <= width else min(first - (width - (last - first)) // 2, len(text) - width)
    if start and (gap := re.search(r"\s", text[start:first])):
        start += gap.end()
    end = start + width
    return "…" * (start > 0) + text[start:end].strip() + "…" * (end < len(text))


def _best_match(text: str, query: str, width: int) -> tuple[int, int]:
    """Finds the first stretch of up to `width` characters with the most of the query's words.

    A word that the text repeats often counts for less than one that it has once.
    """
    wanted = set(terms(query))
    found = [
        (piece.start(), piece.end(), term)
        for piece in _PIECE.finditer(text)
        for term in _terms(piece[0]) & wanted
    ]
    repeats = Counter(term for _, _, term in found)
    inside: Counter[str] = Counter()
    best, best_weight, first = (0, 0), 0.0, 0
    for _, end, term in found:
        inside[term] += 1
        while found[first][1] < end and end - found[first][0] > width:
            inside[found[first][2]] -= 1
            first += 1
        weight = sum(repeats[word] ** -0.5 for word, count in inside.items() if count)
        if weight > best_weight:
            best, best_weight = (found[first][0], end), weight
    return best


@lru_cache(maxsize=10_000)
def _terms(piece: str) -> frozenset[str]:
    return frozenset(terms(piece))
