"""Dates in running text, written out ("8 May 2023") or relative ("last Friday")."""

import re
from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import NamedTuple

from lab.text.numbers import CARDINAL, CHINESE, SPELLED_ORDINAL, number

Span = tuple[date, date]


class Mention(NamedTuple):
    """Characters `start` to `end` of a text stand for the days `first` to `last`."""

    start: int
    end: int
    first: date
    last: date
    relative: bool


MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_COUNTS = {"a": (1, 1), "an": (1, 1), "a couple of": (2, 3), "a couple": (2, 3)}
_COUNTS |= {
    "couple of": (2, 3),
    "couple": (2, 3),
    "a few": (2, 5),
    "few": (2, 5),
    "several": (3, 7),
}
_CHINESE_UNITS = {"天": "day", "周": "week", "星期": "week", "月": "month", "年": "year"}
_SHIFTS = {"last": -1, "this past": -1, "this": 0, "next": 1, "this coming": 1}
_PHRASES = {
    "the day before yesterday": ("day", -2),
    "the day after tomorrow": ("day", 2),
    **dict.fromkeys(["yesterday", "last night", "昨天", "昨晚"], ("day", -1)),
    **dict.fromkeys(["today", "tonight", "今天", "今晚"], ("day", 0)),
    **dict.fromkeys(["this morning", "this afternoon", "this evening"], ("day", 0)),
    **dict.fromkeys(["tomorrow", "明天"], ("day", 1)),
    "前天": ("day", -2),
    "后天": ("day", 2),
    "上周": ("week", -1),
    "上个星期": ("week", -1),
    "这周": ("week", 0),
    "本周": ("week", 0),
    "下周": ("week", 1),
    "这个月": ("month", 0),
    "本月": ("month", 0),
    "上个月": ("month", -1),
    "下个月": ("month", 1),
    "去年": ("year", -1),
    "今年": ("year", 0),
    "明年": ("year", 1),
}

_MONTH = "(?P<month>" + "|".join(f"{m}|{m[:3]}" for m in MONTHS) + r"|sept)\b\.?"
_DAY = r"(?P<day>[0-3]?[0-9])(?:st|nd|rd|th)?\b"
# "I may first ask" and "they march second" name no day.
_SPELLED_DAY = rf"(?<!(?-i:\bmay ))(?<!(?-i:\bmarch ))(?P<day>{SPELLED_ORDINAL})\b"
_YEAR = r"(?P<year>(?:19|20)[0-9]{2})(?![0-9])"
_WEEKDAY = "|".join(WEEKDAYS) + "|mon|tues?|wed|thurs?|thu|fri"
_SEASON = "|".join(_SEASONS)
_COUNT = "|".join([CARDINAL, *sorted(_COUNTS, key=len, reverse=True)])
_LEAD = r"\b(?:in|of|during|since|early|late) "
_MONTH_HINT = f" (?:{'|'.join(month[:3] for month in MONTHS)})"


def _month(year: int, month: int, months: int = 1) -> Span:
    """Gives the span of some `months` from this one. `month` may lie outside 1 to 12."""
    first, after = (divmod(year * 12 + month - 1 + n, 12) for n in (0, months))
    return date(first[0], first[1] + 1, 1), date(after[0], after[1] + 1, 1) - timedelta(1)


def _shifted(today: date, unit: str, n: int) -> Span:
    if unit == "day":
        return today + timedelta(n), today + timedelta(n)
    if unit == "month":
        return _month(today.year, today.month + n)
    if unit == "year":
        return _month(today.year + n, 1, 12)
    monday = today + timedelta(7 * n - today.weekday())
    return monday + timedelta(5 if unit == "weekend" else 0), monday + timedelta(6)


def _written(match: re.Match[str], today: date) -> Span:
    """Reads a written date. One without a year is the latest such date that has begun."""
    parts = match.groupdict()
    name = (parts.get("month") or "").lower()
    if season := parts.get("season"):
        month, months = _SEASONS[season.lower()], 3
    elif name:
        is_word = name.isascii() and name.isalpha()
        month, months = _index(MONTHS, name) + 1 if is_word else number(name), 1
    else:
        month, months = 1, 12
    day = number(parts.get("day") or "1")
    year = int(parts.get("year") or today.year - ((month, day) > (today.month, today.day)))
    first = date(year, month, day)
    return (first, first) if parts.get("day") else _month(year, month, months)


def _index(names: tuple[str, ...], word: str) -> int:
    return [name[:3] for name in names].index(word[:3])


def _phrase(match: re.Match[str], today: date) -> Span:
    return _shifted(today, *_PHRASES[match[0].lower()])


def _amount(match: re.Match[str]) -> tuple[int, int, str]:
    """Gives the least and the most that a count may mean, and its unit."""
    count, unit = (match["count"] or "a").lower(), match["unit"].lower()
    least, most = _COUNTS.get(count) or (number(count), number(count))
    return least, most, _CHINESE_UNITS.get(unit, unit)


def _up_to_today(match: re.Match[str], today: date) -> Span:
    _, most, unit = _amount(match)
    return today - timedelta(most * {"day": 1, "week": 7, "month": 31, "year": 366}[unit]), today


def _dotted(match: re.Match[str], today: date) -> Span:
    """Reads 16.01.2024, 16/01/2024 or 01/16/2024. With slashes, 03/04/2024 could be either."""
    first, second = int(match["first"]), int(match["second"])
    if match["mark"] == "/" and first != second and max(first, second) <= 12:
        raise ValueError("It is not clear which is the day.")
    day, month = (second, first) if second > 12 else (first, second)
    return date(int(match["year"]), month, day), date(int(match["year"]), month, day)


def _counted(match: re.Match[str], today: date) -> Span:
    least, most, unit = _amount(match)
    early, late = (-most, -least) if "ago" in match.groupdict() else (least, most)
    return _shifted(today, unit, early)[0], _shifted(today, unit, late)[1]


def _last_or_next(match: re.Match[str], today: date) -> Span:
    shift, unit = _SHIFTS[match["shift"].lower()], match["unit"].lower()
    if unit in ("week", "weekend", "month", "year"):
        return _shifted(today, unit, shift)
    if unit in _SEASONS:
        spans = [_month(today.year + n, _SEASONS[unit], 3) for n in (-2, -1, 0, 1)]
        if shift < 0:
            return max(span for span in spans if span[1] < today)
        if shift > 0:
            return min(span for span in spans if span[0] > today)
        return min(spans, key=lambda span: abs(span[0] + timedelta(45) - today))
    ahead = _index(WEEKDAYS, unit) - today.weekday()
    days = {-1: -(-ahead % 7 or 7), 0: ahead, 1: ahead % 7 or 7}[shift]
    return _shifted(today, "day", days)


_Reader = Callable[[re.Match[str], date], Span]
_UNIT = "(?P<unit>day|week|month|year)s?"
_CHINESE_UNIT = f"(?P<unit>{'|'.join(_CHINESE_UNITS)})"
_LATIN_PHRASES = "|".join(phrase for phrase in _PHRASES if phrase.isascii())
# A pattern is tried only on a text that holds its hint, which is far quicker to look for.
# Where two patterns claim the same characters, the earlier one wins.
_PATTERNS: tuple[tuple[str, str, _Reader], ...] = (
    (
        "[0-9]",
        rf"(?<![0-9]){_YEAR}[-/](?P<month>[01]?[0-9])[-/](?P<day>[0-3]?[0-9])(?![0-9])",
        _written,
    ),
    (
        "19|20",
        rf"(?<![\w./])(?P<first>[0-3]?[0-9])(?P<mark>[./])(?P<second>[0-3]?[0-9])(?P=mark){_YEAR}",
        _dotted,
    ),
    ("月", rf"(?:{_YEAR}年)?(?P<month>{CHINESE})月份?(?:(?P<day>{CHINESE})[日号])?", _written),
    ("[0-9]", rf"\b{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?", _written),
    ("[0-9]", rf"\b{_MONTH} (?:the )?{_DAY}(?:,? ?{_YEAR})?", _written),
    (_MONTH_HINT, rf"\b{_MONTH} (?:the )?{_SPELLED_DAY}(?:,? ?{_YEAR})?", _written),
    (_MONTH_HINT, rf"\bthe {_SPELLED_DAY} of {_MONTH}(?:,? ?{_YEAR})?", _written),
    ("19|20", rf"\b{_MONTH},? (?:of )?{_YEAR}", _written),
    ("19|20", rf"\b(?P<season>{_SEASON}),? (?:of )?{_YEAR}", _written),
    (_MONTH_HINT, _LEAD + _MONTH, _written),
    ("19|20", rf"{_LEAD}{_YEAR}\b", _written),
    ("年", rf"{_YEAR}年", _written),
    ("day|night|tomorrow|this", rf"\b(?:{_LATIN_PHRASES})\b", _phrase),
    ("[天晚周月年]", "|".join(phrase for phrase in _PHRASES if not phrase.isascii()), _phrase),
    (" ago", rf"(?<![\w.,-])(?P<count>{_COUNT}) {_UNIT} (?P<ago>ago)\b", _counted),
    ("前", rf"(?P<count>{CHINESE})个?{_CHINESE_UNIT}(?P<ago>前)", _counted),
    ("过去|最近", rf"(?:过去|最近)的?(?P<count>{CHINESE})个?{_CHINESE_UNIT}", _up_to_today),
    (
        "last |past |previous ",
        r"\b(?:(?:the|these) (?:last|past)|(?:over|in|during) this (?:last|previous)) "
        rf"(?:(?P<count>{_COUNT}) )?{_UNIT}\b(?! (?:of|before|in|at)\b)",
        _up_to_today,
    ),
    (" from now", rf"\b(?P<count>{_COUNT}) {_UNIT} from now\b", _counted),
    (
        "last |this |next ",
        r"\b(?<!\bthe )(?<!\bmy )(?<!\bour )(?<!\bhis )(?<!\bher )(?<!\btheir )(?<!\byour )"
        rf"(?P<shift>{'|'.join(_SHIFTS)}) "
        rf"(?P<unit>weekend|week|month|year|{_WEEKDAY}|{_SEASON})\b",
        _last_or_next,
    ),
)
_HINTS = {hint: re.compile(hint) for hint, _, _ in _PATTERNS}
_RULES = [(hint, re.compile(p, re.IGNORECASE | re.ASCII), read) for hint, p, read in _PATTERNS]


def find_dates(text: str, said_at: date | None, *, latest: date | None = None) -> list[Mention]:
    """Gives the dates that a text names, in its order. Those that cannot be placed are left out.

    Args:
        text: The text to search.
        said_at: The day from which relative dates such as "yesterday" count.
        latest: A date with no year is placed at or before this day. It defaults to `said_at`.
    """
    lowered = f" {text.lower()}"
    hinted = {hint for hint, pattern in _HINTS.items() if pattern.search(lowered)}
    found: list[Mention] = []
    taken = bytearray(len(text))
    for hint, pattern, read in _RULES:
        relative = read not in (_written, _dotted)
        anchor = said_at if relative else latest or said_at
        for match in pattern.finditer(text) if hint in hinted else ():
            start, end = match.span()
            if any(taken[start:end]) or not (anchor or match.groupdict().get("year")):
                continue
            today = anchor.date() if isinstance(anchor, datetime) else anchor or date.max
            try:
                found.append(Mention(start, end, *read(match, today), relative))
            except (ValueError, OverflowError):
                continue  # Shaped like a date, and not one: "31 February".
            taken[start:end] = b"\1" * (end - start)
    return sorted(found)
