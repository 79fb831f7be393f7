"""Averages one metric over a run's datasets, each of which counts equally."""

import numpy as np

from lab.experiment import Run
from lab.experiment.evaluation.statistics import average
from lab.report import selection


def overall_metric(run: Run, metric: str | None) -> str:
    """Checks a metric's name. For None, returns the first of those that most datasets have."""
    if metric is not None:
        return selection.pick_metric(run, metric, selection.pick_dataset(run, None))
    counts = run.scores.groupby("metric")["dataset"].nunique()
    return max(run.metrics, key=lambda name: counts.get(name, 0))


class Overall:
    """One metric's mean over the datasets that it applies to.

    Attributes:
        datasets: Those datasets. One on which every pipeline failed counts among them.
        means: For each pipeline with a score on all of them, the mean and the ends of its 95%
            interval. The best pipeline comes first.
    """

    def __init__(self, run: Run, metric: str) -> None:
        self.run, self.metric = run, metric
        self._sign = -1 if selection.lower_is_better(run, metric) else 1
        scored = set(run.scores.loc[run.scores["metric"] == metric, "dataset"])
        ran = set(run.summary.loc[run.summary["status"] == "ok", "dataset"])
        self.datasets = [d for d in run.record["datasets"] if d in scored or d not in ran]
        self._scores = [selection.question_scores(run, name) for name in self.datasets]
        means = {
            name: average([scores.mean(metric, name) for scores in self._scores])
            for name in run.pipelines
            if self._scores and all(name in scores.values(metric) for scores in self._scores)
        }
        self.means = dict(sorted(means.items(), key=lambda item: -self._sign * item[1][0]))

    def difference(self, pipeline: str, other: str) -> tuple[float, float, float]:
        """The mean difference between two pipelines, and the ends of its 95% interval, or NaN."""
        gains = [scores.difference(self.metric, pipeline, other) for scores in self._scores]
        known = [gain for gain in gains if gain]
        if pipeline == other or not known or len(known) < len(gains):
            return np.nan, np.nan, np.nan
        return average(known)

    def wins(self, pipeline: str) -> int:
        """Counts the datasets on which no other pipeline has a better score."""
        rows = self.run.scores[self.run.scores["metric"] == self.metric]
        merit = self._sign * rows["mean"]
        best = merit >= merit.groupby(rows["dataset"]).transform("max") - 1e-9
        return int((best & (rows["pipeline"] == pipeline)).sum())
