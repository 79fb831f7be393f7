"""Writes the notes under a run's scores: failures, exclusions, and how sure the scores are."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import pandas as pd

from lab.experiment import Run
from lab.experiment.evaluation.statistics import POWER
from lab.report.formatting import counted, isolated, listed, number, shorten
from lab.report.selection import question_scores


def data_note(name: str, data: Mapping[str, Any]) -> str:
    """Says how large a dataset is, and what was excluded from it or repaired."""
    reasons = "; ".join(f"{count:,} {reason}" for reason, count in data["excluded"].items())
    return (
        f"{isolated(name)}: {counted(data['questions'], 'question')} on "
        f"{counted(data['conversations'], 'conversation')}. "
        f"Excluded: {reasons or 'none'}. Repairs: {data['repairs'] or 'none'}."
    )


def coverage(run: Run, datasets: Collection[str], metrics: Collection[str]) -> Iterator[str]:
    """Yields sentences on which questions the scores of these metrics and datasets cover."""
    yield from (data_note(name, run.record["datasets"][name]) for name in datasets)
    counts = scores_of(run, datasets, metrics).merge(
        run.summary[["dataset", "pipeline", "n"]], on=["dataset", "pipeline"]
    )
    other = counts[counts["n_x"] != counts["n_y"]].drop_duplicates(["dataset", "metric", "n_x"])
    for row in other.to_dict("records"):
        yield f"{row['metric']} applies to n = {row['n_x']:,} questions of {row['dataset']}."
    if (seeds := len(run.record["seeds"])) > 1:
        yield f"Each question's score is its mean over {seeds} seeds."


def scores_of(run: Run, datasets: Collection[str], metrics: Collection[str]) -> pd.DataFrame:
    scores = run.scores
    return scores[scores["dataset"].isin(list(datasets)) & scores["metric"].isin(list(metrics))]


def intervals(scores: pd.DataFrame, by: str = "dataset") -> Iterator[str]:
    """Says what the intervals of these rows of `Run.scores` are over. `by` names the exceptions."""
    scores = scores.dropna(subset="low")
    alone = scores[scores["conversations"] == 1]
    if len(alone) < len(scores):
        yield "In brackets: the 95% interval for other conversations of the same kind."
    if len(alone):
        mixed = set(scores.loc[scores["conversations"] > 1, by])
        names = [
            f"{name} ({', '.join(rows['metric'].unique())})" if name in mixed else str(name)
            for name, rows in alone.groupby(by, sort=False)
        ]
        yield (
            f"The questions of {listed(names, 8)} come from one conversation, so the 95% "
            "intervals are over its questions. They say nothing about other "
            "conversations."
        )


def detectable(run: Run, dataset: str, metric: str) -> Iterator[str]:
    """Says how small a difference the dataset can detect, by the spread that this run shows."""
    scores = scores_of(run, [dataset], [metric])
    # A pipeline that scores just as the baseline does says nothing about the spread.
    differing = scores[(scores["delta"] != 0) & scores["detectable"].notna()]
    if len(differing):
        size, between = differing["detectable"].median(), "pipelines like these"
    elif len(scores):
        own = question_scores(run, dataset).mean(metric, scores["pipeline"].iloc[0])
        size, between = own.detectable * 2**0.5, "two unrelated pipelines"
    else:
        return
    if pd.isna(size):
        yield f"{isolated(dataset)} has too few questions to detect any difference in {metric}."
    elif size >= 1 and scores["high"].max() <= 1:
        yield f"{isolated(dataset)} is too small to detect any difference in {metric} reliably."
    else:
        yield (
            f"{isolated(dataset)} can detect a difference in {metric} of about {number(size)} "
            f"or more between {between} (one comparison, {POWER:.0%} power)."
        )


def costs(run: Run) -> str:
    if run.record["costs_alone"]:
        return "Costs are what each pipeline would take alone, with nothing cached."
    return "In this older run, shared work counts only for the first pipeline that needed it."


def warnings(run: Run, datasets: Collection[str] | None = None) -> list[str]:
    """Lists the failures, then remarks such as that a step was fitted on the scored data."""
    return [*failures(run, datasets), *_remarks(run, datasets, lambda result: result["note"])]


def failures(run: Run, datasets: Collection[str] | None = None) -> Iterator[str]:
    return _remarks(run, datasets, lambda r: r["error"] and "{status}: {error}".format_map(r))


def _remarks(
    run: Run, datasets: Collection[str] | None, remark_on: Callable[[Mapping[str, str]], str]
) -> Iterator[str]:
    """Yields each distinct remark once, naming the pipelines that it applies to."""
    about: dict[tuple[str, str], list[str]] = {}
    for result in run.record["results"]:
        if (datasets is None or result["dataset"] in datasets) and (remark := remark_on(result)):
            about.setdefault((result["dataset"], remark), []).append(result["pipeline"])
    for (dataset, remark), names in about.items():
        yield f"{listed(names)} on {isolated(dataset)}: {shorten(remark, 1000).rstrip('.')}."
