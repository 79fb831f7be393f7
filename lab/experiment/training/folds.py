"""Steps that learn: finding them in a pipeline, and keeping their training apart from scoring."""

from collections.abc import Callable, Mapping

import numpy as np

from lab.data import Dataset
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

    `change` gets the steps up to and including a learner, and gives its replacement.
    """
    result = []
    for place, step in enumerate(steps):
        earlier = before + steps[:place]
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


def seen_by(learner: Step, data: Dataset) -> set[str]:
    """Gives the dataset's conversations that a step has learned from."""
    fitted_on = learner.fitted_on if isinstance(learner, Learner) else {}
    names = {data.name, data.card.name, data.card.format}  # Also when it was loaded by path.
    seen = {conversation for name in names for conversation in fitted_on.get(name, ())}
    return seen & set(data.questions["conversation_id"])


def seen_note(pipeline: Step, data: Dataset) -> str:
    """Says if the pipeline was fitted on conversations that it is scored on, and its caveats."""
    learning = [steps[-1] for steps in learners(pipeline)]
    seen = set().union(*(seen_by(learner, data) for learner in learning))
    count = data.questions["conversation_id"].nunique()
    notes = [f"fitted on {len(seen)} of these {count} conversations"] if seen else []
    notes += [caveat for step in (*pipeline.steps, *learning) for caveat in step.caveats()]
    return "; ".join(dict.fromkeys(notes))


def _joined(steps: Steps) -> Step:
    return steps[0] if len(steps) == 1 else Pipeline(chain=steps)
