"""Locks that neither a fork nor a Ctrl-C can leave held.

Python raises `KeyboardInterrupt` on entering or leaving any call, also inside an `__enter__` or
`__exit__` that is written in Python. Only a context manager written in C is safe from that. So
whatever must be released is held by such a `with`, inside a generator that is `interrupt_safe`.
"""

import os
import threading
import time
import weakref
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial, wraps
from pathlib import Path
from typing import IO, Any, ParamSpec, TypeVar, cast

from lab.errors import StoreError, unwritable

_Args = ParamSpec("_Args")
_Value = TypeVar("_Value")

_FIRST_PAUSE, _LONGEST_PAUSE = 0.0002, 0.002

_thread_locks: "weakref.WeakSet[Any]" = weakref.WeakSet()
_lock_files: "weakref.WeakSet[IO[bytes]]" = weakref.WeakSet()


def at_fork(**handlers: Callable[[], Any]) -> None:
    """Registers `handlers` as `os.register_at_fork` does, on the platforms that can fork."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**handlers)


def thread_lock() -> "threading.RLock":
    """Gives a reentrant lock. In a forked child it is free, whichever other thread had held it."""
    lock = threading.RLock()
    _thread_locks.add(lock)
    return lock


def interrupt_safe(
    function: Callable[_Args, Generator[_Value, None, None]],
) -> Callable[_Args, AbstractContextManager[_Value]]:
    """Works like `contextmanager`, but always ends the generator when the `with` statement ends.

    If an interrupt strikes just after the `yield` or just before the exit, `contextmanager` leaves
    the generator paused. It then keeps its locks for as long as a notebook keeps the traceback.
    """
    as_manager = contextmanager(function)

    @wraps(function)
    def block(*args: _Args.args, **kwargs: _Args.kwargs) -> AbstractContextManager[_Value]:
        return cast("AbstractContextManager[_Value]", _Block(as_manager(*args, **kwargs)))

    return block


class _Exit:
    """Gives each `with` statement an `__exit__` of its own, and notices when it lets go of it."""

    def __get__(self, block: "_Block | None", _: type) -> Callable[..., Any]:
        if block is None:  # An ExitStack looks the method up on the class.
            return _Block.leave
        leave, generator = partial(block.leave), block.manager.gen
        block.watch = weakref.ref(leave, lambda _: generator.close())
        return leave


class _Block:
    __exit__ = _Exit()

    def __init__(self, manager: Any) -> None:
        self.manager = manager
        self.watch: object = None

    def __enter__(self) -> Any:
        return self.manager.__enter__()

    def leave(self, *error: Any) -> Any:
        handled = self.manager.__exit__(*error)
        self.watch = None
        return handled


def attempts(seconds: float) -> Iterator[None]:
    """Yields at once, and then again after short pauses until `seconds` have passed."""
    yield
    deadline, pause = time.monotonic() + seconds, _FIRST_PAUSE
    while time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)
        yield


@interrupt_safe
def file_lock(path: Path, seconds: float = float("inf")) -> Generator[None, None, None]:
    """Keeps out every other thread and process that locks `path`. It is not reentrant.

    It raises `StoreError` if the file cannot be written, or is still locked after `seconds`.
    """
    from filelock import lock_descriptor, unlock_descriptor

    for _ in attempts(seconds):
        with _lock_file(path) as file:
            _lock_files.add(file)
            # The last holder may have removed the file, and a lock on it would keep nobody out.
            if lock_descriptor(file.fileno(), blocking=False) and os.fstat(file.fileno()).st_nlink:
                try:
                    yield
                finally:
                    if not file.closed:
                        unlock_descriptor(file.fileno())
                return
    raise StoreError(
        f"Another writer has held {path} for {seconds:g} seconds, so nothing was written. Try "
        "again when it has finished."
    )


def _lock_file(path: Path) -> IO[bytes]:
    try:
        return path.open("ab", buffering=0)
    except OSError as error:
        raise unwritable(path.parent, error) from error


def _free_in_child() -> None:
    """Only the thread that forked lives on in a child, so nothing else would release these."""
    for lock in list(_thread_locks):
        if lock.acquire(blocking=False):
            lock.release()
        else:
            lock._at_fork_reinit()
    for file in list(_lock_files):
        file.close()  # This leaves the parent's hold as it is.


at_fork(after_in_child=_free_in_child)
