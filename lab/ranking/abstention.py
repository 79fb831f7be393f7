"""Estimates whether a store has anything on a query at all, so that a search can return nothing.

The estimate is a logistic model of how well the best candidates match, given how many memories had
the chance to. It reads no ranker's weights, so it serves any ranker.
"""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from lab.facts import logistic
from lab.ranking.question import foreign_share, period_asked_for, read_question
from lab.ranking.search import Ranked, Search
from lab.ranking.signals import measure
from lab.text.words import stem

WEIGHTS = Path(__file__).with_name("abstention.json")
ENCODERS = ("minilm", "minilm-fp32")
"""The encoders whose cosines the model knows."""
LEAST_CHANCE = 0.2
"""The APIs return nothing if the chance that anything is relevant is lower than this."""

_BEST_OF = (
    *("meaning.plain", "meaning.cosine", "meaning.sharp", "keywords.bm25", "keywords.cover"),
    *("keywords.matched", "keywords.rarest", "keywords.phrases", "dates.within"),
)
_NAME = re.compile(r"(?<=[\w,] )[A-Z][a-z]{2,}\b")
_SAMPLED = 8


def chance_of_answer(search: Search) -> float:
    """Gives the chance that a memory is relevant. It is 1 wherever there is no telling."""
    if chance_of_answer not in search.memo:
        if search.candidates is not None:
            whole = replace(search, candidates=None, memo={})
            search.memo[chance_of_answer] = chance_of_answer(whole)
        elif (period := period_asked_for(search)) is not None:
            search.memo[chance_of_answer] = float(period.any())
        elif can_tell(search):
            search.memo[chance_of_answer] = logistic.chance(logistic.load(WEIGHTS), signals(search))
        else:
            search.memo[chance_of_answer] = 1.0
    return float(search.memo[chance_of_answer])


def can_tell(search: Search) -> bool:
    """Is false if a poor match would prove nothing, since the encoder may not have understood."""
    if search.encoder not in ENCODERS or not search.admitted:
        return False
    return True


def signals(search: Search) -> dict[str, float]:
    """Describes the best matches of a search.

    After a change here, fit the weights again: `python -m experiments.abstention`.
    """
    _, values, names = measure(search)
    question, vocabulary = read_question(search), search.collection.keywords.vocabulary
    best = values.max(axis=0).tolist()
    found = {name: best[names.index(name)] for name in _BEST_OF}
    plain = np.sort(values[:, names.index("meaning.plain")])
    known = len(np.unique(search.postings(question.terms).terms))
    mentioned = {stem(name.lower()) for name in _NAME.findall(question.first_person)}
    strange = sum(name not in vocabulary for name in mentioned)
    found |= {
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
    }
    size = min(math.log(search.admitted), 10) / 5
    return found | {f"{name}*size": value * size for name, value in found.items()} | {"size": size, "size*size": size**2}


def abstaining(search: Search, ranked: Ranked, least: float = LEAST_CHANCE) -> Ranked:
    """Gives the hits, or none if the chance that any memory is relevant is below `least`."""
    is_dropped = len(ranked.positions) and chance_of_answer(search) < least
    return ranked.take(slice(0)) if is_dropped else ranked
