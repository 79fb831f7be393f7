"""How much a text is worth keeping, for each token that it takes."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from lab.text.words import count_tokens, terms

_OWN = re.compile(r"\b(?:i|my|me|we|our|us)\b", re.IGNORECASE)
_YOURS = re.compile(r"\b(?:you|your)\b", re.IGNORECASE)
_SPECIFIC = re.compile(r"\d|[a-z,] [\"“]?[A-Z][a-z]+ |\b(?:ago|last|next|yesterday|tomorrow)\b")


def information(texts: Sequence[str]) -> np.ndarray:
    """Rare words per token. More for what speakers tell of themselves, and for names and dates.

    Less for questions and for remarks about the listener, which seldom hold the fact itself.
    """
    said = [set(terms(text)) for text in texts]
    counts = Counter(term for found in said for term in found)
    rarity = {term: math.log(1 + len(texts) / count) for term, count in counts.items()}
    return np.array(
        [
            _weight(text) * math.fsum(rarity[term] for term in found) / (count_tokens(text) + 4)
            for text, found in zip(texts, said, strict=True)
        ]
    )


def _weight(text: str) -> float:
    weight = 1.3 if _OWN.search(text) else 0.7 if _YOURS.search(text) else 1.0
    if _SPECIFIC.search(text):
        weight *= 1.3
    return weight * (0.5 if text.endswith("?") else 1.0)
