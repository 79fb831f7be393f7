"""Threads and loaded models that survive a fork, and a KeyboardInterrupt at any point.

`ThreadPoolExecutor`, `Semaphore` and `Condition` are written in Python, so an interrupt can leave
one of them locked for good. Only locks that are written in C are used here, in `with` blocks.
"""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from queue import SimpleQueue
from typing import Any, Generic, NoReturn, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_GRACE_SECONDS = 2.0
"""How long an interrupt waits for the calls under way. Slower ones end in the background."""


def map_in_threads(fn: Callable[[T], R], items: Sequence[T], threads: int) -> list[R]:
    """Calls `fn` on the items, keeping their order. An error or an interrupt cancels the rest."""
    todo = deque(enumerate(items))
    results: list[Any] = [None] * len(items)
    errors: dict[int, BaseException] = {}
    running: set[int] = set()
    ended: SimpleQueue[None] = SimpleQueue()

    def work() -> None:
        running.add(threading.get_ident())
        with suppress(IndexError):  # Nothing is left to do.
            while True:
                place, item = todo.popleft()
                try:
                    results[place] = fn(item)
                except BaseException as error:  # noqa: BLE001  It is raised in the caller.
                    errors[place] = error
                    todo.clear()
        running.remove(threading.get_ident())
        ended.put(None)

    count = min(threads, len(items))
    try:
        for _ in range(count):
            threading.Thread(target=work, daemon=True).start()
        for _ in range(count):
            ended.get()
    except BaseException:
        todo.clear()
        deadline = time.monotonic() + _GRACE_SECONDS
        while running and time.monotonic() < deadline:
            time.sleep(0.001)
        raise
    if errors:
        raise errors[min(errors)]
    return results


class _Process:
    """Stands for the running process. A forked child gets a new one."""

    def __init__(self) -> None:
        self.loading = threading.RLock()


_process = _Process()


def _wait_for_loading() -> None:
    """Delays a fork, since the child could never finish an import that another thread began."""
    with _process.loading:
        pass


def _enter_child() -> None:
    global _process
    _process = _Process()


def _at_fork(**handlers: Callable[[], Any]) -> None:
    """Registers `handlers` as `os.register_at_fork` does, on the platforms that can fork."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**handlers)


_at_fork(before=_wait_for_loading, after_in_child=_enter_child)


@cache
def limit_torch_in_children() -> None:
    """Keeps PyTorch to one thread in forked children, where OpenMP would wait for the parent's."""
    import torch

    _at_fork(after_in_child=lambda: torch.set_num_threads(1))


class PerProcess(Generic[T]):
    """Holds what `make` gives, which is made when a process first needs it.

    A forked child makes its own, since the parent's may hold the parent's sockets, or a lock whose
    thread the child does not have. The child never touches or closes the parent's. `make` must not
    use another `PerProcess`.
    """

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._made: dict[_Process, T] = {}

    def get(self) -> T:
        """Gives this process's value."""
        if (value := self._made.get(_process)) is not None:
            return value
        # Only the main thread is interrupted, and a library that was half imported may stay broken.
        return map_in_threads(self._load, [_process], 1)[0]

    def drop(self) -> T | None:
        """Gives up this process's value, if it has one. The next `get` makes another."""
        return self._made.pop(_process, None)

    def __reduce__(self) -> NoReturn:
        raise TypeError("A loaded model cannot be sent to another process. Give its name instead.")

    def _load(self, process: _Process) -> T:
        with process.loading:
            if (value := self._made.get(process)) is None:
                value = self._made[process] = self._make()
            return value
