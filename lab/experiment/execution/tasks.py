"""The unit of work that a worker is sent: some pipelines, on one conversation."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

from lab.data import Conversation
from lab.experiment.execution.cache import TableCache, cache_folder
from lab.experiment.execution.plans import Plan
from lab.experiment.execution.trace import StepError, Tracer, blaming
from lab.models.usage import TokenCapError, Usage
from lab.steps.core.context import Context


class Trial(NamedTuple):
    """One pipeline, by name, with one seed."""

    pipeline: str
    seed: int


@dataclass(frozen=True)
class Failure:
    """Takes the place of a trial's result when one of its steps or metrics raised."""

    error: str


@dataclass
class TaskResult:
    values: dict[Trial, Any]
    """What each trial gave, or a Failure. A trial that the token cap cut off is missing."""
    usage: dict[str, int]


@dataclass(frozen=True)
class Task:
    """Runs trials on one conversation. A subclass's `work` says what each trial returns."""

    conversation: Conversation
    key: str
    """The conversation's `input_key`."""
    plans: Mapping[Trial, Plan]
    remaining: int
    """How many conversations come after this one."""
    fresh: bool = False
    token_cap: int | None = None
    run_id: str = ""

    def __call__(self, progress: Callable[[float], None] = lambda share: None) -> TaskResult:
        """Runs the trials. After each step, `progress` is told the share that is done."""
        steps, done = sum(len(plan.steps) for plan in self.plans.values()), count(1)
        usage, cache = Usage(cap=self.token_cap), TableCache("steps", fresh=self.fresh)
        values: dict[Trial, Any] = {}
        tracer = None
        for trial in sorted(self.plans, key=lambda trial: trial.seed):
            if tracer is None or tracer.context.seed != trial.seed:
                context = Context(
                    seed=trial.seed,
                    cache=cache_folder(),
                    usage=usage,
                    conversation_id=self.conversation.id,
                    run_id=self.run_id,
                )
                tracer = Tracer(
                    self.conversation,
                    context,
                    cache,
                    self.key,
                    lambda: progress(next(done) / steps),
                )
            try:
                values[trial] = self.work(tracer, self.plans[trial])
            except StepError as error:
                values[trial] = Failure(f"In conversation {self.conversation.id!r}: {error}")
            except TokenCapError:
                continue  # Pipelines that ask no LLM can still finish.
        return TaskResult(values, usage.as_dict())

    def work(self, tracer: Tracer, plan: Plan) -> Any:
        raise NotImplementedError


class ExamplesTask(Task):
    """Collects what the last step of each plan learns from."""

    def work(self, tracer: Tracer, plan: Plan) -> list[Any]:
        learner: Any = plan.steps[-1]
        tables = tracer.trace(Plan(plan.steps[:-1], plan.keys[:-1])).tables
        with blaming(learner.title):
            questions = self.conversation.questions.reset_index(drop=True)
            return list(learner.examples(tables, questions, tracer.context))
