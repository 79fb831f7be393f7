"""When one claim surely replaces another. These rules retire facts, so each is narrow."""

from lab.facts.rules.claims import Claim
from lab.facts.rules.lexicon import topics_of_values, word_class
from lab.facts.rules.places import are_apart, is_known_place
from lab.facts.rules.slots import Slot, differing_slot
from lab.text.words import STOP_WORDS, stem, terms

_DENIAL = frozenset({"do", "not", "no", "longer"})
_QUANTITIES = ("number", "clock", "month", "date")
_SPOUSE = ("be", stem("married"), "to")
_HOME = ("live", "in")
_EMPLOYERS = (("work", "at"), ("work", "for"))


def why_replaced(old: Claim, new: Claim) -> str | None:
    """Gives the reason why `old` cannot hold once `new` does, or None if there is no sure one."""
    if not old.subject or old.subject != new.subject or not old.predicate:
        return None
    if old.event or old.limited or old.passing or new.limited or new.passing or new.added:
        return None
    if new.indefinite or (_may_be_several(old) and not (new.supplants or new.ended)):
        return None
    if _is_ended(old, new):
        return "the newer one says that it is over"
    if old.negated != new.negated:
        return "the newer one says the opposite" if _positive(old) == _positive(new) else None
    slot = None if old.negated or new.event else differing_slot(old, new)
    if slot and _holds_one_value(old, new, slot):
        return "the newer one gives the same attribute another value"
    return None


def _may_be_several(claim: Claim) -> bool:
    """Is true for a subject that one can have several of, such as a sister but not a manager."""
    several = word_class("people") - word_class("single_nouns")
    return claim.plural or claim.subject[-1] in several


def _is_ended(old: Claim, new: Claim) -> bool:
    if not new.ended or old.ended or old.negated:
        return False
    held = old.terms - old.about
    return new.ended <= held and held - new.ended <= word_class("light_verbs")


def _positive(claim: Claim) -> list[str]:
    return [word for word in claim.predicate if word not in _DENIAL]


def _holds_one_value(old: Claim, new: Claim, slot: Slot) -> bool:
    """Is true if the attribute in which the claims differ can have only one value at a time."""
    if slot.frame == _HOME:
        return new.supplants and _has_left(new, slot)
    kind = slot.kind
    if kind is None:
        return False
    if slot.frame in _EMPLOYERS:  # One may have two jobs, and "at HQ" names no other employer.
        return new.supplants and kind == "name" and not any(map(_may_be_a_site, slot.values))
    if slot.frame == _SPOUSE:
        return kind == "name"
    if kind == "day":  # Most things happen on several days.
        return new.supplants and slot.frame == ("be",)
    if kind in _QUANTITIES and new.supplants:
        return True
    if kind == "number" and _is_amount(slot):
        return True
    if slot.frame == ("be",):
        return _names_one_thing(old, new, slot, kind)
    verbs = [word for word in slot.frame if word != "be" and word not in STOP_WORDS]
    return kind in _QUANTITIES and len(verbs) == 1 and verbs[0] in word_class("single_verbs")


def _has_left(new: Claim, slot: Slot) -> bool:
    """Is true if the two homes are known to be apart, or if the move names the one it left."""
    before, after = slot.values
    is_named = slot.kind in ("name", "region") and set(terms(before)) <= new.terms
    return are_apart(before, after) or (is_named and set(terms(before)).isdisjoint(terms(after)))


def _may_be_a_site(name: str) -> bool:
    """Is true if a name may say where someone works, and not for whom."""
    stems = terms(name)
    is_building = not word_class("sites").isdisjoint(stems[-1:])
    return is_building or is_known_place(name) or bool(topics_of_values(stems))


def _is_amount(slot: Slot) -> bool:
    """Is true if the slot is a dose, or a count of things that someone has."""
    counted = slot.frame == ("have",) and len(slot.rest) == 1 and slot.rest[0].islower()
    return counted or slot.rest[:1] in (("mg",), ("mcg",))


def _names_one_thing(old: Claim, new: Claim, slot: Slot, kind: str) -> bool:
    """Is true if "X is A" and "X is B" cannot both hold."""
    if old.person:
        return kind == "number"  # An age.
    preferred = not word_class("liking").isdisjoint(old.subject)
    if kind in ("words", "phrase"):
        return slot.shares_topic and preferred
    if kind in ("clock", "date") and old.subject[-1] in word_class("occasions"):
        return True
    if old.subject[-1] in word_class("people") and topics_of_values(terms(" ".join(slot.new))):
        return False  # "My wife is French" gives no other name.
    if old.subject[-1] in word_class("repeatable_nouns"):
        return new.supplants or preferred
    return old.definite or preferred or old.subject[-1] in word_class("single_nouns")
