"""Work on threads that survives a KeyboardInterrupt at any point.

`ThreadPoolExecutor`, `Semaphore` and `Condition` are written in Python, so an interrupt can leave
one of them locked for good. Only queues that are written in C are used here.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from queue import SimpleQueue
from typing import Any, TypeVar

from lab.locks import interrupt_safe

T = TypeVar("T")
R = TypeVar("R")

_GRACE_SECONDS = 2.0
"""How long an interrupt waits for the calls under way. Slower ones end in the background."""


@interrupt_safe
def results_in_order(
    fn: Callable[[T], R], items: Sequence[T], threads: int
) -> Generator[Iterator[R], None, None]:
    """Calls `fn` on the items, and gives the results as they come, in the order of the items.

    An error cancels the calls that have not begun, and so does leaving the `with` block.
    """
    todo = deque(enumerate(items))
    results: dict[int, R] = {}
    errors: dict[int, BaseException] = {}
    running: set[int] = set()
    news: SimpleQueue[bool] = SimpleQueue()  # True says that a thread has ended.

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
                news.put(False)
        running.remove(threading.get_ident())
        news.put(True)

    def collect(working: int) -> Iterator[R]:
        for place in range(len(items)):
            while working and place not in results:
                working -= news.get()
            if place not in results:
                raise errors[min(errors)]
            yield results.pop(place)

    count = min(threads, len(items))
    try:
        for _ in range(count):
            threading.Thread(target=work, daemon=True).start()
        yield collect(count)
    except BaseException:
        todo.clear()
        wait_until_empty(running, _GRACE_SECONDS)
        raise
    todo.clear()


def map_in_threads(fn: Callable[[T], R], items: Sequence[T], threads: int) -> list[R]:
    """Calls `fn` on the items, keeping their order. An error or an interrupt cancels the rest."""
    with results_in_order(fn, items, threads) as results:
        return list(results)


def wait_until_empty(threads: set[int], seconds: float) -> None:
    """Waits until each thread has taken its id out of the set, but no longer than `seconds`."""
    deadline = time.monotonic() + seconds
    while threads and time.monotonic() < deadline:
        time.sleep(0.001)


@cache
def library(name: str) -> Any:
    """Imports a large library at its first use, on a thread that no interrupt can reach.

    A library that is interrupted halfway through its import may stay broken until the process ends.
    """
    return map_in_threads(import_module, [name], 1)[0]
