"""Scores all pipelines on one dataset. Cached scores are read, and the rest become tasks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lab.data import Conversation
from lab.experiment.evaluation.result import EMPTY, Result, evaluate, to_arrow
from lab.experiment.execution.cache import TableCache
from lab.experiment.execution.dispatch import Dispatcher, with_questions
from lab.experiment.execution.plans import Plan, content_key
from lab.experiment.execution.tasks import Failure, Task, Trial
from lab.experiment.execution.trace import Tracer, input_key
from lab.experiment.metrics import BUILT_IN, Metric, Outcome
from lab.experiment.spec.prepare import Experiment
from lab.models.llm import LLMConfig
from lab.steps.core.fingerprint import cache_key, digest

_TURNS = [
    "conversation_id",
    "turn_id",
    "session_id",
    "speaker",
    "role",
    "time",
    "utc_offset",
    "text",
]
_NEIGHBOURS = 2

Plans = Mapping[str, Mapping[str, Plan]]
"""By conversation and pipeline. With folds, the plans differ between conversations."""


@dataclass
class DatasetResults:
    """What all the pipelines gave on one dataset."""

    results: dict[str, dict[Trial, Result]] = field(default_factory=dict)
    """The results by conversation, in the dataset's order."""
    errors: dict[str, str] = field(default_factory=dict)
    """The first error of each pipeline that failed."""
    turns: dict[str, pa.Table] = field(default_factory=dict)
    """For each conversation, the turns that a report may show."""

    def is_complete(self, pipeline: str, seeds: list[int]) -> bool:
        """Whether the pipeline has a result for every conversation and seed."""
        return all(
            Trial(pipeline, seed) in found for found in self.results.values() for seed in seeds
        )


def result_keys(
    experiment: Experiment, dataset: str
) -> Callable[[Conversation, str, Mapping[str, Plan]], dict[Trial, str | None]]:
    """Returns a function that gives the cache key of each trial's scores on a conversation.

    The key is None where a step or a metric is the user's own, and so must run again.
    """
    metrics = experiment.metrics_for(dataset)
    built_in = all(any(metric.family is own for own in BUILT_IN) for metric in metrics)
    scoring = cache_key(([metric.name for metric in metrics], experiment.spec.judge))

    def keys(
        conversation: Conversation, key: str, plans: Mapping[str, Plan]
    ) -> dict[Trial, str | None]:
        labels = content_key(conversation.questions)
        return {
            Trial(name, seed): digest(key, labels, scoring, plan.cache_key, seed)
            if built_in and plan.cache_key
            else None
            for name, plan in plans.items()
            for seed in experiment.spec.seeds
        }

    return keys


class Scorer:
    """Scores one dataset of an experiment, and caches each result as it arrives."""

    def __init__(self, experiment: Experiment, dataset: str, dispatcher: Dispatcher) -> None:
        self._data = experiment.datasets[dataset]
        self._metrics = experiment.metrics_for(dataset)
        self._judge = experiment.spec.judge
        self._keys_of = result_keys(experiment, dataset)
        self._dispatcher = dispatcher
        self._cache = TableCache("scores", fresh=dispatcher.options.fresh)
        self._waiting: dict[str, dict[Trial, str | None]] = {}
        self._bar = dispatcher.progress("Scoring", self._data)
        self._scored = DatasetResults()

    def score(self, plans: Plans) -> DatasetResults:
        with self._bar:
            for task, done in self._dispatcher.map(self._tasks(plans)):
                keys = self._waiting.pop(task.conversation.id)
                for trial, value in done.values.items():
                    if isinstance(value, Failure):
                        self._scored.errors.setdefault(trial.pipeline, value.error)
                    else:
                        self._scored.results[task.conversation.id][trial] = value
                        if key := keys[trial]:
                            self._cache.put(key, value.table, value.note())
                self._finish(task.conversation)
        return self._scored

    def _tasks(self, plans: Plans) -> Iterator[Task]:
        for conversation, remaining in with_questions(self._data):
            key, errors = input_key(conversation), self._scored.errors
            alive = {name: p for name, p in plans[conversation.id].items() if name not in errors}
            keys = self._keys_of(conversation, key, alive)
            lasting = {trial: key for trial, key in keys.items() if key}
            stored = zip(lasting, self._cache.get_many([*lasting.values()]), strict=True)
            found = {trial: Result.from_cache(*entry) for trial, entry in stored if entry}
            self._scored.results[conversation.id] = found
            if missing := {trial: alive[trial.pipeline] for trial in keys if trial not in found}:
                self._waiting[conversation.id] = keys
                yield ScoringTask(
                    conversation, key, missing, remaining, metrics=self._metrics, judge=self._judge
                )
            else:
                self._finish(conversation)

    def _finish(self, conversation: Conversation) -> None:
        results = self._scored.results[conversation.id].values()
        self._scored.turns[conversation.id] = _cited_turns(conversation, results)
        self._bar.update()


@dataclass(frozen=True)
class ScoringTask(Task):
    """Runs each plan, and scores its tables with `metrics`."""

    metrics: list[Metric] = field(default_factory=list)
    judge: LLMConfig | None = None

    def work(self, tracer: Tracer, plan: Plan) -> Result:
        trace = tracer.trace(plan)
        questions = self.conversation.questions.reset_index(drop=True)
        tables = trace.tables | {"turns": self.conversation.turns}  # Even if a step dropped some.
        outcome = Outcome(questions, tables, tracer.context, self.judge)
        return evaluate(trace, outcome, self.metrics)


def _cited_turns(conversation: Conversation, results: Iterable[Result]) -> pa.Table:
    """The turns that are evidence, or a source of a top hit, with their neighbours."""
    hits = pa.chunked_array([c for r in [Result(EMPTY), *results] for c in r.table["hits"].chunks])
    sources = pc.list_flatten(pc.struct_field(pc.list_flatten(hits), "sources"))
    wanted = set(sources.unique().to_pylist()).union(*conversation.questions["evidence"])
    turns = conversation.turns
    cited = np.flatnonzero(turns["turn_id"].isin(wanted))
    near = np.unique(cited[:, None] + np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1))
    near = near[(near >= 0) & (near < len(turns))]
    return to_arrow(turns.iloc[near][_TURNS].assign(position=near, of=len(turns)))
