"""Places in a conversation, as a question names them: "our third chat", "the last thing I said"."""

import re
from typing import NamedTuple

from lab.text.numbers import CARDINAL, CHINESE, ORDINAL, number


class Place(NamedTuple):
    """Characters `start` to `end` of a text stand for the sessions or messages `first` to `last`.

    They count from 1, or back from -1 for the latest.
    """

    start: int
    end: int
    first: int
    last: int
    is_message: bool


_SESSION = "(?:session|chat|conversation|discussion|talk)s?"
_MESSAGE = "(?:thing|message|question|reply|answer)"
_LAST = "(?:last|latest|previous|most recent)"
_WE_SPOKE = "(?:that )?we (?:spoke|talked|chatted|met)"
_TO = "(?: (?:to|through|and) |[-–])"
# "My first session with the therapist" is an event that was told of, and no session of this talk.
_OF_THIS_TALK = r"\b(?! (?:with|of|at)\b)"
_N, _M = (f"(?P<{name}>{CARDINAL})" for name in "nm")
_NTH, _MTH = (f"(?P<{name}>{ORDINAL})" for name in "nm")

# Each pattern comes with the first and the last place, as numbers or as the name of a group.
# Where two patterns match, the earlier one wins.
_SESSIONS: tuple[tuple[str, int | str, int | str], ...] = (
    (rf"\b(?:{_SESSION}|time|one) before (?:the )?last\b", -2, -2),
    (r"\bnot (?:the |our )?last \w+,? but the one before(?: that| it)?\b", -2, -2),
    (rf"\b{_NTH}[ -](?:to[ -])?last {_SESSION}{_OF_THIS_TALK}", "-n", "-n"),
    (rf"\b{_N} {_SESSION} (?:ago|back)\b", "-n", "-n"),
    (rf"\b(?:{_LAST}|past) {_N} {_SESSION}{_OF_THIS_TALK}", "-n", -1),
    (rf"\bfirst {_N} {_SESSION}{_OF_THIS_TALK}", 1, "n"),
    (rf"\b{_NTH}{_TO}(?:the |our )?{_MTH} {_SESSION}{_OF_THIS_TALK}", "n", "m"),
    (rf"\b(?:session|chat|conversation)s? {_N}{_TO}(?:{_SESSION} )?{_M}\b", "n", "m"),
    (rf"\b(?:our|the)(?: very)? {_NTH} {_SESSION}{_OF_THIS_TALK}", "n", "n"),
    (rf"\b{_NTH} time {_WE_SPOKE}\b", "n", "n"),
    (rf"\b(?:session|(?:in|during|from) (?:chat|conversation)) (?:number |#)?{_N}\b", "n", "n"),
    (rf"\b{_LAST} (?:{_SESSION}{_OF_THIS_TALK}|time {_WE_SPOKE}\b)", -1, -1),
    (r"(?<!\bthe )\blast time(?=\s*(?:[?.!,]|$))", -1, -1),
    (rf"第(?P<n>{CHINESE})次(?:对话|聊天|会话|谈话)", "n", "n"),
    ("上上次(?=.{0,4}[聊谈说讨])", -2, -2),
    ("上一?次(?=.{0,4}[聊谈说讨])", -1, -1),
)
_MESSAGES: tuple[tuple[str, int | str, int | str], ...] = (
    (rf"\b{_LAST} {_MESSAGE}\b|\bjust (?:say|said|ask|asked|tell|told)\b|最后一句话?", -1, -1),
    (rf"\b(?:very )?first {_MESSAGE}\b|第一句话?", 1, 1),
)
_HINT = re.compile(
    "session|chat|conversation|discussion|talk|last|latest|previous|recent|first|time|just|次|句"
)
_RULES = [
    (re.compile(pattern, re.IGNORECASE | re.ASCII), ends, rules is _MESSAGES)
    for rules in (_SESSIONS, _MESSAGES)
    for pattern, *ends in rules
]


def find_place(question: str) -> Place | None:
    """Gives the sessions or the message that a question names, if it names any."""
    for pattern, ends, is_message in _RULES if _HINT.search(question.lower()) else ():
        if match := pattern.search(question):
            first, last = sorted(_value(match, end) for end in ends)
            return Place(*match.span(), first, last, is_message)
    return None


def _value(match: re.Match[str], end: int | str) -> int:
    if isinstance(end, int):
        return end
    return -number(match[end[1:]]) if end.startswith("-") else number(match[end])
