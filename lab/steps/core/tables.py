"""A conversation's tables, and the `hits` table from rankings and back."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from lab.engine.frames import from_frame
from lab.errors import InputError
from lab.models.costs import charged_to, question_account
from lab.ranking.search import Ranked, current_order

Tables = Mapping[str, pd.DataFrame]
"""One conversation's tables, by name: turns, questions, memories, hits, answers, and so on."""
NOTHING = Ranked(np.zeros(0, np.int64), np.zeros(0))
SIGNAL = "signal_"

T = TypeVar("T")


def own_copy(table: pd.DataFrame) -> pd.DataFrame:
    """Gives a copy that a user's step may change in place, down to the lists of sources."""
    copy = table.copy()
    if "sources" in copy:
        copy["sources"] = copy["sources"].map(list)
    return copy


def each_question(
    questions: pd.DataFrame, work: Callable[..., T], *inputs: Iterable[Any]
) -> list[T]:
    """Calls `work` with each question's items of `inputs`, and charges that question for it."""
    results = []
    for question_id, *items in zip(questions["question_id"].tolist(), *inputs, strict=True):
        with charged_to(question_account(question_id)):
            results.append(work(*items))
    return results


def to_hits(rankings: Sequence[Ranked], tables: Tables, signals: bool = False) -> pd.DataFrame:
    """Gives the table of each question's ranking, whose positions are rows of the memories."""
    every = [NOTHING, *rankings]
    sizes = [len(ranked.positions) for ranked in rankings]
    positions = np.concatenate([ranked.positions for ranked in every])
    hits = pd.DataFrame(
        {
            "question_id": tables["questions"]["question_id"].array.repeat(sizes),
            "memory_id": tables["memories"]["memory_id"].array.take(positions),
            "score": np.concatenate([ranked.scores for ranked in every]),
            "outdated_by": _successor_ids(rankings, tables["memories"]["memory_id"].tolist()),
        }
    )
    if signals and (shown := [ranked for ranked in rankings if ranked.signals is not None]):
        names = [SIGNAL + name for name in shown[0].signal_names]
        hits = hits.join(pd.DataFrame(np.concatenate([r.signals for r in shown]), columns=names))
    return hits


def _successor_ids(rankings: Sequence[Ranked], ids: list[str]) -> pd.Series:
    column: list[str] = []
    for ranked in rankings:
        if not ranked.outdated_by:
            column += [""] * len(ranked.positions)
            continue
        named = {stale: ids[current] for stale, current in ranked.outdated_by.items()}
        column += [named.get(position, "") for position in ranked.positions.tolist()]
    return pd.Series(column, dtype=None if column else str)


def from_hits(hits: pd.DataFrame, tables: Tables) -> list[Ranked]:
    """Gives one ranking for each question, whose positions are row numbers of the memories."""
    ids = pd.Index(tables["memories"]["memory_id"])
    positions = ids.get_indexer(pd.Index(hits["memory_id"]))
    if (positions < 0).any():
        stray = hits["memory_id"].iloc[int(positions.argmin())]
        raise InputError(f"The hits name the memory {stray!r}, which is not among the memories.")
    columns = [name for name in hits.columns if name.startswith(SIGNAL)]
    whole = Ranked(
        positions,
        hits["score"].to_numpy(float),
        hits[columns].to_numpy(np.float32) if columns else None,
        tuple(name.removeprefix(SIGNAL) for name in columns),
    )
    rows = hits.groupby("question_id", sort=False).indices
    links: dict[object, dict[int, int]] = defaultdict(dict)
    for question, stale, current in _outdated(hits):
        if current in ids:
            links[question][ids.get_loc(stale)] = ids.get_loc(current)
    return [
        whole._replace(outdated_by=links[key]).take(np.asarray(rows.get(key, NOTHING.positions)))
        for key in tables["questions"]["question_id"]
    ]


def onto_memories(
    rankings: Sequence[Ranked], keys: pd.DataFrame, memories: pd.DataFrame
) -> list[Ranked]:
    """Turns rankings of `keys` into rankings of the live `memories` that cite the same turns.

    A memory gets the place and the score of its best key.
    """
    if keys is memories:
        return list(rankings)
    citing = defaultdict(list)
    for row, memory in enumerate(from_frame(memories)):
        for turn in () if memory.valid_until else memory.sources:
            citing[turn].append(row)
    rows_of = [[row for turn in cited for row in citing[turn]] for cited in keys["sources"]]
    moved = []
    for ranked in rankings:
        scores: dict[int, float] = {}
        for key, score in zip(ranked.positions.tolist(), ranked.scores.tolist(), strict=True):
            for row in rows_of[key]:
                scores.setdefault(row, score)
        moved.append(Ranked(np.array(list(scores), np.int64), np.array(list(scores.values()))))
    return moved


def by_score(hits: pd.DataFrame) -> pd.DataFrame:
    """Sorts a table of hits by score, and keeps each current fact above its stale one."""
    hits = hits.sort_values("score", ascending=False, kind="stable")
    links = {(question, stale): (question, new) for question, stale, new in _outdated(hits)}
    if not links:
        return hits
    keys = list(zip(hits["question_id"], hits["memory_id"], strict=True))
    return hits.iloc[current_order(keys, links)]


def _outdated(hits: pd.DataFrame) -> list[tuple[Any, Any, Any]]:
    """Lists the question, the memory and its successor for each stale hit."""
    if "outdated_by" not in hits:
        return []
    stale = hits[hits["outdated_by"].notna() & (hits["outdated_by"] != "")]
    return list(zip(stale["question_id"], stale["memory_id"], stale["outdated_by"], strict=True))
