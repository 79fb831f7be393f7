"""Builds a `Run`, both its run.json and its tables, from the results of all conversations."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lab.data import Dataset
from lab.experiment.evaluation.costing import dataset_costs
from lab.experiment.evaluation.result import EMPTY, Result, to_arrow
from lab.experiment.evaluation.scoring import DatasetResults
from lab.experiment.execution.tasks import Trial
from lab.experiment.record.environment import environment
from lab.experiment.record.notes import result_marks, run_notes
from lab.experiment.record.run import Run
from lab.experiment.record.schema import COSTS, KEY, TABLE_SCHEMAS, VERSION, grids, metric_details
from lab.experiment.spec.datasets import dataset_entry, dataset_facts
from lab.experiment.spec.prepare import Experiment
from lab.experiment.training.folds import dataset_names
from lab.steps.core.fingerprint import fingerprint
from lab.steps.core.spec import to_spec
from lab.steps.core.step import Step

_QUESTIONS = [
    *("conversation_id", "question_id", "question", "answer", "category", "evidence"),
    *("time", "utc_offset"),
]


class _KeyedResult(NamedTuple):
    dataset: str
    pipeline: str
    seed: int
    conversation_id: str
    result: Result


def build_run(
    experiment: Experiment,
    scored: Mapping[str, DatasetResults],
    fitted: Mapping[str, Sequence[Step]],
    facts: Mapping[str, Any],
) -> Run:
    """`fitted` holds the refitted pipelines, by name and fold. `facts` go into run.json as is."""
    spec, pipelines = experiment.spec, _pipelines(experiment, facts["tuning"])
    parts, results = [], []
    for dataset, one in scored.items():
        for name in pipelines:
            own = [
                _KeyedResult(dataset, name, seed, conversation, found[Trial(name, seed)])
                for seed in (spec.seeds if one.is_complete(name, spec.seeds) else ())
                for conversation, found in one.results.items()
            ]
            parts += own
            results.append(
                {"dataset": dataset, "pipeline": name}
                | _costs(own, len(spec.seeds))
                | _marks(experiment, dataset, name, own, facts["tuning"])
                | _status(bool(own), one.errors.get(name), spec.token_cap)
            )
    statuses = {result["status"] for result in results}
    metrics = [metric.name for metric in experiment.metrics]
    record = {
        "version": VERSION,
        "name": spec.name,
        "status": next(status for status in ("failed", "stopped", "ok") if status in statuses),
        "spec": spec.recorded([dataset_entry(data) for data in experiment.datasets.values()]),
        "seeds": spec.seeds,
        "metrics": metrics,
        "metric_details": metric_details(metrics),
        "baseline": experiment.baseline,
        "datasets": {name: dataset_facts(data) for name, data in experiment.datasets.items()},
        "pipelines": pipelines,
        "grids": grids(pipelines),
        "results": results,
        "costs_alone": True,
        "notes": run_notes(experiment, results, facts["tuning"]),
        "models": {k: v for part in parts for k, v in part.result.models.items()},
        **facts,
        **environment(spec.folder),
    }
    turns = {name: [one.turns[key] for key in one.results] for name, one in scored.items()}
    tables = _tables(parts, metrics, experiment.datasets, turns) | {"fitted": _fitted(fitted)}
    steps = {name: [variant.pipeline] for name, variant in experiment.variants.items()}
    return Run(record, tables, steps={**steps, **fitted})


def _pipelines(experiment: Experiment, tuning: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    described = {
        name: {
            "description": str(variant.pipeline),
            "fingerprint": fingerprint(variant.pipeline),
            "family": variant.family,
            "parameters": variant.parameters,
        }
        for name, variant in experiment.variants.items()
    }
    for name, tuned in tuning.items():
        description = f"In each fold, the variant of {tuned['family']} that did best on the others"
        described[name] = {"description": description, "fingerprint": "", "family": name}
        described[name]["parameters"] = {}
    return described


def _costs(parts: list[_KeyedResult], seeds: int) -> dict[str, Any]:
    if not parts:
        return dict.fromkeys(COSTS)
    seconds = np.concatenate([part.result.table["question_seconds"].to_numpy() for part in parts])
    costs = dataset_costs([part.result.cost for part in parts], seconds, seeds)
    return {name: costs[name] for name in COSTS}


def _status(whole: bool, error: str | None, cap: int | None) -> dict[str, str]:
    if whole:
        return {"status": "ok", "error": ""}
    if error:
        return {"status": "failed", "error": error}
    reason = f"The cap of {cap:,} tokens was reached. Run it again to go on: no reply is lost."
    return {"status": "stopped", "error": reason}


def _marks(
    experiment: Experiment,
    dataset: str,
    name: str,
    parts: list[_KeyedResult],
    tuning: Mapping[str, Any],
) -> dict[str, Any]:
    data = experiment.datasets[dataset]
    pipeline = experiment.variants[tuning[name]["best"] if name in tuning else name].pipeline
    names = dataset_names(data)
    seen = {part.conversation_id for part in parts if part.result.training_data.includes(names)}
    count = data.questions["conversation_id"].nunique()
    return result_marks(pipeline, experiment.spec.folds, len(seen), count)


def _tables(
    parts: Sequence[_KeyedResult],
    metrics: list[str],
    datasets: Mapping[str, Dataset],
    turns: Mapping[str, Iterable[pa.Table]],
) -> dict[str, pa.Table]:
    results = [part.result.table for part in parts]
    blank = pa.table(
        {
            **dict(zip(EMPTY.column_names, EMPTY.columns, strict=True)),
            **{name: pa.array([], pa.float64()) for name in metrics},
        }
    )
    whole = pa.concat_tables([blank, *results], promote_options="default")
    owner = np.repeat(np.arange(len(parts)), [len(table) for table in results])
    key = {
        name: pa.array([getattr(part, name) for part in parts], kind).take(owner)
        for name, kind in KEY.items()
    }
    key["question_id"] = whole["question_id"].combine_chunks()
    questions = {name: [to_arrow(data.questions[_QUESTIONS])] for name, data in datasets.items()}
    return {
        "per_question": pa.table(key | {name: whole[name] for name in ["category", *metrics]}),
        "rankings": pa.table(key | {name: whole[name] for name in ("turn_ids", "reply")}),
        "timings": pa.table(key | {"seconds": whole["question_seconds"]}),
        "evidence": _unnested(key, whole["evidence"]),
        "hits": _unnested(key, whole["hits"]),
        "questions": _by_dataset(questions),
        "turns": _by_dataset(turns),
    }


def _fitted(fitted: Mapping[str, Sequence[Step]]) -> pa.Table:
    rows = [
        {"pipeline": name, "fold": fold, "steps": json.dumps(to_spec(steps))}
        for name, folds in fitted.items()
        for fold, steps in enumerate(folds)
    ]
    return pa.Table.from_pylist(rows, TABLE_SCHEMAS["fitted"])


def _unnested(key: Mapping[str, pa.Array], lists: pa.ChunkedArray) -> pa.Table:
    """A row for each item of the lists, after the key of its list."""
    items = pc.list_flatten(lists)
    owner = np.repeat(np.arange(len(lists)), pc.list_value_length(lists).to_numpy())
    fields = dict(zip([field.name for field in items.type], items.flatten(), strict=True))
    return pa.table({name: column.take(owner) for name, column in key.items()} | fields)


def _by_dataset(parts: Mapping[str, Iterable[pa.Table]]) -> pa.Table:
    tables = [
        table.add_column(0, "dataset", pa.repeat(name, len(table)))
        for name, group in parts.items()
        for table in group
    ]
    return pa.concat_tables(tables, promote_options="permissive")
