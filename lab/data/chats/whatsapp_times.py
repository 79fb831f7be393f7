"""Reads the times of a WhatsApp export, which the phone writes in the manner of its locale."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from itertools import pairwise

from lab.errors import InputError

_DATE = r"\d{1,4}(?:[./-] ?|年|년 ?)\d\d?(?:[./-] ?|月|월 ?)\d{1,4}"
_CLOCK = r"\d\d?(?:[:.]|\sh\s)\d\d(?:[:.]\d\d)?"
_WORDS = r'[^\d\[\]:;|"\t\n-]'
STAMP = (
    rf"(?:{_DATE}{_WORDS}{{1,20}}{_CLOCK}(?:(?!,){_WORDS}){{0,20}}?"
    rf"|{_WORDS}{{0,4}}{_CLOCK}{_WORDS}{{1,20}}{_DATE}\.?)"
)
"""A date and a time of day in either order, with any words that the locale sets around them."""
_DATE_FIRST = re.compile(rf"({_DATE})({_WORDS}+{_CLOCK}{_WORDS}*)")
_CLOCK_FIRST = re.compile(rf"({_WORDS}*{_CLOCK}{_WORDS}+)({_DATE})\.?")
_NUMBER = re.compile(r"\d+")
_FILLER = re.compile(r"\d\sh\s\d|\b(?:klo?|um|uhr|às|à|г|ч|р|น|hs?)\b|^[日일]|[\d\s.,،:]")

# For each part of the day, its first hour. The twelve hours from then on can carry its name.
_PERIODS = {
    0: "am a vorm morgens vormittags fm ap dop de öö πμ ص صباحًا قظ 上午 凌晨 清晨 早上 午前 오전 "
    "새벽 sa pg pagi damanhã damadrugada delamañana delamadrugada inthemorning सुबह पूर्वाह्न",
    12: "pm p nachm nachmittags abends em ip odp du ös μμ م مساءً بظ 下午 傍晚 晚上 午後 오후 저녁 "
    "ch ptg petang sore datarde delatarde intheafternoon intheevening शाम अपराह्न",
    6: "中午 mittags meio-dia delmediodía siang दोपहर",
    18: "nachts danoite delanoche atnight malam 밤 半夜 रात",
}
_FIRST_HOURS = {word: hour for hour, words in _PERIODS.items() for word in words.split()}
_FIRST_YEAR = 2009
_BUDDHIST_ERA = 543
_PERSIAN_YEARS = range(1388, 1430)
_DAY_FIRST, _MONTH_FIRST, _YEAR_FIRST = (2, 1, 0), (2, 0, 1), (0, 1, 2)
"""The places of the year, the month and the day."""


def shape(stamp: str) -> str:
    """Gives a stamp's punctuation, which is the same for all that one phone writes."""
    return "".join(re.findall(r"[/,،:-]|(?<=\d)\.", stamp))


def read_times(
    stamps: Sequence[tuple[int, str]], origin: str, dayfirst: bool | None
) -> list[datetime]:
    """Gives the time of each stamp, on the phone's clock. The stamps come with their lines."""
    parts = [_split(stamp) for _, stamp in stamps]
    day_lines: dict[str, int] = {}
    clock_lines: dict[str, int] = {}
    for (line, _), (day, clock) in zip(stamps, parts, strict=True):
        day_lines.setdefault(day, line)
        clock_lines.setdefault(clock, line)
    days, clocks = _days(day_lines, origin, dayfirst), _clocks(clock_lines, origin)
    return [datetime.combine(days[day], clocks[clock]) for day, clock in parts]


@lru_cache(maxsize=64)
def _split(stamp: str) -> tuple[str, str]:
    if found := _DATE_FIRST.fullmatch(stamp):
        return found[1], found[2]
    clock, day = _CLOCK_FIRST.findall(stamp)[0]
    return day, clock


def _days(lines: dict[str, int], origin: str, dayfirst: bool | None) -> dict[str, date]:
    """Reads all dates in the one order of day, month and year in which they all exist."""
    orders = {None: [_DAY_FIRST, _MONTH_FIRST], True: [_DAY_FIRST], False: [_MONTH_FIRST]}[dayfirst]
    readings = [[_day(text, order) for text in lines] for order in (*orders, _YEAR_FIRST)]
    *possible, year_first = [
        [day for day in days if day] if all(days) else None for days in readings
    ]
    valid = [days for days in possible if days]
    # 24/03/10 may begin with its year. That shows when only this order keeps the chat in sequence.
    if year_first and all(_steps_back(year_first) < _steps_back(days) for days in valid):
        valid = [year_first]
    texts = list(lines)
    if not valid:
        text = texts[max(days.index(None) for days in readings if None in days)]
        raise InputError(
            f"{origin}, line {lines[text]}: {text!r} is no date since {_FIRST_YEAR}, if it is read "
            "like the others. Check the option dayfirst, or mend the line."
        )
    for text, first, second in zip(texts, valid[0], valid[-1], strict=True):
        if first != second:
            raise InputError(
                f"{origin}, line {lines[text]}: {text!r} may be {first} or {second}, and no date "
                "in the chat shows whether the day or the month comes first. Set the option "
                "dayfirst to true or false."
            )
    return dict(zip(texts, valid[0], strict=True))


def _steps_back(days: list[date]) -> int:
    return sum(later < earlier for earlier, later in pairwise(days))


def _day(text: str, order: tuple[int, int, int]) -> date | None:
    numbers = _NUMBER.findall(text)
    year, month, day = (int(numbers[n]) for n in (_YEAR_FIRST if len(numbers[0]) > 2 else order))
    if year in _PERSIAN_YEARS and 1 <= month <= 12 and 1 <= day <= 31:
        return _from_persian(year, month, day)
    if year < 100:
        year += 2500 if year >= (_FIRST_YEAR + _BUDDHIST_ERA) % 100 else 2000
    year -= _BUDDHIST_ERA if year > 2500 else 0
    try:
        return date(year, month, day) if _FIRST_YEAR <= year < 2100 else None
    except ValueError:
        return None


def _from_persian(year: int, month: int, day: int) -> date:
    """Counts from the new year of 1388. Eight of 33 years leap, and six months have 31 days."""
    years = sum(365 + ((25 * past + 11) % 33 < 8) for past in range(_PERSIAN_YEARS[0], year))
    return date(2009, 3, 21) + timedelta(years + 30 * (month - 1) + min(month - 1, 6) + day - 1)


def _clocks(lines: dict[str, int], origin: str) -> dict[str, time]:
    numbers = {text: [*map(int, _NUMBER.findall(text)), 0][:3] for text in lines}
    has_24_hours = any(hour > 12 for hour, _, _ in numbers.values())
    clocks = {}
    for text, (hour, minute, second) in numbers.items():
        word, where = _FILLER.sub("", text.lower()), f"{origin}, line {lines[text]}"
        if (first := _FIRST_HOURS.get(word)) is not None and hour <= 12:
            hour = (first + (hour - first) % 12) % 24
        elif word and not has_24_hours:
            raise InputError(
                f"{where}: lab does not know which half of the day {word!r} means. Set the phone "
                "to the 24-hour clock, and export the chat again."
            )
        if hour > 24 or max(minute, second) > 59:
            raise InputError(f"{where}: {text.strip(', ')!r} is no time of day. Mend the line.")
        clocks[text] = time(hour % 24, minute, second)
    return clocks
