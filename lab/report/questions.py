"""Single questions of a run: what was retrieved for them, and what was missed."""

from typing import Any

import pandas as pd

from lab.errors import InputError, unknown
from lab.experiment import Run
from lab.experiment.history import Difference
from lab.experiment.run import QUESTION_KEY
from lab.report.results import constant_keys
from lab.report.table import Table

_MISS_COLUMNS = ["pipeline", "seed", *QUESTION_KEY, "category", "question", "answer", "turn_id"]
_MISS_COLUMNS += ["speaker", "text", "rank", "stage", "step"]


def misses(run: Run, pipeline: str | None, k: int) -> Table:
    rows = run.misses(pipeline, k).astype({"rank": "Int64"})
    quiet = [*constant_keys(run), "answer", "speaker", *["pipeline"] * (pipeline is not None)]
    title = f"Evidence outside the top {k}" + (f" of {pipeline}" if pipeline else "")
    return Table.of(rows[_MISS_COLUMNS], title=title, quiet=quiet)


def hits(run: Run, question: str | int, pipeline: str | None, k: int) -> Table:
    asked = find_question(run.questions, question)
    rows = run.table("hits", pipeline)
    rows = rows[(rows["rank"] <= k) & (rows[QUESTION_KEY] == asked[QUESTION_KEY]).all(axis=1)]
    wanted = set(asked["evidence"])
    rows = rows.assign(evidence=[not wanted.isdisjoint(sources) for sources in rows["sources"]])
    columns = ["pipeline", "seed", "rank", "score", "evidence", "text", "sources", "memory_id"]
    return Table.of(
        rows[columns],
        title=asked["question"],
        notes=[f"Answer: {asked['answer'] or '–'}", f"Evidence: {', '.join(asked['evidence'])}"],
        quiet=[*constant_keys(run), "memory_id", *["pipeline"] * (pipeline is not None)],
    )


def changes(difference: Difference) -> Table:
    moved = difference.moved
    ranks = moved[["rank_a", "rank_b"]].map(lambda rank: "–" if pd.isna(rank) else f"{rank:g}")
    moves = [
        f"{turn}: {a} → {b}"
        for turn, (a, b) in zip(moved["turn_id"], ranks.to_numpy(), strict=True)
    ]
    evidence = (
        moved.assign(moved=moves).groupby(QUESTION_KEY, as_index=False)["moved"].agg("; ".join)
    )
    rows = pd.concat([difference.wins, difference.losses[::-1]]).merge(evidence, how="left")
    return Table.of(
        rows.rename(columns={"a": "before", "b": "after", "delta": "gain"}),
        title=repr(difference),
        notes=[
            "moved: each piece of evidence with its rank before and after (–: not in the top 100)."
        ],
        quiet=["dataset"] * (rows["dataset"].nunique() < 2),
    )


def find_question(questions: pd.DataFrame, wanted: str | int) -> Any:
    """By its row number, its `conversation/question` id, its own id, or a part of its text."""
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
