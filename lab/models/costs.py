"""Measures what a step costs, in a way that does not depend on what ran before it.

A step's `Bill` has two parts. Its own time is measured as it runs. Work that can be shared or
cached, such as an embedding, an index or an LLM's reply, is measured once, when it is done. That
`Price` is kept with the result, and is charged to every step that uses the result.

Outside an experiment no meter runs, and nothing is charged.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, NamedTuple, ParamSpec, Self, TypeVar

from lab.locks import thread_lock

WRITING = "writing"
"""The account of making, embedding and indexing memories."""
ALL_QUESTIONS = "questions"
"""The account of work on the questions that belongs to no single one of them."""

P = ParamSpec("P")
T = TypeVar("T")


def question_account(question_id: object) -> str:
    return f"question {question_id}"


class Price(NamedTuple):
    """What a piece of work cost when it was done. A time that is not known is NaN."""

    seconds: float = 0.0
    overlap: float = 0.0
    """How much longer than `seconds` it took, because it ran beside other requests."""
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    embedded: int = 0

    @classmethod
    def total(cls, prices: Iterable["Price"]) -> Self:
        return cls(*map(sum, zip(*prices, strict=True)))


@dataclass
class Bill:
    """The cost of some steps, by account. Shared work has a key, so that it counts once."""

    own: dict[str, float] = field(default_factory=dict)
    """The seconds of the steps' own work."""
    shared: dict[str, dict[str, Price]] = field(default_factory=dict)

    def add(self, other: "Bill") -> None:
        for account, seconds in other.own.items():
            self.own[account] = self.own.get(account, 0.0) + seconds
        for account, prices in other.shared.items():
            self.shared.setdefault(account, {}).update(prices)

    def as_shared(self, key: str) -> "Bill":
        """Gives the bill with its own time under `key`, as one piece of work that can be shared."""
        own = {account: {key: Price(seconds)} for account, seconds in self.own.items()}
        bill = Bill(shared=own)
        bill.add(Bill(shared=self.shared))
        return bill

    def totals(self) -> dict[str, Price]:
        """Gives each account's total. What was paid for in writing is not paid for again."""
        written = self.shared.get(WRITING, {})
        totals = {}
        for account in self.own | self.shared:
            shared = self.shared.get(account, {}).items()
            due = [price for key, price in shared if account == WRITING or key not in written]
            totals[account] = Price.total([Price(self.own.get(account, 0.0)), *due])
        return totals

    def to_json(self) -> list[Any]:
        return [self.own, self.shared]

    @classmethod
    def from_json(cls, data: list[Any]) -> Self:
        own, shared = data
        return cls(own, {a: {k: Price(*p) for k, p in some.items()} for a, some in shared.items()})


class _Meter:
    """Fills a bill. Its clock stands still while any thread is inside `paused`."""

    def __init__(self, account: str) -> None:
        self.account, self.bill = account, Bill()
        self._lock = threading.Lock()
        self._pauses, self._seconds, self._since = 0, 0.0, perf_counter()

    def __enter__(self) -> None:
        """Pauses the clock."""
        with self._lock:
            if not self._pauses:
                self._seconds += perf_counter() - self._since
            self._pauses += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._pauses, self._since = self._pauses - 1, perf_counter()

    def add(self, bill: Bill) -> None:
        with self._lock:
            self.bill.add(bill)

    def stop(self) -> None:
        with self:
            self.add(Bill({self.account: self._seconds}))


_meters: dict[int, _Meter] = {}
"""The meter that each thread charges to."""
_step_threads: set[int] = set()
_loading = threading.local()


def _current() -> _Meter | None:
    """A thread that a user's step started has no meter. It takes the running step's."""
    if not _meters:
        return None
    threads = [threading.get_ident(), *_step_threads]
    return _meters.get(threads[0]) or (_meters.get(threads[1]) if len(threads) == 2 else None)


@contextmanager
def _charging(meter: _Meter) -> Iterator[None]:
    thread = threading.get_ident()
    outer, _meters[thread] = _meters.get(thread), meter
    try:
        yield
    finally:
        if outer:
            _meters[thread] = outer
        else:
            del _meters[thread]


def paused() -> AbstractContextManager[None]:
    """Keeps the block's time off the running step's own time."""
    return _current() or nullcontext()


@contextmanager
def metered(account: str) -> Iterator[Bill]:
    """Yields a bill that, after the block, holds the block's cost. Nobody is charged for it."""
    with paused(), _charging(meter := _Meter(account)):
        yield meter.bill
        meter.stop()


@contextmanager
def metered_step(account: str) -> Iterator[Bill]:
    """Is `metered` for a whole step, which also pays for the threads that it starts."""
    _step_threads.add(threading.get_ident())
    try:
        with metered(account) as bill:
            yield bill
    finally:
        _step_threads.discard(threading.get_ident())


@contextmanager
def charged_to(account: str) -> Iterator[None]:
    """Puts the block's cost on another account of the running step."""
    if (meter := _current()) is None:
        yield
        return
    with meter:
        with metered(account) as bill:
            yield
        meter.add(bill)


def charge(shared: Mapping[str, Price] | Bill) -> None:
    """Charges the running step for shared work that it uses, whether or not that was done now."""
    if meter := _current():
        is_bill = isinstance(shared, Bill)
        with meter:
            meter.add(shared if is_bill else Bill(shared={meter.account: dict(shared)}))  # type: ignore[arg-type]


def for_threads(function: Callable[P, T]) -> Callable[P, T]:
    """Gives the function so that, on any thread, it charges to this thread's meter."""
    if (meter := _current()) is None:
        return function

    def charged(*arguments: P.args, **named: P.kwargs) -> T:
        with _charging(meter):
            return function(*arguments, **named)

    return charged


@contextmanager
def loading() -> Iterator[None]:
    """Marks the loading of a model or a library. It happens once, so it counts for no step."""
    start = perf_counter()
    before = getattr(_loading, "seconds", 0.0)
    try:
        with paused():
            yield
    finally:
        _loading.seconds = before + perf_counter() - start


def work_clock() -> float:
    """Gives a time in seconds that stands still while this thread is `loading`."""
    return perf_counter() - getattr(_loading, "seconds", 0.0)


class RequestTimer:
    """Times requests that overlap. Each moment is shared among those in flight."""

    def __init__(self) -> None:
        self._lock = thread_lock()
        self._in_flight, self._share, self._last = 0, 0.0, perf_counter()

    def timed(self, request: Callable[[], T]) -> tuple[T, Price]:
        """Makes the request. The `seconds` of all requests add up to the time that passed."""
        start, share = self._advance(1)
        try:
            result = request()
        finally:
            end, new_share = self._advance(-1)
        return result, Price(new_share - share, max(end - start - (new_share - share), 0))

    def _advance(self, change: int) -> tuple[float, float]:
        with self._lock:
            now = perf_counter()
            self._share += (now - self._last) / max(self._in_flight, 1)
            self._in_flight, self._last = self._in_flight + change, now
            return now, self._share
