"""Aligns two claims that agree word for word except in one place, which is called the slot."""

import re
from functools import lru_cache
from typing import NamedTuple

from lab.facts.rules.claims import Claim
from lab.facts.rules.lexicon import topics_of_values, word_class
from lab.text.words import STOP_WORDS, stem

_CLOCK = re.compile(r"\d\d?(?::\d\d)?(?:[ap]\.?m)|\d\d?:\d\d|noon|midnight")
_CODE = re.compile(r"\S+@\S+|[^\W\d]\S*\d\S*")
_NAME_JOINTS = frozenset({"of", "de", "da", "del", "van", "von", "la", "le", "&"})
_FINITE = frozenset({"be", "was", "have", "had"})


class Slot(NamedTuple):
    """Where two predicates differ: "live in" is the frame, and "Rome" and "Leeds" the values."""

    frame: tuple[str, ...]
    """The predicate's words before the slot."""
    old: tuple[str, ...]
    new: tuple[str, ...]
    rest: tuple[str, ...] = ()
    """The words that follow a quantity in both."""

    @property
    def kind(self) -> str | None:
        """The `kind_of` both values, or None if they are of different kinds."""
        kind = kind_of(self.old)
        return kind if kind == kind_of(self.new) else None

    @property
    def values(self) -> tuple[str, str]:
        """The old and the new value, each as one text."""
        return " ".join(self.old), " ".join(self.new)

    @property
    def shares_topic(self) -> bool:
        old, new = (topics_of_values(map(_key, value)) for value in (self.old, self.new))
        return not old.isdisjoint(new)


def differing_slot(old: Claim, new: Claim) -> Slot | None:
    """Gives the slot, or None if the predicates start differently or one extends the other."""
    a, b = old.predicate, new.predicate
    start = _common_length(a, b)
    if start == 0 or start in (len(a), len(b)):
        return None
    while start > 1 and a[start - 1][0].isupper():  # "New York" and "New Delhi" part as wholes.
        start -= 1
    if not _FINITE.isdisjoint(a[start:] + b[start:]):
        return None  # The main verb is yet to come, so it is the subjects that differ.
    end = _common_length(a[start:][::-1], b[start:][::-1])
    slot = Slot(a[:start], a[start : len(a) - end], b[start : len(b) - end], a[len(a) - end :])
    is_quantity = slot.kind in ("number", "clock", "day", "month", "date")
    return slot if is_quantity else Slot(a[:start], a[start:], b[start:])


@lru_cache(maxsize=20_000)
def kind_of(value: tuple[str, ...]) -> str:
    """Classifies a value, given as its words.

    The kinds are clock, number, code, day, month, date, region, name, phrase, words and nothing.
    """
    if not value:
        return "nothing"
    keys = {_key(word) for word in value}
    if _CLOCK.fullmatch("".join(value).lower()):
        return "clock"
    if len(value) == 1 and _CODE.fullmatch(value[0]):
        return "code"
    words = {key for key in keys if not any(map(str.isdigit, key))} - word_class("numbers")
    if not words:
        return "number"
    if words <= word_class("months"):
        return "month" if words == keys else "date"
    if keys <= word_class("days"):
        return "day"
    if value[0][0].isupper() and all(not w.islower() or w in _NAME_JOINTS for w in value):
        return "region" if len(value) < 3 and _key(value[-1]) in word_class("regions") else "name"
    return "phrase" if value[0] in STOP_WORDS else "words"


def _key(word: str) -> str:
    return word if word.islower() else stem(word.lower())


def _common_length(a: tuple[str, ...], b: tuple[str, ...]) -> int:
    unequal = (i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(unequal, min(len(a), len(b)))
