"""Fitting the steps that learn: on all the data given, or once for each fold."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from typing import Any

from lab.data import Dataset
from lab.errors import InputError, LabError
from lab.experiment.execution.dispatch import Dispatcher, Options, with_questions
from lab.experiment.execution.plans import Fingerprinter, Plan
from lab.experiment.execution.tasks import ExamplesTask, Failure, Trial
from lab.experiment.execution.trace import StepError, blaming, input_key
from lab.experiment.spec.prepare import Experiment, prepare
from lab.experiment.spec.schema import make_spec
from lab.experiment.training.folds import Steps, having_seen, learners, seen_by, with_learners
from lab.steps.core.step import Step

Examples = dict[tuple[str, str], Any]
"""By dataset and conversation: a list of examples, or a Failure."""


def fit(data: Any, pipeline: Any = "default", *, seed: int = 0, **options: Any) -> Any:
    """Fits the step of `pipeline` that learns, and gives it: `Ingest() >> lab.fit(data)`.

    `data` is one dataset or several, as `lab.compare` takes them. `seed` makes the fit repeatable,
    and `options` say how it is run, such as `workers`.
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
    found = learners(experiment.variants["fitted"].pipeline)
    if len(found) != 1:
        raise InputError(f"To fit, a pipeline needs one step that learns, such as Rank: {pipeline}")
    plan = Fingerprinter().plan(found[0])
    with Dispatcher(Options(**options)) as dispatcher:
        examples = _study([plan], experiment.datasets, seed, dispatcher)[plan.key]
    chosen = (
        {at: some for at, some in examples.items() if names is None or at[0] in names}
        for names in choices
    )
    return [_fitted(found[0][-1], some, experiment.datasets, seed) for some in chosen]


def cross_fit(
    experiment: Experiment,
    fold_of: Mapping[str, Mapping[str, int]],
    dispatcher: Dispatcher,
    planner: Fingerprinter,
) -> dict[str, list[Plan] | Failure]:
    """For each pipeline that learns, a plan for each fold, fitted on all the other folds."""
    seed = experiment.spec.seeds[0]
    learning = {name: v.pipeline for name, v in experiment.variants.items() if learners(v.pipeline)}
    plans = [planner.plan(steps) for pipeline in learning.values() for steps in learners(pipeline)]
    examples = _study(plans, experiment.datasets, seed, dispatcher)
    fitted: dict[tuple[str, int], Step] = {}

    def fold_plan(pipeline: Step, fold: int) -> Plan:
        def refit(steps: Steps) -> Step:
            key = planner.plan(steps).key
            if (key, fold) not in fitted:
                others = {at: e for at, e in examples[key].items() if fold_of[at[0]][at[1]] != fold}
                fitted[key, fold] = _fitted(steps[-1], others, experiment.datasets, seed)
            return fitted[key, fold]

        return planner.plan(with_learners(pipeline.steps, refit))

    result: dict[str, list[Plan] | Failure] = {}
    for name, pipeline in learning.items():
        try:
            result[name] = [fold_plan(pipeline, fold) for fold in range(experiment.spec.folds or 0)]
        except StepError as error:
            result[name] = Failure(str(error))
    return result


def _study(
    plans: list[Plan], datasets: Mapping[str, Dataset], seed: int, dispatcher: Dispatcher
) -> dict[str, Examples]:
    jobs = {Trial(plan.key, seed): plan for plan in plans}
    examples: dict[str, Examples] = {plan.key: {} for plan in plans}
    for name, data in datasets.items() if plans else ():
        tasks = (ExamplesTask(c, input_key(c), jobs, left) for c, left in with_questions(data))
        with dispatcher.progress("Fitting on", data) as bar:
            for task, done in dispatcher.map(tasks):
                if len(done.values) < len(jobs):
                    raise LabError("The token cap was reached while fitting. Raise it to go on.")
                for job, value in done.values.items():
                    examples[job.pipeline][name, task.conversation.id] = value
                bar.update()
    return examples


def _fitted(learner: Any, examples: Examples, datasets: Mapping[str, Dataset], seed: int) -> Step:
    """A learner that has seen any of the datasets starts anew, or no fold would be unseen.

    The examples are sorted, so that the result does not depend on which worker finished first.
    """
    if any(seen_by(learner, data) for data in datasets.values()):
        learner = learner.from_scratch()
    by_dataset: dict[str, list[Any]] = {}
    for (dataset, _), value in sorted(examples.items()):
        if isinstance(value, Failure):
            raise StepError(value.error)
        by_dataset.setdefault(dataset, []).extend(value)
    with blaming(f"Fitting {learner.title}"):
        return having_seen(learner.fitted(by_dataset, seed), examples, datasets)
