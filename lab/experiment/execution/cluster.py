"""Runs tasks on a Dask cluster. Each carries its data, code and files, so no disk is shared."""

from __future__ import annotations

import tempfile
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any

from lab.errors import InputError, LabError, MissingExtraError
from lab.experiment.execution.packing import pack, unpack
from lab.experiment.execution.plans import video_files
from lab.experiment.execution.tasks import Task, TaskResult
from lab.experiment.execution.workers import spread
from lab.steps.core.fingerprint import lab_code
from lab.steps.core.step import Step

CONNECT_SECONDS = 10
WORKER_SECONDS = 60


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise MissingExtraError("--scheduler", "dask") from error
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address!r} ({error}). Start one with "
                "`dask scheduler`, and give its address, such as tcp://127.0.0.1:8786."
            ) from None
        # Not pure: Dask would hash each task's bytes to name it, and lab has its own cache.
        self._executor = self._client.get_executor(pure=False)

    def map(
        self, tasks: Iterator[Task], *, one_at_a_time: bool = False
    ) -> Iterator[tuple[Task, TaskResult]]:
        """Yields each task with its result. The scheduler reassigns the tasks of a dead worker."""
        try:
            self._client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise LabError(
                f"No worker joined within {WORKER_SECONDS} s. Start one with "
                f"`dask worker {self._client.scheduler.address}`."
            ) from None
        window = 1 if one_at_a_time else 2 * max(2, sum(self._client.nthreads().values()))
        return spread(self._submit, tasks, window)

    def _submit(self, task: Task) -> Future[TaskResult]:
        # Arguments, unlike scattered data, stay on the scheduler and so outlive a worker.
        named = video_files(task.conversation.videos)
        _with_paths(task, lambda path: named.setdefault(path, path))
        files = {name: path.read_bytes() for name, path in named.items() if path.is_file()}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._executor.submit(run_remotely, _Parcel(pack(task), files, lab_code()))

    def close(self) -> None:
        self._client.close()


class _Parcel:
    """Hides a task's parts from Dask, which searches dicts and strings for its own task names."""

    def __init__(self, task: bytes, files: dict[Any, bytes], code: str) -> None:
        self.task, self.files, self.code = task, files, code


def run_remotely(parcel: _Parcel) -> TaskResult:
    """Runs on a worker: writes the task's files to a temporary folder, and runs it on those."""
    if parcel.code != lab_code():
        raise LabError("It has another version of lab. Install the same one on every machine")
    task = unpack(parcel.task)
    if not parcel.files:
        return task()
    with tempfile.TemporaryDirectory() as folder:
        moved = {}
        for number, (name, content) in enumerate(parcel.files.items()):
            moved[name] = Path(folder, f"{number}{Path(name).suffix}")
            moved[name].write_bytes(content)
        if (videos := task.conversation.videos) is not None:
            cells = {name: str(path) for name, path in moved.items() if isinstance(name, str)}
            videos = videos.replace({"path": cells, "subtitles": cells})
            task = replace(task, conversation=replace(task.conversation, videos=videos))
        return _with_paths(task, lambda path: moved.get(path, path))()


def _with_paths(task: Task, change: Callable[[Path], Path]) -> Task:
    """Copies the task, applying `change` to each step parameter that is a path."""

    def changed(value: Any) -> Any:
        if isinstance(value, Step):
            return value.model_copy(update=changed(dict(value)))
        if type(value) is dict:
            return {name: changed(item) for name, item in value.items()}
        if type(value) is tuple:
            return tuple(map(changed, value))
        return change(value) if isinstance(value, Path) else value

    plans = {trial: replace(plan, steps=changed(plan.steps)) for trial, plan in task.plans.items()}
    return replace(task, plans=plans)
