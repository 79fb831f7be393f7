"""From each question's values to means, intervals and tests against the baseline."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lab.experiment.evaluation.statistics import (
    Estimate,
    estimate_difference,
    estimate_mean,
    holm,
)

_FIGURES = ["n", "conversations", "mean", "low", "high"]
_FIGURES += ["delta", "delta_low", "delta_high", "detectable", "p", "p_holm"]
SUFFIXES = {
    "mean": "",
    "low": "_low",
    "high": "_high",
    "p_holm": "_p",
    "delta": "_delta",
    "delta_low": "_delta_low",
    "delta_high": "_delta_high",
}
"""For each figure of `Run.scores`, what follows the metric's name in a column of `Run.summary`."""


class QuestionScores:
    """One dataset's rows of `Run.per_question`, from which means and differences are estimated.

    Each question's values are first averaged over the seeds. A metric counts as a share if all
    its values, of all pipelines, lie between 0 and 1.
    """

    def __init__(self, rows: pd.DataFrame) -> None:
        self._rows = rows
        self._question = (
            rows.groupby(["conversation_id", "question_id"], sort=False).ngroup().to_numpy()
        )
        self._conversation = np.zeros(self._question.max(initial=-1) + 1, dtype=int)
        self._conversation[self._question] = rows["conversation_id"].factorize()[0]
        self._pipeline, self._names = rows["pipeline"].factorize()
        self._values: dict[str, dict[str, np.ndarray]] = {}
        self._shares: dict[str, bool] = {}

    def values(self, metric: str) -> dict[str, np.ndarray]:
        """Each pipeline's value for each question. A pipeline with no value at all is left out."""
        if metric not in self._values:
            values = self._rows[metric].to_numpy(dtype=float)
            known, shape = ~np.isnan(values), (len(self._names), len(self._conversation))
            self._shares[metric] = bool(np.all(np.abs(values[known] - 0.5) <= 0.5 + 1e-9))
            cell = self._pipeline[known] * shape[1] + self._question[known]
            sums = np.bincount(cell, values[known], minlength=shape[0] * shape[1])
            counts = np.bincount(cell, minlength=len(sums))
            means = (sums / np.where(counts > 0, counts, np.nan)).reshape(shape)
            rows = zip(self._names, means, strict=True)
            self._values[metric] = {name: row for name, row in rows if not np.isnan(row).all()}
        return self._values[metric]

    def size(self, metric: str, pipeline: str) -> tuple[int, int]:
        """How many questions have a value, and how many conversations they come from."""
        known = ~np.isnan(self.values(metric)[pipeline])
        return int(known.sum()), int(np.count_nonzero(np.bincount(self._conversation[known])))

    def mean(self, metric: str, pipeline: str) -> Estimate:
        values = self.values(metric)[pipeline]
        known = ~np.isnan(values)
        return estimate_mean(self._conversation[known], values[known], self._shares[metric])

    def difference(self, metric: str, pipeline: str, other: str) -> Estimate | None:
        """The pipeline's score less the other's, on the questions that both have, if any."""
        values = self.values(metric)
        if pipeline not in values or other not in values:
            return None
        new, old = values[pipeline], values[other]
        both = ~np.isnan(new) & ~np.isnan(old)
        if not both.any():
            return None
        return estimate_difference(
            self._conversation[both], new[both], old[both], self._shares[metric]
        )


def score_table(
    per_question: pd.DataFrame, record: Mapping[str, Any], by: Sequence[str] = ()
) -> pd.DataFrame:
    """Builds `Run.scores`, with further rows for each value of the columns in `by`."""
    keys, rows = ["dataset", *by], []
    for key, group in per_question.groupby(keys, sort=False):
        scores = QuestionScores(group)
        for metric in record["metrics"]:
            for name, *figures in _compare(scores, metric, record["baseline"]):
                rows.append((*key, name, metric, *figures))
    return pd.DataFrame(rows, columns=[*keys, "pipeline", "metric", *_FIGURES])


def _compare(scores: QuestionScores, metric: str, baseline: str) -> Iterator[tuple[Any, ...]]:
    rows = []
    for name in scores.values(metric):
        own = scores.mean(metric, name)
        gain = None if name == baseline else scores.difference(metric, name, baseline)
        against = (
            (gain.mean, *gain.interval, gain.detectable, gain.p_value) if gain else [np.nan] * 5
        )
        rows.append((name, *scores.size(metric, name), own.mean, *own.interval, *against))
    for row, adjusted in zip(rows, holm(np.array([row[-1] for row in rows])), strict=True):
        yield (*row, adjusted)


def summary_table(scores: pd.DataFrame, record: Mapping[str, Any]) -> pd.DataFrame:
    """Builds `Run.summary` from `Run.scores`."""
    found = {(s["dataset"], s["pipeline"], s["metric"]): s for s in scores.to_dict("records")}
    rows = []
    for result in record["results"]:
        dataset, pipeline = result["dataset"], result["pipeline"]
        scored = {name: found.get((dataset, pipeline, name), {}) for name in record["metrics"]}
        row = {name: result[name] for name in ("dataset", "pipeline", "status")}
        row["n"] = next((figures["n"] for figures in scored.values() if figures), None)
        row["excluded"] = sum(record["datasets"][dataset]["excluded"].values())
        for name, figures in scored.items():
            row |= {name + suffix: figures.get(key, np.nan) for key, suffix in SUFFIXES.items()}
        rows.append(row | result)
    return pd.DataFrame(rows).astype({"n": "Int64"})
