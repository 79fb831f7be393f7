"""`compare` runs an experiment, and its `Report` shows the results."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pandas.api.types import is_list_like

from lab.data import Dataset, load
from lab.errors import InputError, unknown
from lab.experiment import Run, compare_runs, make_spec, run_experiment
from lab.experiment.execution.dispatch import Options
from lab.experiment.spec.datasets import load_datasets
from lab.experiment.spec.schema import Spec, parse_spec
from lab.report import selection
from lab.report.formatting import DELTA
from lab.report.overall import overall_metric
from lab.report.prose import finding, methods
from lab.report.rendering import render
from lab.report.table import questions, scores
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
        spec: The experiment's data, for `explore` to search. Without it, that is loaded again.
    """

    def __init__(self, run: Run, spec: Spec | None = None) -> None:
        self.run = run
        self._spec = spec

    @classmethod
    def open(cls, folder: Folder) -> Report:
        """Reads the run that `save`, `lab eval` or `lab run` wrote to `folder`."""
        return cls(Run.open(folder))

    def finding(self) -> str:
        """Says which pipeline leads, by how much, and how surely."""
        return " ".join(finding.finding(self.run))

    def table(
        self,
        metrics: str | Sequence[str] | None = None,
        *,
        datasets: str | Sequence[str] | None = None,
        layout: str = "long",
        differences: bool | None = None,
        intervals: bool = True,
        costs: bool = True,
    ) -> Table:
        """Returns the scores, their differences from the baseline, and the costs.

        Args:
            metrics: Which of the run's metrics to give, in their order. The default is all.
            datasets: Which of the run's datasets to give. The default is all.
            layout: "long" has a row for each dataset and pipeline. "wide" has a row for each
                pipeline and a column for each dataset and metric, and no costs.
            differences: Whether each metric's difference from the baseline is shown. By default,
                the long layout shows that of the first metric, and the wide layout none.
            intervals: Whether the 95% intervals are shown.
            costs: Whether the costs are given.
        """
        return scores.scores(self.run, metrics, datasets, layout, differences, intervals, costs)

    def leaderboard(self, metric: str | None = None, *, intervals: bool = True) -> Table:
        """Returns one metric with a column for each dataset, and their mean. The best comes first.

        Args:
            metric: One of the run's metrics. The default is the first that most datasets have.
            intervals: Whether the 95% intervals are shown.
        """
        return scores.leaderboard(self.run, overall_metric(self.run, metric), intervals)

    def methods(self, latex: bool = False) -> str:
        """Returns a paragraph for a paper on the pipelines, the data, the metrics and the tests.

        Args:
            latex: Whether to write it as LaTeX, which cites the entries of `bibtex`.
        """
        return methods.methods(self.run, latex)

    def bibtex(self) -> str:
        """Returns a BibTeX entry for each of the run's datasets that has a citation."""
        return methods.bibtex(self.run)

    def by_category(self, metric: str | None = None, dataset: str | None = None) -> Table:
        """Returns one metric, with a row for each pipeline and a column for each category.

        Args:
            metric: One of the run's metrics. The default is the first that applies to the dataset.
            dataset: One of the run's datasets. The default is the first.
        """
        run, dataset = self.run, selection.pick_dataset(self.run, dataset)
        return scores.category_grid(run, dataset, selection.pick_metric(run, metric, dataset))

    def plot(
        self,
        kind: str = "comparison",
        metric: str | None = None,
        dataset: str | None = None,
        width: str | float = "column",
        **axes: str,
    ) -> Plot:
        """Draws the scores as a matplotlib figure.

        Args:
            kind: "comparison", "recall", "categories", "sweep", or the score against a cost:
                "tokens", "write", "query" or "time".
            metric: One of the run's metrics. The default is the first that applies to the dataset.
            dataset: One of the run's datasets. By default, "comparison" shows all of them and
                the other kinds show the first.
            width: "column" (3.25 inches), "page" (6.75 inches), or a number of inches.
            **axes: For "sweep" only, `x` and `y` name the two swept parameters to show.
        """
        from lab.report.plots.by_name import plot

        return plot(self.run, kind, metric, dataset, width, **axes)

    @property
    def questions(self) -> Table:
        """The scored questions, each with its answer, category and evidence."""
        return Table.of(self.run.questions, hidden=selection.constant_keys(self.run))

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
        return questions.misses(self.run, pipeline, k or selection.cutoff(self.run))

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

    def explore(
        self, *pipelines: str | Iterable[str], dataset: str | None = None, seed: int | None = None
    ) -> Explorer:
        """Returns a notebook widget that shows the recorded hits of pipelines side by side.

        Args:
            *pipelines: Names of pipelines, or a list of them. The default is the baseline and the
                five best.
            dataset: One of the run's datasets. The default is the first.
            seed: One of the run's seeds. The default is the first.
        """
        from lab.report.notebook.explorer import Explorer
        from lab.report.notebook.sources import Recorded

        run, seeds = self.run, self.run.record["seeds"]
        dataset = selection.pick_dataset(run, dataset)
        names: list[Any] = [n for p in pipelines for n in (p if is_list_like(p) else [p])]
        for name in names:
            if name not in run.pipelines:
                raise unknown("pipeline of this run", str(name), run.pipelines)
        if seed is not None and seed not in seeds:
            raise unknown("seed of this run", str(seed), map(str, seeds))
        names = names or selection.leaders(run, dataset) or run.pipelines[: selection.LEADERS]
        seed = seeds[0] if seed is None else seed
        source = Recorded(run, dataset, names, seed, partial(self._dataset, dataset))
        return Explorer(source, selection.cutoff(run))

    def _dataset(self, name: str) -> Dataset:
        """Returns one of the run's datasets, which a reopened report has to load again."""
        spec = self._spec or parse_spec(self.run.record["spec"])
        entry = spec.datasets[list(self.run.record["datasets"]).index(name)]
        if isinstance(entry, Mapping) and entry.get("source", "") is None:
            raise InputError(
                f"{name} was made from DataFrames, so this report cannot load it to search again. "
                "Pick a recorded question, or pass the data to lab.explore."
            )
        (data,) = load_datasets([entry], spec.folder).values()
        return data

    def save(self, folder: Folder) -> Path:
        """Writes the run, summary.csv and report.html to `folder`. Returns the page's path."""
        return self.run.save(folder, REPORT_FILES) / "report.html"

    def __repr__(self) -> str:
        """Formats the finding and the scores for a terminal.

        To save room, only the first metric and its difference have their intervals.
        """
        run, table = self.run, self.table()
        grids = [
            self.by_category(dataset=name)
            for name in run.record["datasets"]
            if len(run.pipelines) <= selection.LEADERS
            and 1 < selection.category_count(run, name) <= _TERMINAL_CATEGORIES
        ]
        sentences = finding.finding(run)
        key = [f"{heading}: {meaning}" for heading, meaning in table.explained().items()]
        parts = [
            "\n".join(sentences),
            self.leaderboard().to_text() if len(run.record["datasets"]) > 1 else "",
            self.table(costs=False).to_text(intervals=[run.metrics[0], run.metrics[0] + DELTA]),
            scores.costs_only(run).to_text(),
            *(grid.to_text() for grid in grids if len(grid)),
            "\n".join(key),
            "\n".join(note for note in table.attrs["notes"] if note not in sentences),
        ]
        return "\n\n".join(filter(None, parts))

    def _repr_html_(self) -> str:
        sentences = finding.finding(self.run)
        tables = [self.leaderboard()] if len(self.run.record["datasets"]) > 1 else []
        tables.append(self.table())
        said = set(sentences)
        for table in tables[::-1]:
            table.attrs["notes"] = [note for note in table.attrs["notes"] if note not in said]
            said.update(table.attrs["notes"])
        return render("finding.html", finding=sentences) + "".join(t._repr_html_() for t in tables)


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
    from lab.report.notebook.sources import Live

    named = {name: from_spec(spec) for name, spec in make_spec(pipelines, data).pipelines.items()}
    return Explorer(Live(load(data), list(named), lambda name, _: named[name], k), k)
