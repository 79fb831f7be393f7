"""The stretch of the past that a question names, by its days or by its sessions."""

import math
import re
from datetime import date, datetime
from typing import NamedTuple

import numpy as np

from lab.index.traits import NAMES, day_number, day_of
from lab.ranking.search import Search
from lab.text.dates import WEEKDAYS, Mention, find_dates
from lab.text.sessions import Place, find_place
from lab.text.words import STOP_WORDS, UNSPACED, keywords, stem, words

DAY = 86_400
ONGOING_SECONDS = 30 * 60
"""A session whose latest message is this recent is the present one, and not "last time"."""

_MOST_DATES = 4
_TALK_TEXT = """
talk discuss discussion chat conversation converse speak say tell mention ask cover topic subject
session message write share bring reply answer 聊 谈 讨 论 说 讲 提 话 题 问
"""
_EMPTY_TEXT = """
happen go get thing sort kind anything everything something stuff summarize summarise summary recap
overview know remind remember recall list show give please main key point earlier back around ever
exactly really come between since morning afternoon evening
 做 干 发 生 事 情 内 容 些 过 都 一 下 到 总 结 那 这 请 天 咱 从 里
"""
_TALK = frozenset(map(stem, _TALK_TEXT.split()))
NO_TOPIC = _TALK | frozenset(map(stem, _EMPTY_TEXT.split()))
"""The stems with which a question asks for whatever there is, and names no topic."""
_CHARACTER_PAIR = re.compile(f"[{UNSPACED}]{{2}}")
_UP_TO = re.compile(r"\s*(?:to|through|thru|until|till|[-–—~到至])\s*(?:the )?", re.IGNORECASE)
_AND = re.compile(r",? and (?:the )?", re.IGNORECASE)
_BETWEEN = re.compile(r"\bbetween (?:the )?$", re.IGNORECASE)
_SINCE = re.compile(r"\bsince (?:the )?", re.IGNORECASE)
_DAYS_AGO = re.compile(r"\bdays ago\b|天前", re.IGNORECASE)
_ASKS_FOR_A_FACT = re.compile(r"\b(?:where|who|when|why)\b|哪|谁", re.IGNORECASE)
_WHOSE = re.compile(r"(?P<I>\b(?:i|my)\b|我(?!们))|(?P<you>\byour?\b|你)", re.IGNORECASE)
_WEEKDAY = re.compile(rf"\b(?:on )?({'|'.join(WEEKDAYS)})\b", re.IGNORECASE)


class Period(NamedTuple):
    """What a question says about when."""

    days: list[tuple[int, int]]
    """The first and the last day of each date or range that it names, in days since 1970."""
    place: Place | None
    """The sessions or the message that it names."""
    rest: str
    """The question without its sessions and relative dates, whose words match by chance only."""
    is_all: bool
    """Whether it has no topic besides, as in "What did I do yesterday?"."""
    of_talk: bool
    """Whether it asks what was said then, and not what happened then."""
    whose: str = ""
    """Is "I" or "you" if the question says whose message it asks for."""


def read_period(search: Search, text: str) -> Period:
    """Reads the times in `text`, which is the query without the names of speakers."""
    collection = search.collection
    latest = None if collection.latest is None else day_of(collection.latest)
    today = _day_of_asking(search, search.asked_at) if search.asked_at else latest
    dates = _joined(text, find_dates(text, today, latest=latest), today)[:_MOST_DATES]
    place = find_place(text)
    if place and _is_title(search, text[place.start : place.end]):
        place = None
    if is_guess := not dates and not place:
        dates = _weekday(text, today)
    if not dates and not place:
        return Period([], None, text, False, False)
    places = [place] if place else []
    left = {
        stem(word)
        for word in words(_without(text, [*dates, *places]))
        if word not in STOP_WORDS and not _CHARACTER_PAIR.match(word)
    }
    of_talk = bool(place or left & _TALK)
    is_all = left <= NO_TOPIC and (of_talk or not _ASKS_FOR_A_FACT.search(text))
    # "On Monday" may be any Monday, and "the first thing I bought" is no message.
    if is_guess and not (is_all and of_talk):
        dates, is_all = [], False
    if place and place.is_message and not is_all:
        place, places = None, []
    if place and place.first == -1 and not is_all:
        place = None  # Beside a topic, "our previous chat" is any earlier one.
    if today and any(date.first > today for date in dates):
        is_all = False  # Nothing has been said in the future.
    days = [(day_number(date.first), day_number(date.last)) for date in dates]
    rest = _without(text, [*places, *(date for date in dates if date.relative)])
    whose = _WHOSE.search(text, max(place.start - 5, 0)) if place else None
    return Period(days, place, rest, is_all, of_talk, whose.lastgroup or "" if whose else "")


def _day_of_asking(search: Search, asked_at: datetime) -> date:
    """Gives the asker's date. A clock in UTC is taken to be where the last memory was written."""
    if asked_at.utcoffset() or not search.admitted:
        return asked_at.date()
    last = -1 - int(search.mask[::-1].argmax())
    offset = float(search.collection["local_time"][last] - search.collection["time"][last])
    return day_of(asked_at.timestamp() + (0 if math.isnan(offset) else offset))


def _is_title(search: Search, name: str) -> bool:
    """Is true of "session 3" if a memory has these very words, as a programme would."""
    if not name[-1].isdigit():
        return False
    found = search.collection.keywords.find_pairs(keywords(name)[-2:])
    return bool(search.mask[found.positions].any())


def _without(text: str, parts: list[Mention | Place]) -> str:
    for start, end, *_ in parts:
        text = text[:start] + " " * (end - start) + text[end:]
    return text


def _weekday(text: str, today: date | None) -> list[Mention]:
    """Reads a bare weekday as the latest such day before today."""
    if not (match := _WEEKDAY.search(text)):
        return []
    found = find_dates(f"last {match[1]}", today)
    return [mention._replace(start=match.start(), end=match.end()) for mention in found]


def _joined(text: str, dates: list[Mention], today: date | None) -> list[Mention]:
    """Makes one range of "from X to Y", of "between X and Y" and of "since X"."""
    joined: list[Mention] = []
    for mention in dates:
        if joined and _is_range(text, joined[-1], mention):
            opening = joined.pop()
            if opening.first > mention.last:  # Its year was left out, and is that of the range.
                again = find_dates(text[opening.start : opening.end], today, latest=mention.last)
                opening = opening._replace(first=again[0].first if again else opening.first)
            first, last = min(opening.first, mention.first), max(mention.last, opening.first)
            joined.append(mention._replace(start=opening.start, first=first, last=last))
            continue
        since = _SINCE.search(text, max(mention.start - 10, 0), mention.start + 6)
        if since and today and since.end() >= mention.start and today > mention.last:
            mention = mention._replace(start=since.start(), last=today)
        joined.append(mention)
    return joined


def _is_range(text: str, opening: Mention, closing: Mention) -> bool:
    link = text[opening.end : closing.start]
    if _AND.fullmatch(link):
        return bool(_BETWEEN.search(text, max(opening.start - 12, 0), opening.start))
    return bool(_UP_TO.fullmatch(link))


def asked_for(search: Search, period: Period, speakers: list[int]) -> np.ndarray:
    """Gives the mask of the admitted memories that a question with no topic asks for."""
    if period.place and period.place.is_message:
        return _message(search, period, period.place, speakers)
    if period.place:
        return in_sessions(search, period.place)
    about = search.collection["about"]
    said, told_of = _said_on(search, period.days), np.zeros_like(search.mask)
    for first, last in period.days:
        told_of |= search.mask & (about[:, 0] >= first) & (about[:, 1] <= last)
    if not period.of_talk:
        return said | told_of
    if not said.any() and _DAYS_AGO.search(search.text):
        # "Three days ago" may be three times 24 hours, which can reach into the day before.
        said = _said_on(search, [(first - 1, last) for first, last in period.days])
    return said if said.any() else told_of


def _said_on(search: Search, days: list[tuple[int, int]]) -> np.ndarray:
    time, said = search.collection["local_time"], np.zeros_like(search.mask)
    for first, last in days:
        said |= (time >= first * DAY) & (time < (last + 1) * DAY)
    return said & search.mask


def _messages(search: Search) -> np.ndarray:
    """Gives the positions of what was said, oldest first, without the facts derived from it."""
    collection = search.collection
    positions = np.flatnonzero(search.mask)
    is_said = collection["layer"][positions] == collection.layers.get("episodic", -1)
    positions = positions[is_said] if is_said.any() else positions
    return positions[np.argsort(np.nan_to_num(collection["time"][positions]), kind="stable")]


def in_sessions(search: Search, place: Place) -> np.ndarray:
    """Gives the mask of the memories in these sessions.

    If the memories have fewer than two session ids, a long pause sets their sessions apart.
    """
    collection, positions = search.collection, _messages(search)
    sessions = collection["thread"][positions]
    if (sessions == sessions[:1]).all():
        sessions = collection["episode"][positions]
    in_order = sessions[np.sort(np.unique(sessions, return_index=True)[1])]
    if place.first < 0 and search.asked_at and len(in_order) > 1:
        silence = search.asked_at.timestamp() - collection["time"][positions[-1]]
        if silence < ONGOING_SECONDS:
            in_order = in_order[in_order != sessions[-1]]
    first, last = (n - 1 if n >= 0 else len(in_order) + n for n in (place.first, place.last))
    mask = np.zeros_like(search.mask)
    mask[positions[np.isin(sessions, in_order[max(first, 0) : max(last + 1, 0)])]] = True
    return mask


def _message(search: Search, period: Period, place: Place, speakers: list[int]) -> np.ndarray:
    """Gives the mask of the first or the last message of whoever the question names."""
    collection, positions = search.collection, _messages(search)
    if period.days:
        positions = positions[_said_on(search, period.days)[positions]]
    if speakers:
        positions = positions[np.isin(collection["author"][positions], speakers)]
    elif period.whose:
        by_assistant = collection["traits"][positions, NAMES.index("by_assistant")] > 0
        is_theirs = by_assistant == (period.whose == "you")
        positions = positions[is_theirs] if is_theirs.any() else positions
    ends = positions[:2] if place.first > 0 else positions[:-3:-1]
    # An agent may store the question before it searches.
    others = [not memory.text.endswith(search.text) for memory in search.fetch(ends)]
    mask = np.zeros_like(search.mask)
    mask[ends[others][:1]] = True
    return mask
