"""Selects the rows of a run that tables, plots and pages show."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lab.engine.frames import local_times
from lab.errors import unknown
from lab.experiment import Run
from lab.experiment.evaluation.summary import QuestionScores, score_table
from lab.experiment.record.run import QUESTION_KEY

LEADERS = 6
"""How many pipelines share a chart, or the list of misses, when a sweep has more."""
DEPTHS = (1, 2, 3, 5, 10, 20, 50, 100)
_TURN_METRIC = re.compile(r"(?:recall|moment_recall|hit|all|precision|ndcg)@(\d+)")


def constant_keys(run: Run) -> list[str]:
    """Lists the key columns that have only one value in this run, and so need not be shown."""
    sizes = {"dataset": len(run.record["datasets"]), "seed": len(run.record["seeds"])}
    return [name for name, size in sizes.items() if size == 1]


def pick_metric(run: Run, metric: str | None, dataset: str) -> str:
    """Checks a metric's name. For None, returns the first metric that applies to the dataset."""
    scored = set(run.scores.loc[run.scores["dataset"] == dataset, "metric"])
    return _pick("metric of this run", metric, sorted(run.metrics, key=lambda m: m not in scored))


def pick_dataset(run: Run, dataset: str | None) -> str:
    """Checks a dataset's name. For None, returns the run's first dataset."""
    return _pick("dataset of this run", dataset, list(run.record["datasets"]))


def _pick(kind: str, name: str | None, valid: list[str]) -> str:
    if name is not None and name not in valid:
        raise unknown(kind, name, valid)
    return valid[0] if name is None else name


def cutoff(run: Run) -> int:
    """Returns the rank past which evidence is missed: the first k among the metrics, or 10."""
    found = filter(None, map(_TURN_METRIC.fullmatch, run.metrics))
    return next((int(match[1]) for match in found), 10)


def standings(run: Run, dataset: str, metric: str) -> pd.DataFrame:
    """Returns a dataset's summary, adding the metric's `low` and `high` and each `family`.

    A pipeline's family is its name before its grid was expanded.
    """
    rows = run.summary[run.summary["dataset"] == dataset]
    return rows.assign(
        low=rows[f"{metric}_low"],
        high=rows[f"{metric}_high"],
        family=[run.record["pipelines"][name]["family"] for name in rows["pipeline"]],
    )


def lower_is_better(run: Run, metric: str) -> bool:
    return bool(run.record["metric_details"][metric]["lower_is_better"])


def best_first(run: Run, rows: pd.DataFrame, metric: str) -> pd.DataFrame:
    return rows.sort_values(metric, ascending=lower_is_better(run, metric), kind="stable")


def question_scores(run: Run, dataset: str) -> QuestionScores:
    return QuestionScores(run.per_question[run.per_question["dataset"] == dataset])


def leaders(run: Run, dataset: str, metric: str | None = None) -> list[str]:
    """Names the baseline and the best of the pipelines that ran, in the experiment's order."""
    metric = pick_metric(run, metric, dataset)
    rows = standings(run, dataset, metric)
    ranked = list(best_first(run, rows[rows["status"] == "ok"], metric)["pipeline"])
    chosen = sorted(ranked, key=lambda name: name != run.baseline)[:LEADERS]
    return [name for name in run.pipelines if name in chosen]


def category_count(run: Run, dataset: str) -> int:
    return run.questions.loc[run.questions["dataset"] == dataset, "category"].nunique()


def category_scores(run: Run, dataset: str, metric: str) -> pd.DataFrame:
    """Returns `run.by_category` for one metric, with each category's size in its name."""
    rows = run.per_question[run.per_question["dataset"] == dataset]
    scores = score_table(rows, {**run.record, "metrics": [metric]}, by=["category"])
    sizes = scores.groupby("category")["n"].transform("max")
    names = [
        f"{name or 'no category'} ({n:,})"
        for name, n in zip(scores["category"], sizes, strict=True)
    ]
    return scores.assign(category=names).sort_values("category", kind="stable")


def recall_by_depth(run: Run, dataset: str, pipelines: list[str]) -> pd.DataFrame:
    """Returns each pipeline's `recall`, `low` and `high` at each `k` of DEPTHS.

    The table is empty if no evidence is labelled.
    """
    evidence = rows_of(run, "evidence", pipelines, dataset=dataset)
    keys = ["pipeline", "seed", *QUESTION_KEY]
    found = evidence[keys].assign(**{str(k): evidence["rank"] <= k for k in DEPTHS})
    recalls = found.groupby(keys, sort=False).mean().reset_index()
    scores = score_table(
        recalls, {**run.record, "metrics": list(map(str, DEPTHS)), "baseline": None}
    )
    return scores.assign(k=scores["metric"].astype(int), recall=scores["mean"])


def rows_of(run: Run, table: str, pipelines: Sequence[str], **equal: object) -> pd.DataFrame:
    """Returns these pipelines' rows of a run's table, where the columns in `equal` match.

    It filters in Arrow, because a sweep has too many rows to convert them all.
    """
    rows = run.arrow(table)
    wanted = pc.is_in(rows["pipeline"], pa.array(pipelines, pa.string()))
    for column, value in equal.items():
        wanted = pc.and_(wanted, pc.equal(rows[column], value))
    return rows.filter(wanted).to_pandas()


def first_seed(
    run: Run, table: str, dataset: str, pipelines: list[str], **equal: int
) -> pd.DataFrame:
    """Returns `rows_of` for one dataset and the run's first seed."""
    return rows_of(run, table, pipelines, dataset=dataset, seed=run.record["seeds"][0], **equal)


def with_local_times(rows: pd.DataFrame) -> pd.DataFrame:
    """Returns the rows with each `time` as its speaker's clock read."""
    times: Any = local_times(rows)
    return rows.assign(time=pd.Series(times, index=rows.index))
