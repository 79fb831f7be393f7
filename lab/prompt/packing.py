"""Chooses what goes into a context: the profile, then the hits with their neighbours."""

import sys
from collections.abc import Sequence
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
from lab.records import Memory
from lab.text.words import count_tokens, terms

DEFAULT_TOKENS = 1000
LEAST_TOKENS = 50
PROFILE_SHARE = 0.15

_LEAST_PROFILE_TOKENS = 40
_LEAST_HIT_TOKENS = 30
"""The profile leaves this much room for the best hit, if that needs it."""
_LEAST_LINE_TOKENS = 80
"""A line of this size is cut only if it is the best hit, and the budget cannot hold it."""
_LEAST_EXCERPT_TOKENS = 10
_LINES_PER_BUDGET = 5
"""While other hits wait, one line takes no more than a fifth of the budget."""
_BEST = 5
"""How many of the best hits get neighbours, and have their excerpts chosen by meaning too."""
_FEW_TERMS = 6
_GLANCE_CHARS = 400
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
        page = _Page((self.tokens or sys.maxsize) - layout.FRAME_TOKENS - _REMARK_TOKENS, ranked)
        profile = standing_profile(search, self.encoder, self.pinned) if self.profile else []
        share = max(self.profile * (self.tokens or DEFAULT_TOKENS), _LEAST_PROFILE_TOKENS)
        share = int(share if len(ranked.positions) else 2 * share)
        best = [Line(memory) for memory in search.fetch(ranked.positions[:1])]
        for_best = sum(min(b.tokens + page.heading_tokens(b), _LEAST_HIT_TOKENS) for b in best)

        _add_profile(page, search, profile, min(share, page.room - for_best))
        has_hits = self._add_hits(page, search, ranked)
        if has_hits:  # What the hits leave over may go to the profile, up to its share again.
            _add_profile(page, search, profile, share)
        remark = layout.NO_ROOM if len(ranked.positions) else layout.NOTHING_RELEVANT
        return layout.render(page.lines, "" if has_hits else remark)

    def _add_hits(self, page: "_Page", search: Search, ranked: Ranked) -> bool:
        """Adds the hits that fit, best first, and tells whether the page shows any."""
        positions, has_hits = ranked.positions.tolist(), False
        hits = zip(positions, search.fetch(ranked.positions), strict=True)
        for rank, (position, memory) in enumerate(hits):
            line = page.marked(position, Line(memory))
            most = max(
                (self.tokens or sys.maxsize) // _LINES_PER_BUDGET,
                page.room // (len(positions) - rank),
                _LEAST_LINE_TOKENS,
            )
            if not has_hits:
                most = min(most, page.room - page.heading_tokens(line))
            if shown := page.shown(memory):
                # A cut could lose the very sentence for which the profile shows this memory.
                if shown.excerpt is not None and line.tokens <= most:
                    page.add(position, replace(line, is_outdated=shown.is_outdated))
            elif has_hits and count_tokens(memory.text[:_GLANCE_CHARS]) > page.room:
                continue
            elif fitting := _cut(line, most, search, self.encoder if rank < _BEST else None):
                page.add(position, fitting)
            if page.shown(memory):
                has_hits = True
                if self.neighbours and rank < _BEST:
                    _add_neighbour(page, search, position, memory, is_best=rank == 0)
        return has_hits


class _Page:
    """The lines chosen so far, and the tokens that are left.

    A message has a copy in each scope that it was written to, and the page shows one of them.
    """

    def __init__(self, room: int, ranked: Ranked) -> None:
        self.room = room
        self._outdated = ranked.outdated_by
        self._lines: dict[object, tuple[int, Line]] = {}
        self._headings: set[str] = set()

    @staticmethod
    def _message(memory: Memory) -> object:
        return memory.time, layout.name_of(memory), memory.text

    @property
    def lines(self) -> list[Line]:
        """The lines in the order of writing."""
        return [line for _, line in sorted(self._lines.values(), key=lambda item: item[0])]

    def marked(self, position: int, line: Line) -> Line:
        """Gives the line, marked if the search found its memory to be outdated."""
        return replace(line, is_outdated=True) if position in self._outdated else line

    def shown(self, memory: Memory) -> Line | None:
        """Gives the line that shows this memory or a copy of it, if there is one."""
        found = self._lines.get(self._message(memory))
        return found[1] if found else None

    def heading_tokens(self, line: Line) -> int:
        """Gives the size of the line's heading, or 0 if the page has that heading already."""
        return 0 if line.heading in self._headings else count_tokens(line.heading)

    def add(self, position: int, line: Line) -> None:
        """Adds a line if it fits. It takes the place of an earlier one for that memory."""
        old = self.shown(line.memory)
        cost = line.tokens + self.heading_tokens(line) - (old.tokens if old else 0)
        if cost <= self.room:
            self.room -= cost
            self._headings.add(line.heading)
            self._lines[self._message(line.memory)] = position, line


def _add_profile(
    page: _Page, search: Search, profile: Sequence[dict[int, Line]], tokens: int
) -> None:
    """Spends up to `tokens` on entries. A stale line comes only after its successor's."""
    kept_free = max(page.room - tokens, 0)
    for entry in profile:
        for position, line in entry.items():
            if page.shown(line.memory):
                continue
            line, room = page.marked(position, line), page.room - kept_free
            room -= page.heading_tokens(line)
            # Half of a constraint could say the opposite, so only a long memory is cut.
            is_long = line.excerpt is None and line.tokens > _LEAST_LINE_TOKENS
            fitting = _cut(line, room, search) if is_long else line
            if fitting is None or fitting.tokens > room:
                break
            page.add(position, fitting)


def _add_neighbour(page: _Page, search: Search, position: int, hit: Memory, is_best: bool) -> None:
    """Adds the reply to a short question, or the turn before another hit that says little.

    The best hit also brings the turn before it if that is a question, however much it says.
    """
    before, after = (int(search.collection[side][position]) for side in ("before", "after"))
    asks = search.collection["traits"][:, _ENDS_ASKING]
    if len(terms(layout.words_of(hit)[:_GLANCE_CHARS])) <= _FEW_TERMS:
        beside = after if asks[position] else before
    else:
        beside = before if is_best and asks[before] else -1
    if beside < 0 or not search.mask[beside] or hit.layer != "episodic":
        return
    (turn,) = search.fetch(np.array([beside]))
    line = page.marked(beside, Line(turn))
    if not page.shown(turn) and (fitting := _cut(line, _LEAST_LINE_TOKENS, search)):
        page.add(beside, fitting)


def _cut(line: Line, tokens: int, search: Search, encoder: Encoder | None = None) -> Line | None:
    """Gives the line whole if it fits into `tokens`, else an excerpt that does, else None."""
    if line.tokens <= tokens:
        return line
    room = tokens - replace(line, excerpt="").tokens
    text = layout.words_of(line.memory)
    while room >= _LEAST_EXCERPT_TOKENS:
        short = replace(line, excerpt=excerpt(text, room, search, encoder))
        if short.tokens <= tokens:
            return short
        room = min(room - 1, room * tokens // short.tokens)  # Notes and escapes took some room.
    return None
