"""`compare` runs an experiment, and its `Report` shows the results."""

from __future__ import annotations

import os
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lab.data import load
from lab.errors import unknown
from lab.experiment import Run, compare_runs, make_spec, run_experiment
from lab.experiment.execution.dispatch import Options
from lab.experiment.spec.prepare import prepare
from lab.experiment.spec.schema import Spec, parse_spec
from lab.report.table import questions, results
from lab.report.table.frame import Table
from lab.steps.core.spec import from_spec

if TYPE_CHECKING:
    from lab.report.notebook.explorer import Explorer
    from lab.report.plots.style import Plot

Folder = str | os.PathLike[str]
_TERMINAL_CATEGORIES = 8


def _write_summary(run: Run, path: Path) -> None:
    Report(run).table().to_csv(path)


def _write_page(run: Run, path: Path) -> None:
    from lab.report.page.html import page  # Late, because matplotlib is slow to import.

    path.write_text(page(run), encoding="utf-8")


REPORT_FILES = {"summary.csv": _write_summary, "report.html": _write_page}
"""The files that a report adds to its run's folder, and what writes each."""


class Report:
    """The tables, plots and misses of one run.

    All of them are derived from the run's record, so a reopened report shows the same.

    Args:
        run: The record of the experiment. It is kept as the attribute `run`.
        spec: The experiment's steps and data, for `explore`. Without it they are loaded again.
    """

    def __init__(self, run: Run, spec: Spec | None = None) -> None:
        self.run = run
        self._spec = spec

    @classmethod
    def open(cls, folder: Folder) -> Report:
        """Reads the run that `save`, `lab eval` or `lab run` wrote to `folder`."""
        return cls(Run.open(folder))

    def table(self) -> Table:
        """Returns the scores and costs, with a row for each dataset and pipeline."""
        return results.summary(self.run)

    def by_category(self, metric: str | None = None, dataset: str | None = None) -> Table:
        """Returns one metric, with a row for each pipeline and a column for each category.

        Args:
            metric: One of the run's metrics. The default is the first that applies to the dataset.
            dataset: One of the run's datasets. The default is the first.
        """
        run, dataset = self.run, results.pick_dataset(self.run, dataset)
        return results.category_grid(run, dataset, results.pick_metric(run, metric, dataset))

    def plot(
        self,
        kind: str = "comparison",
        metric: str | None = None,
        dataset: str | None = None,
        **axes: str,
    ) -> Plot:
        """Draws the scores as a matplotlib figure.

        Args:
            kind: "comparison", "recall", "categories", "tokens", "time" or "sweep".
            metric: One of the run's metrics. The default is the first that applies to the dataset.
            dataset: One of the run's datasets. By default, "comparison" shows all of them and
                the other kinds show the first.
            **axes: For "sweep" only, `x` and `y` name the two swept parameters to show.
        """
        from lab.report.plots.by_name import plot

        return plot(self.run, kind, metric, dataset, **axes)

    @property
    def questions(self) -> Table:
        """The scored questions, each with its answer, category and evidence."""
        return Table.of(self.run.questions, hidden=results.constant_keys(self.run))

    def hits(self, question: str | int, pipeline: str | None = None, k: int = 10) -> Table:
        """Returns the memories that were retrieved for one question, with the evidence marked.

        Args:
            question: A row number of `questions`, a question's id, or a part of its text.
            pipeline: The name of one pipeline. The default is all of them.
            k: How many hits to show for each pipeline, up to 10.
        """
        return questions.hits(self.run, question, pipeline, k)

    def misses(self, pipeline: str | None = None, k: int | None = None) -> Table:
        """Returns each piece of evidence outside the top k, with the stage and step that lost it.

        Args:
            pipeline: The name of one pipeline. The default is all of them.
            k: The cutoff. The default is that of the first metric such as `recall@5`, or else 10.
        """
        return questions.misses(self.run, pipeline, k or results.cutoff(self.run))

    def changes(
        self,
        pipeline: str,
        against: str | None = None,
        *,
        since: Report | Folder | None = None,
        metric: str | None = None,
    ) -> Table:
        """Returns the questions that a pipeline won or lost, with the evidence that moved.

        Args:
            pipeline: The name of a pipeline of this run.
            against: The pipeline to compare it with. The default is the baseline or, with
                `since`, the pipeline of the same name.
            since: An earlier report, or its folder, in which to look for `against`.
            metric: The metric that decides a win or a loss. The default is the first in both runs.
        """
        names = (against or (self.run.baseline if since is None else pipeline), pipeline)
        return questions.changes(compare_runs(since or self, self, pipelines=names, metric=metric))

    def explore(self, *pipelines: str, dataset: str | None = None) -> Explorer:
        """Returns a notebook widget that runs pipelines again and shows their hits side by side.

        Args:
            *pipelines: Names of pipelines. The default is the baseline and the five best.
            dataset: One of the run's datasets. The default is the first.
        """
        run = self.run
        dataset = results.pick_dataset(run, dataset)
        experiment = prepare(self._spec or parse_spec(run.record["spec"]))
        variants = experiment.variants
        leading = [name for name in results.leaders(run, dataset) if name in variants]
        if missing := set(pipelines).difference(variants):
            raise unknown("pipeline", min(missing), variants)
        chosen = {name: variants[name].pipeline for name in pipelines or leading or variants}
        return explore(experiment.datasets[dataset], chosen, k=results.cutoff(run))

    def save(self, folder: Folder) -> Path:
        """Writes the run, summary.csv and report.html to `folder`. Returns the page's path."""
        return self.run.save(folder, REPORT_FILES) / "report.html"

    def __repr__(self) -> str:
        """Formats the scores for a terminal. Only the first metric has intervals, to save room."""
        run = self.run
        grids = [
            self.by_category(dataset=name)
            for name in run.record["datasets"]
            if len(run.pipelines) <= results.LEADERS
            and 1 < results.category_count(run, name) <= _TERMINAL_CATEGORIES
        ]
        table = self.table()
        parts = [grid.to_text() for grid in grids if len(grid)]
        notes = "\n".join(table.attrs["notes"])
        return "\n\n".join([table.to_text(intervals=run.metrics[:1]), *parts, notes])

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()


def compare(
    pipelines: Any, data: Any, metrics: Any = None, *, out: Folder | None = None, **settings: Any
) -> Report:
    """Scores pipelines on data, and returns the report.

    Args:
        pipelines: A list of names, or a mapping from a name to a pipeline or a grid. The first
            is the baseline.
        data: Anything that `lab.load` takes or returns, or a list of these.
        metrics: Names such as "recall@10". The default depends on the data's labels.
        out: A folder to save the run and its report in.
        **settings: The other keys of an experiment file, such as `baseline`, `seeds`, `folds`,
            `tune` and `judge`, and the options `workers`, `scheduler`, `fresh` and `progress`.
    """
    options = {
        field.name: settings.pop(field.name) for field in fields(Options) if field.name in settings
    }
    spec = make_spec(pipelines, data, metrics, **settings)
    return Report(run_experiment(spec, out, files=REPORT_FILES, **options), spec)


def explore(data: Any, pipelines: Any = ("cosine", "default"), k: int = 10) -> Explorer:
    """Returns a notebook widget that shows the hits of several pipelines side by side.

    Args:
        data: Anything that `lab.load` takes or returns. It need not have questions.
        pipelines: A list of names, or a mapping from a name to a pipeline.
        k: How many hits to show for each pipeline.
    """
    from lab.report.notebook.explorer import Explorer

    named = make_spec(pipelines, data).pipelines
    return Explorer(load(data), {name: from_spec(spec) for name, spec in named.items()}, k)
