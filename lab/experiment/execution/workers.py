"""Runs tasks in this process, or in local worker processes when that saves time."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import chain
from typing import Any

from lab.errors import InputError, LabError
from lab.experiment.execution.packing import pack, unpack
from lab.experiment.execution.tasks import Task, TaskResult
from lab.models.encoding import set_threads

MOST_WORKERS = 4
"""The most workers that start unasked. Each holds its own copy of the models."""
_WORTH_STARTING = 6.0  # Seconds that workers must be expected to save.
_WAITING = 0.1  # A task that computes for less than this share of its time is waiting.
_WARM_UP = 1.5  # Seconds of the first task that may have gone into loading models.
_IDLE = 30  # Seconds after which a worker leaves, should this process be killed.


class Workers:
    """A pool of `count` processes. With None, the first tasks' duration decides the number.

    `progress` is told how far a task has come, if it runs in this process.
    """

    def __init__(
        self, count: int | None = None, progress: Callable[[float], None] = lambda share: None
    ) -> None:
        if count is not None and count < 1:
            raise InputError(f"workers={count} must be at least 1.")
        self._count = count
        self._progress = progress
        self._pool: Any = None
        self._warm = False

    def map(
        self, tasks: Iterator[Task], *, one_at_a_time: bool = False
    ) -> Iterator[tuple[Task, TaskResult]]:
        """Yields each task with its result. Tasks are drawn only as needed, to bound memory."""
        for task in tasks:
            if (self._count or 1) > 1 and (self._pool or task.remaining) and not one_at_a_time:
                yield from spread(self._submit, chain([task], tasks), 2 * (self._count or 1))
                return
            wall, cpu = time.perf_counter(), time.thread_time()
            done = task(self._progress)
            wall, cpu = time.perf_counter() - wall, time.thread_time() - cpu
            # The encoder has its own threads, so workers only save this thread's CPU time,
            # or the time that it spent waiting, as for an LLM.
            waited = not done.usage["embedded"] and cpu < wall * _WAITING
            self._decide(task.remaining, wall if waited or done.usage["calls"] else cpu)
            yield task, done

    def _decide(self, remaining: int, seconds: float) -> None:
        """Sets the number of workers once the remaining tasks, at `seconds` each, repay them."""
        ahead, self._warm = remaining * (seconds - (0 if self._warm else _WARM_UP)), True
        if self._count is None and ahead > _WORTH_STARTING:
            import loky

            count = min(loky.cpu_count(), remaining, MOST_WORKERS)
            if ahead * (1 - 1 / count) > _WORTH_STARTING:
                self._count = count

    def _submit(self, task: Task) -> Future[TaskResult]:
        packed = pack(task)
        if self._pool is None:
            import loky

            threads = max(1, loky.cpu_count() // (self._count or 1))
            self._pool = loky.ProcessPoolExecutor(
                self._count,
                timeout=_IDLE,
                initializer=_set_up,
                initargs=(threads,),
                env=dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(threads)),
            )
        return self._pool.submit(_run_packed, packed)

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)


def _run_packed(packed: bytes) -> TaskResult:
    return unpack(packed)()


def _set_up(threads: int) -> None:
    from tqdm import tqdm

    set_threads(threads)
    tqdm.set_lock(threading.RLock())  # Its own lock is a semaphore, which a killed worker leaks.


def spread(
    submit: Callable[[Task], Future[TaskResult]], tasks: Iterator[Task], window: int
) -> Iterator[tuple[Task, TaskResult]]:
    """Keeps up to `window` tasks submitted, and yields each with its result as it finishes."""
    running: dict[Future[TaskResult], Task] = {}
    while True:
        while len(running) < window and (task := next(tasks, None)):
            running[submit(task)] = task
        if not running:
            return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            task = running.pop(future)
            if (error := future.exception()) is not None:
                raise LabError(
                    f"A worker could not finish conversation {task.conversation.id!r} "
                    f"({type(error).__name__}: {error}). Finished work is cached: run it again, "
                    "or in one process with workers=1 (--workers 1)."
                ) from error
            yield task, future.result()
