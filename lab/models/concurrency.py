"""Loaded models that survive a fork, and a KeyboardInterrupt at any point."""

import sys
import threading
from collections.abc import Callable
from functools import cache, partial
from typing import Any, Generic, NoReturn, TypeVar

from lab.locks import at_fork
from lab.models.costs import loading
from lab.threads import map_in_threads, wait_until_empty

T = TypeVar("T")

_FORK_PATIENCE_SECONDS = 60.0


class _Process:
    """Stands for the running process. A forked child gets a new one."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.loading: set[int] = set()
        """The threads that are loading something, or waiting for the lock to do so."""
        self.modules = 0
        """How many modules there were when `delay_forks` last registered a handler."""

    def delay_forks(self) -> None:
        """Makes a fork wait for loading, since a child can never finish another thread's import.

        The handler registered last runs first. This one must run before those that take a lock
        which an import needs, as logging's does, so it is registered again after other imports.
        """
        if self.modules != len(sys.modules):
            self.modules = len(sys.modules)
            at_fork(before=partial(self._wait, self.modules))

    def _wait(self, modules: int) -> None:
        is_latest = self is _process and modules == self.modules
        if is_latest and threading.get_ident() not in self.loading:
            wait_until_empty(self.loading, _FORK_PATIENCE_SECONDS)


_process = _Process()


def _enter_child() -> None:
    global _process
    _process = _Process()


at_fork(after_in_child=_enter_child)


@cache
def prepare_torch_for_forks() -> None:
    """Keeps a forked child's PyTorch models from waiting for threads that only the parent has.

    These are OpenMP's, and any that held the lock of tqdm, which even a hidden progress bar takes.
    """
    import torch
    from tqdm import tqdm

    def reset() -> None:
        torch.set_num_threads(1)
        lock = threading.RLock()
        kinds: list[Any] = [tqdm]
        for kind in kinds:
            kind.set_lock(lock)
            kinds += kind.__subclasses__()

    at_fork(after_in_child=reset)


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
        with loading():
            return map_in_threads(self._load, [_process], 1)[0]

    def drop(self) -> T | None:
        """Gives up this process's value, if it has one. The next `get` makes another."""
        return self._made.pop(_process, None)

    def __reduce__(self) -> NoReturn:
        raise TypeError("A loaded model cannot be sent to another process. Give its name instead.")

    def _load(self, process: _Process) -> T:
        process.loading.add(threading.get_ident())
        try:
            process.delay_forks()
            with process.lock:
                if (value := self._made.get(process)) is None:
                    value = self._made[process] = self._make()
                return value
        finally:
            process.loading.remove(threading.get_ident())
