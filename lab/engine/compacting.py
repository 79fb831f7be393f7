"""Runs compaction on a store: each planner in turn, with its plan applied whole."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lab.compaction.forgetting import stored_tokens
from lab.compaction.reconciliation import reconcile
from lab.engine.backend import Backend
from lab.engine.engine import Engine
from lab.errors import ConflictError, InputError
from lab.facts.judge import Judge
from lab.records import Change, Memory, Scope

_KIND = "compacted tokens"
_CHANGED = "A memory was edited or forgotten while it was being read. Try again."


@dataclass(frozen=True)
class Stored:
    """What a planner is shown: the live memories of one scope, in the order of writing."""

    memories: list[Memory]
    backend: Backend
    judge: Judge
    """The store's judge, for a planner that names none."""
    removed_tokens: int = 0
    """The tokens that this planner took away on earlier runs. They count towards a share."""

    @property
    def vectors(self) -> np.ndarray:
        """A row for each memory."""
        try:
            return self.backend.vectors([memory.id for memory in self.memories])
        except InputError:
            raise ConflictError(_CHANGED) from None


Planner = Callable[[Stored], list[Change]]
"""A function that looks at one scope's memories and gives the changes to make."""


def reconciling(stored: Stored) -> list[Change]:
    """Plans to retire repeats and outdated facts. It is the planner if a pipeline names none."""
    return reconcile(stored.memories, stored.vectors, stored.judge)


def compact(
    backend: Backend,
    live: Callable[[], list[Memory]],
    planners: Sequence[Planner],
    judge: Judge,
    label: Callable[[Change], Change] = lambda change: change,
) -> list[Change]:
    """Compacts the memories that `live` lists, scope by scope, and gives the changes made.

    If a planner fails, none of its changes are made. `label` may amend each change first.
    """
    done = []
    for number, planner in enumerate(planners):
        by_scope: dict[Scope, list[Memory]] = defaultdict(list)
        for memory in live():
            by_scope[memory.scope].append(memory)
        tally = _Tally(backend, str(number))
        plans = {
            scope: list(map(label, planner(Stored(memories, backend, judge, tally.get(scope)))))
            for scope, memories in by_scope.items()
        }
        plan = [change for of_scope in plans.values() for change in of_scope]
        vectors = backend.embed([change.new.passage for change in plan if change.new])
        with backend.transaction():
            _check_basis(backend, plan, [m for memories in by_scope.values() for m in memories])
            for scope, of_scope in plans.items():
                tally.add(scope, of_scope, by_scope[scope])
            stored = iter(backend.apply(plan, vectors))
        done += [replace(change, new=next(stored)) if change.new else change for change in plan]
    return done


def _check_basis(backend: Backend, plan: Sequence[Change], shown: Sequence[Memory]) -> None:
    """Raises if a memory that the plan uses has changed, as the plan would undo that change."""
    ids = {key for c in plan for key in (*c.retire, *([c.new.id, *c.new.parents] if c.new else []))}
    basis = [memory for memory in shown if memory.id in ids]
    stored = backend.get_many([memory.id for memory in basis])
    if list(map(_without_uses, stored)) != list(map(_without_uses, basis)):
        raise ConflictError(_CHANGED)


def _without_uses(memory: Memory) -> Memory:
    return replace(memory, accessed_at=None, access_count=0)


class _Tally:
    """Counts the tokens that one planner has removed, so that `keep=0.5` halves a store once."""

    def __init__(self, backend: Backend, key: str) -> None:
        self._records = backend.side_records if isinstance(backend, Engine) else None
        self._key = key

    def get(self, scope: Scope) -> int:
        return (self._records and self._records.get(scope, _KIND, self._key)) or 0

    def add(self, scope: Scope, plan: Sequence[Change], shown: Sequence[Memory]) -> None:
        if self._records and plan:
            retired = {key for change in plan for key in change.retire}
            written = [change.new for change in plan if change.new and not change.new.id]
            removed = stored_tokens([m for m in shown if m.id in retired]) - stored_tokens(written)
            self._records.put(scope, _KIND, self._key, self.get(scope) + removed)
