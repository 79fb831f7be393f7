"""Estimates whether a store has anything on a query at all, so that a search can return nothing.

The estimate is a logistic model of how well the best candidates match, given how many memories had
the chance to. It reads no ranker's weights, so it serves any ranker.
"""

import math
import re
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from lab.facts import logistic
from lab.ranking.period import NO_TOPIC
from lab.ranking.pool import DOC_FREQS
from lab.ranking.question import period_asked_for, read_question
from lab.ranking.search import Ranked, Search
from lab.ranking.signals import measure
from lab.text.words import foreign_share, is_english, stem

WEIGHTS = {
    **dict.fromkeys(["minilm", "minilm-fp32"], Path(__file__).with_name("abstention.json")),
    "static": Path(__file__).with_name("static") / "abstention.json",
}
"""The model's file, for each encoder whose cosines it knows."""
LEAST_CHANCE = 0.18
"""The APIs return nothing if the chance that anything is relevant is lower than this."""

_BEST_OF = (
    "meaning.plain",
    "meaning.cosine",
    "keywords.cover",
    "keywords.matched",
    "keywords.rarest",
    "keywords.phrases",
)
_LARGEST_STORE = 700
"""A larger store need match no better than this, since few larger ones were there to fit on."""
_READ_CHARS = 500
_NAME = re.compile(r"(?<=[\w,] )[A-Z][a-z]{2,}\b")


def chance_of_answer(search: Search) -> float:
    """Gives the chance that a memory is relevant. It is 1 wherever there is no telling."""
    if chance_of_answer not in search.memo:
        if search.candidates is not None:
            whole = replace(search, candidates=None, memo={})
            search.memo[chance_of_answer] = chance_of_answer(whole)
        elif (period := period_asked_for(search)) is not None:
            search.memo[chance_of_answer] = float(period.any())
        elif can_tell(search):
            weights = logistic.load(WEIGHTS[search.encoder])
            search.memo[chance_of_answer] = logistic.chance(weights, signals(search))
        else:
            search.memo[chance_of_answer] = 1.0
    return float(search.memo[chance_of_answer])


def can_tell(search: Search) -> bool:
    """Is false where a low cosine proves nothing, as when the encoder cannot read the language."""
    if search.encoder not in WEIGHTS or not search.admitted:
        return False
    positions, values, names = measure(search)
    terms, matched = read_question(search).terms, values[:, names.index("keywords.matched")].max()
    if round(math.expm1(matched)) == len(terms) or NO_TOPIC.issuperset(terms):
        return False  # One memory has all its keywords, or it is like "What do you know about me?".
    if is_english(search.text):
        return True
    nearest = positions[[values[:, names.index("meaning.plain")].argmax()]]
    text = search.fetch(nearest)[0].text[:_READ_CHARS]
    return is_english(text) or (text.isascii() and foreign_share(search.text) > 0.5)


def signals(search: Search) -> dict[str, float]:
    """Describes the best matches of a search.

    After a change here, fit the weights again: `python -m experiments.abstention`.
    """
    _, values, names = measure(search)
    question = read_question(search)
    best = values.max(axis=0).tolist()
    found = {name: best[names.index(name)] for name in _BEST_OF}
    plain = np.sort(values[:, names.index("meaning.plain")])
    unknown = set(compress(question.terms, search.memo[DOC_FREQS] == 0))
    known = len(question.terms) - len(unknown)
    mentioned = {stem(name.lower()) for name in _NAME.findall(question.first_person)}
    strange = len(mentioned & unknown)
    return found | {
        "plain_top": float(plain[-5:].mean()),
        "plain_usual": float(plain[len(plain) // 2]),
        "terms": math.log1p(len(question.terms)),
        "known_share": known / max(len(question.terms), 1),
        "unknown_terms": math.log1p(len(question.terms) - known),
        "strange_names": min(strange, 2),
        "known_names": min(len(mentioned) - strange, 2),
        "names_speaker": bool(question.speakers),
        "asks_of_self": question.kinds["asks_of_self"],
        "asks_advice": question.kinds["asks_advice"],
        "size": math.log(min(search.admitted, _LARGEST_STORE)) / 5,
    }


def abstaining(search: Search, ranked: Ranked, least: float = LEAST_CHANCE) -> Ranked:
    """Gives the hits, or none if the chance that any memory is relevant is below `least`."""
    is_dropped = len(ranked.positions) and chance_of_answer(search) < least
    return ranked.take(slice(0)) if is_dropped else ranked
