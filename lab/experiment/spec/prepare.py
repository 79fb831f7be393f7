"""Loads and checks all that a spec names, so that bad input is refused before any work starts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from lab.data import Dataset
from lab.errors import InputError, unknown
from lab.experiment.metrics import Metric, families, parse_metric
from lab.experiment.spec.datasets import load_datasets
from lab.experiment.spec.grid import MOST_PIPELINES, expand
from lab.experiment.spec.schema import Spec
from lab.limits import check_limit
from lab.steps.core.check import check_chain
from lab.steps.core.spec import from_spec
from lab.steps.core.step import Step

_LEADING = ("recall", "moment_recall")
"""The families whose defaults come first, since the first metric is the one that is plotted."""
_FOR_CHANGING_FACTS = ("current_fact", "stale_fact")
_FOR_ANSWERS_ONLY = ("coverage@1000",)


@dataclass(frozen=True)
class Variant:
    """One pipeline to score. A pipeline with a grid has a variant for each combination."""

    pipeline: Step
    family: str
    """The pipeline's name before its grid was expanded."""
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Experiment:
    """A checked spec, with its datasets loaded, its grids expanded and its metrics chosen."""

    spec: Spec
    datasets: dict[str, Dataset]
    variants: dict[str, Variant]
    metrics: list[Metric]
    baseline: str

    @property
    def grids(self) -> list[str]:
        """The names of the pipelines that have a grid."""
        return list(dict.fromkeys(v.family for v in self.variants.values() if v.parameters))

    def metrics_for(self, dataset: str) -> list[Metric]:
        return [metric for metric in self.metrics if _has_label(self.datasets[dataset], metric)]


def prepare(spec: Spec) -> Experiment:
    variants = _variants(spec)
    tuned_on = [spec.tune.metric] if spec.tune and spec.tune.metric else []
    asked, extra = map(_parsed, (spec.metrics, tuned_on))
    baseline = spec.baseline or next(iter(variants))
    if baseline not in variants:
        raise unknown("baseline", baseline, variants)
    if spec.tune and not any(variant.parameters for variant in variants.values()):
        raise InputError("`tune` chooses among the variants of a grid, and no pipeline has one.")
    datasets = load_datasets(spec.datasets, spec.folder)
    _check_folds(spec, datasets.values())
    outputs = [(data, tables) for data in datasets.values() for tables in _tables(variants, data)]
    metrics = [*(asked or _default_metrics(outputs, spec)), *extra]
    for metric in metrics:
        _check_metric(metric, outputs, spec)
    return Experiment(spec, datasets, variants, _with_corrected(metrics, outputs), baseline)


def _parsed(names: Iterable[str]) -> list[Metric]:
    return [parse_metric(name) for name in names]


def _variants(spec: Spec) -> dict[str, Variant]:
    variants: dict[str, Variant] = {}
    problems, taken = [], set()
    for family, entry in spec.pipelines.items():
        try:
            for name, (steps, parameters) in expand(family, entry).items():
                if not name.strip() or name.casefold() in taken:
                    raise InputError("Its name is empty, or another's but for letter case.")
                taken.add(name.casefold())
                variants[name] = Variant(from_spec(steps, spec.folder), family, parameters)
        except InputError as error:
            problems.append(str(error) if entry == family else f"Pipeline {family!r}: {error}")
        check_limit("The number of pipelines", len(variants), MOST_PIPELINES, "Split the file.")
    _refuse(problems)
    return variants


def _tables(variants: dict[str, Variant], data: Dataset) -> Iterator[set[str]]:
    """Checks each pipeline against the dataset, and yields the tables that it ends with."""
    given = ["turns", "questions", *([] if data.videos is None else ["videos"])]
    problems = []
    for variant in variants.values():
        try:
            tables = check_chain(variant.pipeline, given)
            if not ({"hits", "memories"} <= tables or "answers" in tables):
                fix = "Begin with Ingest()" if "hits" in tables else "Add a ranker, such as Rank()"
                raise InputError(f"It ends without ranked memories. {fix}.")
            yield tables
        except InputError as error:
            problems.append(f"Pipeline {variant.family!r} on {data.name}: {error}")
    _refuse(problems)


def _refuse(problems: list[str]) -> None:
    if problems:
        raise InputError("\n".join(dict.fromkeys(problems)))


def _check_folds(spec: Spec, datasets: Iterable[Dataset]) -> None:
    most = max(data.questions["conversation_id"].nunique() for data in datasets)
    for folds in filter(None, [spec.folds, spec.tune.folds if spec.tune else None]):
        if folds > most:
            raise InputError(
                f"{folds} folds need as many conversations with questions, and there are {most}. "
                "Folds never split a conversation: use fewer folds, or more data."
            )


def _has_label(data: Dataset, metric: Metric) -> bool:
    if metric.label is None:
        return True
    if metric.family.label == "evidence":  # A video's evidence is spans, not turns.
        spans = data.videos is not None and not any(data.turn_store.sizes.values())
        if spans and "videos" not in metric.family.needs:
            return False
    if metric.label not in data.questions:
        return False
    return data.questions[metric.label].dtype == bool or any(data.questions[metric.label].tolist())


Outputs = list[tuple[Dataset, set[str]]]
"""For each dataset and pipeline: the dataset, and the tables that the pipeline ends with."""


def _applies(metric: Metric, outputs: Outputs) -> bool:
    return any(
        set(metric.family.needs) <= tables and _has_label(data, metric) for data, tables in outputs
    )


def _default_metrics(outputs: Outputs, spec: Spec) -> list[Metric]:
    usual = sorted(families().values(), key=lambda family: family.name not in _LEADING)
    names = [name for family in usual for name in family.defaults]
    names += [family.example for family in usual if family.judged and spec.judge]
    changing = _applies(parse_metric("stale_fact"), outputs)
    without_evidence = _FOR_CHANGING_FACTS if changing else _FOR_ANSWERS_ONLY
    return [m for m in _parsed(names) if _applies(m, outputs)] or _parsed(without_evidence)


def _check_metric(metric: Metric, outputs: Outputs, spec: Spec) -> None:
    if metric.family.judged and spec.judge is None:
        raise InputError(f"The metric {metric.name} needs an LLM: set `judge` to a model's name.")
    if not any(_has_label(data, metric) for data, _ in outputs):
        raise InputError(
            f"The metric {metric.name} needs questions labelled with {metric.label}, and "
            f"{outputs[0][0].name} has none of that kind. See docs/guide/metrics.md for others."
        )
    if not _applies(metric, outputs):
        raise InputError(
            f"The metric {metric.name} needs {' and '.join(metric.family.needs)}, "
            "and no pipeline gives that. Add such a step, or choose another metric."
        )


def _with_corrected(metrics: list[Metric], outputs: Outputs) -> list[Metric]:
    """Drops repeated metrics, and adds `corrected_<metric>` where there are corrected labels."""
    result = {}
    for metric in metrics:
        corrected = replace(metric, corrected=True)
        result[metric.name] = metric
        if corrected.label and _applies(corrected, outputs):
            result[corrected.name] = corrected
    return list(result.values())
