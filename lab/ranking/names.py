"""Finds the speakers that a question names, also by a short form, a nickname or a misspelling."""

import re

import numpy as np

from lab.index.collection import Collection
from lab.index.traits import greeting_term
from lab.ranking.search import Search
from lab.text.speakers import ROLES
from lab.text.words import STOP_WORDS, UNSPACED, stem

_VARIANTS_UP_TO = 1_000
"""Among more words of speakers' names than this, a name must be given exactly."""
_MOST_SPEAKERS = 64
_CAPITALISED = re.compile(r"\b[A-Z][a-z]{2,}\b")


def named_speakers(search: Search, found: list[str]) -> dict[str, list[int]]:
    """Gives the speakers' codes for each of the query's words, `found`, that names any."""
    collection, names = search.collection, search.collection.name_words
    capitalised = {word.lower() for word in _CAPITALISED.findall(search.text, 1)}
    named = {}
    for place, word in enumerate(found):
        if word in ROLES or len(word) < 2 or (word in STOP_WORDS and word not in capitalised):
            continue
        if word in names:
            named[word] = _narrowed(names[word], found[max(place - 1, 0) : place + 2], collection)
        elif word in capitalised and (codes := _variant(search, word) or _greeted(search, word)):
            named[word] = codes
    return named


def _narrowed(codes: list[int], nearby: list[str], collection: Collection) -> list[int]:
    """In "Ross Geller", the surname means Ross alone, and not all the Gellers."""
    for word in nearby if 1 < len(codes) <= _MOST_SPEAKERS else ():
        codes = [code for code in codes if code in collection.name_words.get(word, ())] or codes
    return codes


def _variant(search: Search, word: str) -> list[int]:
    """Reads "Mel" as Melanie. A word that no memory has may also be a longer or misspelt name."""
    names = search.collection.name_words
    if len(names) >= _VARIANTS_UP_TO:
        return []
    like = [name for name in names if name.startswith(word)]
    if not like and not len(search.postings([stem(word)]).terms):
        like = [
            name
            for name in names
            if len(name) > 2
            and name not in ROLES
            and (word.startswith(name) or _is_slip(word, name))
        ]
    return names[like[0]] if len(like) == 1 else []


def _is_slip(word: str, name: str) -> bool:
    """Is true if one inner letter is changed, added or dropped, or two are swapped."""
    if word[0] != name[0] or word[-1] != name[-1] or abs(len(word) - len(name)) > 1:
        return False
    pairs = enumerate(zip(word, name, strict=False))
    at = next((place for place, (a, b) in pairs if a != b), min(len(word), len(name)))
    a, b = word[at:], name[at:]
    is_changed = len(word) > 3 and a[1:] == b[1:]
    return is_changed or a[1:] == b or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])


def _greeted(search: Search, word: str) -> list[int]:
    """Reads "Kate" as the speaker who is next to the messages that open with "Hi Kate"."""
    collection, term = search.collection, greeting_term(word)
    if term not in collection.keywords.vocabulary:
        return []
    greetings, author = search.postings([term]).positions, collection["author"]
    beside = np.stack([collection["before"][greetings], collection["after"][greetings]])
    others = author[beside][(beside >= 0) & (author[beside] != author[greetings])]
    votes = np.bincount(others[others > 0], minlength=1)
    return [int(votes.argmax())] if 3 * votes.max() > 2 * votes.sum() else []


def name_pattern(found: list[str], speakers: list[int], collection: Collection) -> re.Pattern[str]:
    """Matches these words, and the speakers' whole names, with any possessive ending."""
    everyone = collection.speaker_names
    names = sorted({*found, *(everyone[code] for code in speakers[:_MOST_SPEAKERS])}, key=len)
    options = "|".join(map(re.escape, reversed(names)))
    letter = rf"[^\W{UNSPACED}]"
    return re.compile(rf"(?<!{letter})(?:{options})(?!{letter})(['’]s)?", re.IGNORECASE)
