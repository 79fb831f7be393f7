"""Distils stored messages into facts and rules, on request or on a background thread."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from threading import Thread
from typing import NamedTuple

from lab.compaction.consolidation import consolidate
from lab.engine.backend import Backend
from lab.engine.write.facts import write_facts
from lab.facts.judge import Judge
from lab.locks import thread_lock
from lab.models.llm import LLM
from lab.records import Memory
from lab.writing.faithfulness import SupportCheck

logger = logging.getLogger(__name__)

_FACTS_AT_ONCE = 128
"""These are all compared with each other, while other writers wait."""


class ConsolidatedBatch(NamedTuple):
    """How many messages have been read so far, and how many facts this batch added and retired."""

    done: int
    created: int
    superseded: int


def consolidate_into(
    target: Backend,
    messages: Sequence[Memory],
    llm: LLM | None,
    judge: Judge,
    label: Callable[[Memory], Memory],
    claim: Callable[[list[Memory]], list[Memory]],
    check: SupportCheck | None,
) -> Iterator[ConsolidatedBatch]:
    """Writes the facts in `messages` to `target`, and yields after each batch.

    Without an `llm`, local rules find the facts. Each fact passes through `label` before it is
    written, and `judge` decides which stored facts it replaces. `claim` is called with some facts
    in the transaction that writes them. It raises if their messages were erased meanwhile.
    `check` tells whether the `llm`'s facts follow from their messages.
    """
    for batch in consolidate(messages, llm, check=check):
        outcomes = []
        for start in range(0, len(batch.memories), _FACTS_AT_ONCE):
            facts = list(map(label, batch.memories[start : start + _FACTS_AT_ONCE]))
            outcomes += write_facts(target, facts, judge, claim=partial(claim, facts))
        created = sum(outcome.event != "NONE" for outcome in outcomes)
        yield ConsolidatedBatch(batch.done, created, sum(len(o.retired) for o in outcomes))


class BackgroundConsolidation:
    """Calls `run_pass` on a thread, one call at a time. A failure is logged, not raised."""

    def __init__(self, run_pass: Callable[[], object]) -> None:
        self._run_pass = run_pass
        self._lock, self._turn = thread_lock(), thread_lock()
        self._waiting: Thread | None = None
        self._latest: Thread | None = None

    def request(self) -> None:
        """Queues a pass, unless one is already waiting to start."""
        with self._lock:
            if not (self._waiting and self._waiting.is_alive()):
                self._waiting = self._latest = Thread(target=self._run)
                self._latest.start()

    def wait(self) -> None:
        """Returns when every requested pass has ended."""
        if (latest := self._latest) and latest.is_alive():
            latest.join()

    def _run(self) -> None:
        with self._turn:
            with self._lock:
                self._waiting = None
            try:
                self._run_pass()
            except Exception:
                logger.exception("Consolidation failed. The next pass reads these entries again.")
