"""`Extremis.compact`: the engine's reconciliation, counted as the API counts it."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from lab.compaction.reconciliation import reconcile
from lab.errors import ConflictError
from lab.extremis.foreign import Backend
from lab.extremis.types import CompactionResult
from lab.models.llm import LLM
from lab.records import Change, Within


def compact(backend: Backend, within: Within, layer: str, llm: LLM | None) -> CompactionResult:
    started = time.perf_counter()
    memories = backend.select(within, layers=[layer])
    vectors = backend.vectors([memory.id for memory in memories])
    plan = reconcile(memories, vectors, llm) if len(memories) > 1 else []
    method = "llm" if llm else "rules"
    actions = {key: change.action for change in plan for key in _involved(change)}
    apply_unless_forgotten(backend, [_labelled(change, method) for change in plan], list(actions))
    counts = Counter(actions.values())
    return CompactionResult(
        memories_reconciled=counts["supersede"],
        memories_deduped=counts["dedup"],
        memories_unchanged=len(memories) - len(actions),
        duration_seconds=time.perf_counter() - started,
    )


def apply_unless_forgotten(backend: Backend, plan: Sequence[Change], basis: Sequence[str]) -> None:
    """A plan holds the text of the memories it was made from, and must not bring one back."""
    vectors = backend.embed([change.new.passage for change in plan if change.new])
    with backend.transaction():
        if len(backend.get_many(basis)) < len(basis):
            raise ConflictError("A memory was forgotten while it was being read. Try again.")
        backend.apply(plan, vectors)


def _involved(change: Change) -> tuple[str, ...]:
    return (*change.retire, change.new.id) if change.new and change.new.id else change.retire


def _labelled(change: Change, method: str) -> Change:
    if not change.new:
        return change
    action = "merge" if change.action == "dedup" else change.action
    label = {"source": "compaction", "action": action, "reason": change.reason, "method": method}
    return replace(change, new=replace(change.new, metadata={**change.new.metadata, **label}))
