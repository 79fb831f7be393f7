"""Chooses what goes into a context: the profile, then the hits with their neighbours."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from lab.errors import InputError
from lab.index.traits import NAMES
from lab.models.encoder import Encoder
from lab.prompt import layout
from lab.prompt.excerpts import excerpt
from lab.prompt.layout import Line, PromptContext
from lab.prompt.profile import PINNED_LAYERS, standing_profile
from lab.ranking.search import Ranked, Search
from lab.text.words import count_tokens, terms

DEFAULT_TOKENS = 1000
LEAST_TOKENS = 50
PROFILE_SHARE = 0.15

_LEAST_PROFILE_TOKENS = 40
_LEAST_LINE_TOKENS = 80
"""A line of this size is cut only if it is the best hit, and the budget cannot hold it."""
_LINES_PER_BUDGET = 5
"""While other hits wait, one line takes no more than a fifth of the budget."""
_BEST = 5
"""How many of the best hits get neighbours, and have their excerpts chosen by meaning too."""
_FEW_TERMS = 6
_ENDS_ASKING = NAMES.index("ends_asking")
_REMARK_TOKENS = max(map(count_tokens, (layout.NOTHING_RELEVANT, layout.NO_ROOM)))


def checked_budget(tokens: object) -> int:
    """Gives a `tokens` argument as an int, and raises unless it leaves room for a memory."""
    if not isinstance(tokens, Integral) or int(tokens) < LEAST_TOKENS:
        raise InputError(
            f"tokens={tokens!r} must be a whole number, {LEAST_TOKENS} or more. The delimiters "
            f"alone take {layout.FRAME_TOKENS}."
        )
    return int(tokens)


@dataclass(frozen=True)
class ContextPacker:
    """Packs a search's hits, and the profile of the memories that it admits, into a context."""

    tokens: int | None = DEFAULT_TOKENS
    """The most tokens of the whole text, or None for no limit."""
    encoder: Encoder | None = None
    """The encoder of the search's vectors. Without it, the profile has pinned memories alone."""
    profile: float = PROFILE_SHARE
    """The share of the budget on which the profile has the first claim. At 0 there is none."""
    neighbours: bool = True
    """Whether a hit that makes no sense alone brings the turn before or after it."""
    pinned: Sequence[str] = PINNED_LAYERS
    """The layers whose memories belong to the profile."""

    def __call__(self, search: Search, ranked: Ranked) -> PromptContext:
        budget = self.tokens or sys.maxsize
        page = _Page(budget - layout.FRAME_TOKENS - _REMARK_TOKENS)
        profile = standing_profile(search, self.encoder, self.pinned) if self.profile else []
        share = max(self.profile * (self.tokens or DEFAULT_TOKENS), _LEAST_PROFILE_TOKENS)
        share = min(int(share), page.room // 2) if len(ranked.positions) else page.room
        with_hits = page.room - share

        self._add_profile(page, search, profile, spare=with_hits)
        has_hits = self._add_hits(page, search, ranked)
        if self.tokens:  # What the hits leave over may go to the profile, up to its share again.
            self._add_profile(page, search, profile, spare=max(page.room - share, 0))
        remark = layout.NO_ROOM if len(ranked.positions) else layout.NOTHING_RELEVANT
        return layout.render(page.lines, "" if has_hits else remark)

    def _add_profile(
        self, page: "_Page", search: Search, profile: Sequence[dict[int, Line]], spare: int
    ) -> None:
        """Adds entries while `spare` tokens stay free. A stale line needs its successor's."""
        for entry in profile:
            for position, line in entry.items():
                if position in page:
                    continue
                room = page.room - spare - page.heading_tokens(line)
                is_long = line.excerpt is None and line.tokens > _LEAST_LINE_TOKENS
                fitting = _cut(line, room, search) if is_long else line
                if not (fitting and fitting.tokens <= room and page.add(position, fitting)):
                    break

    def _add_hits(self, page: "_Page", search: Search, ranked: Ranked) -> bool:
        """Adds the hits that fit, best first, and tells whether any did."""
        positions, has_hits = ranked.positions.tolist(), False
        hits = zip(positions, search.fetch(ranked.positions), strict=True)
        for rank, (position, memory) in enumerate(hits):
            line = Line(memory, is_outdated=position in ranked.outdated_by)
            if position not in page and count_tokens(memory.text[:400]) > page.room and has_hits:
                continue
            most = max(
                (self.tokens or sys.maxsize) // _LINES_PER_BUDGET,
                page.room // (len(positions) - rank),
                _LEAST_LINE_TOKENS,
            )
            if not has_hits:
                most = min(most, page.room - page.heading_tokens(line))
            # A cut could lose the very sentence for which the profile shows this memory.
            encoder = self.encoder if rank < _BEST else None
            fitting = line if position in page else _cut(line, most, search, encoder)
            is_added = fitting and fitting.tokens <= most and page.add(position, fitting)
            has_hits = has_hits or bool(is_added) or position in page
            if is_added and self.neighbours and rank < _BEST:
                for beside in _neighbours(search, position, line):
                    turn = search.fetch(np.array([beside]))[0]
                    whole = Line(turn, is_outdated=beside in ranked.outdated_by)
                    if beside not in page and (short := _cut(whole, _LEAST_LINE_TOKENS, search)):
                        page.add(beside, short)
        return has_hits


class _Page:
    """The lines chosen so far, by their memories' positions, and the tokens that are left."""

    def __init__(self, room: int) -> None:
        self.room = room
        self._lines: dict[int, Line] = {}
        self._headings: Counter[str] = Counter()
        self._positions: dict[object, int] = {}

    def __contains__(self, position: int) -> bool:
        return position in self._lines

    @property
    def lines(self) -> list[Line]:
        """The lines in the order of writing."""
        return [self._lines[position] for position in sorted(self._lines)]

    def heading_tokens(self, line: Line) -> int:
        """Gives the size of the line's heading, or 0 if the page has that heading already."""
        return 0 if self._headings[line.heading] else count_tokens(line.heading)

    def add(self, position: int, line: Line) -> bool:
        """Adds a line if it fits, in place of an earlier one for that memory or for a copy of it.

        A message has a copy in each of the scopes that it was written to.
        """
        memory = line.memory
        message = (memory.time, memory.speaker, memory.role, memory.text)
        earlier = self._positions.get(message, position)
        old = self._lines.get(earlier)
        if old and old.is_outdated:
            line = replace(line, is_outdated=True)
        cost = line.tokens + self.heading_tokens(line) - (old.tokens if old else 0)
        if cost > self.room:
            return False
        self.room -= cost
        self._headings[line.heading] += 1
        self._lines[earlier], self._positions[message] = line, earlier
        return True


def _cut(line: Line, tokens: int, search: Search, encoder: Encoder | None = None) -> Line | None:
    """Gives the line whole if it fits into `tokens`, else an excerpt that does, else None."""
    if line.tokens <= tokens:
        return line
    room = tokens - replace(line, excerpt="").tokens
    while room > 2 and (part := excerpt(layout.words_of(line.memory), room, search, encoder)):
        short = replace(line, excerpt=part)
        if short.tokens <= tokens:
            return short
        room = min(room - 1, room * tokens // short.tokens)  # Notes and escapes took some room.
    return None


def _neighbours(search: Search, position: int, line: Line) -> Iterator[int]:
    """Yields the turn before a hit that says little, and the reply to a hit that only asks."""
    collection = search.collection
    if len(terms(layout.words_of(line.memory)[:400])) > _FEW_TERMS:
        return
    asks = collection["traits"][position, _ENDS_ASKING]
    beside = int(collection["after" if asks else "before"][position])
    if beside >= 0 and search.mask[beside] and line.memory.layer == "episodic":
        yield beside
