"""Asks a model about many parts of a video, and saves each answer so that work can resume."""

import hashlib
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel

from lab.errors import ModelError
from lab.files import replacing
from lab.models import costs
from lab.threads import map_in_threads

GIVE_UP = 6
"""After so many parts in a row have failed, the model is taken to be down."""

T = TypeVar("T")
Answer = TypeVar("Answer", bound="Priced")


class Priced(BaseModel):
    """An answer as it is saved. The first release saved captions without what they cost."""

    price: costs.Price | None = None


@dataclass(frozen=True)
class Checkpoints:
    """Where answers are saved: in `folder`, if there is one. Those in `others` are copied to it."""

    folder: Path | None = None
    others: Sequence[Path] = ()


def key_of(request: object, *contents: bytes) -> str:
    """Names an answer by all that it depends on: the model, its settings and what it is given."""
    digest = hashlib.sha256(repr(request).encode())
    for content in contents:
        digest.update(content)
    return digest.hexdigest()[:32]


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    stream = iter(items)
    while batch := list(islice(stream, size)):
        yield batch


class Asker(Generic[Answer]):
    """Gets answers of one `kind`, on `workers` threads. Each is tried `tries` times."""

    def __init__(
        self, kind: type[Answer], checkpoints: Checkpoints, workers: int, tries: int = 1
    ) -> None:
        self._kind, self._checkpoints = kind, checkpoints
        self._workers, self._tries = workers, tries
        self._known: dict[str, Answer] = {}
        self._failures: list[ModelError] = []

    def answers(self, asks: Mapping[str, Callable[[], Answer]]) -> dict[str, Answer | ModelError]:
        """Gives the answer under each key: the saved one, or what its function gives or raises."""
        answer = costs.for_threads(lambda key: self._answer(key, asks[key]))
        with costs.paused():
            return dict(zip(asks, map_in_threads(answer, list(asks), self._workers), strict=True))

    def _answer(self, key: str, ask: Callable[[], Answer]) -> Answer | ModelError:
        folder = self._checkpoints.folder
        answer = self._known.get(key) or self._saved(folder, key)
        if answer is None:
            copies = filter(None, (self._saved(other, key) for other in self._checkpoints.others))
            if isinstance(outcome := next(copies, None) or self._ask(ask), ModelError):
                return outcome
            answer = outcome
            if folder:
                with replacing(folder / f"{key}.json") as draft:
                    draft.write_text(answer.model_dump_json(), encoding="utf-8")
        self._known[key] = answer
        costs.charge({key: answer.price or costs.Price(float("nan"), calls=1)})
        return answer

    def _saved(self, folder: Path | None, key: str) -> Answer | None:
        """Gives None if the answer is missing or damaged, so that it is asked for again."""
        if folder:
            with suppress(OSError, ValueError):
                return self._kind.model_validate_json((folder / f"{key}.json").read_bytes())
        return None

    def _ask(self, ask: Callable[[], Answer]) -> Answer | ModelError:
        failures = self._failures
        if len(failures) >= GIVE_UP:
            return failures[-1]
        for _ in range(self._tries):
            try:
                with costs.metered(costs.WRITING) as bill:
                    answer = ask()
            except ModelError as error:
                failure = error
            else:
                self._failures = []
                price = bill.totals()[costs.WRITING]
                answer.price = price if math.isfinite(price.seconds) else None
                return answer
        self._failures.append(failure)
        return failure
