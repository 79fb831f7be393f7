"""Which entries of a log are worth a note: critical ones, context, and the rest."""

import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType

from lab.attention.phrases import any_of

CAPS: Mapping[str, int] = MappingProxyType({"critical": 15, "context": 10, "info": 5})
"""How many entries of each priority `observe` keeps, most pressing first."""

_CRITICAL = any_of("""
decide decided deciding approve approved deadline urgent asap error fail failed failure failing
break breaks breaking broke broken blocker blocked critical crash crashed crashing down
ship shipped shipping launch launched launching merge merged deployed
""")
_CONTEXT = any_of("""
because reason learned insight discovered discovery notice noticed realize realized realizes
realise realised understand understood explain explained explains context background actually
""")
_VOTE = re.compile(r"(?<!\w)[+-]1(?!\w|[.,-]\d)")
_REPEAT_CHARS = 80


def priority(text: str) -> str:
    """One of "critical" (decisions, faults, votes), "context" (reasons, insights) and "info"."""
    if _CRITICAL.search(text) or _VOTE.search(text):
        return "critical"
    return "context" if _CONTEXT.search(text) else "info"


def observe(texts: Sequence[str], caps: Mapping[str, int] = CAPS) -> list[tuple[int, str]]:
    """The position and priority of the newest texts of each priority, given the oldest first.

    Blanks are left out, and so is a text that a later one repeats in its first 80 characters.
    The result is in the order of `caps`, and within one priority in the order of `texts`.
    """
    kept: dict[str, list[int]] = {name: [] for name in caps}
    seen = {""}
    for position in reversed(range(len(texts))):
        opening = texts[position].strip()[:_REPEAT_CHARS].lower()
        if opening in seen:
            continue
        seen.add(opening)
        name = priority(texts[position])
        if name in kept and len(kept[name]) < caps[name]:
            kept[name].append(position)
            if all(len(kept[other]) >= cap for other, cap in caps.items()):
                break
    return [(position, name) for name, newest in kept.items() for position in reversed(newest)]
