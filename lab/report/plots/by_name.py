"""Picks the rows of a run for each kind of plot that `Report.plot` offers."""

from collections.abc import Callable
from functools import partial

from lab.errors import InputError, unknown
from lab.experiment import Run
from lab.report import selection
from lab.report.formatting import FITTED, SIGNIFICANT, marks, shorten
from lab.report.overall import Overall, overall_metric
from lab.report.plots import scores as plots
from lab.report.plots.heat_maps import heat_maps
from lab.report.plots.style import Plot, Width, styled
from lab.report.prose import notes
from lab.report.sweeps import sweep_grids

COSTS = {
    "tokens": ("stored_tokens", "stored tokens"),
    "time": ("seconds", "seconds to write and to answer all questions"),
    "write": ("write_seconds", "seconds to write"),
    "query": ("query_ms_median", "median milliseconds for a question"),
}
"""For each kind of plot against a cost, the cost's column and its label."""
_FOOTNOTES = 3


@styled
def plot(
    run: Run, kind: str, metric: str | None, dataset: str | None, width: Width, **axes: str
) -> Plot:
    if kind not in KINDS:
        raise unknown("plot", kind, KINDS)
    if wrong := set(axes) - ({"x", "y"} if kind == "sweep" else set()):
        raise InputError(f"The {kind} plot takes no {min(wrong)!r}. Only the sweep takes x and y.")
    if kind == "comparison" and dataset is None and len(run.record["datasets"]) > 1:
        fig, remarks = (
            _across_datasets(run, overall_metric(run, metric), width),
            notes.warnings(run),
        )
    else:
        dataset = selection.pick_dataset(run, dataset)
        metric = selection.pick_metric(run, metric, dataset)
        fig = KINDS[kind](run, dataset, metric, width=width, **axes)
        remarks = notes.warnings(run, [dataset])
    # The warnings go with the plot, as it may be shared without its table.
    remarks = [shorten(remark, 200) for remark in remarks[:_FOOTNOTES]]
    plots.footnote(
        fig, remarks + [notes.costs(run)] * (kind == "time" and not run.record["costs_alone"])
    )
    return fig


def _comparison(run: Run, dataset: str, metric: str, width: Width) -> Plot:
    rows = selection.standings(run, dataset, metric)
    if len(rows) > selection.LEADERS:
        rows = selection.best_first(run, rows, metric)
    used = "".join(marks(row, metric) for row in rows.to_dict("records"))
    title = f"{dataset}, with 95% intervals"
    title += f"; {SIGNIFICANT} differs from {run.baseline}" * (SIGNIFICANT in used)
    title += f"; {FITTED} fitted on this data" * (FITTED in used)
    return plots.comparison(rows, metric, title=title, width=width)


def _across_datasets(run: Run, metric: str, width: Width) -> Plot:
    ranked = dict.fromkeys([run.baseline, *Overall(run, metric).means, *run.pipelines])
    shown = list(ranked)[: selection.LEADERS]
    scores = run.scores[(run.scores["metric"] == metric) & run.scores["pipeline"].isin(shown)]
    rows = scores.rename(columns={"mean": metric})
    return plots.categories(rows, metric, "dataset", title="With 95% intervals", width=width)


def _recall(run: Run, dataset: str, metric: str, width: Width) -> Plot:
    curves = selection.recall_by_depth(run, dataset, selection.leaders(run, dataset, metric))
    return plots.recall_curve(curves, title=f"{dataset}: evidence among the top k", width=width)


def _categories(run: Run, dataset: str, metric: str, width: Width) -> Plot:
    rows = selection.category_scores(run, dataset, metric).rename(columns={"mean": metric})
    rows = rows[rows["pipeline"].isin(selection.leaders(run, dataset, metric))]
    return plots.categories(rows, metric, title=f"{dataset}, with 95% intervals", width=width)


def _sweep(run: Run, dataset: str, metric: str, width: Width, x: str = "", y: str = "") -> Plot:
    grids = sweep_grids(run, dataset, metric, x, y)
    title = f"{metric} on {dataset}; darker is better"
    return heat_maps(grids, title, width, selection.lower_is_better(run, metric))


def against_cost(kind: str, run: Run, dataset: str, metric: str, width: Width = "column") -> Plot:
    """Plots a metric against a cost. The variants of a one-parameter sweep form a line.

    With many families of pipelines, only those of the baseline and the best are named.
    """
    cost, label = COSTS[kind]
    rows = selection.standings(run, dataset, metric).dropna(subset=metric)
    if len(rows) and rows[cost].isna().all():
        raise InputError(f"This run has no record of {cost}. Run it again to measure it.")
    rows = rows.dropna(subset=cost).astype({cost: float})
    names = rows["family"]
    if names.nunique() > selection.LEADERS + 2:
        leading = names[rows["pipeline"].isin(selection.leaders(run, dataset, metric))]
        names = names.where(names.isin(leading), plots.OTHERS)
    swept = max((len(grid["axes"]) for grid in run.record["grids"].values()), default=0)
    fig = plots.tradeoff(
        rows.assign(pipeline=names), cost, metric, title=dataset, joined=swept == 1, width=width
    )
    fig.axes[0].set_xlabel(label)
    return fig


KINDS: dict[str, Callable[..., Plot]] = {
    "comparison": _comparison,
    "recall": _recall,
    "categories": _categories,
    "sweep": _sweep,
    **{kind: partial(against_cost, kind) for kind in COSTS},
}
