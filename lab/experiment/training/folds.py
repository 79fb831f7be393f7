"""Steps that learn: finding them in a pipeline, and keeping their training apart from scoring."""

from collections.abc import Callable, Collection, Iterator, Mapping

import numpy as np

from lab.data import Dataset
from lab.provenance import conversation_digest
from lab.steps.core.step import Pipeline, Step
from lab.steps.roles.learner import Learner

Steps = tuple[Step, ...]


def assign_folds(
    datasets: Mapping[str, Dataset], folds: int, seed: int
) -> dict[str, dict[str, int]]:
    """Gives, for each dataset, the fold of each conversation that has questions.

    Datasets may share a conversation, so those with the same id are in the same fold.
    """
    assigned, fold_of = {}, dict[str, int]()
    for name, data in datasets.items():
        ids = sorted(set(data.questions["conversation_id"]))
        order = np.random.default_rng(seed).permutation(len(ids))
        assigned[name] = {
            key: fold_of.setdefault(key, int(place) % folds)
            for key, place in zip(ids, order, strict=True)
        }
    return assigned


def with_learners(steps: Steps, change: Callable[[Steps], Step], before: Steps = ()) -> Steps:
    """Gives the steps with each learner, also one that another step holds, replaced.

    `change` gets the steps up to and including a learner, and gives its replacement. The earlier
    learners among those are already replaced.
    """
    result: list[Step] = []
    for step in steps:
        earlier = (*before, *result)
        branches = {
            name: tuple(_joined(with_learners(part.steps, change, earlier)) for part in parts)
            for name, parts in step.branches.items()
        }
        if branches != step.branches:
            step = step.with_branches(branches)
        result.append(change((*earlier, step)) if isinstance(step, Learner) else step)
    return tuple(result)


def learners(pipeline: Step) -> list[Steps]:
    """Gives, for each step that learns, the steps up to and including it."""
    found: list[Steps] = []

    def note(steps: Steps) -> Step:
        found.append(steps)
        return steps[-1]

    with_learners(pipeline.steps, note)
    return found


def dataset_names(data: Dataset) -> set[str]:
    """Gives the names under which weights may know a dataset, also if it was loaded by path."""
    return {data.name, data.card.name, data.card.format}


def seen_by(learner: Step, data: Dataset) -> set[str]:
    """Gives the dataset's conversations that a step has learned from."""
    if not isinstance(learner, Learner):
        return set()
    fitted_on, digests = learner.fitted_on, set(learner.digests)
    seen = {key for name in dataset_names(data) for key in fitted_on.get(name, ())}
    seen.update(key for key, digest in (_digests(data) if digests else ()) if digest in digests)
    return seen & set(data.questions["conversation_id"])


def having_seen(
    fitted: Step, conversations: Collection[tuple[str, str]], datasets: Mapping[str, Dataset]
) -> Step:
    """Records in a fitted step what it learned from, given as pairs of a dataset and an id."""
    if not isinstance(fitted, Learner):
        return fitted
    ids = {name: [key for of, key in conversations if of == name] for name in datasets}
    digests = [
        digest
        for name, data in datasets.items()
        for key, digest in _digests(data)
        if digest and (name, key) in conversations
    ]
    return fitted.having_seen(ids, digests)


def _digests(data: Dataset) -> Iterator[tuple[str, str]]:
    return ((c.id, conversation_digest(c.turns["text"])) for c in data.conversations())


def _joined(steps: Steps) -> Step:
    return steps[0] if len(steps) == 1 else Pipeline(chain=steps)
