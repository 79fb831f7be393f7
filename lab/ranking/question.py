"""What the default ranker reads from a query: its terms, whom it names, and its dates."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lab.index.traits import FIRST_PERSON, SECOND_PERSON
from lab.ranking.names import name_pattern, named_speakers
from lab.ranking.period import Period, asked_for, read_period
from lab.ranking.search import Search
from lab.text.words import UNSPACED, foreign_share, keywords, words

ENGLISH_ENCODERS = ("minilm", "minilm-fp32", "static", "st:intfloat/e5-small-v2")
"""The named encoders that were trained on English alone."""
_MOST_TERMS = 64
_KINDS = {
    "asks_when": r"^\W*when\b|\bhow long\b|\b(?:what|which) (?:year|month|week|day|date|time)\b"
    r"|\bhow many (?:years|months|weeks|days)\b|什么时候|多久|哪天",
    "asks_amount": r"\bhow (?:many|much|old|often)\b|多少",
    "asks_which": r"\b(?:who|where|which|name|called|title)\b|谁|哪",
    "asks_why": r"\b(?:why|how (?:do|does|did)|feel|think|say)\b|为什么",
    "asks_advice": r"\b(?:recommend|suggest|advice|tips|ideas|best|should i|can i|help me)"
    r"|推荐|建议",
    "asks_what_you_said": r"\b(?:did|had) you\b"
    r"|\byou (?:\w+ )?(?:\w{3,}ed|said|told|gave|wrote|made)\b"
    r"|\byour (?:answer|reply|advice|suggestion|recommendation)|你.{0,4}(?:说|推荐|建议)[过的]",
    "asks_summary": r"\b(?:summar|discuss|overview|recap)|总结",
    "asks_all": r"\b(?:all|total|list|how many)|哪些|几次|多少次"
    r"|\b(?:what|which) (?:\w+ )?\w+[^s\W]s (?:do|did|ha|are|w)",
}
_KIND_PATTERNS = {name: re.compile(pattern) for name, pattern in _KINDS.items()}


class Question(NamedTuple):
    """A query, parsed against the speakers and the times of one collection."""

    terms: list[str]
    """Its distinct stems, without the names of speakers, which are matched separately."""
    speakers: list[int]
    """The codes of the speakers that it names, in that order."""
    first_person: str
    """The query with "I" in place of the speaker that it asks about.

    An encoder weighs a name heavily, and would rank all that this speaker said above the topic.
    """
    period: Period
    """The days or the sessions that it names."""
    kinds: dict[str, bool]
    """Whether it is each kind of question, such as "asks_when"."""
    unreadable: float
    """The share of its letters that are of a script which the encoder cannot read."""

    @property
    def days(self) -> list[tuple[int, int]]:
        """The first and the last day of each date that it names, in days since 1970."""
        return self.period.days


def read_question(search: Search) -> Question:
    """Parses the search's query. The result is kept for the other rankers of that search."""
    if Question not in search.memo:
        search.memo[Question] = _read(search)
    return search.memo[Question]


def period_asked_for(search: Search) -> np.ndarray | None:
    """Gives the mask of the memories that answer a question like "What did we discuss last week?".

    It gives None for a question that has a topic, and if there is no telling when things were said.
    """
    if Period not in search.memo:
        question, mask = read_question(search), None
        if question.period.is_all:
            mask = asked_for(search, question.period, question.speakers)
            is_certain = question.period.of_talk and search.collection.latest is not None
            mask = mask if is_certain or mask.any() else None
        search.memo[Period] = mask
    return search.memo[Period]


def narrowed(search: Search) -> Search:
    """Gives the search within the period that it asks for, if that has any of its candidates."""
    mask = period_asked_for(search)
    if mask is None or not (mask & search.eligible).any():
        return search
    return replace(search, mask=mask, memo={Question: read_question(search), Period: mask})


def _read(search: Search) -> Question:
    collection, text = search.collection, search.text
    found, lowered = words(text), text.lower()
    named = named_speakers(search, found)
    speakers = list(dict.fromkeys(code for codes in named.values() for code in codes))
    nameless = name_pattern(list(named), speakers, collection).sub(" ", text) if named else text
    period = read_period(search, nameless)
    topic = keywords(period.rest)
    terms = list(dict.fromkeys(topic or keywords(text)))
    if len(terms) > _MOST_TERMS:  # A long query asks at its start or at its end.
        terms = [terms[place] for place in np.unique(search.postings(terms).terms)]
        del terms[_MOST_TERMS // 2 : -_MOST_TERMS // 2]
    subject = [word for word, codes in named.items() if topic and speakers[0] in codes]
    if subject:
        text = name_pattern(subject, speakers[:1], collection).sub(_as_pronoun, text)
    return Question(
        terms=terms,
        speakers=speakers,
        first_person=text,
        period=period,
        kinds={name: bool(pattern.search(lowered)) for name, pattern in _KIND_PATTERNS.items()}
        | {"asks_of_self": not FIRST_PERSON.isdisjoint(found)}
        | {"asks_of_you": not SECOND_PERSON.isdisjoint(found)},
        unreadable=foreign_share(text) if search.encoder in ENGLISH_ENCODERS else 0,
    )


def _as_pronoun(mention: re.Match[str]) -> str:
    return "我" if re.match(f"[{UNSPACED}]", mention[0]) else "my" if mention[1] else "I"
