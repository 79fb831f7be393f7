"""How a newer statement stands to an older one. The rules are for English.

In other languages only exact repeats are recognised, and every other pair is kept.
"""

from enum import Enum
from itertools import product
from typing import NamedTuple

from lab.text.claims import Statement, read
from lab.text.replacement import why_replaced
from lab.text.rivalry import why_rival
from lab.text.words import terms

LONGEST_FACT = 600
"""Characters. A longer text says many things, and only a repeat of it can replace it."""

_CLOSE = 0.45
_CLOSE_WITH_NAME = 0.65  # A name in both texts raises their similarity by itself.
_FILLER = frozenset(terms("like love enjoy really still definitely honestly currently got user"))


class Relation(Enum):
    SAME = "same"
    """A restatement."""
    UPDATE = "update"
    """The older one no longer holds, surely enough to retire it."""
    MAYBE = "maybe"
    """The older one may no longer hold. Keep both, and rank the newer first."""
    DISTINCT = "distinct"


class Verdict(NamedTuple):
    relation: Relation
    reason: str = ""


UNRELATED = Verdict(Relation.DISTINCT)
_RESTATED = Verdict(Relation.SAME, "both say the same")


def relate(old_text: str, new_text: str, similarity: float) -> Relation:
    """`similarity` is the cosine of the texts. Each may begin with its speaker, as "Ann: "."""
    return judge(old_text, new_text, similarity).relation


def judge(old_text: str, new_text: str, similarity: float, sure_only: bool = False) -> Verdict:
    """The relation, with the reason for it. `sure_only` saves the work of looking for MAYBE."""
    if old_text.split() == new_text.split():
        return _RESTATED
    if max(len(old_text), len(new_text)) > LONGEST_FACT:
        return UNRELATED
    old, new = read(old_text), read(new_text)
    if _restates(old, new):
        return _RESTATED
    if old.whole and len(old.claims) == 1:  # Else retiring it would lose its other claims.
        for claim in new.claims:
            if reason := why_replaced(old.claims[0], claim):
                return Verdict(Relation.UPDATE, reason)
    if sure_only:
        return UNRELATED
    named = old_text.split()[:1] == new_text.split()[:1] and not old_text.startswith(("I", "My"))
    close = similarity >= (_CLOSE_WITH_NAME if named else _CLOSE)
    for earlier, later in product(old.claims, new.claims):
        if reason := why_rival(earlier, later, new.speaker, close):
            return Verdict(Relation.MAYBE, reason)
    return UNRELATED


def _restates(old: Statement, new: Statement) -> bool:
    if old.wording and old.wording == new.wording and old.speaker == new.speaker:
        return True
    if not (old.whole and new.whole and 0 < len(old.claims) == len(new.claims)):
        return False
    speakers = frozenset(terms(f"{old.speaker} {new.speaker}"))
    return all(
        (a.subject, a.predicate) == (b.subject, b.predicate)
        and a.subject
        and a.predicate
        and a.terms ^ b.terms <= _FILLER | speakers
        for a, b in zip(old.claims, new.claims, strict=True)
    )
