"""One pipeline's result on one conversation: a row for each question, and what it cost."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lab.errors import InputError
from lab.experiment.evaluation.costing import conversation_costs
from lab.experiment.evaluation.misses import evidence_fates
from lab.experiment.execution.trace import Trace, blaming
from lab.experiment.metrics import Metric, Outcome
from lab.provenance import TrainingData

HITS_KEPT = 10
_TEXT = pa.string()
_TEXTS = pa.list_(_TEXT)
_FATE = pa.struct(
    {"turn_id": _TEXT, "rank": pa.float64(), "stage": _TEXT, "step": _TEXT, "hit": pa.float64()}
)
_HIT = pa.struct(
    {
        "rank": pa.int64(),
        "memory_id": _TEXT,
        "score": pa.float64(),
        "text": _TEXT,
        "sources": _TEXTS,
        "speaker": _TEXT,
        "role": _TEXT,
        "time": pa.timestamp("us", "UTC"),
        "utc_offset": pa.int64(),
    }
)
EMPTY = pa.schema(
    {
        "question_id": _TEXT,
        "category": _TEXT,
        "turn_ids": _TEXTS,
        "reply": _TEXT,
        "question_seconds": pa.float64(),
        "evidence": pa.list_(_FATE),
        "hits": pa.list_(_HIT),
    }
).empty_table()
"""The columns of a result, besides one for each metric."""


@dataclass(frozen=True)
class Result:
    table: pa.Table
    cost: dict[str, float] = field(default_factory=dict)
    models: dict[str, str] = field(default_factory=dict)
    training_data: TrainingData = field(default_factory=TrainingData)

    def note(self) -> dict[str, Any]:
        """Gives what the cache keeps beside the table."""
        return {"cost": self.cost, "models": self.models, "seen": self.training_data.to_json()}

    @classmethod
    def from_cache(cls, table: pa.Table, note: dict[str, Any]) -> "Result":
        return cls(table, note["cost"], note["models"], TrainingData.from_json(note["seen"]))


def evaluate(trace: Trace, outcome: Outcome, metrics: list[Metric]) -> Result:
    """Scores each question, and keeps its ranking, reply, top hits and evidence for the record."""
    questions, ranked = outcome.questions, outcome.offers(("hits", "memories"), None)
    columns: dict[str, Any] = {
        name: pa.array(questions[name].tolist(), _TEXT) for name in ("question_id", "category")
    }
    cost, seconds = conversation_costs(trace)
    columns["question_seconds"] = pa.array(seconds)
    for metric in metrics:
        with blaming(f"The metric {metric.name}"):
            columns[metric.name] = pa.array(metric(outcome), pa.float64())
            if (count := len(columns[metric.name])) != len(questions):
                raise InputError(f"It gave {count} values for {len(questions)} questions.")
    with blaming(f"Reading the result of {trace.stages[-1].title}"):
        nothing: list[list[str]] = [[]] * len(questions)
        columns["turn_ids"] = pa.array(outcome.ranking if ranked else nothing, _TEXTS)
        columns["reply"] = _replies(outcome)
        columns["evidence"] = pa.array(evidence_fates(trace, outcome), pa.list_(_FATE))
        columns["hits"] = _top_hits(outcome) if ranked else pa.array(nothing, pa.list_(_HIT))
        if "memories" in trace.tables:
            cost["memories"] = int(outcome.live.sum())
            cost["stored_tokens"] = int(outcome.tokens[outcome.live].sum())
    models = {name: revision for stage in trace.stages for name, revision in stage.models.items()}
    seen = reduce(or_, (stage.training_data for stage in trace.stages))
    return Result(pa.table(columns), cost, models | outcome.context.models, seen)


def _replies(outcome: Outcome) -> pa.Array:
    if "answers" not in outcome.tables:
        return pa.nulls(len(outcome.questions), _TEXT)
    answers = outcome.tables["answers"]
    reply = dict(zip(answers["question_id"], answers["reply"].map(str), strict=True))
    return pa.array([reply.get(key) for key in outcome.questions["question_id"]], _TEXT)


def _top_hits(outcome: Outcome) -> pa.Array:
    rows = [found[:HITS_KEPT] for found in outcome.hit_rows]
    memory = np.concatenate([found[:HITS_KEPT] for found in outcome.retrieved])
    fields = [
        pa.array(np.concatenate([np.arange(1, len(found) + 1) for found in rows])),
        pa.array(outcome.memories["memory_id"].astype(str).tolist(), _TEXT).take(memory),
        pa.array(outcome.tables["hits"]["score"].to_numpy(float)[np.concatenate(rows)]),
        pa.array(outcome.texts, _TEXT).take(memory),
        pa.array(outcome.sources, _TEXTS).take(memory),
        *(_optional(outcome.memories, field).take(memory) for field in list(_HIT)[5:]),
    ]
    hits = pa.StructArray.from_arrays(fields, fields=list(_HIT))
    return pa.ListArray.from_arrays(np.cumsum([0, *map(len, rows)]).astype(np.int32), hits)


def _optional(memories: pd.DataFrame, field: pa.Field) -> pa.Array:
    """Gives a column that a step may have dropped or filled with anything. It is then null."""
    with suppress(KeyError, ValueError, TypeError, pa.ArrowException):
        column = pa.array(memories[field.name], from_pandas=True).cast(field.type, safe=False)
        return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    return pa.nulls(len(memories), field.type)


def to_arrow(frame: pd.DataFrame) -> pa.Table:
    return pa.Table.from_pandas(frame, preserve_index=False, nthreads=1).replace_schema_metadata()
