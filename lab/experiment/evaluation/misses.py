"""Where each piece of evidence ended up, and which step lost it."""

from collections.abc import Collection
from dataclasses import replace
from itertools import chain, compress
from typing import NamedTuple

from lab.experiment.execution.trace import Stage, Trace
from lab.experiment.metrics.outcome import DEPTH, Outcome, live_rows
from lab.video.spans import parse_span, spans_in

MISS_REASONS = ("never stored", "retired", "span too wide", "no candidate", "ranked too low")
NEVER_STORED, RETIRED, SPAN_TOO_WIDE, NO_CANDIDATE, RANKED_TOO_LOW = MISS_REASONS


class Fate(NamedTuple):
    """Where one piece of evidence ended up, and the step to blame if it counts as missed."""

    turn_id: str
    rank: int | None
    """Its rank among the cited turns or spans, which the metrics count. None is past the 100th."""
    stage: str
    """One of MISS_REASONS. Whatever was ranked at all is "ranked too low" for some k."""
    step: str
    hit: int | None = None
    """The rank of the first memory that cites the turn or overlaps the span. It is less than `rank`
    where memories cite several turns each."""


def evidence_fates(trace: Trace, outcome: Outcome) -> list[list[Fate]]:
    """For each question, the fate of each turn or video span of its evidence."""
    if "hits" not in trace.tables or "memories" not in trace.tables:
        return [[] for _ in outcome.evidence]
    turns = set(outcome.tables["turns"]["turn_id"].tolist())
    wanted = {p for p in chain.from_iterable(outcome.evidence) if p in turns or parse_span(p)}
    lost = _lost_before_ranking(trace.stages, wanted)
    rankings = _rankings(trace, outcome)

    def fate(piece: str, row: int) -> Fate:
        if piece in lost and not _rank(piece, outcome.ranking[row]):
            found = Fate(piece, None, *lost[piece])
        else:
            found = _ranked(piece, [(title, cited[row]) for title, cited in rankings])
        return found._replace(hit=_first_hit(piece, outcome, row))

    return [
        [fate(piece, row) for piece in evidence if piece in wanted]
        for row, evidence in enumerate(outcome.evidence)
    ]


def _rank(piece: str, cited: list[str]) -> int | None:
    """A labelled span of a video is found by any span whose middle lies in it."""
    if label := parse_span(piece):
        spans = enumerate(map(parse_span, cited), 1)
        return next((n for n, hit in spans if hit and label.holds(hit.video, hit.middle)), None)
    return cited.index(piece) + 1 if piece in cited else None


def _cites(sources: Collection[str], piece: str) -> bool:
    return piece in sources or bool(parse_span(piece) and _rank(piece, list(sources)))


def _overlaps(sources: Collection[str], piece: str) -> bool:
    label = parse_span(piece)
    return label is not None and any(label.iou(span) > 0 for span in spans_in(sources))


def _first_hit(piece: str, outcome: Outcome, row: int) -> int | None:
    is_span, sources = parse_span(piece) is not None, outcome.sources
    for rank, memory in enumerate(outcome.retrieved[row].tolist(), 1):
        cited = sources[memory]
        if piece in cited or (is_span and (_overlaps(cited, piece) or _cites(cited, piece))):
            return rank
    return None


def _lost_before_ranking(stages: list[Stage], wanted: set[str]) -> dict[str, tuple[str, str]]:
    """Maps each piece that no live memory cites in the end to the reason, and the step at fault."""
    lost: dict[str, tuple[str, str]] = {}
    for stage in stages:
        if stage.gives == "turns" and "turn_id" in stage.table:
            dropped = wanted.difference(stage.table["turn_id"].tolist())
            lost = {p: (NEVER_STORED, stage.title) for p in dropped if not parse_span(p)} | lost
        elif stage.gives == "memories":
            sources = stage.table["sources"].tolist()
            live = set(chain.from_iterable(compress(sources, live_rows(stage.table))))
            stored = set(chain.from_iterable(sources))
            lost = {
                piece: _blame(_reason(piece, live, stored), stage.title, lost.get(piece))
                for piece in wanted
                if not _cites(live, piece)
            }
    return lost


def _reason(piece: str, live: set[str], stored: set[str]) -> str:
    if _cites(stored, piece):
        return RETIRED
    if _overlaps(live, piece):
        return SPAN_TOO_WIDE
    return RETIRED if _overlaps(stored, piece) else NEVER_STORED


def _blame(reason: str, title: str, earlier: tuple[str, str] | None) -> tuple[str, str]:
    """The step that first lost a piece keeps the blame, unless a wide clip has come or gone."""
    if earlier is None or (reason == SPAN_TOO_WIDE) != (earlier[0] == SPAN_TOO_WIDE):
        return reason, title
    return earlier


def _rankings(trace: Trace, outcome: Outcome) -> list[tuple[str, list[list[str]]]]:
    """Each ranking step's title and ranked turns, for the steps after the last that wrote."""
    ranking_stages: list[Stage] = []
    for stage in trace.stages:
        if stage.gives == "memories":
            ranking_stages.clear()
        elif stage.gives == "hits":
            ranking_stages.append(stage)
    return [
        (stage.title, outcome.cited)
        if stage is ranking_stages[-1]
        else (stage.title, replace(outcome, tables={**trace.tables, "hits": stage.table}).cited)
        for stage in ranking_stages
    ]


def _ranked(turn: str, rankings: list[tuple[str, list[str]]]) -> Fate:
    """Blames the last step that pushed the turn down or out, or else the first that ranked it."""
    blamed, rank, seen = rankings[0][0], None, False
    for title, cited in rankings:
        now = _rank(turn, cited)
        if (now and not seen) or (rank and (now is None or now > rank)):
            blamed = title
        rank, seen = now, seen or now is not None
    kept = rank if rank and rank <= DEPTH else None
    return Fate(turn, kept, RANKED_TOO_LOW if seen else NO_CANDIDATE, blamed)
