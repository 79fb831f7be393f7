"""Builds report.html, one file that needs no network."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd
from markupsafe import Markup

from lab.experiment import Run
from lab.report import plots, selection
from lab.report.formatting import isolated
from lab.report.overall import overall_metric
from lab.report.page.miss_list import loss_counts, miss_list
from lab.report.page.moments import moments
from lab.report.page.private_paths import without_folders
from lab.report.plots.by_name import against_cost
from lab.report.plots.style import Plot, to_svg
from lab.report.prose import glossary, methods, notes
from lab.report.prose.finding import finding, finding_on
from lab.report.rendering import render
from lab.report.sweeps import sweep_grids
from lab.report.table import scores
from lab.report.table.questions import MISS_KEY

CATEGORIES = 30
"""With more categories than this, only `Report.by_category()` shows them."""


def page(run: Run) -> str:
    """Returns the text of a run's report.html."""
    run = without_folders(run)
    k, warnings = selection.cutoff(run), notes.warnings(run)
    leaders = {name: selection.leaders(run, name) for name in run.record["datasets"]}
    several = len(leaders) > 1
    return render(
        "report.html",
        record=run.record,
        k=k,
        many=len(run.pipelines) > selection.LEADERS,
        finding=finding(run),
        warnings=warnings,
        leaderboard=scores.leaderboard(run, overall_metric(run, None)) if several else None,
        data_note=notes.data_note,
        sections=[_section(run, name, shown) for name, shown in leaders.items()],
        misses=miss_list(run, leaders, k),
        stages=glossary.STAGES,
        miss_key=MISS_KEY,
        methods=methods.methods(run),
        bibtex=methods.bibtex(run),
        spec=json.dumps(run.record["spec"], indent=2, ensure_ascii=False),
    )


def _section(run: Run, dataset: str, leaders: list[str]) -> dict[str, Any]:
    """Collects what the template shows for one dataset."""
    metric = selection.pick_metric(run, None, dataset)
    table = scores.scores(run, datasets=dataset)
    scored = selection.standings(run, dataset, metric).dropna(subset=metric)
    by_category = 1 < selection.category_count(run, dataset) <= CATEGORIES and len(scored) > 0
    return {
        "dataset": dataset,
        "metric": metric,
        "lowest_best": selection.lower_is_better(run, metric),
        "finding": finding_on(run, dataset),
        "results": selection.best_first(run, table, metric),
        "charts": list(_charts(run, dataset, metric, scored, leaders)) if len(scored) else [],
        "categories": scores.category_grid(run, dataset, metric) if by_category else None,
        "sweeps": sweep_grids(run, dataset, metric) if run.record["grids"] else [],
        "moments": moments(run, dataset, metric),
        "losses": loss_counts(run, dataset, leaders, selection.cutoff(run)),
    }


def _charts(
    run: Run, dataset: str, metric: str, scored: pd.DataFrame, leaders: list[str]
) -> Iterator[dict[str, Any]]:
    best = selection.best_first(run, scored[scored["pipeline"].isin(leaders)], metric)
    note = "A dot is a score, and its line the 95% interval. The marks are those of the table."
    yield _chart(f"{isolated(metric)}, with 95% intervals", plots.comparison(best, metric), note)
    curves = selection.recall_by_depth(run, dataset, leaders)
    if len(curves):
        note = "The share of the evidence among the top k. A band is a 95% interval."
        yield _chart("Recall against k", plots.recall_curve(curves), note)
    costs = [("query", "query_ms_median", "time"), ("tokens", "stored_tokens", "stored tokens")]
    for kind, cost, name in costs:
        if scored[cost].nunique() > 1:
            note = "Further left is cheaper. Each point is a pipeline."
            yield _chart(f"{metric} against {name}", against_cost(kind, run, dataset, metric), note)


def _chart(caption: str, plot: Plot, note: str) -> dict[str, Any]:
    plot.suptitle("")  # The caption replaces it.
    return {"caption": caption, "svg": Markup(to_svg(plot)), "note": note}
