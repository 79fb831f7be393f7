"""States a run's finding: which pipeline leads, by how much, and how surely."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from lab.experiment import Run
from lab.experiment.evaluation.statistics import SIGNIFICANCE
from lab.report import selection
from lab.report.formatting import isolated, listed, number, signed
from lab.report.overall import Overall, overall_metric
from lab.report.prose import notes


def finding(run: Run) -> list[str]:
    """Returns the finding of the whole run as sentences. The first can stand alone."""
    if len(run.record["datasets"]) == 1:
        return finding_on(run, selection.pick_dataset(run, None))
    return list(_across_datasets(Overall(run, overall_metric(run, None))))


def finding_on(run: Run, dataset: str) -> list[str]:
    """Returns the finding on one dataset, by the first metric that applies to it."""
    metric = selection.pick_metric(run, None, dataset)
    rows = selection.standings(run, dataset, metric).dropna(subset=metric)
    if rows.empty:
        return [f"No pipeline has a score on {isolated(dataset)}."]
    rows = selection.best_first(run, rows, metric)
    means = dict(zip(rows["pipeline"], rows[metric], strict=True))
    leader = rows.iloc[0]
    sentences = [_headline(run, means, f"on {isolated(dataset)}", metric, leader)]
    for opening, rival in _rivals(run, means):
        gain = selection.question_scores(run, dataset).difference(metric, leader["pipeline"], rival)
        if gain:
            corrected = _corrected_p(rows, metric, {leader["pipeline"], rival}, run.baseline)
            margin = _margin(opening, rival, gain.mean, *gain.interval)
            sentences.append(f"{margin}, {_verdict(gain.p_value, corrected)}.")
    sentences += _caveats(run, leader["pipeline"], [dataset])
    scores = notes.scores_of(run, [dataset], [metric])
    if scores["conversations"].max() == 1:
        sentences += notes.intervals(scores)
    return [*sentences, *notes.detectable(run, dataset, metric)]


def _across_datasets(overall: Overall) -> Iterator[str]:
    run, metric = overall.run, overall.metric
    means = {name: ends[0] for name, ends in overall.means.items()}
    if not means:
        yield f"No pipeline has a {metric} on every dataset, so none leads overall."
        return
    if len(overall.datasets) == 1:
        yield from finding_on(run, overall.datasets[0])
        return
    leader = next(iter(means))
    ends = dict(zip([metric, "low", "high"], overall.means[leader], strict=True))
    yield _headline(run, means, f"on the mean of {len(overall.datasets)} datasets", metric, ends)
    for opening, rival in _rivals(run, means):
        gain, low, high = overall.difference(leader, rival)
        if np.isnan(low):
            verdict = "which there are too few questions to test"
        elif low > 0 or high < 0:
            verdict = "which is more than chance explains"
            verdict += ", before any correction for the number of pipelines" * (len(means) > 2)
        else:
            verdict = "which could be chance"
        yield f"{_margin(opening, rival, gain, low, high)}, {verdict}."
    yield f"It has the best score on {overall.wins(leader)} of them."
    yield from _caveats(run, leader, overall.datasets)


def _tied(means: dict[str, float]) -> list[str]:
    best = next(iter(means.values()))
    return [name for name, mean in means.items() if abs(mean - best) < 1e-9]


def _headline(run: Run, means: dict[str, float], where: str, metric: str, leader: Any) -> str:
    """`means` has the best pipeline first, and `leader` holds its score, `low` and `high`."""
    tied = _tied(means)
    figure = f"{metric} {number(leader[metric])}"
    if pd.notna(leader["low"]):
        figure += f" (95% interval {number(leader['low'])} to {number(leader['high'])})"
    figure += ", where lower is better" * selection.lower_is_better(run, metric)
    if len(means) == 1:
        only = ", and is the only pipeline with such a score" * (len(run.pipelines) > 1)
        return f"{listed(tied)} scores {figure} {where}{only}."
    if len(tied) > 1:
        return f"{listed(tied)} tie for the lead {where}, with {figure}."
    return f"{listed(tied)} leads {where}, with {figure}."


def _rivals(run: Run, means: dict[str, float]) -> list[tuple[str, str]]:
    """Returns the baseline and the runner-up, if they stand below the lead.

    Each comes with the words that introduce the leader's difference from it.
    """
    tied = _tied(means)
    below = [name for name in means if name not in tied]
    whose = "Its difference" if len(tied) == 1 else f"The difference of {isolated(tied[0])}"
    rivals = [(f"{whose} from the baseline", run.baseline)] * (run.baseline in below)
    if len(tied) == 1 and below and below[0] != run.baseline:
        rivals.append((f"{whose} from the runner-up", below[0]))
    return rivals


def _margin(opening: str, rival: str, gain: float, low: float, high: float) -> str:
    ends = "" if np.isnan(low) else f" ({signed(low)} to {signed(high)})"
    return f"{opening}, {isolated(rival)}, is {signed(gain)}{ends}"


def _corrected_p(rows: pd.DataFrame, metric: str, pair: set[str], baseline: str) -> float:
    """Returns the table's p-value for a pair that includes the baseline, or else NaN."""
    if baseline not in pair:
        return np.nan
    (other,) = pair - {baseline}
    return float(rows.loc[rows["pipeline"] == other, f"{metric}_p"].iloc[0])


def _verdict(p: float, corrected: float) -> str:
    if np.isnan(p):
        return "which there are too few questions to test"
    if p >= SIGNIFICANCE:
        return f"which could be chance ({_p_text(p)})"
    if corrected >= SIGNIFICANCE:
        return (
            f"which could be chance among this many pipelines ({_p_text(p)} alone, "
            f"{_p_text(corrected)} after Holm's correction)"
        )
    if corrected > p:
        return f"which is more than chance explains ({_p_text(corrected)} after Holm's correction)"
    return f"which is more than chance explains ({_p_text(p)})"


def _p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _caveats(run: Run, leader: str, datasets: list[str]) -> Iterator[str]:
    """Yields the reasons why the leader's score may look better than it is."""
    own = [r for r in run.record["results"] if r["pipeline"] == leader and r["dataset"] in datasets]
    if fitted := [result["dataset"] for result in own if result["fitted_on"]]:
        yield f"Its weights were fitted on conversations of {listed(fitted)}, which flatters it."
    for grid in run.record["grids"].values():
        if leader in grid["variants"] and len(grid["variants"]) > 1:
            yield (
                f"It is the best of {len(grid['variants'])} variants on these same questions, "
                "which flatters its score."
            )
