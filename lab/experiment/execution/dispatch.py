"""Hands tasks to the workers, shows progress, and keeps the count of tokens under the cap."""

from __future__ import annotations

import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from lab.data import Conversation, Dataset
from lab.errors import InputError
from lab.experiment.execution.cluster import Cluster
from lab.experiment.execution.progress import Progress
from lab.experiment.execution.tasks import Task, TaskResult
from lab.experiment.execution.workers import Workers


@dataclass(frozen=True)
class Options:
    """How an experiment is run. None of these settings changes a result."""

    workers: int | None = None
    """The number of local processes. By default, up to four start if the work is long enough."""
    scheduler: str | None = None
    """A Dask scheduler's address."""
    fresh: bool = False
    """Run each step again. Embeddings and LLM replies are still reused."""
    progress: bool = True
    """Show a progress bar."""


class Dispatcher:
    """Runs tasks on local workers or on a cluster, and adds up their use of models."""

    def __init__(self, options: Options, token_cap: int | None = None) -> None:
        if options.scheduler and options.workers:
            raise InputError("Give `workers` or `scheduler`, not both: a cluster has its own.")
        self.options = options
        self.usage: Counter[str] = Counter()
        self._token_cap = token_cap
        self._run_id = uuid.uuid4().hex
        self._bar = Progress("", 0, shown=False)
        self._pool = (
            Cluster(options.scheduler)
            if options.scheduler
            else Workers(options.workers, lambda share: self._bar.within(share))
        )

    def __enter__(self) -> Dispatcher:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.close()

    def progress(self, title: str, data: Dataset) -> Progress:
        """Starts a progress bar for the tasks that follow, which are this dataset's."""
        count = data.questions["conversation_id"].nunique()
        self._bar = Progress(f"{title} {data.name}", count, self.options.progress)
        return self._bar

    def map(self, tasks: Iterator[Task]) -> Iterator[tuple[Task, TaskResult]]:
        """Yields each task with its result, in the order in which they finish.

        Under a token cap they run one at a time, so that each knows how many tokens are left.
        """
        limited = (
            replace(
                task, fresh=self.options.fresh, token_cap=self._tokens_left(), run_id=self._run_id
            )
            for task in tasks
        )
        for task, done in self._pool.map(limited, one_at_a_time=self._token_cap is not None):
            self.usage.update(done.usage)
            yield task, done

    def _tokens_left(self) -> int | None:
        spent = self.usage["prompt_tokens"] + self.usage["completion_tokens"]
        return None if self._token_cap is None else self._token_cap - spent


def with_questions(data: Dataset) -> Iterator[tuple[Conversation, int]]:
    """Yields each conversation that has questions, with the number of those that follow it."""
    remaining = data.questions["conversation_id"].nunique()
    for conversation in data.conversations():
        if len(conversation.questions):
            remaining -= 1
            yield conversation, remaining
