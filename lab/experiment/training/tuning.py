"""Tuning: a grid's best variant is chosen on some conversations, and scored on the others."""

from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np

from lab.experiment.evaluation.scoring import DatasetResults
from lab.experiment.execution.tasks import Trial
from lab.experiment.metrics import Metric, parse_metric
from lab.experiment.spec.prepare import Experiment
from lab.experiment.training.folds import assign_folds

Totals = dict[tuple[str, str], np.ndarray]
"""By dataset and conversation: each variant's sum of values, and its count of them."""


def add_tuned(
    experiment: Experiment, scored: Mapping[str, DatasetResults]
) -> dict[str, dict[str, Any]]:
    """Adds the pipeline `<name>[tuned]` to `scored` for each grid, and returns the choices."""
    spec = experiment.spec
    if spec.tune is None:
        return {}
    metric = parse_metric(spec.tune.metric) if spec.tune.metric else experiment.metrics[0]
    fold_of = assign_folds(experiment.datasets, spec.folds or spec.tune.folds, spec.seeds[0])
    tuning = {}
    for family in experiment.grids:
        variants = [name for name, v in experiment.variants.items() if v.family == family]
        whole = [n for n in variants if all(s.is_complete(n, spec.seeds) for s in scored.values())]
        totals, tuned = _totals(scored, whole, spec.seeds, metric), f"{family}[tuned]"
        has_score = np.sum([total[1] for total in totals.values()], axis=0) > 0
        if not (names := list(compress(whole, has_score))):
            continue
        totals = {at: total[:, has_score] for at, total in totals.items()}
        folds = []
        for fold in range(spec.folds or spec.tune.folds):
            held_out = [at for at in totals if fold_of[at[0]][at[1]] == fold]
            chosen = names[_best({at: totals[at] for at in totals.keys() - set(held_out)}, metric)]
            folds.append({"chosen": chosen, "scored_on": ["/".join(at) for at in held_out]})
            for dataset, conversation in held_out:
                results = scored[dataset].results[conversation]
                results |= {Trial(tuned, seed): results[Trial(chosen, seed)] for seed in spec.seeds}
        of_each = {d: {at: total for at, total in totals.items() if at[0] == d} for d in scored}
        tuning[tuned] = {
            "family": family,
            "metric": metric.name,
            "folds": folds,
            "best": names[_best(totals, metric)],
            "best_by_dataset": {
                dataset: names[_best(own, metric)]
                for dataset, own in of_each.items()
                if any(total[1].any() for total in own.values())
            },
            "left_out": [name for name in variants if name not in names],
        }
    return tuning


def _totals(
    scored: Mapping[str, DatasetResults], names: list[str], seeds: list[int], metric: Metric
) -> Totals:
    totals = {}
    for dataset, one in scored.items():
        for conversation, results in one.results.items():
            total = np.zeros((2, len(names)))
            for place, name in enumerate(names):
                for table in (results[Trial(name, seed)].table for seed in seeds):
                    if metric.name in table.column_names:
                        values = table[metric.name].to_numpy()
                        total[:, place] += np.nansum(values), np.count_nonzero(~np.isnan(values))
            totals[dataset, conversation] = total
    return totals


def _best(totals: Totals, metric: Metric) -> int:
    """The index of the first variant with the best mean, where each dataset counts equally."""
    by_dataset: dict[str, Any] = {}
    for (dataset, _), total in sorted(totals.items()):
        by_dataset[dataset] = by_dataset.get(dataset, 0) + total
    means = np.sum([sums / np.maximum(counts, 1) for sums, counts in by_dataset.values()], axis=0)
    return int(np.argmin(means) if metric.family.lower_is_better else np.argmax(means))
