"""Past runs as data: all of them in one table, and two of them question by question."""

from __future__ import annotations

import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lab.errors import InputError, unknown
from lab.experiment.record.matching import matched_questions, turn_texts
from lab.experiment.record.run import QUESTION_KEY, Run
from lab.outputs import is_unfinished

_TIE = 1e-9


def runs(folder: str | os.PathLike[str] = "runs") -> pd.DataFrame:
    """Returns the summary rows of every run at or below `folder`, oldest first.

    Each parameter that a grid swept has a column `param_<name>`.
    """
    root = Path(folder).expanduser()
    if not root.is_dir():
        raise InputError(f"There is no folder {root}. Give the one that holds your runs.")
    tables = []
    for path in sorted(root.rglob("run.json")):
        if is_unfinished(path.relative_to(root)):
            continue
        try:
            tables.append(_rows(Run.open(path)))
        except InputError as error:
            warnings.warn(f"Skipped: {error}", stacklevel=2)
    if not tables:
        return pd.DataFrame(columns=["run", "name", "started", "commit", "dataset", "pipeline"])
    return pd.concat(tables).sort_values("started", kind="stable").reset_index(drop=True)


def _rows(run: Run) -> pd.DataFrame:
    record, summary = run.record, run.summary
    about = {
        "run": str(run.folder),
        "name": record["name"],
        "started": pd.Timestamp(record["started"]),
        "commit": record["commit"],
    }
    swept = pd.DataFrame([record["pipelines"][name]["parameters"] for name in summary["pipeline"]])
    parts = [pd.DataFrame(about, index=summary.index), summary, swept.add_prefix("param_")]
    return pd.concat(parts, axis=1)


@dataclass(frozen=True, repr=False)
class Difference:
    """How pipeline b did against pipeline a, on the questions that both were scored on."""

    names: tuple[str, str]
    """The names of pipelines a and b."""
    metric: str
    """The metric that they are compared by."""
    questions: pd.DataFrame
    """Each question with its values a and b, and delta, which is positive where b is better."""
    moved: pd.DataFrame
    """The evidence whose rank changed, with rank_a and rank_b: NaN if not in the top 100."""
    notes: tuple[str, ...] = ()
    """Sentences on how the data differs between the two runs, if it does."""

    @property
    def wins(self) -> pd.DataFrame:
        """The questions on which b did better, with the largest gain first."""
        return self.questions[self.questions["delta"] > _TIE]

    @property
    def losses(self) -> pd.DataFrame:
        """The questions on which b did worse, with the largest loss first."""
        return self.questions[self.questions["delta"] < -_TIE][::-1]

    def __repr__(self) -> str:
        wins, losses = len(self.wins), len(self.losses)
        summary = (
            f"{self.names[1]} against {self.names[0]} on {self.metric}: {wins} wins, {losses} "
            f"losses, {len(self.questions) - wins - losses} ties; mean gain "
            f"{self.questions['delta'].mean():+.3f}; {len(self.moved)} pieces of evidence moved"
        )
        return "\n".join([summary, *self.notes])


def compare_runs(
    a: Any,
    b: Any = None,
    *,
    pipelines: str | tuple[str, str] | None = None,
    metric: str | None = None,
) -> Difference:
    """Compares two runs, or two pipelines of one run, question by question.

    Where the runs' data differs, questions are paired by their text, and the result says so.

    a: A run, a report, or a run's folder.
    b: Another. By default, both pipelines are taken from `a`.
    pipelines: One name that both runs have, or a name for each side. It may be left out where there
        is only one choice.
    metric: The metric to compare by. By default, the first that both runs have.
    """
    first, second = _as_run(a), _as_run(a if b is None else b)
    names = (pipelines, pipelines) if isinstance(pipelines, str) else pipelines
    names = names or _usual_pair(first, second, same=b is None)
    shared = [name for name in first.metrics if name in second.metrics]
    metric = metric or next(iter(shared), first.metrics[0])
    if metric not in shared:
        raise unknown("metric of both runs", metric, shared)
    pairs, notes = matched_questions(first, second)
    a, b = [
        _means(run, "per_question", name, metric)
        for run, name in zip((first, second), names, strict=True)
    ]
    values = _paired(a, b, pairs).dropna(subset=["a", "b"])
    if values.empty:
        raise InputError(
            " ".join([f"{names[0]} and {names[1]} have no scored question in common.", *notes])
        )
    sign = -1 if first.record["metric_details"][metric]["lower_is_better"] else 1
    values["delta"] = sign * (values["b"] - values["a"])
    ranks = _paired(
        _ranks(first, names[0]), _ranks(second, names[1]).drop(columns="turn_id"), pairs
    )
    moved = ranks[ranks["a"].fillna(np.inf) != ranks["b"].fillna(np.inf)]
    moved = moved.rename(columns={"a": "rank_a", "b": "rank_b"})
    asked = first.questions[[*QUESTION_KEY, "question", "category"]]
    return Difference(
        names,
        metric,
        asked.merge(values).sort_values("delta", ascending=False, kind="stable"),
        asked.merge(moved[[*QUESTION_KEY, "turn_id", "rank_a", "rank_b", "text"]]),
        tuple(notes),
    )


def _as_run(source: Any) -> Run:
    source = getattr(source, "run", source)
    return source if isinstance(source, Run) else Run.open(source)


def _usual_pair(first: Run, second: Run, same: bool) -> tuple[str, str]:
    shared = [name for name in first.pipelines if name in second.pipelines]
    if same and len(shared) == 2:
        return shared[0], shared[1]
    if not same and len(shared) == 1:
        return shared[0], shared[0]
    if not same and len(first.pipelines) == len(second.pipelines) == 1:
        return first.pipelines[0], second.pipelines[0]
    choices = ", ".join(list(dict.fromkeys(first.pipelines + second.pipelines))[:20])
    raise InputError(f"Say which pipelines to compare. There are: {choices}.")


def _means(run: Run, table: str, pipeline: str, column: str, *keys: str) -> pd.DataFrame:
    """Gives a pipeline's `value` for each question and further key, averaged over the seeds."""
    groups = run.table(table, pipeline).groupby([*QUESTION_KEY, *keys], sort=False)
    return groups[column].mean().reset_index(name="value")


def _ranks(run: Run, pipeline: str) -> pd.DataFrame:
    """A turn is known by its text and its place among equal ones, since its id may have moved."""
    ranks = _means(run, "evidence", pipeline, "rank", "turn_id")
    ranks["text"] = turn_texts(run, ranks)
    return ranks.assign(repeat=ranks.groupby([*QUESTION_KEY, "text"]).cumcount())


def _paired(a: pd.DataFrame, b: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """Gives the values of both sides as the columns a and b, under the keys of the first."""
    theirs = {name: f"{name}_b" for name in QUESTION_KEY}
    b = b.rename(columns={**theirs, "value": "b"}).merge(pairs).drop(columns=[*theirs.values()])
    return a.rename(columns={"value": "a"}).merge(b)
