"""Whether a question singles out the older of two rival facts, which then keeps its rank."""

import re
from collections.abc import Sequence
from functools import lru_cache

from lab.text.claims import Claim, read
from lab.text.clauses import third_person
from lab.text.cues import STOPPED
from lab.text.rivalry import reports_change
from lab.text.topics import holds_several, topics_named, topics_of, topics_of_values, word_class
from lab.text.words import terms

_YES_OR_NO = re.compile(r"\W*(?:am|is|are|do|does|did|can|have|has)\b(?! you)", re.IGNORECASE)


def singles_out(question: str, old_text: str, new_text: str) -> bool:
    """True if it names something that only the older fact speaks of.

    After a reported change, that must be the fact's subject or a name, or else something that the
    change leaves standing: "Do I have a cat?" still wants the cat after "We adopted a puppy".
    """
    asked, old_terms, new_terms = _terms(question), _terms(old_text), _terms(new_text)
    covered = topics_of(new_terms)
    only_old = {
        term
        for term in (asked & old_terms) - new_terms - word_class("vague")
        if covered.isdisjoint(topics_named([term]))
    }
    if not only_old or "still" in asked or (asked & new_terms) - old_terms - word_class("vague"):
        return False
    olds, news = read(old_text).claims, read(new_text).claims
    if not any(reports_change(old, new) for old in olds for new in news):
        return not _only_reworded(only_old, olds, news) or bool(_YES_OR_NO.match(question))
    if any(not new.subject for new in news):
        return False  # "She moved" may be about anyone.
    values = {term for old in olds for term in old.terms - old.about} - word_class("vague")
    names = {term for old in olds for term in old.specifics}
    if any((values - asked) & (new.terms & names if new.about else new.terms) for new in news):
        return False  # The newer one speaks of the old value itself.
    choices = topics_of_values(only_old) & covered
    if _YES_OR_NO.match(question):
        replaced = not all(map(holds_several, choices)) or STOPPED.search(new_text)
        return not replaced
    return any(only_old & old.specifics or (old.about and old.about <= only_old) for old in olds)


def _only_reworded(asked: set[str], olds: Sequence[Claim], news: Sequence[Claim]) -> bool:
    """The question has just the old verb, and the new fact has no telling verb against it."""
    verbs = {old.predicate[0] for old in olds if old.predicate}
    plain = word_class("open_verbs") | {"was", "would"}
    return asked <= verbs and all(plain.issuperset(new.predicate[:1]) for new in news)


@lru_cache(maxsize=4096)
def _terms(text: str) -> frozenset[str]:
    return frozenset(terms(third_person(text, "")))
