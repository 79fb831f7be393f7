"""Fitting the steps that learn: on all the data given, or once for each fold."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from lab.data import Dataset
from lab.errors import InputError, LabError
from lab.experiment.execution.cache import TableCache
from lab.experiment.execution.dispatch import Dispatcher, Options, with_questions
from lab.experiment.execution.plans import Fingerprinter, Plan, content_key
from lab.experiment.execution.tasks import ExamplesTask, Failure, Trial
from lab.experiment.execution.trace import StepError, blaming, input_key
from lab.experiment.spec.prepare import Experiment, prepare
from lab.experiment.spec.schema import make_spec
from lab.experiment.training.folds import (
    Steps,
    dataset_names,
    having_seen,
    learners,
    seen_by,
    with_learners,
)
from lab.steps.core.fingerprint import digest
from lab.steps.core.step import Pipeline, Step

Place = tuple[str, str]
"""A dataset's name, and the id of one of its conversations."""


def fit(data: Any, pipeline: Any = "default", *, seed: int = 0, **options: Any) -> Any:
    """Fits the step of `pipeline` that learns, and gives it: `Ingest() >> lab.fit(data)`.

    `data` is one dataset or several, as `lab.compare` takes them. `seed` makes the fit repeatable,
    and `options` say how it is run, such as `workers`. Of a chain of steps that learn, only the
    last is fitted, so `lab.fit(data, "best")` gives a `Rerank` with a fine-tuned cross-encoder.
    """
    return fit_each(data, [None], pipeline, seed=seed, **options)[0]


def fit_each(
    data: Any,
    choices: Sequence[Container[str] | None],
    pipeline: Any = "default",
    *,
    seed: int = 0,
    **options: Any,
) -> list[Any]:
    """Like `fit`, but gives a step for each choice of the datasets' names. None stands for all.

    The examples are collected once, which takes most of the time.
    """
    experiment = prepare(make_spec({"fitted": pipeline}, data, ["recall@10"], seeds=seed))
    plan = Fingerprinter().plan(steps_to_fit(experiment.variants["fitted"].pipeline))
    with Dispatcher(Options(**options)) as dispatcher:
        fitter = _Fitter(experiment.datasets, seed, dispatcher)
        return [
            fitter.fitted(plan, [at for at in fitter.places if names is None or at[0] in names])
            for names in choices
        ]


def steps_to_fit(pipeline: Step) -> Steps:
    """Gives the steps up to and including the one that `fit` fits."""
    found = learners(pipeline)
    if not found or len(learners(Pipeline(chain=found[-1]))) < len(found):
        raise InputError(
            "To fit, a pipeline needs one step that learns, such as Rank, or one that follows all "
            f"the others that do: {pipeline}"
        )
    return found[-1]


def cross_fit(
    experiment: Experiment,
    fold_of: Mapping[str, Mapping[str, int]],
    dispatcher: Dispatcher,
    planner: Fingerprinter,
) -> dict[str, list[Plan] | Failure]:
    """For each pipeline that learns, a plan for each fold, fitted on all the other folds.

    A step learns from what the earlier ones give once they are refitted, so that nothing of the
    fold reaches it through their weights.
    """
    learning = {name: v.pipeline for name, v in experiment.variants.items() if learners(v.pipeline)}
    if not learning:
        return {}
    fitter = _Fitter(experiment.datasets, experiment.spec.seeds[0], dispatcher)
    others = [
        [at for at in fitter.places if fold_of[at[0]][at[1]] != fold]
        for fold in range(experiment.spec.folds or 0)
    ]
    first = [
        planner.plan(steps)
        for pipeline in learning.values()
        for steps in learners(pipeline)
        if len(learners(Pipeline(chain=steps))) == 1
    ]
    to_fit = [plan for plan in first if not all(fitter.is_cached(plan, some) for some in others)]
    fitter.study(to_fit, fitter.places)

    def fold_plan(pipeline: Step, places: list[Place]) -> Plan:
        return planner.plan(
            with_learners(pipeline.steps, lambda steps: fitter.fitted(planner.plan(steps), places))
        )

    result: dict[str, list[Plan] | Failure] = {}
    for name, pipeline in learning.items():
        try:
            result[name] = [fold_plan(pipeline, places) for places in others]
        except StepError as error:
            result[name] = Failure(str(error))
    return result


class _Fitter:
    """Fits the last step of plans. It collects each conversation's examples once for a plan.

    What built-in steps have learned is cached, so that a stopped run need not fit them again.
    """

    def __init__(self, datasets: Mapping[str, Dataset], seed: int, dispatcher: Dispatcher) -> None:
        self._datasets, self._seed, self._dispatcher = datasets, seed, dispatcher
        self.places = {
            (name, c.id): (input_key(c), content_key(c.questions))
            for name, data in datasets.items()
            for c, _ in with_questions(data)
        }
        """Each conversation that has questions, with digests of its tables and of its labels."""
        self._cache = TableCache("fits", fresh=dispatcher.options.fresh)
        self._examples: dict[tuple[str, Place], list[Any] | Failure] = {}
        self._fitted: dict[tuple[Any, ...], Step] = {}

    def fitted(self, plan: Plan, places: Sequence[Place]) -> Step:
        """Gives the plan's last step, fitted on these conversations."""
        if (asked := (plan.key, *places)) not in self._fitted:
            learner, key = plan.steps[-1], self._cache_key(plan, places)
            if key and (found := self._cache.get(key)):
                step = type(learner)(**learner.parameters | found[1])
            else:
                step = self._fit(plan, places)
                if key:
                    changed = {name for name, value in step if value is not getattr(learner, name)}
                    self._cache.put(key, pa.table({}), step.model_dump(include=changed))
            self._fitted[asked] = step
        return self._fitted[asked]

    def is_cached(self, plan: Plan, places: Sequence[Place]) -> bool:
        key = self._cache_key(plan, places)
        return key is not None and key in self._cache

    def _cache_key(self, plan: Plan, places: Sequence[Place]) -> str | None:
        """The other conversations count too, since they decide whether the step starts anew."""
        names = [sorted(dataset_names(data)) for data in self._datasets.values()]
        return plan.cache_key and digest(plan.cache_key, self._seed, names, self.places, places)

    def study(self, plans: Sequence[Plan], places: Iterable[Place]) -> None:
        """Collects the examples that are still missing. Plans share the work on a conversation."""
        missing = {at for at in places for plan in plans if (plan.key, at) not in self._examples}
        jobs = {Trial(plan.key, self._seed): plan for plan in plans}
        for name, data in self._datasets.items():
            if not (ids := [key for dataset, key in sorted(missing) if dataset == name]):
                continue
            part = data.subset(ids)
            tasks = (
                ExamplesTask(c, self.places[name, c.id][0], jobs, left)
                for c, left in with_questions(part)
            )
            with self._dispatcher.progress("Fitting on", part) as bar:
                for task, done in self._dispatcher.map(tasks):
                    if len(done.values) < len(jobs):
                        raise LabError(
                            "The token cap was reached while fitting. Raise it to go on."
                        )
                    for job, value in done.values.items():
                        self._examples[job.pipeline, (name, task.conversation.id)] = value
                    bar.update()

    def _fit(self, plan: Plan, places: Sequence[Place]) -> Step:
        """A learner that has seen any of the datasets starts anew, or no fold would be unseen.

        The examples are sorted, so that the result does not depend on which worker finished first.
        """
        self.study([plan], places)
        learner: Any = plan.steps[-1]
        if any(seen_by(learner, data) for data in self._datasets.values()):
            learner = learner.from_scratch()
        by_dataset: dict[str, list[Any]] = {}
        for at in sorted(places):
            if isinstance(examples := self._examples[plan.key, at], Failure):
                raise StepError(examples.error)
            by_dataset.setdefault(at[0], []).extend(examples)
        with blaming(f"Fitting {learner.title}"):
            return having_seen(learner.fitted(by_dataset, self._seed), set(places), self._datasets)
