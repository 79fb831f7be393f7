"""Lays out what the pipelines found for one question, side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from lab.experiment.evaluation.misses import RANKED_TOO_LOW
from lab.report.notebook.sources import Found, View
from lab.report.prose.glossary import stage_notes
from lab.report.rendering import render
from lab.report.selection import with_local_times
from lab.report.table.questions import cites_evidence
from lab.steps.core.tables import SIGNAL

NEIGHBOURS = 2


def side_by_side(view: View, k: int) -> str:
    """Returns the HTML of a question, its evidence, and a column for each pipeline.

    Evidence counts as found if it is among the top `k` turns or clips.
    """
    turns = _Turns(view.turns)
    evidence = [
        {"id": turn_id, "place": turns.place([turn_id]), "said": turns.around([turn_id], 0)}
        for turn_id in dict.fromkeys(view.question["evidence"])
    ]
    lost = [fate for found in view.columns for fate in found.fates if not _is_found(fate, k)]
    return render(
        "explorer.html",
        question=view.question["question"],
        answer=view.question.get("answer", ""),
        evidence=evidence,
        columns=[_column(found, turns, k) for found in view.columns],
        origin=view.origin,
        strips=view.turns["position"].notna().any(),
        stages=stage_notes(fate["stage"] for fate in lost),
        k=k,
    )


class _Turns:
    """Some or all of a conversation's turns. In an older run, they have no `position`."""

    def __init__(self, turns: pd.DataFrame) -> None:
        self._turns = turns
        self._rows = {turn_id: row for row, turn_id in enumerate(turns["turn_id"].tolist())}

    def place(self, turn_ids: Sequence[str]) -> float | None:
        """Tells how far into the conversation the first of these turns is, from 0 to 1."""
        cited = self._cited(turn_ids).dropna(subset="position")
        return (cited["position"].iloc[0] + 0.5) / cited["of"].iloc[0] if len(cited) else None

    def around(self, turn_ids: Sequence[str], reach: int) -> list[dict[Any, Any]]:
        """Returns the first few of these turns, with `reach` turns of the session on each side."""
        cited, turns = self._cited(turn_ids), self._turns
        near = [at + step for at in cited["position"].dropna() for step in range(-reach, reach + 1)]
        shown = turns[turns["position"].isin(near)] if near else cited
        shown = shown[shown["session_id"].isin(cited["session_id"])]
        return with_local_times(shown).to_dict("records")

    def _cited(self, turn_ids: Sequence[str]) -> pd.DataFrame:
        rows = [self._rows[turn_id] for turn_id in turn_ids if turn_id in self._rows]
        return self._turns.iloc[rows[: 2 * NEIGHBOURS + 1]]


def _column(found: Found, turns: _Turns, k: int) -> dict[str, Any]:
    hits = [
        {
            **hit,
            **_verdict(hit, found.fates, k),
            "sources": list(hit["sources"]),
            "place": turns.place(hit["sources"]),
            "around": turns.around(hit["sources"], NEIGHBOURS),
            "signals": _signals(hit),
        }
        for hit in found.hits
    ]
    fates = [{"found": _is_found(fate, k), "text": _account(fate, k)} for fate in found.fates]
    return vars(found) | {"hits": hits, "fates": fates}


def _is_found(fate: Mapping[str, Any], k: int) -> bool:
    return bool(pd.notna(fate["rank"]) and fate["rank"] <= k)


def _account(fate: Mapping[str, Any], k: int) -> str:
    """Tells what became of a piece of evidence. Each turn that a hit cites takes a rank."""
    rank, hit = (int(fate[name]) if pd.notna(fate[name]) else None for name in ("rank", "hit"))
    places = [f"rank {rank}"] * bool(rank) + [f"in hit {hit}"] * (hit not in (None, rank))
    if _is_found(fate, k):
        return f"{fate['turn_id']}: {', '.join(places)}"
    where = f" ({', '.join(places)})" * bool(places)
    text = f"{fate['turn_id']}: {fate['stage']}{where}, by {fate['step']}"
    if fate["stage"] == RANKED_TOO_LOW and hit and hit <= k:
        text += f". The hits cite several turns each, and only the first {k} turns count."
    return text


def _verdict(hit: Mapping[str, Any], fates: list[dict[Any, Any]], k: int) -> dict[str, str]:
    """Marks a hit as evidence only if what it holds counts as found."""
    held = [
        fate
        for fate in fates
        if cites_evidence(hit["sources"], [fate["turn_id"]])
        or (pd.notna(fate["hit"]) and fate["hit"] == hit["rank"])
    ]
    if any(_is_found(f, k) and cites_evidence(hit["sources"], [f["turn_id"]]) for f in held):
        return {"kind": "evidence", "verdict": "✓ evidence"}
    if any(not _is_found(fate, k) for fate in held):
        return {"kind": "beyond", "verdict": "✗ holds evidence that does not count"}
    return {"kind": "", "verdict": ""}


def _signals(hit: dict[Any, Any]) -> dict[str, dict[str, float]]:
    """Returns a hit's signals by group, leaving out those that round to zero."""
    groups: dict[str, dict[str, float]] = {}
    for column, value in hit.items():
        if column.startswith(SIGNAL) and abs(value) >= 0.005:
            group, _, name = column.removeprefix(SIGNAL).partition(".")
            groups.setdefault(group, {})[name] = value
    return groups
