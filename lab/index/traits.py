"""Features of a memory that depend on no query. They are computed once, when it is indexed."""

import re
from datetime import date
from math import log1p
from typing import NamedTuple

from lab.text.dates import MONTHS, WEEKDAYS, find_dates
from lab.text.speakers import ASSISTANT_ROLES, ROLES, greeted, split_name_prefix
from lab.text.words import STOP_WORDS, spelled_out, stem, words

NAMES = (
    *("length", "ends_asking", "questions", "exclaims", "first_person", "second_person"),
    *("time_words", "past", "numbers", "names", "quotes", "by_user", "by_assistant"),
    "stance",
)
FIRST_PERSON = frozenset(["i", "me", "my", "mine", "myself", "we", "us", "our", "我"])
SECOND_PERSON = frozenset(["you", "your", "yours", "yourself", "你", "您"])
_TIME_TEXT = """yesterday today tonight tomorrow ago last next recently lately since week weeks
weekend month months year years days summer winter spring autumn
昨天 今天 明天 上周 下周 去年 最近"""
_TIME_WORDS = frozenset([*_TIME_TEXT.split(), *WEEKDAYS, *MONTHS]) - {"may"}
_DATE_HINT = _TIME_WORDS | {"now", "this", "may", "天", "周", "月", "年", "晚"}
_PAST_TEXT = "was were had did went got took made saw met bought came found won began gave ran 了"
_PAST = frozenset(_PAST_TEXT.split())
_STANCE_TEXT = """love loves loved like likes enjoy enjoys enjoyed enjoying prefer prefers
preference favorite favourite fan hate hates dislike dislikes avoid avoids never allergic refuse
rather 喜欢 讨厌 偏好 最爱 过敏"""
_STANCE = frozenset(_STANCE_TEXT.split())
_NAME = re.compile(r"[a-z,] [A-Z][a-z]")
_NUMBER = re.compile(r"[0-9]+")
_EPOCH_DAY = date(1970, 1, 1).toordinal()
_LAST_DAY = date.max.toordinal()
_DATED_UP_TO = 4_000


class Analysis(NamedTuple):
    """What the index keeps of one text. `traits` has a value for each of `NAMES`."""

    speaker: str
    terms: list[str]
    traits: tuple[float, ...]
    about: tuple[float, float]
    """The first and last day of the first date that it names, or NaN."""


def day_number(day: date) -> int:
    """Gives the number of days since 1 January 1970."""
    return day.toordinal() - _EPOCH_DAY


def day_of(seconds: float) -> date:
    """Gives the date of a Unix time, clamped to the dates that Python can hold."""
    return date.fromordinal(min(max(int(seconds // 86_400) + _EPOCH_DAY, 1), _LAST_DAY))


def greeting_term(name: str) -> str:
    """Gives the term under which the index finds the messages that greet someone by this name."""
    return f"@{name.lower()}"


def read(text: str, speaker: str, role: str, time: float | None) -> Analysis:
    """Analyses a text that was said at the Unix `time` on the speaker's own clock.

    If no `speaker` is given, a leading "Name: " names one.
    """
    name, rest = split_name_prefix(text)
    if name and speaker in ("", name):
        speaker, text = name, rest
    found = words(spelled_out(text))
    distinct = set(found)
    terms = [stem(word) for word in found if word not in STOP_WORDS]
    if addressee := greeted(text):
        terms.append(greeting_term(addressee))
    role = speaker.lower() if speaker.lower() in ROLES else role.lower()
    numbers = len(_NUMBER.findall(text))
    traits = (
        log1p(len(terms)) / 3,
        text.rstrip().endswith(("?", "？")),
        log1p(text.count("?") + text.count("？")),
        log1p(text.count("!") + text.count("！")),
        log1p(sum(map(found.count, distinct & FIRST_PERSON))),
        log1p(sum(map(found.count, distinct & SECOND_PERSON))),
        log1p(len(distinct & _TIME_WORDS)),
        log1p(len(distinct & _PAST) + sum(word[-2:] == "ed" for word in distinct)),
        log1p(numbers),
        log1p(len(_NAME.findall(text))),
        '"' in text or "“" in text,
        # Chat APIs call every person "user", so the role tells something only without a name.
        role == "user" and speaker.lower() in ("", "user"),
        role in ASSISTANT_ROLES and speaker.lower() in ("", *ASSISTANT_ROLES),
        log1p(len(distinct & _STANCE)),
    )
    about = (float("nan"), float("nan"))
    if numbers or distinct & _DATE_HINT:
        said = None if time is None else day_of(time)
        if dates := find_dates(text[:_DATED_UP_TO], said):
            about = day_number(dates[0].first), day_number(dates[0].last)
    return Analysis(speaker, terms, traits, about)
