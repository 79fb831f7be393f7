"""Builds the tables of a run's scores: the main table, the leaderboard and the categories."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lab.errors import InputError, unknown
from lab.experiment import Run
from lab.experiment.evaluation.summary import SUFFIXES
from lab.report import selection
from lab.report.formatting import AVERAGED, DELTA, isolated, listed
from lab.report.overall import Overall
from lab.report.prose import glossary, notes
from lab.report.table.frame import Table

LAYOUTS = ("long", "wide")
_COUNTS = ["stored_tokens", "calls", "prompt_tokens", "completion_tokens"]
_COSTS = ["write_seconds", "query_ms_median", "query_ms_p95", "seconds", *_COUNTS]
_ABOUT = ["dataset", "pipeline", "status", "n", "excluded", "note", "error", "fitted_on"]
_DELTAS = [suffix for suffix in SUFFIXES.values() if suffix.startswith(DELTA)]


def scores(
    run: Run,
    metrics: str | Sequence[str] | None = None,
    datasets: str | Sequence[str] | None = None,
    layout: str = "long",
    differences: bool | None = None,
    intervals: bool = True,
    costs: bool = True,
) -> Table:
    """Builds `Report.table`, whose docstring explains the arguments."""
    if layout not in LAYOUTS:
        raise unknown("layout", layout, LAYOUTS)
    chosen = _chosen("metric", metrics, run.metrics)
    names = _chosen("dataset", datasets, list(run.record["datasets"]))
    if layout == "wide":
        frame, attrs = _wide(run, chosen, names, bool(differences))
    else:
        frame, attrs = _long(run, chosen, names, differences, costs)
    table = Table.of(frame, intervals=intervals, **attrs)
    first = {name: next(iter(notes.scores_of(run, [name], chosen)["metric"]), "") for name in names}
    table.attrs["notes"] = [
        *notes.warnings(run, names),
        *notes.coverage(run, names, chosen),
        *(notes.intervals(notes.scores_of(run, names, chosen)) if intervals else ()),
        *_mark_notes(run, table),
        *(note for name, metric in first.items() for note in notes.detectable(run, name, metric)),
        *[notes.costs(run)] * (costs and layout == "long"),
        *run.record["notes"],
    ]
    return table


def costs_only(run: Run) -> Table:
    """Returns the table of scores with only its costs in view, for a narrow terminal."""
    table = scores(run)
    table.attrs["hidden"] += [
        name for name in table if name not in ("dataset", "pipeline", *_COSTS)
    ]
    return table


def _chosen(kind: str, given: str | Sequence[str] | None, valid: list[str]) -> list[str]:
    names = valid if given is None else [given] if isinstance(given, str) else list(given)
    if not names:
        raise InputError(f"The list of {kind}s is empty. Choose from: {', '.join(valid)}.")
    for name in names:
        if name not in valid:
            raise unknown(f"{kind} of this run", name, valid)
    return list(dict.fromkeys(names))


def _long(
    run: Run, metrics: list[str], datasets: list[str], differences: bool | None, costs: bool
) -> tuple[pd.DataFrame, dict[str, Any]]:
    rows = pd.concat(run.summary[run.summary["dataset"] == name] for name in datasets)
    rows = rows.assign(
        **{name: rows[name].astype(float).round().astype("Int64") for name in _COUNTS}
    )
    figures = [metric + suffix for metric in metrics for suffix in SUFFIXES.values()]
    unchosen = {metric + suffix for metric in run.metrics for suffix in SUFFIXES.values()}
    rest = [name for name in [*_COSTS, *rows] if name not in unchosen] if costs else _ABOUT
    rows = rows[list(dict.fromkeys([*_ABOUT[:5], *figures, *rest]))]

    scored = [metric for metric in metrics if rows[metric].notna().any()] or metrics[:1]
    compared = {None: scored[:1], True: scored, False: []}[differences]
    visible = {"pipeline", "n", *scored, *["dataset"] * (len(datasets) > 1)}
    visible |= {metric + DELTA for metric in compared if rows[metric + DELTA].notna().any()}
    if costs:
        visible |= {"stored_tokens", "calls"} | {name for name in _COSTS if rows[name].any()}
        visible -= {"seconds"} if run.record["costs_alone"] else set()
    return rows, {
        "hidden": [name for name in rows if name not in visible],
        "key": glossary.column_key(run),
        "lower_is_better": [m for m in metrics if selection.lower_is_better(run, m)],
    }


def _wide(
    run: Run, metrics: list[str], datasets: list[str], differences: bool
) -> tuple[pd.DataFrame, dict[str, Any]]:
    columns: dict[str, Any] = {"pipeline": run.pipelines}
    attrs: dict[str, Any] = {"hidden": [], "key": {}, "groups": {}, "lower_is_better": []}
    meanings = glossary.column_key(run)
    for dataset in datasets:
        scored = set(notes.scores_of(run, [dataset], metrics)["metric"]) or metrics[:1]
        for metric in [metric for metric in metrics if metric in scored]:
            name = f"{dataset} {metric}"
            columns |= _score_columns(run, dataset, metric, name)
            attrs["groups"] |= {name: (dataset, metric), name + DELTA: (dataset, "Δ")}
            attrs["key"] |= {name + part: meanings[metric + part] for part in ("", DELTA)}
            attrs["hidden"] += [] if differences else [name + part for part in _DELTAS]
            attrs["lower_is_better"] += [name] * selection.lower_is_better(run, metric)
    return pd.DataFrame(columns), attrs


def _score_columns(run: Run, dataset: str, metric: str, name: str) -> dict[str, np.ndarray]:
    """Returns the columns of one metric on one dataset under `name`, in the pipelines' order."""
    rows = run.summary[run.summary["dataset"] == dataset].set_index("pipeline").loc[run.pipelines]
    sources = {suffix: metric + suffix for suffix in SUFFIXES.values()}
    sources |= {"_status": "status", "_fitted_on": "fitted_on"}
    return {name + suffix: rows[source].to_numpy() for suffix, source in sources.items()}


def leaderboard(run: Run, metric: str, intervals: bool = True) -> Table:
    """Builds `Report.leaderboard`."""
    overall, columns = Overall(run, metric), {"pipeline": np.array(run.pipelines, object)}
    names = {
        d: f"{d} (dataset)" if d in ("pipeline", "mean", "dataset") else d for d in overall.datasets
    }
    for dataset, name in names.items():
        columns |= _score_columns(run, dataset, metric, name)
    means = [overall.means.get(name, (np.nan,) * 3) for name in run.pipelines]
    gains = [overall.difference(name, run.baseline) for name in run.pipelines]
    frame = pd.DataFrame(columns)
    frame[["mean", "mean_low", "mean_high"]] = means
    frame["mean_p"] = np.nan
    frame["mean_fitted_on"] = frame[[f"{name}_fitted_on" for name in names.values()]].sum(axis=1)
    frame[["mean" + part for part in _DELTAS]] = gains
    lowest = selection.lower_is_better(run, metric)
    table = Table.of(
        frame.sort_values("mean", ascending=lowest, kind="stable"),
        title=f"{metric} on each dataset, and its mean",
        intervals=intervals,
        hidden=[name + part for name in names.values() for part in _DELTAS]
        + ["mean" + DELTA] * bool(frame["mean" + DELTA].isna().all()),
        lower_is_better=[*names.values(), "mean"] * lowest,
    )
    left_out = [name for name in run.record["datasets"] if name not in names]
    table.attrs["notes"] = [
        *notes.warnings(run, names),
        f"{metric}: {glossary.metric_meaning(run, metric)}",
        "Each dataset counts equally in the mean, which needs a score on all of them.",
        *[f"Left out, for lack of any {metric}: {listed(left_out, 20)}."] * bool(left_out),
        *[f"The last column is its difference from {isolated(run.baseline)}, with no test."]
        * bool(frame["mean" + DELTA].notna().any()),
        *(notes.intervals(notes.scores_of(run, names, [metric])) if intervals else ()),
        *_mark_notes(run, table),
    ]
    return table


def category_grid(run: Run, dataset: str, metric: str) -> Table:
    """Returns one metric, with a row for each pipeline and a column for each category."""
    found = selection.category_scores(run, dataset, metric)
    parts = {"": "mean", "_low": "low", "_high": "high", "_p": "p_holm"}
    columns = {
        f"{category}{part}": rows[figure]
        for category, rows in found.set_index("pipeline").groupby("category")
        for part, figure in parts.items()
    }
    scored = set(found["pipeline"])
    order = pd.Index([name for name in run.pipelines if name in scored], name="pipeline")
    table = Table.of(
        pd.DataFrame(columns, index=order).reset_index(),
        title=f"{metric} on {isolated(dataset)}, by category (number of questions)",
        lower_is_better=list(columns) * selection.lower_is_better(run, metric),
    )
    table.attrs["notes"] = [
        *notes.warnings(run, [dataset]),
        *notes.intervals(found, "category" if found["conversations"].max() > 1 else "dataset"),
        *_mark_notes(run, table),
    ]
    return table


def _mark_notes(run: Run, table: Table) -> Iterable[str]:
    columns = [column for column in table.shown() if column.numeric]
    cells = [cell for column in columns for cell in column.cells]
    return glossary.mark_notes(run, (c.marks + AVERAGED * (AVERAGED in c.text) for c in cells))
