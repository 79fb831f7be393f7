"""What two memories are to each other: which is the newer, and whether it replaces the other."""

from collections.abc import Sequence
from datetime import UTC, datetime

from lab.records import Memory
from lab.text.claims import read
from lab.text.cues import RELATIVE_TIME
from lab.text.relation import LONGEST_FACT, UNRELATED, Relation, Verdict, judge

REPLACING = (Relation.SAME, Relation.UPDATE)
_DAWN = datetime.min.replace(tzinfo=UTC)


def oldest_first(memories: Sequence[Memory]) -> list[int]:
    """Positions by time, and in the given order where times are equal. No time is the earliest."""
    return sorted(range(len(memories)), key=lambda position: memories[position].time or _DAWN)


def compare(old: Memory, new: Memory, similarity: float, sure_only: bool = False) -> Verdict:
    if old.scope != new.scope or not same_voice(old, new):
        return UNRELATED
    verdict = judge(old.passage, new.passage, similarity, sure_only)
    if verdict.relation is Relation.SAME and _another_occasion(old, new):
        return UNRELATED
    if verdict.relation in REPLACING and _outlasts(old, new):
        return verdict._replace(relation=Relation.MAYBE)
    return verdict


def same_voice(a: Memory, b: Memory) -> bool:
    """False if they are known to come from different speakers, or from user and assistant."""
    return all(not (x and y) or x == y for x, y in ((a.speaker, b.speaker), (a.role, b.role)))


def _another_occasion(old: Memory, new: Memory) -> bool:
    """Said on two days, "I ran today" tells of two runs, and "I paid the rent" of two payments."""
    if not (old.time and new.time) or old.time.date() == new.time.date():
        return False
    if RELATIVE_TIME.search(new.text):
        return True
    undated = len(new.text) <= LONGEST_FACT and not any(map(str.isdigit, new.text))
    return undated and any(c.event and c.predicate[0] != "was" for c in read(new.passage).claims)


def _outlasts(old: Memory, new: Memory) -> bool:
    return bool(new.expires_at and (old.expires_at is None or old.expires_at > new.expires_at))
