"""Builds the tables about single questions: their hits, misses and changes."""

from collections.abc import Collection
from itertools import product
from typing import Any

import pandas as pd

from lab.errors import InputError, unknown
from lab.experiment import Run
from lab.experiment.evaluation.result import HITS_KEPT
from lab.experiment.record.history import Difference
from lab.experiment.record.run import QUESTION_KEY
from lab.limits import check_limit
from lab.report.formatting import cell, isolated
from lab.report.prose.glossary import stage_notes
from lab.report.prose.notes import failures
from lab.report.selection import constant_keys, with_local_times
from lab.report.table.frame import Table
from lab.video.spans import spans_in

_MISS_COLUMNS = ["pipeline", "seed", *QUESTION_KEY, "category", "question", "answer", "turn_id"]
_MISS_COLUMNS += ["speaker", "role", "time", "text", "rank", "stage", "step"]
MISS_KEY = {
    "rank": "Where the evidence stands among the retrieved turns, if it is in the top 100.",
    "stage": "How far the evidence got.",
    "step": "The step that left it out, retired it, or last pushed it down.",
}


def misses(run: Run, pipeline: str | None, k: int) -> Table:
    _check_ran(run, pipeline)
    if not run.arrow("evidence").num_rows and run.ok:
        raise InputError("Misses need questions with evidence, and a pipeline that ranks memories.")
    said = run.turns[["dataset", "conversation_id", "turn_id", "role", "time", "utc_offset"]]
    rows = run.misses(pipeline, k).astype({"rank": "Int64"}).merge(said, how="left")
    rows = with_local_times(rows)[_MISS_COLUMNS]
    hidden = [
        *constant_keys(run),
        "category",
        "answer",
        "speaker",
        *blank_columns(rows),
        *["pipeline"] * (pipeline is not None),
    ]
    title = f"Evidence outside the top {k}" + (f" of {pipeline}" if pipeline else "")
    notes = [*failures(run), *stage_notes(rows["stage"].unique())]
    return Table.of(rows, title=title, hidden=hidden, notes=notes, key=MISS_KEY)


def blank_columns(rows: pd.DataFrame) -> list[str]:
    """Lists which of the columns `time`, `speaker` and `role` say nothing in any row."""
    return [name for name in ("time", "speaker", "role") if not any(map(cell, rows[name]))]


def hits(run: Run, question: str | int, pipeline: str | None, k: int) -> Table:
    check_limit("k", k, HITS_KEPT, "A run keeps no more hits. lab.search() goes deeper.")
    _check_ran(run, pipeline)
    asked = find_question(run.questions, question)
    rows = run.table("hits", pipeline)
    rows = rows[(rows["rank"] <= k) & (rows[QUESTION_KEY] == asked[QUESTION_KEY]).all(axis=1)]
    rows = rows.assign(evidence=[cites_evidence(ids, asked["evidence"]) for ids in rows["sources"]])
    columns = ["pipeline", "seed", "rank", "score", "evidence", "time", "speaker", "role", "text"]
    hidden = [*constant_keys(run), "memory_id", *blank_columns(rows)]
    answer = isolated(asked["answer"] or "–")
    return Table.of(
        with_local_times(rows)[[*columns, "sources", "memory_id"]],
        title=asked["question"],
        query=asked["question"],
        notes=[f"Answer: {answer}", f"Evidence: {', '.join(asked['evidence'])}"],
        hidden=[*hidden, *["pipeline"] * (pipeline is not None)],
    )


def changes(difference: Difference) -> Table:
    moved = difference.moved
    ranks = moved[["rank_a", "rank_b"]].map(lambda rank: "–" if pd.isna(rank) else f"{rank:g}")
    moves = [
        f"{turn}: {a} → {b}"
        for turn, (a, b) in zip(moved["turn_id"], ranks.to_numpy(), strict=True)
    ]
    by_question = moved.assign(moved=moves).groupby(QUESTION_KEY)["moved"]
    evidence = by_question.agg("; ".join).reset_index()
    rows = pd.concat([difference.wins, difference.losses[::-1]]).merge(evidence, how="left")
    return Table.of(
        rows.rename(columns={"a": "before", "b": "after", "delta": "gain"}),
        title=repr(difference),
        notes=[
            *difference.notes,
            "moved: each piece of evidence with its rank before and after (–: not in the top 100).",
        ],
        hidden=["dataset"] * (rows["dataset"].nunique() < 2),
    )


def _check_ran(run: Run, pipeline: str | None) -> None:
    """Refuses a pipeline that failed, whose empty table would suggest that it missed nothing."""
    own = [result for result in run.record["results"] if result["pipeline"] == pipeline]
    if own and all(result["status"] != "ok" for result in own):
        raise InputError("{pipeline} on {dataset}: {status}: {error}".format_map(own[0]))


def cites_evidence(sources: Collection[str], evidence: Collection[str]) -> bool:
    """Tells whether a source is an evidence turn, or has its middle in an evidence span."""
    pairs = product(spans_in(evidence), spans_in(sources))
    return not set(evidence).isdisjoint(sources) or any(
        label.holds(span.video, span.middle) for label, span in pairs
    )


def find_question(questions: pd.DataFrame, wanted: str | int) -> Any:
    """Finds a question by row number, `conversation/question` id, own id, or part of its text."""
    if not isinstance(wanted, str):
        if not -len(questions) <= wanted < len(questions):
            raise InputError(f"There is no question {wanted}: the run has {len(questions):,}.")
        return questions.iloc[wanted]
    ids = questions["conversation_id"] + "/" + questions["question_id"]
    text = questions["question"].str.lower()
    for matches in (
        ids == wanted,
        questions["question_id"] == wanted,
        text == wanted.lower(),
        text.str.contains(wanted.lower(), regex=False),
    ):
        if matches.sum() == 1:
            return questions[matches].iloc[0]
        if matches.any():
            some = ", ".join(f"{row} ({name})" for row, name in ids[matches].head().items())
            raise InputError(
                f"{matches.sum():,} questions match {wanted!r}. Give a row number or an id: {some}."
            )
    raise unknown("question", wanted, ids)
