"""Estimates the work and the LLM tokens of an experiment, without calling an LLM."""

from collections import Counter
from typing import Any

import pandas as pd

from lab.data import Conversation
from lab.experiment.evaluation.scoring import result_keys
from lab.experiment.execution.cache import TableCache, cache_folder
from lab.experiment.execution.dispatch import with_questions
from lab.experiment.execution.plans import Fingerprinter, Plan
from lab.experiment.execution.trace import Tracer, input_key, stage_key, start_key
from lab.experiment.spec.prepare import Experiment, prepare
from lab.experiment.spec.schema import Spec
from lab.models.llm import LLMConfig
from lab.models.usage import TokenCapError, Usage
from lab.steps.core.context import Context
from lab.steps.core.step import Step
from lab.steps.writing.ingest import Ingest

SAMPLED = 3
"""Conversations on which the local steps really run, to size what an LLM step would be given."""
_JUDGE_TOKENS = 200  # For each verdict: the instructions, the question and both answers.
_COLUMNS = ["conversations", "cached", "steps_to_run", "llm_tokens"]


def dry_run(spec: Spec, *, fresh: bool = False) -> pd.DataFrame:
    """Estimates what running `spec` would take, in a row for each dataset and pipeline.

    The columns count the conversations, those whose scores are cached, the steps to run and the LLM
    tokens. A step that several pipelines share counts for the first of them. With `fresh`, nothing
    counts as cached. Nor does what follows a user's own step, since that depends on its table.
    """
    experiment, fingerprinter = prepare(spec), Fingerprinter()
    plans = {name: fingerprinter.plan(v.pipeline.steps) for name, v in experiment.variants.items()}
    rows = [
        (dataset, name, *(round(counts[column]) for column in _COLUMNS))
        for dataset in experiment.datasets
        for name, counts in _count_work(experiment, dataset, plans, fresh).items()
    ]
    return pd.DataFrame(rows, columns=["dataset", "pipeline", *_COLUMNS])


def _count_work(
    experiment: Experiment, dataset: str, plans: dict[str, Plan], fresh: bool
) -> dict[str, Counter[str]]:
    scores, tables = TableCache("scores", fresh=fresh), TableCache("steps", fresh=fresh)
    keys_of = result_keys(experiment, dataset)
    verdicts = sum(metric.family.judged for metric in experiment.metrics_for(dataset))
    counts: dict[str, Counter[str]] = {name: Counter() for name in plans}
    samples: dict[str, list[int]] = {}
    for conversation, _ in with_questions(experiment.datasets[dataset]):
        key, planned = input_key(conversation), set()
        tracer = _local_tracer(conversation)
        for (name, seed), result in keys_of(conversation, key, plans).items():
            plan, cached = plans[name], result is not None and result in scores
            counts[name].update(conversations=1, cached=cached)
            if cached:
                continue
            if any(step.gives == "answers" for step in plan.steps):
                counts[name]["llm_tokens"] += verdicts * _JUDGE_TOKENS * len(conversation.questions)
            before: str | None = start_key(key, seed)
            for place, (prefix, step_key, built_in) in enumerate(plan.keys):
                stage = before and step_key and stage_key(before, step_key)
                before = stage if built_in else None
                if (prefix, seed) in planned or (stage and stage in tables):
                    continue
                planned.add((prefix, seed))
                counts[name]["steps_to_run"] += 1
                if _asks_llm(plan.steps[place]):
                    sizes = samples.setdefault(prefix, [])
                    if len(sizes) < SAMPLED:
                        sizes.append(_estimate(plan.steps[:place], plan.steps[place], tracer))
                    counts[name]["llm_tokens"] += sum(sizes) // len(sizes)
    return counts


def _local_tracer(conversation: Conversation) -> Tracer:
    """Its token cap is already spent, so that no step can call an LLM, declared or not."""
    usage = Usage(cap=-1)
    return Tracer(
        conversation, Context(cache=cache_folder(), usage=usage, conversation_id=conversation.id)
    )


def _asks_llm(step: Step) -> bool:
    values = [value for _, value in step] + list(step.settings.values())
    return any(isinstance(value, LLMConfig) for value in values)


def _estimate(before: tuple[Step, ...], step: Any, tracer: Tracer) -> int:
    """Estimates a step's tokens on one conversation, by running the local steps before it.

    Earlier LLM steps are skipped, and the raw turns stand in for the memories they would make.
    """
    local: list[Step] = []
    tables = set(tracer.trace(Plan((), ())).tables)
    for earlier in before:
        stand_in = Ingest() if earlier.gives == "memories" and "memories" not in tables else None
        runnable = not _asks_llm(earlier) and set(earlier.needs) <= tables
        if chosen := earlier if runnable else stand_in:
            local.append(chosen)
            tables.add(chosen.gives)
    try:
        given = tracer.trace(Fingerprinter().plan(local)).tables
    except TokenCapError:  # One of them asks an LLM after all.
        given = tracer.trace(Fingerprinter().plan([Ingest()])).tables
    can_tell = set(step.needs) <= set(given)
    return step.estimate_tokens(given) if can_tell else Step.estimate_tokens(step, given)
