"""When one claim may outdate another. These rules only reorder facts, so they are broad."""

from lab.text.claims import Claim
from lab.text.slots import Slot, differing_slot, kind_of
from lab.text.topics import topics_named, topics_of, topics_of_values, word_class
from lab.text.words import STOP_WORDS, stem


def why_rival(old: Claim, new: Claim, speaker: str, close: bool) -> str | None:
    """Why `new` may outdate `old`. `close`: the encoder finds the two texts near in meaning."""
    if new.added:
        return None
    if old.subject == new.subject:
        slot = differing_slot(old, new)
        if slot and _same_attribute(old, new, slot):
            return "both give a value for the same attribute"
    if not _about_the_same(old, new, tuple(speaker.lower().split())):
        return None
    if (new.changed or old.negated != new.negated) and (close or _linked(old, new)):
        return "the newer one reports a change in the same matter"
    if _other_choice(old, new):
        return "the newer one names another choice in the same matter"
    return None


def _same_attribute(old: Claim, new: Claim, slot: Slot) -> bool:
    """The frame says what the value is, or else the values themselves are alike."""
    typed = any(w not in STOP_WORDS and w not in word_class("open_verbs") for w in slot.frame)
    kinds = {kind_of(slot.old), kind_of(slot.new)}
    if slot.shares_topic:
        return True
    if slot.frame[-1] in ("be", "was"):
        alike = len(kinds) == 1 and not kinds & {"words", "phrase"}
        return old.definite or alike or (not old.person and kinds <= {"name", "region", "code"})
    if slot.frame[-1] in STOP_WORDS:
        named = [kind in ("name", "region") for kind in kinds]
        return typed and (len(slot.frame) > 2 or len(kinds) == 1 or all(named))
    return len(kinds) == 1 and "phrase" not in kinds and (typed or "words" not in kinds)


def _about_the_same(old: Claim, new: Claim, me: tuple[str, ...]) -> bool:
    """False for two people, and for two things of a kind, such as the east and the west ward."""
    if old.subject == new.subject or not (old.subject and new.subject):
        return True
    if not (old.predicate and new.predicate):
        return True
    a, b = _subject_terms(old, me), _subject_terms(new, me)
    if (a and a <= new.terms) or (b and b <= old.terms):
        people = word_class("people")
        return (a ^ b) & people <= old.terms & new.terms
    if not (a and b):
        other = old if a else new
        return not other.person and word_class("people").isdisjoint(a | b)
    if old.person and new.person:
        return new.changed and old.predicate[:1] != ("be",) and old.predicate == new.predicate
    return a.isdisjoint(b) and not topics_named(a).isdisjoint(topics_named(b))


def _subject_terms(claim: Claim, me: tuple[str, ...]) -> frozenset[str]:
    plain = (word for word in claim.subject if word not in (*me, "'s") and word not in STOP_WORDS)
    return frozenset(word if word in claim.terms else stem(word) for word in plain)


def _linked(old: Claim, new: Claim) -> bool:
    shared = (old.terms & new.terms) - word_class("vague")
    if old.person and old.subject == new.subject:
        shared -= frozenset(map(stem, old.subject))
    return bool(shared) or not topics_of(old.terms).isdisjoint(topics_of(new.terms))


def _other_choice(old: Claim, new: Claim) -> bool:
    if old.past or new.past:
        return False
    only_old, only_new = old.terms - new.terms, new.terms - old.terms
    return not topics_of_values(only_old).isdisjoint(topics_of_values(only_new))
