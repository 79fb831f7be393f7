"""What the default ranker reads from a query: its terms, whom it names, and its dates."""

import re
from typing import NamedTuple

from lab.index.traits import FIRST_PERSON, SECOND_PERSON, day_number, day_of
from lab.ranking.search import Search
from lab.text.dates import find_dates
from lab.text.words import STOP_WORDS, stem, words

_MOST_TERMS = 64
_ROLES = frozenset(["user", "assistant", "ai", "bot", "system", "tool"])
_WHEN = re.compile(
    r"^\W*when\b|\bhow long\b|\b(?:what|which) (?:year|month|week|day|date|time)\b"
    r"|\bhow many (?:years|months|weeks|days)\b|什么时候|多久|哪天",
    re.IGNORECASE,
)
_AMOUNT = re.compile(r"\bhow (?:many|much|old|often)\b|多少", re.IGNORECASE)
_WHICH = re.compile(r"\b(?:who|where|which|name|called|title)\b|谁|哪", re.IGNORECASE)
_WHY = re.compile(r"\b(?:why|how (?:do|does|did)|feel|think|say)\b|为什么", re.IGNORECASE)
_CAPITALISED = re.compile(r"\b[A-Z][a-z]{2,}\b")


class Question(NamedTuple):
    terms: list[str]
    """Distinct stems, without speakers' names, which say who spoke and not about what."""
    names: list[str]
    speakers: list[int]
    """In the order named."""
    days: list[tuple[int, int]]
    kinds: dict[str, bool]


def read_question(search: Search) -> Question:
    collection, text = search.collection, search.text
    found = words(text)
    speakers = _speakers(text, found, collection.name_words)
    content = [word for word in found if word not in STOP_WORDS]
    stems = [stem(word) for word in [w for w in content if w not in speakers] or content]
    terms = list(dict.fromkeys(stems))
    if len(terms) > _MOST_TERMS:
        terms = [term for term in terms if term in collection.keywords.vocabulary]
        terms = terms[: _MOST_TERMS // 2] + terms[_MOST_TERMS // 2 :][-_MOST_TERMS // 2 :]
    latest = None if collection.latest is None else day_of(collection.latest)
    dates = find_dates(text, search.asked_at or latest, latest=latest)
    return Question(
        terms=terms,
        names=[stem(word) for word in speakers],
        speakers=list(dict.fromkeys(code for codes in speakers.values() for code in codes)),
        days=[(day_number(date.first), day_number(date.last)) for date in dates[:4]],
        kinds={
            "asks_when": bool(_WHEN.search(text)),
            "asks_amount": bool(_AMOUNT.search(text)),
            "asks_which": bool(_WHICH.search(text)),
            "asks_why": bool(_WHY.search(text)),
            "asks_of_self": not FIRST_PERSON.isdisjoint(found),
            "asks_of_you": not SECOND_PERSON.isdisjoint(found),
        },
    )


def _speakers(text: str, found: list[str], names: dict[str, list[int]]) -> dict[str, list[int]]:
    """The words that name speakers. "Mel" names Melanie, if nobody is called Mel."""
    capitalised = {word.lower() for word in _CAPITALISED.findall(text)}
    named = {}
    for word in found:
        if word in _ROLES or (word in STOP_WORDS and word not in capitalised):
            continue
        if word in names and (len(word) > 1 or word.isascii()):
            named[word] = names[word]
        elif word in capitalised and word not in STOP_WORDS and len(names) < 1_000:
            longer = [codes for name, codes in names.items() if name.startswith(word)]
            if len(longer) == 1:
                named[word] = longer[0]
    return named
